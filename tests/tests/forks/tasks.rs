//! rayon's `join`, scopes and pools.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use zymase::grad;
use zymase_tests::dual::Real;
use zymase_tests::{assert_panics, modes};

use crate::{assert_agrees, on_each_pool};

#[test]
fn a_recursion_through_join() {
    fn serial<T: Real>(x: &[T]) -> T {
        let (left, right) = x.split_at(x.len() / 2);
        if left.is_empty() { x[0] } else { serial(left).cos() * serial(right) + x[0] }
    }
    fn tree(x: &[f64]) -> f64 {
        let (left, right) = x.split_at(x.len() / 2);
        if left.is_empty() {
            return x[0];
        }
        let (left, right) = rayon::join(|| tree(left).cos(), || tree(right));
        left * right + x[0]
    }
    assert_agrees!(tree, serial);
}

#[test]
fn scopes_whose_tasks_spawn_tasks() {
    fn serial<T: Real>(x: &[T]) -> T {
        (x[0] * x[1]).sin() * x[2].exp() * 3.0 + x.iter().map(|&item| item * item).sum::<T>()
    }
    let loss = |x: &[f64]| {
        let (mut sine, mut exponential, mut constant, squares) = (0.0, 0.0, 0, Mutex::new(0.0));
        rayon::scope(|scope| {
            scope.spawn(|scope| {
                sine = (x[0] * x[1]).sin();
                scope.spawn(|_| exponential = x[2].exp());
            });
            scope.spawn(|_| constant = 3);
        });
        rayon::in_place_scope_fifo(|scope| {
            x.iter().for_each(|item| scope.spawn_fifo(|_| *squares.lock().unwrap() += *item * *item));
        });
        sine * exponential * f64::from(constant) + squares.into_inner().unwrap()
    };
    assert_agrees!(loss, serial);
}

#[test]
fn a_pool_of_the_losss_own() {
    for threads in [1, 2, 4] {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let loss = |x: &[f64]| pool.install(|| x.par_iter().map(|item| item * x[0]).sum::<f64>());
        assert_eq!(modes::grad(loss, &[1.0, 2.0, 3.0][..]), [7.0, 1.0, 1.0]);
    }
}

/// The two halves can only pass the barrier together.
#[test]
fn constant_work_keeps_its_threads() {
    let loss = |x: &f64| {
        let barrier = Barrier::new(2);
        let half = |number: f64| {
            barrier.wait();
            number
        };
        let (a, b) = rayon::join(|| half(2.0), || half(3.0));
        let (c, d) = rayon::join(|| a * x, || b * x);
        c * d * (1..=100).into_par_iter().map(f64::from).sum::<f64>()
    };
    let pool = ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    assert_eq!(pool.install(|| modes::grad(loss, &1.0)), 12.0 * 5050.0);
}

#[test]
fn a_scope_that_panics_first_waits_for_its_constant_tasks() {
    on_each_pool(|| {
        let has_ended = AtomicBool::new(false);
        let loss = |x: &f64| {
            let mut square = 0.0;
            rayon::scope(|scope| {
                scope.spawn(|_| {
                    thread::sleep(Duration::from_millis(20));
                    has_ended.store(true, SeqCst);
                });
                scope.spawn(|_| square = if *x < 0.0 { panic!("negative") } else { x * x });
            });
            square
        };
        assert_panics("negative", || grad(loss, &-1.0));
        assert!(has_ended.load(SeqCst));
        assert_eq!(grad(loss, &3.0), 6.0);
    });
}
