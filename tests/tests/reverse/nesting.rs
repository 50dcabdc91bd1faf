//! Derivatives of derivatives.

use std::cell::{Cell, RefCell};
use std::hint::black_box;

use zymase::{grad, jvp, jvp_batch, stop_gradient, vjp, vjp_batch};
use zymase_tests::{assert_close, assert_panics};

#[test]
fn the_second_derivative_of_a_loop_that_needs_a_tape() {
    let steps = black_box(6);
    let iterated_sine = |&x: &f64| (0..steps).fold(x, |state: f64, _| state.sin());
    for x in [0.0, 0.8, -2.0] {
        let (mut state, mut first, mut second): (f64, f64, f64) = (x, 1.0, 0.0);
        for _ in 0..steps {
            (state, first, second) =
                (state.sin(), state.cos() * first, state.cos() * second - state.sin() * first * first);
        }
        assert_close(&grad(|x: &f64| grad(iterated_sine, x), &x), &[second]);
    }
}

#[test]
fn a_hessian_vector_product_through_a_vec() {
    let v = [1.0, 0.0];
    let along_v = |x: &Vec<f64>| {
        let gradient = grad(|x: &Vec<f64>| x[0] * x[0] * x[1], x);
        gradient[0] * v[0] + gradient[1] * v[1]
    };
    assert_eq!(grad(along_v, &vec![1.0, 2.0]), [4.0, 2.0]);
}

#[test]
fn an_inner_loss_that_captures_the_outer_variable() {
    // The inner derivative is 1 + 2xy at y = 3, so the outer loss is x + 6x².
    assert_eq!(grad(|&x: &f64| x * grad(|&y: &f64| x + y + x * y * y, &3.0), &2.0), 25.0);
}

#[test]
fn stop_gradient_holds_at_every_level() {
    // With c held, the inner derivative of c·x² is 2cx, whose derivative is 2c.
    assert_eq!(grad(|x: &f64| grad(|&x: &f64| stop_gradient(x) * x * x, x), &3.0), 6.0);
}

#[test]
fn an_inner_adjoint_that_is_zero_still_has_a_derivative() {
    assert_eq!(grad(|x: &f64| grad(|x: &f64| x.sin().powi(2), x), &0.0), 2.0);
}

#[test]
fn one_inner_derivative_at_two_depths() {
    fn slope(x: &f64) -> f64 {
        let power = |&x: &f64| (0..black_box(3)).fold(vec![x], |last, _| vec![last[0] * x])[0];
        grad(power, x)
    }
    // The slope of x⁴ is 4x³.
    assert_eq!(grad(|x: &f64| slope(x) + grad(slope, x), &2.0), 48.0 + 48.0);
}

#[test]
fn the_third_derivative_of_a_loop() {
    let steps = black_box(4);
    let power = |&x: &f64| (0..steps).fold(x, |product, _| product * x);
    assert_eq!(grad(|x: &f64| grad(|x: &f64| grad(power, x), x), &2.0), 240.0);
}

/// Checks the Hessian of a loss of two numbers in all four pairs of modes, and in batches at both levels.
macro_rules! assert_hessian {
    ($loss:expr, $x:expr, $expected:expr) => {{
        let (loss, x, expected): (_, [f64; 2], [f64; 4]) = ($loss, $x, $expected);
        let units @ [u, v] = [&[1.0, 0.0], &[0.0, 1.0]];
        let reverse = |x: &[f64; 2]| grad(&loss, x);
        let forward = |x: &[f64; 2]| jvp_batch(&loss, x, units).1;
        assert_close(&[u, v].map(|unit| jvp(reverse, &x, unit).1), &expected);
        assert_close(&vjp_batch(reverse, &x, units).1, &expected);
        assert_close(&jvp_batch(forward, &x, units).1, &expected);
        assert_close(&[u, v].map(|unit| vjp(forward, &x, unit).1), &expected);
    }};
}

