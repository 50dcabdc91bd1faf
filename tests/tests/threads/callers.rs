//! Derivatives that are called from threads, and panics that come from them.

use std::sync::Arc;
use std::thread;

use zymase::{grad, jvp, par};
use zymase_tests::{assert_close, assert_panics};

use crate::{on_every_pool, on_worker, repeatable};

fn slope(x: f64) -> f64 {
    grad(|&x: &f64| par::map(200, |i| x * x * on_worker(i) as f64).iter().sum::<f64>(), &x)
}

#[test]
fn from_many_threads_at_once() {
    let slopes = repeatable(|| {
        thread::scope(|scope| [1.0, 2.0, 3.0, 4.0].map(|x| scope.spawn(move || slope(x))).map(|it| it.join().unwrap()))
    });
    assert_close(&slopes, &[1.0, 2.0, 3.0, 4.0].map(|x| 39_800.0 * x));
}

/// A thread that waits for one derivative's loop takes up another derivative.
#[test]
fn from_inside_a_term() {
    assert_close(&repeatable(|| par::sum(100, |i| slope(i as f64))), &[39_800.0 * 4950.0]);
}

#[test]
fn a_panic_reaches_the_caller_and_drops_what_was_made() {
    let token = Arc::new(());
    let loss = |&x: &f64, bad: usize| {
        let items = par::map(300, |i| {
            let item = (token.clone(), vec![x; 2]);
            let inner = par::sum(3, |j| if on_worker(3 * i + j) == bad { panic!("term {bad} is bad") } else { x * x });
            (item, inner)
        });
        items.iter().map(|((_, row), inner)| row[1] * inner).sum::<f64>()
    };
    let after = on_every_pool(&|| {
        assert_panics("term 500 is bad", || loss(&2.0, 500));
        assert_panics("term 500 is bad", || grad(|x| loss(x, 500), &2.0));
        assert_panics("term 899 is bad", || jvp(|x| loss(x, 899), &2.0, &1.0));
        (Arc::strong_count(&token), grad(|x| loss(x, 900), &2.0))
    });
    assert_eq!(after, (1, 10_800.0));
}

#[test]
fn an_error_on_a_worker_names_the_users_line() {
    let loss =
        |x: &[f64]| par::map(x.len(), |i| if x[i] < 0.0 { gamma(x[i]) } else { x[i] * x[i] }).iter().sum::<f64>();
    on_every_pool(&|| {
        assert_panics("callers.rs:", || grad(loss, &[1.0, -2.5, 3.0][..]));
        assert_eq!(grad(loss, &[1.0, 2.0][..]), [2.0, 4.0]);
    });
}

unsafe extern "C" {
    /// The pass knows nothing of this name.
    #[link_name = "tgammaf64"]
    safe fn gamma(x: f64) -> f64;
}

#[test]
fn workers_know_which_zeros_move() {
    let loss = |&shift: &f64| {
        let units = par::map(600, |i| (i as f64 - shift).max(0.0));
        par::sum(600, |i| if units[599 - i] == 0.0 { 0.0 } else { units[599 - i] })
    };
    let slope = |shift: f64| grad(loss, &shift);
    let found = on_every_pool(&|| {
        assert_panics("takes a shortcut", || slope(400.0));
        slope(400.5)
    });
    assert_eq!(found, -199.0);
}
