//! Tests for exact values as rustc and LLVM spell them, and kinks in second derivatives.

use ndarray::{Array2, ArrayView2, arr1};
use std::cell::Cell;
use std::cmp::Ordering::{Equal, Greater, Less};
use std::num::FpCategory;
use zymase::{accept_branches, grad, hvp, stop_gradient};
use zymase_tests::modes::Mode;
use zymase_tests::{assert_close, assert_panics, assert_within, differences};

const SHORTCUT: &str = "takes a shortcut";

fn sinc(x: f64) -> f64 {
    if x == 0.0 { 1.0 } else { x.sin() / x }
}

/// Each has a shortcut at the origin, and none where just the first entry is zero.
fn guarded(case: usize, w: &[f64]) -> f64 {
    let angle = w.iter().map(|w| w * w).sum::<f64>().sqrt();
    let turned = || angle.cos() + 2.0 * w[0] / angle * angle.sin();
    match case {
        0 if angle > 0.0 => turned(),
        1 if w.iter().any(|&w| w != 0.0) => turned(),
        2 if w != [0.0; 3] => turned(),
        3 if w[1].to_bits() != 0 => turned(),
        4 => w[1..].iter().filter(|&&w| w != 0.0).map(|w| w.sin()).sum(),
        _ => 1.0,
    }
}

#[test]
fn a_guard_is_refused_only_where_it_decides() {
    for (case, mode) in (0..5).flat_map(|case| Mode::BOTH.map(|mode| (case, mode))) {
        let slopes = |w: &[f64]| mode.grad(|w: &[f64]| guarded(case, w), w);
        assert_panics(SHORTCUT, || slopes(&[0.0; 3]));
        let w = [0.0, 0.3, -0.2];
        assert_within(&slopes(&w), &differences::with_step(|w| guarded(case, w), &w, 1e-3), 1e-8);
    }
}

const KNOTS: [f64; 4] = [-1.0, 0.0, 1.0, 2.0];

/// Each is `x` itself. The first eight test for zero with no `==`, and the others do not set it apart.
fn identity(case: usize, x: f64) -> f64 {
    let from = |knot: usize| KNOTS[knot] + (x - KNOTS[knot]);
    let by_order = |order| match order {
        Less => x.exp().ln(),
        Equal => 0.0,
        Greater => x.sinh().asinh(),
    };
    let (below, above) = ((x + 1.0).floor(), (x + 1.0).ceil());
    match case {
        0 => by_order(x.partial_cmp(&0.0).unwrap()),
        1 => by_order(x.total_cmp(&0.0)),
        2 => KNOTS.binary_search_by(|it| it.partial_cmp(&x).unwrap()).map_or_else(|i| from(i - 1), |i| KNOTS[i]),
        3 => KNOTS.binary_search_by(|it| it.total_cmp(&x)).map_or_else(|i| from(i - 1), |i| KNOTS[i]),
        4 if x.classify() == FpCategory::Zero => 0.0,
        5 if !x.is_normal() => 0.0,
        6 if !(x as f32).is_normal() => 0.0,
        7 => KNOTS[below as usize] + (x + 1.0 - below) * (KNOTS[above as usize] - KNOTS[below as usize]),
        8 if x.partial_cmp(&0.0) == Some(Less) => x.exp().ln(),
        9 if x.total_cmp(&0.0).is_ge() => x.sinh().asinh(),
        10 if matches!(x.classify(), FpCategory::Nan | FpCategory::Infinite) => 0.0,
        11 => from(KNOTS.partition_point(|&knot| knot <= x) - 1),
        _ => x,
    }
}

#[test]
fn an_equality_in_other_words_is_refused() {
    macro_rules! check {
        ($($case:literal)*) => {$(
            for mode in Mode::BOTH {
                let slopes = |x: f64| mode.grad(|x: &[f64]| identity($case, x[0]), &[x][..]);
                assert_close(&[slopes(0.25)[0], slopes(-0.25)[0]], &[1.0; 2]);
                match $case {
                    0..8 => assert_panics(SHORTCUT, || slopes(0.0)),
                    _ => assert_close(&slopes(0.0), &[1.0]),
                }
            }
        )*};
    }
    check!(0 1 2 3 4 5 6 7 8 9 10 11);
}

