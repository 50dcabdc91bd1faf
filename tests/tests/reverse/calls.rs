//! Calls: across crates, into std, recursive and indirect.

use std::hint::black_box;

use zymase_tests::dual::Real;
use zymase_tests::elsewhere::{softmax, swapped};
use zymase_tests::modes::grad;
use zymase_tests::{assert_agrees_with_duals, assert_close};

const POINTS: [[f64; 4]; 3] = [[0.3, -1.2, 2.5, 0.8], [1.7, 0.4, -0.6, -0.1], [0.0, 1.0, 3.0, 2.0]];

#[test]
fn a_function_of_another_crate_that_allocates_and_calls_a_private_one() {
    let x = [0.5, -1.0, 2.0];
    let p = softmax(&x);
    assert_close(&grad(|x| softmax(x)[0], &x), &[p[0] * (1.0 - p[0]), -p[0] * p[1], -p[0] * p[2]]);
}

#[test]
fn two_narrow_floats_passed_as_one_integer() {
    let loss = |x: &[f32; 2]| {
        let [b, a] = swapped(*x);
        a * a * b
    };
    assert_eq!(grad(loss, &[3.0, 5.0]), [30.0, 9.0]);
}

#[test]
fn recursion_that_allocates_at_every_level() {
    fn determinant<T: Real>(matrix: &[T]) -> T {
        let size = matrix.len().isqrt();
        if size == 1 {
            return matrix[0];
        }
        let mut total = T::from(0.0);
        for column in 0..size {
            let minor: Vec<T> = (size..matrix.len()).filter(|at| at % size != column).map(|at| matrix[at]).collect();
            total += matrix[column] * determinant(&minor) * if column % 2 == 0 { 1.0 } else { -1.0 };
        }
        total
    }
    let matrix = |size: u32| (0..size * size).map(|at| f64::from(at * at + 1).sin()).collect::<Vec<_>>();
    assert_agrees_with_duals!(determinant, [1, 2, 4].map(matrix));
}

#[test]
fn results_returned_in_registers_through_memory_and_through_an_argument() {
    #[inline(never)]
    fn pair<T: Real>(x: T, count: &mut T) -> (T, T) {
        *count += x;
        (x.sin(), x * x)
    }
    #[inline(never)]
    fn powers<T: Real>(x: T) -> Option<[T; 3]> {
        (x.value() > 0.0).then(|| [x, x * x, x * x * x])
    }
    fn loss<T: Real>(x: &[T]) -> T {
        let mut count = x[3];
        let (a, b) = pair(x[0], &mut count);
        powers(x[1]).map_or(a, |[p, q, r]| p * a + q * b + r) * count
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn closures_that_capture_varying_values() {
    #[inline(never)]
    fn repeat<T>(mut value: T, times: usize, mut step: impl FnMut(T) -> T) -> T {
        for _ in 0..times {
            value = step(value);
        }
        value
    }
    fn loss<T: Real>(x: &[T]) -> T {
        let (scale, mut total) = (x[0] * x[1], x[2]);
        let last = repeat(x[3], x.len(), |value| {
            total += value;
            (value * scale).sin()
        });
        last * total
    }
    assert_agrees_with_duals!(loss, POINTS);
}

#[test]
fn a_function_pointer_chosen_inside_the_loss() {
    let loss = |&x: &f64| {
        let choices: [fn(f64) -> f64; 2] = [f64::sin, |x| x * x];
        choices[black_box(usize::from(x > 0.0))](x)
    };
    for (x, slope) in [(-1.0, 1.0_f64.cos()), (3.0, 6.0)] {
        assert_close(&grad(loss, &x), &[slope]);
    }
}

#[test]
fn sorting_and_reordering_in_std() {
    fn loss<T: Real>(x: &[T]) -> T {
        let mut values = x.to_vec();
        values.sort_by(|a, b| a.value().total_cmp(&b.value()));
        values.rotate_left(1);
        values[1..].reverse();
        values.iter().zip(1..).map(|(&value, rank)| value * value * f64::from(rank)).sum()
    }
    assert_agrees_with_duals!(loss, [4, 50].map(|count| (0..count).map(|at| f64::from(at).sin()).collect::<Vec<_>>()));
}
