//! What the random loops use, and their check. `main`, `ALL_MODES` and the losses' modules are added to this.
#![allow(warnings)]

#[path = "../../../tests/src/dual.rs"]
mod dual;
mod extremes;

use dual::Real;
use std::hint::black_box;
use zymase::checkpoint;

fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    a.iter().zip(b).map(|(&a, &b)| a * b).sum()
}

fn gap<T: Real>(a: &[T], b: &[T]) -> T {
    a.iter().zip(b).map(|(&a, &b)| (a - b) * (a - b)).sum()
}

/// Recursive, so that it stays a call.
fn mapped<T: Real>(values: &[T], factor: T, depth: usize) -> Vec<T> {
    let inner = if depth == 0 { values.to_vec() } else { mapped(values, factor, depth - 1) };
    inner.iter().map(|&value| (value * factor).sin()).collect()
}

fn expansion<T: Real>(values: &[T], depth: usize, skipped: usize) -> T {
    if depth == 0 {
        return values[skipped];
    }
    (0..values.len() - 2).filter(|&j| j != skipped).map(|j| values[j] * expansion(values, depth - 1, j)).sum()
}

#[inline(never)]
fn each_index(count: usize, visit: &mut dyn FnMut(usize)) {
    (0..count).for_each(visit)
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0()
    }
}

const POINT: [f64; 7] = [0.3, 1.2, -0.5, 0.8, 0.1, -0.9, 0.6];
/// The length of the argument, the iterations and the flag.
const CALLS: [(usize, usize, bool); 5] = [(7, 35, false), (6, 11, true), (7, 5, false), (6, 1, false), (5, 0, true)];

fn print_pairs(found: impl IntoIterator<Item = f64>, expected: &[f64]) {
    found.into_iter().zip(expected).for_each(|(found, expected)| println!("{found:e} {expected:e}"));
}

fn check_modes(loss: impl Fn(&[f64]) -> f64 + Copy, x: &[f64], gradient: &[f64], hessian: &[Vec<f64>]) {
    let along = &POINT[POINT.len() - x.len()..];
    print_pairs([zymase::jvp(loss, x, along).1], &[dot(gradient, along)]);
    let [_, doubled] = zymase::vjp_batch(loss, x, [&0.0, &2.0]).1;
    print_pairs(doubled.into_iter().map(|entry| entry / 2.0), gradient);
    print_pairs(zymase::hvp(loss, x, along), &Vec::from_iter(hessian.iter().map(|row| dot(row, along))));
}

/// Prints, for each call, the gradient and then that of dual numbers. The gradient is added to ones.
macro_rules! check {
    ($loss:path) => {
        for (length, iterations, flag) in black_box(CALLS) {
            let (x, mut sum) = (&POINT[..length], vec![1.0; length]);
            zymase::grad_into(|x: &[f64]| $loss(x, iterations, flag), x, &mut sum);
            let found = sum.into_iter().map(|entry| entry - 1.0);
            let gradient = dual::gradient(|x| $loss(x, iterations, flag), x);
            print_pairs(found, &gradient);
            if const { ALL_MODES } {
                let rows = dual::hessian(|x| $loss(x, iterations, flag), x);
                check_modes(|x| $loss(x, iterations, flag), x, &gradient, &rows);
            }
        }
    };
}
