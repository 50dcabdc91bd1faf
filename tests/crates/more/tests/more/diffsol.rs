//! diffsol's adaptive solvers.

use diffsol::{DenseMatrix, NalgebraLU, NalgebraMat, OdeBuilder, OdeSolverMethod};
use zymase_tests::modes::Mode;
use zymase_tests::{assert_panics, assert_within, differences};

/// Robertson's reactions, by the logarithms of their rates.
fn remaining(rates: &[f64], tolerance: f64) -> f64 {
    let problem = OdeBuilder::<NalgebraMat<f64>>::new()
        .rtol(tolerance)
        .atol([tolerance / 100.0])
        .p(rates.iter().map(|rate| rate.exp()))
        .rhs_implicit(
            |y, k, _, slope| {
                (slope[0], slope[2]) = (k[1] * y[1] * y[2] - k[0] * y[0], k[2] * y[1] * y[1]);
                slope[1] = -slope[0] - slope[2];
            },
            |y, k, _, v, slope| {
                (slope[0], slope[2]) = (k[1] * (v[1] * y[2] + y[1] * v[2]) - k[0] * v[0], 2.0 * k[2] * y[1] * v[1]);
                slope[1] = -slope[0] - slope[2];
            },
        )
        .init(|_, _, y| (y[0], y[1], y[2]) = (1.0, 0.0, 0.0), 3)
        .build()
        .unwrap();
    problem.bdf::<NalgebraLU<f64>>().unwrap().solve_dense(&[1.0, 1000.0]).unwrap().0.get_index(0, 1)
}

#[test]
fn stiff_kinetics() {
    for step in 0..30 {
        let rates = [0.03, 1.5e4 + 10.0 * f64::from(step), 4e7].map(f64::ln);
        let expected = differences::with_step(|rates| remaining(rates, 1e-11), &rates, 0.01);
        for mode in Mode::BOTH {
            assert_within(&mode.grad(|rates: &[f64]| remaining(rates, 1e-8), &rates[..]), &expected, 1e-4);
        }
    }
}

#[test]
fn a_solution_at_rest_is_refused() {
    let level = |&supply: &f64| {
        let problem = OdeBuilder::<NalgebraMat<f64>>::new()
            .rtol(1e-8)
            .atol([1e-8])
            .p([supply])
            .rhs_implicit(|y, p, _, slope| slope[0] = p[0] - 5.0 * y[0], |_, _, _, v, slope| slope[0] = -5.0 * v[0])
            .init(|_, _, y| y[0] = 0.0, 1)
            .build()
            .unwrap();
        problem.bdf::<NalgebraLU<f64>>().unwrap().solve_dense(&[0.5]).unwrap().0.get_index(0, 0)
    };
    let slope = |supply: f64| zymase::grad(level, &supply);
    assert_within(&slope(1.0), &[(1.0 - (-2.5_f64).exp()) / 5.0], 1e-5);
    [0.0, 1e-9].into_iter().for_each(|supply| assert_panics("stays at rest", || slope(supply)));
}

/// Takes the steps itself, with a second component that moves. A `step` of zero leaves their lengths to the solver.
fn level_by_steps(supply: f64, step: f64, method: usize) -> f64 {
    let builder = OdeBuilder::<NalgebraMat<f64>>::new().rtol(1e-8).atol([1e-8]).p([supply]);
    let mut problem = (if step > 0.0 { builder.h0(step) } else { builder })
        .rhs_implicit(
            |y, p, _, slope| (slope[0], slope[1]) = (p[0] - 5.0 * y[0], 1.0),
            |_, _, _, v, slope| (slope[0], slope[1]) = (-5.0 * v[0], 0.0),
        )
        .init(|_, _, y| (y[0], y[1]) = (0.0, 0.0), 2)
        .build()
        .unwrap();
    problem.ode_options.fixed_step = step > 0.0;
    macro_rules! run {
        ($solver:expr) => {{
            let mut solver = $solver.unwrap();
            while solver.state().t < 0.5 {
                solver.step().unwrap();
            }
            solver.interpolate(0.5).unwrap()[0]
        }};
    }
    match method {
        0 => run!(problem.bdf::<NalgebraLU<f64>>()),
        1 => run!(problem.tr_bdf2::<NalgebraLU<f64>>()),
        _ => run!(problem.tsit45()),
    }
}

#[test]
fn steps_by_hand_from_rest_are_refused_until_their_length_is_fixed() {
    let expected = [(1.0 - (-2.5_f64).exp()) / 5.0];
    for method in 0..3 {
        let slope =
            |supply: f64, step: f64| zymase::grad(|&supply: &f64| level_by_steps(supply, step, method), &supply);
        assert_within(&slope(1.0, 0.0), &expected, 1e-5);
        assert_panics("stays at rest", || slope(0.0, 0.0));
        assert_within(&slope(0.0, 1e-3), &expected, 1e-4);
    }
}
