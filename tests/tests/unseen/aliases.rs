//! Two ways into one part of the argument.

use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;
use zymase::{Differentiable, grad};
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
            Tree::Scaled(factor, inner) => factor * evaluate(&black_box(Rc::clone(inner))),
            Tree::Sum(terms) => terms.iter().map(evaluate).sum(),
        }
    }
    let tree = Tree::Sum(vec![Tree::Scaled(2.0, Rc::new(Tree::Leaf(3.0))), Tree::Leaf(5.0)]);
    assert_close(&grad(evaluate, &tree), &[3.0, 2.0, 1.0]);
}
