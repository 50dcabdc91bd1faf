//! What a derivative allocates. This is its own program because it replaces the allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use ndarray::{Array1, Array2, ArrayView1};
use zymase::{grad, grad_into, jvp, set_zero, to_flat, zeros_like, zip_mut};
use zymase_examples::word2vec::loss::{Pairs, scalar_loop};
use zymase_tests::{assert_close, assert_panics};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static FREES: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        FREES.set(FREES.get() + 1);
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How many blocks this thread allocates and frees while `f` runs.
fn count(f: impl FnOnce()) -> (usize, usize) {
    let before = (ALLOCATIONS.get(), FREES.get());
    f();
    (ALLOCATIONS.get() - before.0, FREES.get() - before.1)
}

#[test]
fn a_warm_grad_into_of_the_loop_spelling_allocates_nothing() {
    let mid = Array2::from_shape_fn((50, 8), |(row, column)| ((row * 8 + column) as f32).sin());
    let ctx = mid.mapv(f32::cos);
    let pairs = Pairs {
        mid: (0..200).map(|pair| pair * 7 % 50).collect(),
        ctx: (0..200).map(|pair| pair * 11 % 50).collect(),
        label: Array1::from_shape_fn(200, |pair| f32::from(pair % 2 == 0)),
    };
    let step = |gradient: &mut Array2<f32>| {
        set_zero(gradient);
        grad_into(|mid| scalar_loop(mid, &ctx, &pairs), &mid, gradient);
    };
    let (mut cold, mut warm) = (zeros_like(&mid), zeros_like(&mid));
    step(&mut cold);
    assert_eq!(count(|| step(&mut warm)), (0, 0));
    assert_eq!(warm, cold);
    assert!(warm.iter().any(|&slope| slope != 0.0));
}

#[test]
fn a_warm_grad_into_reuses_its_tape() {
    let x = vec![1.001; 1000];
    let step = |dx: &mut Vec<f64>| {
        grad_into(|x| x.iter().product::<f64>(), &x, dx);
    };
    let mut dx = zeros_like(&x);
    step(&mut dx);
    assert_eq!(count(|| step(&mut dx)), (0, 0));
    assert_close(&dx, &[2.0 * 1.001_f64.powi(999); 1000]);
}

#[test]
fn everything_is_freed_after_a_return_and_after_a_panic() {
    let x = vec![(Box::new(vec![2.0, 3.0]), std::rc::Rc::new(5.0))];
    let run = |index: usize| grad(|x| x[0].0.clone()[index] * *x[0].1, &x);
    let round = || {
        assert_eq!(to_flat(&run(1)), [0.0, 5.0, 3.0]);
        assert_panics("index out of bounds", || run(2));
    };
    round();
    // The test harness keeps each panic's message in a buffer, which grows by replacing its block.
    let (allocations, frees) = count(round);
    assert_eq!(allocations, frees);
}

#[test]
fn the_update_helpers_allocate_nothing() {
    let map = std::collections::BTreeMap::from([("bias", 1.0)]);
    let mut model = (Array2::<f32>::ones((3, 2)), vec![vec![1.0_f64; 2]; 2], map);
    let mut gradient = model.clone();
    let update = || {
        zip_mut([&mut model], [&gradient], |[p], [g]| *p -= 0.5 * g);
        set_zero(&mut gradient);
    };
    assert_eq!(count(update), (0, 0));
    assert_eq!((to_flat(&model), to_flat(&gradient)), (vec![0.5; 11], vec![0.0; 11]));
}

#[test]
fn jvp_neither_copies_its_direction_nor_keeps_a_tape() {
    let (x, dx) = (Array1::from_elem(1000, 1.001), Array1::ones(1000));
    let rounds = std::hint::black_box(1000);
    let mut slope = 0.0;
    let power = |x: &Array1<f64>| (0..rounds).fold(0.0, |sum, _| sum + x.product());
    assert_eq!(count(|| slope = jvp(power, &x, &dx).1), (0, 0));
    assert_close(&slope, &[1e6 * 1.001_f64.powi(999)]);
}

#[test]
fn check_grad_frees_its_copies_of_a_borrowed_argument_unless_the_loss_keeps_them() {
    let (weights, table) = (Array1::from(vec![0.5, -1.0, 2.0]), [3.0, 4.0]);
    let loss = |(view, table): &(ArrayView1<f64>, &[f64; 2])| view.dot(view) * table[1];
    let check = || zymase::check_grad(loss, &(weights.view(), &table)).unwrap();
    check();
    let (made, freed) = count(check);
    assert_eq!(made, freed);

    let mut seen = Vec::new();
    let keeps = |view: &ArrayView1<'static, f64>| {
        seen.push(*view);
        view.sum()
    };
    zymase::check_grad(keeps, &ArrayView1::from(&[1.0; 40])).unwrap();
    assert!(seen.len() > 80 && seen.iter().all(|view| (view.sum() - 40.0).abs() < 1e-3));
}
