//! Varying values that pass through memory which outlives the loss. Each runs twice, to catch stale derivatives.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use zymase_tests::modes::{Mode, grad};
use zymase_tests::{assert_close, assert_panics};

#[inline(never)]
fn write_squares(x: &[f64], squares: &mut Vec<f64>) {
    squares.clear();
    squares.extend(x.iter().map(|x| x * x));
}

#[inline(never)]
fn product(factors: &[f64]) -> f64 {
    factors.iter().product()
}

#[test]
fn a_captured_vec_that_grows_and_keeps_earlier_values() {
    for mode in Mode::BOTH {
        let mut history = vec![10.0];
        let mut run = |x: f64| {
            let loss = |&x: &f64| {
                (0..100).for_each(|_| history.push(x));
                history.iter().sum::<f64>() * x
            };
            mode.grad(loss, &x)
        };
        assert_close(&[run(1.0), run(2.0)], &[210.0, 510.0]);
        assert_eq!(history.iter().sum::<f64>(), 310.0);
    }
}

#[test]
fn a_solver_struct_with_buffers_that_swap() {
    struct Solver {
        current: Vec<f64>,
        next: Vec<f64>,
    }

    let mut solver = Solver { current: Vec::new(), next: vec![9.0; 8] };
    for _ in 0..2 {
        let loss = |x: &[f64; 2]| {
            write_squares(x, &mut solver.current);
            write_squares(&solver.current, &mut solver.next);
            std::mem::swap(&mut solver.current, &mut solver.next);
            solver.current.iter().sum::<f64>()
        };
        assert_close(&grad(loss, &[2.0, 3.0]), &[32.0, 108.0]);
    }
    assert_eq!(solver.current, [16.0, 81.0]);
}

#[test]
fn captured_cells_and_locks() {
    let (squares, locked, cell) = (RefCell::new(Vec::new()), Mutex::new(vec![0.0; 2]), Cell::new(0.0));
    for _ in 0..2 {
        let loss = |x: &[f64; 2]| {
            write_squares(x, &mut squares.borrow_mut());
            locked.lock().unwrap().copy_from_slice(&squares.borrow());
            cell.set(product(&locked.lock().unwrap()));
            cell.get() * x[0]
        };
        assert_close(&grad(loss, &[2.0, 3.0]), &[108.0, 48.0]);
    }
}

#[test]
fn a_cache_varies_only_in_the_call_that_fills_it() {
    for mode in Mode::BOTH {
        let (once, mut map) = (OnceCell::new(), HashMap::new());
        let mut run = || mode.grad(|&x: &f64| once.get_or_init(|| x * x) * *map.entry("key").or_insert(x) * x, &2.0);
        assert_close(&[run(), run()], &[32.0, 8.0]);
    }
}

#[test]
fn statics_behind_a_lock_and_in_an_atomic() {
    static SQUARES: Mutex<Vec<f64>> = Mutex::new(Vec::new());
    static LATEST: AtomicU64 = AtomicU64::new(0);
    for _ in 0..2 {
        let loss = |x: &[f64; 2]| {
            write_squares(x, &mut SQUARES.lock().unwrap());
            LATEST.store(product(&SQUARES.lock().unwrap()).to_bits(), Relaxed);
            f64::from_bits(LATEST.load(Relaxed)) * x[0]
        };
        assert_close(&grad(loss, &[2.0, 3.0]), &[108.0, 48.0]);
    }
}

#[test]
fn a_thread_local_pool_that_the_loss_is_first_to_touch() {
    thread_local! {
        static POOL: RefCell<Vec<Vec<f64>>> = RefCell::new(vec![vec![1.0; 1]]);
    }
    for _ in 0..2 {
        let loss = |x: &[f64; 2]| {
            let mut buffer = POOL.with_borrow_mut(Vec::pop).unwrap();
            write_squares(x, &mut buffer);
            POOL.with_borrow_mut(|pool| pool.push(buffer));
            POOL.with_borrow(|pool| product(&pool[0]))
        };
        assert_close(&grad(loss, &[2.0, 3.0]), &[36.0, 24.0]);
    }
}

#[test]
fn atomics_take_counts_from_a_workspace_and_refuse_its_floats() {
    for mode in Mode::BOTH {
        let (mut shared, largest) = (Arc::new(Vec::new()), AtomicU64::new(0));
        let mut run = |publishes: bool| {
            let loss = |x: &[f64]| {
                shared = Arc::new(x.to_vec());
                let copy = Arc::downgrade(black_box(&shared)).upgrade().unwrap();
                largest.fetch_max(if publishes { copy[0].to_bits() } else { copy.len() as u64 }, Relaxed);
                product(&copy)
            };
            mode.grad(loss, &[2.0, 3.0][..])
        };
        assert_panics("reaches another thread", || run(true));
        assert_eq!(largest.swap(0, Relaxed), 2f64.to_bits(), "the loss runs to its end before the refusal");
        assert_close(&run(false), &[3.0, 2.0]);
        assert_eq!(largest.load(Relaxed), 2);
    }
}

#[test]
fn a_captured_object_may_compute_when_it_is_dropped() {
    struct AddsSquare<'a>(&'a Cell<f64>, Cell<f64>);
    impl Drop for AddsSquare<'_> {
        fn drop(&mut self) {
            self.0.set(self.0.get() + self.1.get().powi(2));
        }
    }
    impl AsRef<Cell<f64>> for AddsSquare<'_> {
        fn as_ref(&self) -> &Cell<f64> {
            &self.1
        }
    }
    let total = Cell::new(1.0);
    let object: Box<dyn AsRef<Cell<f64>>> = black_box(Box::new(AddsSquare(&total, Cell::new(0.0))));
    let loss = |&x: &f64| {
        (*object).as_ref().set(x);
        drop(object);
        total.get()
    };
    assert_eq!(zymase::value_and_grad(loss, &3.0), (10.0, 6.0));
}
