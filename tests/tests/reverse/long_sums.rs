//! Adjoints in `f32` with so many equal terms that one `f32` sum of them would be off in its third digit.

use ndarray::{Array1, Array2, ShapeBuilder, array};
use std::hint::black_box;
use zymase::{checkpoint, grad, vjp_batch};
use zymase_tests::assert_within;

const TERMS: usize = 600_000;
const TOLERANCE: f64 = 5e-5;

fn term(weight: f32) -> f64 {
    f64::from(weight * 0.7)
}

/// Each weight has `TERMS` terms, in a loop of another kind.
#[test]
fn each_kind_of_loop_keeps_its_digits() {
    fn tree(x: &[f32], leaves: usize) -> f64 {
        if leaves == 1 { term(x[0]) } else { tree(x, leaves / 2) + tree(x, leaves - leaves / 2) }
    }
    let (terms, indices) = (black_box(TERMS), [0u8, 1].repeat(TERMS));
    let loss = |x: &[f32]| {
        let mut total: f64 = indices.iter().map(|&index| term(x[usize::from(index)])).sum();
        total += indices.iter().filter(|&&index| index == 1).map(|_| term(x[2])).sum::<f64>();
        let row = &x[3..black_box(5)];
        total += (0..terms).map(|_| row.iter().map(|&weight| term(weight)).sum::<f64>()).sum::<f64>();
        for &weight in &x[5..black_box(7)] {
            total += (0..terms).map(|_| term(weight * black_box(1.0))).sum::<f64>();
        }
        let mut held = 0.0;
        for round in 0..terms {
            if black_box(round) == 0 {
                held = x[7].abs();
            }
            total += term(held);
        }
        total + tree(&x[8..], terms)
    };
    let slope = 0.7 * TERMS as f64;
    assert_within(&grad(loss, &[0.3f32; 9][..]), &[slope; 9], TOLERANCE);
    let (_, [first, second]) = vjp_batch(loss, &[0.3f32; 9][..], [&1.0, &-3.0]);
    assert_within(&first, &[slope; 9], TOLERANCE);
    assert_within(&second, &[-3.0 * slope; 9], TOLERANCE);
}

#[test]
fn a_sum_across_checkpoints_is_whole_before_the_reverse_of_a_write_takes_it() {
    let loss = |x: &[f32]| {
        let (mut weights, mut total) = (x.to_vec(), 0.0);
        for _ in 0..black_box(2) {
            weights.iter_mut().for_each(|weight| *weight *= 2.0);
            for _ in 0..TERMS / 100 {
                checkpoint(|| (0..black_box(200)).for_each(|index: usize| total += term(weights[index % 2])));
            }
        }
        total
    };
    assert_within(&grad(loss, &[0.3f32; 2][..]), &[6.0 * 0.7 * TERMS as f64; 2], TOLERANCE);
}

#[test]
fn a_broadcast_keeps_its_digits_in_either_order() {
    for by_columns in [false, true] {
        let data = Array2::<f32>::ones((TERMS, 2).set_f(by_columns));
        let loss = |bias: &Array1<f32>| (&data - bias).iter().map(|&residual| term(residual)).sum::<f64>();
        assert_within(&grad(loss, &array![0.3, 0.3]), &[-0.7 * TERMS as f64; 2], TOLERANCE);
    }
}
