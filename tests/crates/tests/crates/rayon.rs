//! rayon may work on constants, but an active value must not reach its threads.

use rayon::prelude::*;
use std::panic::catch_unwind;
use zymase::jvp;
use zymase_tests::modes::grad;

#[test]
fn a_parallel_sum_of_constants() {
    let loss = |x: &f64| x * (1..=100).into_par_iter().map(f64::from).sum::<f64>();
    assert_eq!(grad(loss, &2.0), 5050.0);
}

#[test]
fn active_values_are_refused_at_the_users_line() {
    let loss = |x: &Vec<f64>| match x.len() {
        0..=2 => x.iter().map(|x| x * x).sum(),
        3 => rayon::join(|| x[0] * x[1], || x[2]).0,
        _ => x.par_iter().map(|x| x * x).sum(),
    };
    for length in [3, 1000] {
        let x = vec![1.0; length];
        for payload in [catch_unwind(|| grad(loss, &x)).unwrap_err(), catch_unwind(|| jvp(loss, &x, &x)).unwrap_err()] {
            let message = payload.downcast::<String>().unwrap();
            assert!(message.contains("another thread") && message.contains("rayon.rs:"), "{message}");
        }
    }
    assert_eq!(grad(loss, &vec![1.0, 2.0]), [2.0, 4.0]);
}
