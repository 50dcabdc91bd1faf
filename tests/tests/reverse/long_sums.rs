//! Adjoints in `f32` with so many equal terms that one `f32` sum of them would be off in its third digit.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, Axis, ShapeBuilder, array};
use std::hint::black_box;
use zymase::{checkpoint, grad, hessian, hvp, vjp_batch};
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
fn a_broadcast_keeps_its_digits_in_either_order() {
    for by_columns in [false, true] {
        let data = Array2::<f32>::ones((TERMS, 2).set_f(by_columns));
        let loss = |bias: &Array1<f32>| (&data - bias).iter().map(|&residual| term(residual)).sum::<f64>();
        assert_within(&grad(loss, &array![0.3, 0.3]), &[-0.7 * TERMS as f64; 2], TOLERANCE);
    }
}

/// Each move of the array puts the whole sum back in its shadow, where the next few hundred terms then round.
#[test]
fn a_parameter_keeps_its_digits_in_an_array_that_the_loop_grows() {
    const TOLERANCE: f64 = 1e-4;
    fn step(cells: &mut Vec<f32>) -> f64 {
        cells.push(cells[black_box(0)] * 2.0);
        term(cells[cells.len() - 1]) + term(cells[black_box(1)])
    }
    let loss = |x: &[f32]| {
        let mut cells = x.to_vec();
        (0..black_box(TERMS)).map(|_| step(&mut cells)).sum::<f64>()
    };
    let slopes = [1.4 * TERMS as f64, 0.7 * TERMS as f64];
    assert_within(&grad(loss, &[0.3f32; 2][..]), &slopes, TOLERANCE);
    let (_, [_, second]) = vjp_batch(loss, &[0.3f32; 2][..], [&1.0, &-3.0]);
    assert_within(&second, &slopes.map(|slope| -3.0 * slope), TOLERANCE);

    let in_parts = |x: &[f32]| {
        let (mut cells, mut total) = (x.to_vec(), 0.0);
        for _ in 0..black_box(200) {
            checkpoint(|| (0..black_box(TERMS / 200)).for_each(|_| total += step(&mut cells)));
        }
        total
    };
    assert_within(&grad(in_parts, &[0.3f32; 2][..]), &slopes, TOLERANCE);
}

#[test]
fn a_pointer_that_is_a_temporary_at_times_keeps_its_digits() {
    let data = Array2::<f32>::from_elem((2, 2), 0.5);
    let loss = |x: &Array2<f32>| {
        let sample = |sample: usize| {
            let copy = x.clone();
            let chosen = if black_box(sample == 7) { &copy } else { x };
            chosen.dot(&data).iter().map(|&cell| term(cell)).sum::<f64>()
        };
        (0..black_box(TERMS / 10)).map(sample).sum::<f64>()
    };
    let (x, slope) = (Array2::from_elem((2, 2), 0.3), 0.7 * (TERMS / 10) as f64);
    assert_within(&grad(loss, &x), &[slope; 4], TOLERANCE);

    let squares = |x: &[f32; 2]| {
        let sample = |sample: usize| {
            let copy = x.to_vec();
            let chosen = if black_box(sample == 7) { &copy[..] } else { &x[..] };
            chosen.iter().map(|&cell| term(cell * cell)).sum::<f64>()
        };
        (0..black_box(TERMS / 10)).map(sample).sum::<f64>()
    };
    assert_within(&hvp(squares, &[0.3; 2], &[1.0, -3.0]), &[2.0 * slope, -6.0 * slope], TOLERANCE);
}

/// The copy's cells past the parameter are never written, so nothing takes their adjoints before its shadow is reused.
#[test]
fn a_grown_temporary_leaves_no_adjoints_behind() {
    let loss = |x: &[f32]| {
        let round = |round: usize| {
            let mut copy = vec![0.0; black_box(40)];
            (0..black_box(round % 50)).for_each(|_| copy.push(x[0]));
            let chosen = if black_box(round.is_multiple_of(2)) { &copy[..] } else { &x[1..] };
            chosen.iter().map(|&cell| term(cell)).sum::<f64>()
        };
        (0..black_box(50_000)).map(round).sum::<f64>()
    };
    assert_within(&grad(loss, &[0.3f32; 2][..]), &[0.7 * 600_000.0, 0.7 * 25_000.0], TOLERANCE);
}

/// The inner cells settle at the mean of the ends within a few rounds, so each end has half of their terms.
#[test]
fn the_fixed_ends_of_a_simulation_keep_their_digits() {
    let loss = |x: &[f32]| {
        let (mut now, mut next, mut total) = (x.to_vec(), x.to_vec(), 0.0);
        for _ in 0..black_box(TERMS) {
            for cell in 1..now.len() - 1 {
                next[cell] = 0.5 * (now[cell - 1] + now[cell + 1]);
            }
            std::mem::swap(&mut now, &mut next);
            total += term(now[1]) + term(now[2]);
        }
        total
    };
    let end = 0.7 * (TERMS - 1) as f64;
    assert_within(&grad(loss, black_box(&[0.3f32; 4][..])), &[end, 0.7, 0.7, end], TOLERANCE);
}

#[test]
fn a_factor_keeps_its_digits_beside_the_product_that_it_makes() {
    let data = Array2::<f32>::from_elem((2, 2), 0.5);
    let loss = |x: &Array2<f32>| {
        let (mut both, mut total) = (x.clone(), 0.0);
        for _ in 0..black_box(TERMS / 10) {
            let (weights, mut product) = both.view_mut().split_at(Axis(0), 2);
            general_mat_mul(1.0, &weights, &data, 0.0, &mut product);
            total += product.iter().map(|&cell| term(cell)).sum::<f64>();
        }
        total
    };
    let slope = 0.7 * (TERMS / 10) as f64;
    let found = grad(loss, &Array2::from_elem((4, 2), 0.3));
    assert_within(&found, &[slope, slope, slope, slope, 0.0, 0.0, 0.0, 0.0], TOLERANCE);
}

#[test]
fn a_second_derivative_keeps_its_digits() {
    let indices = [0u8, 1].repeat(TERMS);
    let loss = |x: &[f32; 3]| {
        let (mut cells, mut total) = (x.to_vec(), 0.0);
        for &index in &indices {
            cells[black_box(2)] = x[usize::from(index)] * cells[usize::from(index)];
            total += term(cells[black_box(2)]);
        }
        total
    };
    let curvature = 1.4 * TERMS as f64;
    assert_within(&hvp(loss, &[0.3; 3], &[1.0, -3.0, 1.0]), &[curvature, -3.0 * curvature, 0.0], TOLERANCE);
    let whole = hessian(loss, &[0.3; 3]);
    assert_within(&[whole[(0, 0)], whole[(0, 1)], whole[(1, 1)]], &[curvature, 0.0, curvature], TOLERANCE);
    let twice_reversed = grad(|x: &[f32; 3]| grad(loss, x)[1], &[0.3; 3]);
    assert_within(&twice_reversed, &[0.0, curvature, 0.0], TOLERANCE);
    let of_batch = zymase::jvp(|x: &[f32; 3]| vjp_batch(loss, x, [&1.0, &2.0]).1, &[0.3; 3], &[0.0, 1.0, 0.0]).1;
    assert_within(&of_batch, &[0.0, curvature, 0.0, 0.0, 2.0 * curvature, 0.0], TOLERANCE);
}