#[test]
fn second_derivatives_through_untyped_memory() {
    enum Term {
        Plain(f64),
        Narrow(f32, f32),
        Boxed(Box<f64>),
    }
    let product = |&[a, b]: &[f64; 2]| {
        let negated = f64::from_bits(b.to_bits() ^ black_box(1 << 63));
        let terms = [Term::Plain(a), Term::Narrow(2.0, b as f32), Term::Boxed(Box::new(a * negated))];
        let value = |term: &Term| match term {
            Term::Plain(value) => *value,
            Term::Narrow(p, q) => f64::from(p * q),
            Term::Boxed(value) => **value,
        };
        terms[..black_box(3)].iter().map(value).product::<f64>()
    };
    // -2a²b²
    assert_hessian!(product, [3.0, 0.5], [-1.0, -12.0, -12.0, -36.0]);
}

#[test]
fn second_derivatives_through_a_captured_workspace_that_each_inner_call_finds_constant() {
    let workspace = RefCell::new(Vec::new());
    let loss = |&[a, b]: &[f64; 2]| {
        let mut workspace = workspace.borrow_mut();
        workspace.clear();
        workspace.extend([a * a, b].repeat(black_box(2)));
        workspace[2] * workspace[3] * b
    };
    assert_hessian!(loss, [3.0, 0.5], [0.5, 6.0, 6.0, 18.0]);

    // The second inner call reads the x² that the first left, which only the outer derivative sees vary.
    let last = Cell::new(1.0);
    let slope = |x: &f64| jvp(|&y: &f64| y * last.replace(y * y), x, &1.0).1;
    let twice = |x: &f64| (0..black_box(2)).map(|_| slope(x)).sum::<f64>();
    assert_eq!(jvp(twice, &3.0, &1.0), (10.0, 6.0));
}

#[test]
fn a_value_that_was_not_chosen_spoils_no_second_derivative() {
    let loss = |&[a, b]: &[f64; 2]| {
        let (root, plain) = ((a * b).sqrt() + (a * b).ln(), a * a * b);
        [plain, root][usize::from(a > 0.0)]
    };
    assert_hessian!(loss, [-3.0, 0.5], [1.0, -6.0, -6.0, 0.0]);
}

#[test]
fn second_derivatives_through_a_pointer_that_is_constant_on_some_rounds() {
    let constant = vec![2.0, 5.0];
    let loss = |x: &[f64; 2]| {
        let varying = x.repeat(black_box(1));
        let rows = [&constant, &varying, &constant, &varying];
        (0..black_box(4)).map(|i| rows[i][0] * rows[i][1] * x[0]).sum::<f64>()
    };
    // 20a + 2a²b
    assert_hessian!(loss, [3.0, 0.5], [2.0, 12.0, 12.0, 0.0]);
}

#[test]
fn a_fourth_derivative_with_the_modes_mixed_where_every_lower_one_is_zero() {
    let steps = black_box(3);
    let power = |&x: &f64| (0..steps).fold(vec![x], |last, _| vec![last[0] * x])[0];
    let second = |x: &f64| jvp(|x: &f64| grad(power, x), x, &1.0).1;
    assert_eq!(jvp(|x: &f64| grad(second, x), &0.0, &1.0), (0.0, 24.0));
}

#[test]
fn an_adjoint_that_is_zero_does_not_hide_a_value_with_no_derivative() {
    let loss = |&[a, b]: &[f64; 2]| f64::from_bits(a.to_bits() + black_box(1 << 52)) * b;
    let first_slope = |x: &[f64; 2]| grad(loss, x)[0];
    assert_panics("made from the bits", || jvp(first_slope, &[3.0, 0.0], &[0.0, 1.0]));
    assert_panics("made from the bits", || grad(first_slope, &[3.0, 0.0]));
}

#[test]
fn reverse_over_reverse_passes_a_value_with_no_derivative_that_is_not_chosen() {
    let (step, is_chosen) = black_box((1, false));
    let loss = |&x: &f64| {
        x * [x * x, f64::from_bits(x.to_bits() + step)]
            .map(|it| it * 2.0)
            .into_iter()
            .reduce(|a, b| if is_chosen { b } else { a })
            .unwrap()
    };
    assert_eq!(grad(|x: &f64| grad(loss, x), &3.0), 36.0);
}
