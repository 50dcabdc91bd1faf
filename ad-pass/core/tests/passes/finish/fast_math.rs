//! The setting that trades the last bits for speed.

use crate::harness::*;

const FAST: [Way; 2] = [Way { fast_math: true, ..Way::REVERSE }, Way { fast_math: true, ..Way::FORWARD }];

#[test]
fn three_functions_become_straight_code_that_keeps_nearly_all_digits() {
    let steps = || (-40..=40).map(|step| f64::from(step) / 40.0);
    for (float, reach, tolerance) in [(Type::F64, 700.0, 1e-15), (Type::F32, 80.0, 1e-6)] {
        for (math, points) in [
            (Math::Exp, Vec::from_iter(steps().map(|step| [step.powi(3) * reach]))),
            (Math::Log, Vec::from_iter(steps().map(|step| [(step.powi(3) * reach).exp()]))),
            (Math::Tanh, Vec::from_iter(steps().map(|step| [step.powi(5) * 30.0]))),
        ] {
            let slope = |x: &[f64]| {
                let x = if float == Type::F32 { f64::from(x[0] as f32) } else { x[0] };
                [match math {
                    Math::Exp => x.exp(),
                    Math::Log => 1.0 / x,
                    _ => x.cosh().powi(-2),
                }]
            };
            let loss = Loss::of(&format!("return {}(x[0]) as f64", math.name()), float);
            let loss = loss.at(&points).only(&FAST).within(tolerance).check_against(slope);
            let calls = |way| loss.derivative(way).count(|op| matches!(op, Op::Math(called, _) if called == math));
            assert_eq!([calls(FAST[0]), calls(Way::REVERSE)], [0, 1]);
        }
    }
}

#[test]
fn infinities_and_nan_keep_their_meaning() {
    let edges = [0.0, -0.0, -1.0, 5e-324, 1e-310, 710.0, -746.0, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    for name in ["exp", "log", "tanh"] {
        let loss = Loss::new(&format!("return {name}(x[0])"));
        let derivative = loss.derivative(FAST[0]);
        for x in edges {
            let value = derivative.gradient(&[x]).unwrap().1.value;
            assert_close(&[value], &[loss.plain(&[x]).value], 1e-15, &format!("{name}({x})"));
        }
    }
}

#[test]
fn a_zero_adjoint_no_longer_wins_over_an_infinite_slope() {
    let loss = Loss::new("return select(x[0] > 0.0, log(x[0]), x[0])").at(&[[0.0]]).check();
    assert!(loss.derivative(FAST[0]).gradient(&[0.0]).unwrap().0[0].is_nan());
}

#[test]
fn loops_and_fused_products_are_still_right() {
    Loss::new(
        "
        sum = 1.0
        for i in 0..count { for j in 0..count { sum = fmuladd(x[i], x[j], sum) } }
        return log(sum)",
    )
    .only(&FAST)
    .check_against(|x| [2.0 * x.iter().sum::<f64>() / (1.0 + x.iter().sum::<f64>().powi(2)); 6]);
}
