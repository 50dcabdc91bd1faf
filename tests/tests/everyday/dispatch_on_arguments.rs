//! Objects and function pointers that are fields of what varies.

use std::hint::black_box;
use std::rc::Rc;

use zymase::Differentiable;
use zymase_tests::assert_close;
use zymase_tests::modes::grad;

use crate::dispatch_on_constants::{Sine, Square, Term};

#[test]
fn layers_that_each_name_their_activation() {
    #[derive(Clone, Differentiable)]
    struct Layer {
        weight: f64,
        activation: fn(f64) -> f64,
    }

    let layers =
        black_box(vec![Layer { weight: 2.0, activation: |x| x * x }, Layer { weight: 0.25, activation: f64::exp }]);
    let loss = |layers: &Vec<Layer>| layers.iter().fold(1.0, |input, layer| (layer.activation)(layer.weight * input));
    assert_close(&grad(loss, &layers), &[1.0_f64.exp(), 4.0 * 1.0_f64.exp()]);
}

#[test]
fn an_object_and_a_closure_in_skipped_fields() {
    #[derive(Clone, Differentiable)]
    struct Model {
        weights: Vec<f64>,
        #[zymase(skip)]
        term: Rc<dyn Term>,
        #[zymase(skip)]
        prior: Rc<dyn Fn(&Model) -> f64>,
    }

    let run = |term: Rc<dyn Term>, strength: f64| {
        let model = Model { weights: vec![2.0, 3.0], term, prior: Rc::new(move |model| strength * model.weights[1]) };
        grad(|model: &Model| model.term.at(model.weights[0]) + (model.prior)(model), &black_box(model))
    };
    assert_close(&run(Rc::new(Square(5.0)), 7.0), &[20.0, 7.0]);
    assert_close(&run(Rc::new(Sine), 0.5), &[2.0_f64.cos(), 0.5]);
}
