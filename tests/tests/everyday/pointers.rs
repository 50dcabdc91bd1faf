//! Smart pointers and interior mutability, made inside the loss.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::{Arc, Mutex, RwLock};

use zymase_tests::assert_close;
use zymase_tests::modes::grad;

#[test]
fn a_tree_of_counted_cells_with_weak_parents() {
    struct Node {
        name: String,
        scale: f64,
        parent: Weak<RefCell<Node>>,
    }

    fn total_scale(node: &Node) -> f64 {
        node.scale * node.parent.upgrade().map_or(1.0, |parent| total_scale(&parent.borrow()))
    }

    let loss = |x: &[f64; 3]| {
        let node = |name: &str, scale, parent| Rc::new(RefCell::new(Node { name: name.into(), scale, parent }));
        let root = node("root", x[0], Weak::new());
        let leaves = [node("a", x[1], Rc::downgrade(&root)), node("bb", x[2], Rc::downgrade(&root))];
        Rc::clone(&root).borrow_mut().scale *= x[0];
        leaves.iter().map(|leaf| total_scale(&leaf.borrow()) * leaf.borrow().name.len() as f64).sum::<f64>()
    };
    assert_close(&grad(loss, &[2.0, 3.0, 5.0]), &[52.0, 4.0, 8.0]);
}

#[test]
fn locks_behind_atomic_counts() {
    let loss = |x: &[f64]| {
        let shared: Arc<[f64]> = x.into();
        let (total, history) = (Arc::new(Mutex::new(1.0)), RwLock::new(Vec::new()));
        for (handle, factor) in std::iter::repeat(Arc::clone(&total)).zip(shared.iter()) {
            let mut total = handle.lock().unwrap();
            *total *= factor;
            history.write().unwrap().push(*total);
        }
        let last = Arc::into_inner(total).unwrap().into_inner().unwrap();
        last + history.read().unwrap()[1]
    };
    assert_close(&grad(loss, &[2.0, 3.0, 5.0][..]), &[18.0, 12.0, 6.0]);
}

#[test]
fn copies_on_write_of_constant_and_varying_data() {
    let constant = Rc::new(vec![7.0, 11.0]);
    let run = |x: &[f64]| {
        let loss = |x: &[f64]| {
            let mut clipped = Cow::Borrowed(x);
            if x[0] < 0.0 {
                clipped.to_mut()[0] = 0.5;
            }
            let mut weights = Rc::clone(&constant);
            Rc::make_mut(&mut weights)[1] *= x[1];
            clipped.iter().zip(weights.iter()).map(|(x, weight)| x * weight).sum::<f64>()
        };
        grad(loss, x)
    };
    assert_close(&run(&[2.0, 3.0]), &[7.0, 66.0]);
    assert_close(&run(&[-2.0, 3.0]), &[0.0, 66.0]);
    assert_eq!((Rc::strong_count(&constant), &constant[..]), (1, &[7.0, 11.0][..]));
}

#[test]
fn nested_vecs_cloned_transposed_and_flattened() {
    let loss = |rows: &Vec<Vec<f64>>| {
        let columns: Vec<Box<[f64]>> = (0..2).map(|column| rows.iter().map(|row| row[column]).collect()).collect();
        let mut layers = vec![rows.clone(); 2];
        layers[1] = columns.into_iter().map(Vec::from).collect();
        layers[0].concat().iter().zip(layers[1].iter().flatten()).map(|(a, b)| a * b).sum::<f64>()
    };
    // The trace of the square, whose gradient is twice the transpose.
    assert_close(&grad(loss, &vec![vec![1.0, 2.0], vec![3.0, 4.0]]), &[2.0, 6.0, 4.0, 8.0]);
}
