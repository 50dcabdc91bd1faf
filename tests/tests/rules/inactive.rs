//! `#[inactive]`.

use std::thread;

use zymase::inactive;
use zymase_tests::modes::{Mode, grad};
use zymase_tests::pairs::check_pairs;
use zymase_tests::{WIDE, assert_panics};

#[inactive]
fn threaded_sum(values: &[f64]) -> f64 {
    thread::scope(|scope| scope.spawn(|| values.iter().sum()).join().unwrap())
}

#[inactive]
unsafe extern "C" {
    #[link_name = "expf64"]
    safe fn foreign_exp(x: f64) -> f64;
}

#[inactive]
unsafe extern "C" {
    #[link_name = "modff64"]
    fn split_off_whole(x: f64, whole: *mut f64) -> f64;
}

#[inactive]
fn double_first<T: std::ops::AddAssign + Copy>(values: &mut [T]) {
    let first = values[0];
    values[0] += first;
}

#[test]
fn threads_and_foreign_code_may_read_active_values() {
    let loss = |x: &[f64]| x[0] * threaded_sum(x) + foreign_exp(x[1]) * x[1];
    assert_eq!(grad(loss, &[3.0, 0.0][..]), [3.0, 1.0]);
}

#[test]
fn what_it_writes_is_constant_at_every_level() {
    let loss = |x: &Vec<f64>| {
        let mut copy = x.clone();
        double_first(&mut copy);
        copy[0] * copy[1] * copy[1]
    };
    assert_eq!(grad(loss, &vec![1.0, 3.0]), [0.0, 12.0]);
    check_pairs(loss, &vec![1.0, 3.0], &vec![1.0, 1.0], &[0.0, 4.0], WIDE);
}

#[test]
fn a_vector_that_it_grows_keeps_the_derivatives_of_its_floats() {
    let loss = |&x: &f64| {
        let mut history = vec![x * x];
        inactive(|| history.push(x));
        history[0] * history[0] + history[1]
    };
    assert_eq!(grad(loss, &3.0), 108.0);
    // The slow path can follow them.
    match std::panic::catch_unwind(|| zymase::hvp(loss, &3.0, &1.0)) {
        Ok(curvature) => assert_eq!(curvature, 108.0),
        Err(panic) => assert!(panic.downcast::<String>().unwrap().contains("inactive code moves active floats")),
    }
}

#[test]
fn an_active_float_that_foreign_code_overwrites_does_not_keep_its_derivative() {
    let loss = |&x: &f64| {
        let mut cell = x * x;
        // SAFETY: it writes one float.
        unsafe { split_off_whole(7.5, &raw mut cell) };
        cell * x
    };
    for mode in Mode::BOTH {
        assert_panics("bits", || mode.grad(loss, &2.0));
    }
}
