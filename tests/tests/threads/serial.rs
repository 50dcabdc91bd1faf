//! Loops that a derivative runs on one thread, and which must still be right.

use std::sync::{LazyLock, Mutex};

use zymase::{checkpoint, grad, hvp, par};
use zymase_tests::assert_close;

use crate::{POOLS, repeatable};

fn cubes(x: &[f64]) -> f64 {
    par::sum(100, |i| x[i % 2].powi(3))
}

#[test]
fn derivatives_of_derivatives() {
    let x = &[1.0, 2.0][..];
    assert_close(&repeatable(|| hvp(cubes, x, &[1.0, 1.0])), &[300.0, 600.0]);
}

#[test]
fn checkpoints_and_derivatives_in_terms() {
    let loss = |x: &[f64]| {
        let copies = checkpoint(|| par::map(100, |i| vec![x[i % 2]; std::hint::black_box(3)]));
        let products = copies.iter().map(|copy| copy.iter().product::<f64>());
        products.sum::<f64>() + par::sum(10, |i| checkpoint(|| x[0] * x[1] * i as f64))
    };
    assert_close(&repeatable(|| grad(loss, &[1.0, 2.0][..])), &[240.0, 645.0]);
    let slopes = |&x: &f64| par::sum(10, |i| grad(|&y: &f64| y.powi(3) * i as f64, &x));
    assert_close(&repeatable(|| grad(slopes, &2.0)), &[540.0]);
}

#[test]
fn active_values_under_a_lock() {
    let loss = |&x: &f64| {
        let product = Mutex::new(1.0);
        par::map(10, |_| *product.lock().unwrap() *= x);
        product.into_inner().unwrap()
    };
    LazyLock::force(&POOLS);
    assert_eq!(grad(loss, &2.0), 5120.0);
}

#[test]
fn rows_of_their_own_updated_in_place() {
    let loss = |&x: &f64| {
        let mut rows = vec![vec![x; 2]; 100];
        par::for_each_chunk(&mut rows, 1, |_, chunk| {
            chunk[0][1] *= x;
            chunk[0] = chunk[0].iter().map(|it| it * x).collect();
        });
        rows.iter().flatten().sum::<f64>()
    };
    assert_close(&repeatable(|| (grad(loss, &2.0), zymase::jvp(loss, &2.0, &1.0).1)), &[1600.0; 2]);
}