/// Smooth functions that are computed from the size of a number, and then given its sign.
fn by_symmetry(x: f64) -> [f64; 7] {
    let decay = (-x.abs()).exp();
    let sigmoid = if x >= 0.0 { 1.0 / (1.0 + decay) } else { decay / (1.0 + decay) };
    let (half, shifted) = (x / 2.0, x + 3.0);
    [
        sigmoid,
        x.max(0.0) + decay.ln_1p(),
        (if x < 0.0 { -1.0 } else { 1.0 }) * half.abs().tanh(),
        if x > 1.0 { x.exp() } else { x.min(1.0).exp() },
        (2.0 * shifted).signum() * (2.0 * shifted).abs().tanh(),
        (shifted - 1.0).abs().atan().copysign(shifted - 1.0),
        if (x - 5.0).is_sign_negative() { -(x - 5.0).abs().sin() } else { (x - 5.0).abs().sin() },
    ]
}

fn plainly(x: f64) -> [f64; 7] {
    let sigmoid = 1.0 / (1.0 + (-x).exp());
    [sigmoid, x.exp().ln_1p(), (x / 2.0).tanh(), x.exp(), (2.0 * x + 6.0).tanh(), (x + 2.0).atan(), (x - 5.0).sin()]
}

#[test]
fn a_kink_takes_the_side_of_the_test_that_chooses_by_it() {
    let total = |terms: [f64; 7]| terms.iter().zip(1..).map(|(term, weight)| term * f64::from(weight)).sum::<f64>();
    let (kinked, plain) = (|x: &[f64]| total(by_symmetry(x[0])), |x: &[f64]| total(plainly(x[0])));
    for x in [0.0, -0.0, -3.0, -2.0, 1.0, 5.0, 0.7] {
        let expected = differences::with_step(plain, &[x], 1e-3);
        Mode::BOTH.into_iter().for_each(|mode| assert_within(&mode.grad(kinked, &[x][..]), &expected, 1e-8));
        let curvature = differences::with_step(|x| grad(plain, x)[0], &[x], 1e-3);
        assert_within(&hvp(kinked, &[x][..], &[1.0][..]), &curvature, 1e-8);
    }
}

#[test]
fn a_size_and_a_sign_in_whole_arrays_are_refused_at_zero() {
    let logarithm = |x: &[f64]| (arr1(x).signum() * arr1(x).abs().mapv(f64::ln_1p)).sum();
    let softplus = |x: &[f64]| (arr1(x).clamp(0.0, f64::INFINITY) + (-arr1(x).abs()).exp().mapv(f64::ln_1p)).sum();
    for mode in Mode::BOTH {
        let slopes = |x: &[f64]| [mode.grad(logarithm, x), mode.grad(softplus, x)].concat();
        assert_close(&slopes(&[1.0, -3.0]), &[0.5, 0.25, 1.0 / (1.0 + (-1.0f64).exp()), 1.0 / (1.0 + 3.0f64.exp())]);
        assert_panics("the sign of a zero", || mode.grad(logarithm, &[1.0, 0.0][..]));
        assert_panics("the sign of a zero", || mode.grad(softplus, &[1.0, 0.0][..]));
    }
}

/// The hidden units have a test of their own, the score is counted by its sign, and the weights have a penalty.
#[test]
fn a_classifier_starts_from_zero_with_no_alarm() {
    let samples = std::hint::black_box(vec![(0.5, 1.0), (-2.0, 1.0), (1.0, 0.0)]);
    let loss = |weights: &[f64]| {
        let (mut total, mut right) = (weights.iter().map(|weight| weight.abs()).sum::<f64>(), 0);
        for &(input, label) in &samples {
            let mut z = input;
            for (depth, layer) in weights.chunks(2).enumerate() {
                z = layer[0] * if depth == 0 || z > 0.0 { z } else { 0.0 } + layer[1];
            }
            total += z.max(0.0) - z * label + (-z.abs()).exp().ln_1p();
            right += usize::from((z > 0.0) == (label == 1.0));
        }
        std::hint::black_box(right);
        total
    };
    assert_close(&grad(loss, &std::hint::black_box(vec![0.0; 4])[..]), &[0.0, 0.0, 0.0, -0.5]);
}

/// LLVM shares what the arms have in common, and computes the short ones whichever is asked for.
fn activation(kind: usize, x: f64) -> f64 {
    let decay = || (-x.abs()).exp();
    match kind {
        0 => x.max(0.0),
        1 if x < 0.0 => 0.25 * x,
        2 if x > 0.0 => x,
        2 => x.exp_m1(),
        3 if x >= 0.0 => 1.0 / (1.0 + decay()),
        3 => decay() / (1.0 + decay()),
        4 => x.max(0.0) + decay().ln_1p(),
        5 => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)) * (x.abs() - 0.1).max(0.0),
        6 => x / (1.0 + x.abs()),
        7 => {
            x + (x.abs() - 0.1).max(0.0)
                * if x > 0.0 {
                    1.0
                } else if x < 0.0 {
                    -1.0
                } else {
                    0.0
                }
        }
        _ => x,
    }
}

