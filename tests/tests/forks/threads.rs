//! `std::thread::scope`.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use zymase::{grad, hvp};
use zymase_tests::dual::{self, Real};
use zymase_tests::{assert_close, assert_panics, modes};

use crate::point;

#[test]
fn threads_that_write_chunks_return_values_and_share_a_lock() {
    fn serial<T: Real>(x: &[T]) -> T {
        let cells = || x.iter().map(|&item| (item * x[0]).sin());
        cells().map(|cell| cell * cell).sum::<T>() * cells().sum::<T>() + x.iter().copied().sum::<T>()
    }
    let x = point();
    for threads in [1, 2, 4] {
        let loss = |x: &[f64]| {
            let (mut cells, total, length) = (vec![0.0; x.len()], &Mutex::new(0.0), x.len().div_ceil(threads));
            let squares: f64 = thread::scope(|scope| {
                let spawn = |(cells, items): (&'_ mut [f64], &'_ [f64])| {
                    cells.iter_mut().zip(items).for_each(|(cell, item)| *cell = (item * x[0]).sin());
                    *total.lock().unwrap() += items.iter().sum::<f64>();
                    cells.iter().map(|cell| cell * cell).sum::<f64>()
                };
                let chunks = cells.chunks_mut(length).zip(x.chunks(length));
                let handles: Vec<_> = chunks.map(|chunk| scope.spawn(move || spawn(chunk))).collect();
                handles.into_iter().map(|handle| handle.join().unwrap()).sum()
            });
            squares * cells.iter().sum::<f64>() + *total.lock().unwrap()
        };
        assert_close(&modes::grad(loss, &x[..]), &dual::gradient(serial, &x));
    }
}

#[test]
fn second_derivatives_through_a_vector_that_a_thread_returns() {
    let loss = |x: &f64| thread::scope(|scope| scope.spawn(|| vec![*x; 3]).join().unwrap()).iter().product::<f64>();
    assert_eq!(hvp(loss, &2.0, &1.0), 12.0);
}

/// Its length has the place of an error's vtable in the thread's result.
#[test]
fn a_thread_returns_a_vector_as_long_as_the_argument() {
    let squares = |x: &[f64]| x.iter().map(|x| x * x).collect::<Vec<_>>();
    let loss = |x: &[f64]| thread::scope(|scope| scope.spawn(|| squares(x)).join().unwrap()).iter().sum::<f64>();
    assert_eq!(grad(loss, &[1.0, 2.0][..]), [2.0, 4.0]);
}

#[test]
fn a_thread_draws_from_its_own_generators() {
    let noisy = |x: &f64| {
        let noise = rand::random_range(1.0..2.0) + fastrand::f64();
        (x * noise, noise)
    };
    let loss = |x: &f64| thread::scope(|scope| scope.spawn(|| noisy(x)).join().unwrap());
    let ((_, noise), slope) = zymase::value_and_grad(loss, &3.0);
    assert_eq!(slope, noise);
}

/// The constant thread cannot end before the active one has run.
#[test]
fn a_constant_thread_runs_beside_an_active_one() {
    let loss = |x: &f64| {
        let message = AtomicU32::new(0);
        thread::scope(|scope| {
            let constant = scope.spawn(|| {
                while message.load(SeqCst) == 0 {
                    thread::yield_now();
                }
                message.load(SeqCst)
            });
            let active = scope.spawn(|| {
                message.store(5, SeqCst);
                x * x
            });
            active.join().unwrap() * f64::from(constant.join().unwrap())
        })
    };
    assert_eq!(modes::grad(loss, &3.0), 30.0);
}

#[test]
fn a_panic_reaches_the_caller_once_all_threads_have_ended() {
    let has_ended = AtomicBool::new(false);
    let loss = |x: &f64| {
        let mut square = 0.0;
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(Duration::from_millis(20));
                has_ended.store(true, SeqCst);
            });
            scope.spawn(|| square = if *x < 0.0 { panic!("negative") } else { x * x });
        });
        square
    };
    assert_panics("negative", || grad(loss, &-1.0));
    assert!(has_ended.load(SeqCst) && !thread::panicking());
    assert_eq!(grad(loss, &3.0), 6.0);
}
