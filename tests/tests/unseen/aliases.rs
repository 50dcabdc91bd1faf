//! Two ways into one part of the argument.

use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;
use zymase::{Differentiable, grad, hvp, jvp};
use zymase_tests::assert_close;

#[derive(Clone, Differentiable)]
struct Gain {
    gain: f64,
    #[zymase(skip)]
    last: Cell<f64>,
}

#[test]
#[allow(clippy::arc_with_non_send_sync)]
fn what_one_owner_stores_the_other_reads() {
    let loss = |stages: &Vec<Arc<Gain>>| {
        stages[0].last.set(stages[0].gain.powi(3));
        stages[1].last.get() * stages[1].gain
    };
    let tied = Arc::new(Gain { gain: 2.0, last: Cell::new(1.0) });
    assert_close(&grad(loss, &vec![tied.clone(), tied]), &[24.0, 8.0]);
    let apart =
        vec![Arc::new(Gain { gain: 2.0, last: Cell::new(1.0) }), Arc::new(Gain { gain: 5.0, last: Cell::new(7.0) })];
    assert_close(&grad(loss, &apart), &[0.0, 7.0]);
}

/// In a recursive enum the analysis cannot tell an `Rc`'s count from the floats beside it.
#[test]
fn a_count_in_the_argument_is_not_taken_for_a_float() {
    #[derive(Clone, Differentiable)]
    enum Tree {
        Leaf(f64),
        Scaled(f64, Rc<Tree>),
        Sum(Vec<Tree>),
    }
    fn evaluate(tree: &Tree) -> f64 {
        match tree {
            Tree::Leaf(value) => *value,
            Tree::Scaled(factor, inner) => factor * evaluate(black_box(Rc::clone(inner)).as_ref()),
            Tree::Sum(terms) => terms.iter().map(evaluate).sum(),
        }
    }
    let tree = Tree::Sum(vec![Tree::Scaled(2.0, Rc::new(Tree::Leaf(3.0))), Tree::Leaf(5.0)]);
    assert_close(&grad(evaluate, &tree), &[3.0, 2.0, 1.0]);
}

/// LLVM makes one read of the two, from a pointer that it chooses.
#[test]
fn one_read_may_meet_a_cache_or_the_weights() {
    #[derive(Clone, Differentiable)]
    struct Layer {
        weights: [f64; 3],
        #[zymase(skip)]
        cache: Cell<Option<[f64; 3]>>,
    }
    fn square(layer: &Layer) -> f64 {
        let last = layer.cache.get().unwrap_or(layer.weights);
        layer.cache.set(Some(last.map(|weight| weight * weight)));
        black_box(layer.clone()).cache.get().map_or(0.0, |squares| squares[black_box(1)]) + last[black_box(2)]
    }
    let loss = |(first, second): &(Rc<Layer>, Rc<Layer>)| square(first) + square(second);
    let layer = || Rc::new(Layer { weights: [1.0, 2.0, 3.0], cache: Cell::new(None) });
    let tied = || Some(layer()).map(|it| (it.clone(), it)).unwrap();
    assert_close(&grad(loss, &(layer(), layer())), &[0.0, 4.0, 1.0, 0.0, 4.0, 1.0]);
    assert_close(&grad(loss, &tied()), &[0.0, 36.0, 7.0, 0.0, 0.0, 0.0]);
    assert_close(&jvp(loss, &tied(), &tied()).1, &[93.0]);
    assert_close(&hvp(loss, &tied(), &tied()), &[0.0, 100.0, 6.0, 0.0, 0.0, 0.0]);

    let captured = layer();
    let loss = |layer: &Rc<Layer>| {
        captured.cache.set(Some(layer.weights.map(|weight| 2.0 * weight)));
        layer.cache.get().unwrap_or(layer.weights)[black_box(1)]
    };
    assert_close(&grad(loss, &captured), &[0.0, 2.0, 0.0]);
}