#[test]
fn the_arms_of_a_match_leave_each_other_alone() {
    let slope = |kind: usize| grad(|&x: &f64| activation(std::hint::black_box(kind), x), &0.0);
    assert!((0.0..=1.0).contains(&slope(0)));
    assert_close(&[1, 2, 3, 4, 5, 6, 7].map(slope), &[1.0, 1.0, 0.25, 0.5, 0.0, 1.0, 1.0]);
    let (kind, depth) = std::hint::black_box((2, 3));
    assert_close(&[grad(|&x: &f64| (0..depth).fold(x, |z, _| activation(kind, 2.0 * z + x)), &0.0)], &[15.0]);
}

#[test]
fn a_softplus_and_a_soft_threshold_have_their_curvature_at_zero() {
    assert_close(&[hvp(|&x: &f64| x.max(0.0) + (-x.abs()).exp().ln_1p(), &0.0, &1.0)], &[0.25]);
    assert_close(&[hvp(|&x: &f64| (x.abs() - 0.7).max(0.0).powi(2) + x * x, &0.0, &1.0)], &[2.0]);
}

#[test]
fn a_remembered_result_is_refused() {
    let cache = Cell::new((f64::NAN, 0.0));
    let loss = |&x: &f64| {
        if cache.get().0 != x {
            cache.set((x, x.exp()));
        }
        cache.get().1 + x
    };
    assert_eq!(grad(loss, &0.0), 2.0);
    assert_panics(SHORTCUT, || grad(loss, &0.0));
}

#[test]
fn a_branch_can_be_accepted_at_any_order() {
    let loss = |&x: &f64| {
        let own = if stop_gradient(x) == 0.0 { x * x } else { x * x.sin() };
        own + x + accept_branches(|| sinc(x))
    };
    assert_eq!((grad(loss, &0.0), hvp(loss, &0.0, &1.0)), (1.0, 2.0));
    let flat = |&x: &f64| x * x + accept_branches(|| x.abs().powi(3) * (-x.abs()).exp());
    assert_eq!(hvp(flat, &0.0, &1.0), 2.0);
}

#[test]
fn a_row_of_padding_stays_zero_through_a_product() {
    let slopes = |rows: &Array2<f64>, weights: &[f64]| {
        let loss = |weights: &[f64]| {
            let hidden = rows.dot(&ArrayView2::from_shape((2, 2), weights).unwrap());
            let norms = hidden.rows().into_iter().map(|row| row.dot(&row).sqrt());
            norms.map(sinc).sum::<f64>()
        };
        (grad(loss, weights), differences::with_step(loss, weights, 1e-3))
    };
    let rows = ndarray::array![[1.0, 2.0], [0.0, 0.0]];
    let (found, expected) = slopes(&rows, &[0.1, 0.2, 0.3, 0.0]);
    assert_within(&found, &expected, 1e-8);
    assert_panics(SHORTCUT, || slopes(&rows, &[0.0; 4]));
}

fn kinked(case: usize, x: &[f64; 2]) -> f64 {
    match case {
        0 => (x[0] * x[0] + x[1] * x[1]).sqrt().powi(2),
        1 => x[0].hypot(x[1]).powi(2),
        2 => x[0].abs() * x[0].abs() + x[1] * x[1],
        3 => x[0].max(0.0).powi(2) + x[0].min(0.0).powi(2),
        8 => x[0].hypot(x[1]).max(1e-12).powi(2),
        7 => x[0].cos().acos().powi(2),
        4 => sinc(x[0]) * x[1],
        // Huber's loss has an absolute value that it does not use there.
        5 => x.iter().map(|x| if x.abs() < 1.0 { x * x } else { 2.0 * x.abs() - 1.0 }).sum(),
        // A Matérn kernel, with each point's distance to itself.
        _ => {
            let distances = x.iter().flat_map(|a| [*a, 2.0].map(|b| ((a - b) * (a - b)).sqrt()));
            distances.map(|r| (1.0 + r) * (-r).exp()).sum()
        }
    }
}

#[test]
fn a_second_derivative_at_a_kink_is_right_or_refused() {
    let product = |case: usize, x: [f64; 2]| hvp(|x: &[f64; 2]| kinked(case, x), &x, &[1.0, 0.0]);
    for case in [0, 1, 2, 3, 7, 8] {
        assert_panics("a root or an absolute value at zero", || product(case, [0.0; 2]));
        assert_close(&product(case, [0.5, 0.0]), &[2.0, 0.0]);
    }
    assert_panics(SHORTCUT, || product(4, [0.0, 1.0]));
    assert_close(&product(5, [0.0; 2]), &[2.0, 0.0]);
    assert_close(&product(6, [0.0; 2]), &[(-2.0f64).exp(), 0.0]);
}
