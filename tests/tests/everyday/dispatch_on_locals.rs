//! Objects and closures that the loss makes, which hold varying values.

use std::any::Any;
use std::hint::black_box;

use zymase_tests::assert_close;
use zymase_tests::modes::grad;
use zymase_tests::plugins::{penalty, scaled_sine};

use crate::dispatch_on_constants::{Composed, Sine, Square, Term};

#[test]
fn closures_composed_in_a_loop_and_called_once() {
    let loss = |x: &[f64]| {
        let mut chain: Box<dyn FnOnce(f64) -> f64> = Box::new(|input| input);
        for &factor in x {
            chain = Box::new(move |input| chain(input) * factor + 1.0);
        }
        chain(1.0)
    };
    assert_close(&grad(loss, &[2.0, 3.0, 5.0][..]), &[15.0, 15.0, 10.0]);
}

#[test]
fn varying_values_handed_to_factories_in_another_crate() {
    let loss = |x: &[f64; 2]| penalty("ridge", x).unwrap().of(&[2.0, 3.0]) + scaled_sine(x[0])(x[1]);
    assert_close(&grad(loss, &[5.0, 7.0]), &[4.0 + 7.0_f64.sin(), 9.0 + 5.0 * 7.0_f64.cos()]);
}

#[test]
fn one_call_site_that_meets_local_and_constant_objects() {
    let constant: Box<dyn Term> = black_box(Box::new(Square(5.0)));
    let loss = |&x: &f64| {
        let local = Composed(Box::new(Square(x)), Box::new(Sine));
        black_box([&local, constant.as_ref()]).iter().map(|term: &&dyn Term| term.at(x)).sum::<f64>()
    };
    assert_close(&grad(loss, &2.0), &[2.0_f64.sin().powi(2) + 2.0 * 4.0_f64.sin() + 20.0]);
}

#[test]
fn boxed_iterators_and_downcasts() {
    let loss = |x: &[f64]| {
        let squares: Box<dyn Iterator<Item = f64>> = black_box(Box::new(x.iter().map(|x| x * x)));
        let mut items: Vec<Box<dyn Any>> = vec![Box::new("label".to_owned())];
        items.extend(squares.map(|square| Box::new(square) as Box<dyn Any>));
        items.iter().filter_map(|item| item.downcast_ref::<f64>()).product::<f64>()
    };
    assert_close(&grad(loss, &[2.0, 3.0][..]), &[36.0, 24.0]);
}
