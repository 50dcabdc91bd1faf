//! A refusal at run time leaves the program as any panic would.

use ndarray::{Array1, Array2};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{RwLock, TryLockError};
use zymase::{grad, stop_gradient};
use zymase_tests::{assert_close, assert_panics};

struct Counted<'a>(&'a Cell<usize>);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

#[test]
fn destructors_run_locks_open_and_containers_stay_whole() {
    static BITS: AtomicU64 = AtomicU64::new(0);
    let (drops, lock) = (Cell::new(0), RwLock::new(()));
    let originals: Vec<Rc<u32>> = (0..16).map(|index| Rc::new(index / 2)).collect();
    let mut items = originals.clone();
    let mut loss = |&x: &f64| {
        let (_counted, _held) = (Counted(&drops), lock.write().unwrap_or_else(|poisoned| poisoned.into_inner()));
        items.dedup_by(|later, earlier| {
            if **later == black_box(5) && x > 0.0 {
                BITS.fetch_xor(x.to_bits(), Relaxed);
            }
            later == earlier
        });
        x * x
    };
    assert_panics("refusals.rs:", || grad(&mut loss, &1.0));
    assert_close(&grad(&mut loss, &-1.0), &[-2.0]);
    assert_eq!(drops.get(), 2);
    assert!(!matches!(lock.try_write(), Err(TryLockError::WouldBlock)));
    drop(items);
    assert!(originals.iter().all(|item| Rc::strong_count(item) == 1));
}

#[test]
fn a_caught_panic_is_refused_after_the_lock_is_released() {
    let lock = RwLock::new(());
    let loss = |&x: &f64| {
        let _held = lock.write();
        _ = std::panic::catch_unwind(|| assert!(x < 0.0));
        x * x
    };
    assert_panics("a panic was caught", || grad(loss, &1.0));
    assert!(lock.try_write().is_ok());
    assert_close(&grad(loss, &-1.0), &[-2.0]);
}

#[test]
fn a_write_behind_stop_gradient_is_refused_only_if_the_original_is_read() {
    let loss = |&x: &f64| {
        let mut cells = vec![1.0];
        if x > 0.0 {
            stop_gradient(&mut cells)[0] = x * x;
        }
        let mut moved = stop_gradient(vec![x, x]);
        moved[0] = x * x;
        cells[0] + moved[0] + moved[1]
    };
    assert_panics("went through `stop_gradient`", || grad(loss, &1.0));
    assert_close(&grad(loss, &-1.0), &[-2.0]);
}

/// The write leaves the float's bits as they were, so nothing could notice it at run time.
#[test]
fn a_write_behind_stop_gradient_is_refused_in_a_loop() {
    let read_in_next_round = |&x: &f64| {
        let (mut cells, mut total) = (vec![x; black_box(2)], 0.0);
        for _ in 0..black_box(3) {
            total += cells[0];
            stop_gradient(&mut cells[..])[0] = 0.0;
        }
        total
    };
    assert_panics("went through `stop_gradient`", || grad(read_in_next_round, &0.0));
    let read_at_once = |&x: &f64| {
        let round = |_| {
            let mut cells = vec![x; black_box(2)];
            stop_gradient(&mut cells[..])[0] = 0.0;
            cells[0]
        };
        (0..black_box(3)).map(round).sum::<f64>()
    };
    assert_panics("went through `stop_gradient`", || grad(read_at_once, &0.0));
    let filled_again = |&x: &f64| {
        let (mut cells, mut total) = (vec![1.0; black_box(2)], 0.0);
        for round in 0..black_box(3) {
            cells.fill(1.0);
            let cells = stop_gradient(&mut cells);
            cells[round % 2] *= x;
            total += cells[0] + cells[1];
        }
        total
    };
    assert_panics("went through `stop_gradient`", || grad(filled_again, &1.0));
    let moved_after_reading = |&x: &f64| {
        let round = |_| {
            let cells = vec![x; black_box(2)];
            let first = cells[0];
            let mut moved = stop_gradient(cells);
            moved[0] = 2.0 * x;
            first + moved[0] + moved[1]
        };
        (0..black_box(3)).map(round).sum::<f64>()
    };
    assert_close(&grad(moved_after_reading, &0.0), &[9.0]);
}

/// Truncated backpropagation through time.
#[test]
fn a_state_that_is_stopped_again_and_again_must_be_copied() {
    fn run(x: f64, stop: impl Fn(Vec<f64>) -> Vec<f64>) -> f64 {
        let (mut state, mut total) = (vec![x; black_box(2)], 0.0);
        for step in 0..black_box(6) {
            if step % 3 == 0 {
                state = stop(state);
            }
            state.iter_mut().for_each(|cell| *cell += x);
            total += state[0];
        }
        total
    }
    assert_panics("make a constant copy", || grad(|&x: &f64| run(x, stop_gradient), &1.0));
    assert_close(&grad(|&x: &f64| run(x, |state| stop_gradient(&state).clone()), &1.0), &[12.0]);

    let history = |&x: &f64| {
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for _ in 0..black_box(3) {
            rows = stop_gradient(rows);
            rows.push(vec![x]);
        }
        rows.iter().map(|row| row[0]).sum::<f64>()
    };
    assert_panics("make a constant copy", || grad(history, &1.0));

    let in_a_table = |&x: &f64| {
        let mut table: HashMap<usize, f64> = (0..black_box(2)).map(|key| (key, x)).collect();
        for _ in 0..black_box(3) {
            table = stop_gradient(table);
            *table.get_mut(&1).unwrap() += x;
        }
        table[&1]
    };
    assert_panics("make a constant copy", || grad(in_a_table, &1.0));
}

#[test]
fn captured_memory_is_stopped_only_if_that_is_certain() {
    let workspace = RefCell::new(vec![0.0; 2]);
    let always = |&x: &f64| {
        workspace.borrow_mut()[0] = x;
        x * stop_gradient(&workspace.borrow()[..])[0]
    };
    assert_close(&grad(always, &3.0), &[3.0]);
    let at_times = |&x: &f64| {
        workspace.borrow_mut()[0] = x;
        let cells = workspace.borrow();
        x * black_box(if x > 0.0 { stop_gradient(&cells[..]) } else { &cells[..] })[0]
    };
    assert_panics("make a constant copy", || grad(at_times, &3.0));
    assert_close(&grad(at_times, &-3.0), &[-6.0]);
    let written = |&x: &f64| {
        if x > 0.0 {
            stop_gradient(&workspace).borrow_mut()[0] = x * x;
        }
        x + workspace.borrow()[0]
    };
    assert_panics("went through `stop_gradient`", || grad(written, &3.0));
}

/// ndarray computes into an owned operand, so each of these writes active values into what was stopped.
#[test]
fn an_array_that_was_moved_through_stop_gradient_may_be_updated() {
    let (weights, data) = (Array2::<f64>::eye(black_box(2)), Array1::<f64>::ones(black_box(2)));
    let straight_through = |&x: &f64| {
        let mut layer = &data * x;
        for _ in 0..black_box(3) {
            layer = weights.dot(&(stop_gradient(layer.mapv(f64::round) - &layer) + &layer));
        }
        layer.sum()
    };
    let fixed_target = |&x: &f64| {
        let error = |_| {
            let estimate = weights.dot(&(&data * x));
            (stop_gradient(&estimate * 2.0 + 1.0) - &estimate).sum()
        };
        (0..black_box(3)).map(error).sum::<f64>()
    };
    for x in [0.0, 1.0, 0.3] {
        assert_close(&[grad(straight_through, &x), grad(fixed_target, &x)], &[2.0, -6.0]);
    }
}
