//! Objects, closures and function pointers that were made before the derivative began.

use std::hint::black_box;
use std::sync::{Arc, LazyLock};

use zymase_tests::assert_close;
use zymase_tests::modes::Mode;
use zymase_tests::modes::grad;
use zymase_tests::plugins::{ACTIVATIONS, Activation, penalty, scaled_sine};

pub trait Term {
    fn at(&self, x: f64) -> f64;
}

pub struct Square(pub f64);

impl Term for Square {
    fn at(&self, x: f64) -> f64 {
        self.0 * x * x
    }
}

pub struct Sine;

impl Term for Sine {
    fn at(&self, x: f64) -> f64 {
        x.sin()
    }
}

pub struct Composed(pub Box<dyn Term>, pub Box<dyn Term>);

impl Term for Composed {
    fn at(&self, x: f64) -> f64 {
        self.0.at(self.1.at(x))
    }
}

#[test]
fn objects_that_hold_other_objects() {
    let terms: Vec<Box<dyn Term>> =
        vec![Box::new(Square(3.0)), Box::new(Composed(Box::new(Sine), Box::new(Square(1.0))))];
    let slope = grad(|&x: &f64| terms.iter().map(|term| term.at(x)).sum::<f64>(), &2.0);
    assert_close(&slope, &[12.0 + 4.0 * 4.0_f64.cos()]);
}

#[test]
fn boxed_closures_and_function_pointers() {
    let weights = black_box(vec![2.0, 3.0]);
    let closure: Arc<dyn Fn(f64) -> f64> = Arc::new(move |x| weights[0] * x + weights[1] * x * x);
    let (closure, pointer) = black_box((closure, f64::ln as Activation));
    assert_close(&grad(|&x: &f64| pointer(closure(x)), &2.0), &[14.0 / 16.0]);
}

#[test]
fn a_boxed_closure_that_keeps_varying_state() {
    for mode in Mode::BOTH {
        let mut product = 1.0;
        let mut accumulate: Box<dyn FnMut(f64) -> f64> = black_box(Box::new(move |x| {
            product *= x;
            product
        }));
        let mut run = |x: [f64; 2]| mode.grad(|x: &[f64; 2]| accumulate(x[0]) + accumulate(x[1]), &x);
        assert_close(&run([2.0, 3.0]), &[4.0, 2.0]);
        assert_close(&run([2.0, 3.0]), &[24.0, 12.0]);
    }
}

#[test]
fn objects_and_closures_from_another_crate() {
    let penalties = ["ridge", "lasso"].map(|name| penalty(name, &[2.0, 3.0]).unwrap());
    let wave = scaled_sine(4.0);
    let loss = |x: &[f64; 2]| penalties.iter().map(|penalty| penalty.of(x)).sum::<f64>() + wave(x[0]);
    assert_close(&grad(loss, &[1.0, -2.0]), &[5.0 + 4.0 * 1.0_f64.cos(), -13.0]);
}

#[test]
fn a_static_table_of_function_pointers_in_another_crate() {
    let run = |name: &str| grad(|&x: &f64| ACTIVATIONS.iter().find(|entry| entry.0 == name).unwrap().1(x), &0.5);
    assert_close(&black_box(["tanh", "cube", "exp"]).map(run), &[0.5_f64.cosh().powi(-2), 0.75, 0.5_f64.exp()]);
}

#[test]
fn static_tables_of_objects() {
    static FIXED: [&(dyn Term + Sync); 2] = [&Square(3.0), &Sine];
    static LAZY: LazyLock<Vec<Box<dyn Term + Send + Sync>>> = LazyLock::new(|| vec![Box::new(Square(5.0))]);
    let run = |index: usize| grad(|&x: &f64| FIXED[index].at(x) + LAZY[0].at(x), &2.0);
    assert_close(&black_box([0, 1]).map(run), &[32.0, 20.0 + 2.0_f64.cos()]);
}

#[test]
fn callees_that_write_to_an_output_slice() {
    trait Layer {
        fn forward(&self, input: &[f64], output: &mut [f64]);
    }

    struct Scale(Vec<f64>);

    impl Layer for Scale {
        fn forward(&self, input: &[f64], output: &mut [f64]) {
            output.iter_mut().zip(input).zip(&self.0).for_each(|((output, input), scale)| *output = input * scale);
        }
    }

    fn square_all(values: &mut [f64]) {
        values.iter_mut().for_each(|value| *value *= *value);
    }

    let layer: Box<dyn Layer> = black_box(Box::new(Scale(vec![2.0, 3.0])));
    let activate: fn(&mut [f64]) = black_box(square_all);
    let loss = |x: &[f64; 2]| {
        let mut hidden = vec![0.0; 2];
        layer.forward(x, &mut hidden);
        activate(&mut hidden);
        hidden.iter().sum::<f64>()
    };
    assert_close(&grad(loss, &[5.0, 7.0]), &[40.0, 126.0]);
}

#[test]
fn an_iterator_object_that_only_yields_data() {
    for mode in Mode::BOTH {
        let mut samples: Box<dyn Iterator<Item = Vec<f64>>> =
            black_box(Box::new((1..4).map(|at| vec![f64::from(at); 2])));
        let loss = |&x: &f64| samples.by_ref().map(|sample| sample[0] * sample[1] * x).sum::<f64>();
        assert_close(&mode.grad(loss, &2.0), &[14.0]);
    }
}

/// A library function that knows its loss only as an object.
#[inline(never)]
pub fn descend(loss: &dyn Fn(&[f64]) -> f64, start: &[f64], rate: f64) -> Vec<f64> {
    let gradient = grad(|x: &[f64]| loss(x), start);
    start.iter().zip(gradient).map(|(x, slope)| x - rate * slope).collect()
}

#[test]
fn a_library_function_that_takes_the_loss_as_an_object() {
    let target = black_box(vec![1.0, 5.0]);
    let distance = |x: &[f64]| x.iter().zip(&target).map(|(x, target)| (x - target).powi(2)).sum();
    assert_close(&descend(&distance, &[3.0, 3.0], 0.25), &[2.0, 4.0]);
    assert_close(&descend(&|x| x[0] * x[1], &[2.0, 3.0], 1.0), &[-1.0, 1.0]);
}
