//! The conventions where there is no derivative, and slopes that leave the range of floats on the way.

use crate::harness::*;

#[test]
fn a_norm_has_gradient_zero_at_the_origin() {
    Loss::new(
        "
        squares = 0.0
        for i in 0..count { squares += x[i] * x[i] }
        return sqrt(squares)",
    )
    .at(&[[0.0, 0.0], [0.0, -4.0]])
    .check_against(|x| [0.0, x[1] / 4.0]);
}

#[test]
fn a_value_that_was_computed_and_not_chosen_contributes_nothing() {
    Loss::new("return select(x[0] > 0.0, sqrt(x[0]) + log(x[0]), 2.0 * x[0])")
        .at(&[[-1.0], [0.0], [4.0]])
        .check_against(|x| [if x[0] > 0.0 { 0.5 } else { 2.0 }]);
}

#[test]
fn an_infinite_factor_that_is_not_applied_contributes_nothing() {
    Loss::new(
        "
        factor = floor(x[1])
        return select(factor < inf, 3.0 * x[0] * factor, 3.0 * x[0])",
    )
    .at(&[[1.5, f64::INFINITY], [1.5, 2.0]])
    .check_against(|x| [if x[1].is_finite() { 6.0 } else { 3.0 }]);
}

#[test]
fn a_zero_silences_an_infinite_slope_and_any_other_number_follows_ieee() {
    let loss = Loss::new("return log(x[0]) + 2.0 * x[1]");
    let tangent = |dx: [f64; 2]| loss.derivative(Way::FORWARD).run(&[0.0; 2], &[dx.to_vec()], &[0.0]).unwrap().dy;
    assert_eq!([tangent([0.0, 1.0]), tangent([1.0, 1.0])], [[2.0], [f64::INFINITY]]);
    let adjoints = |dy| loss.derivative(Way::PULLBACK).run(&[0.0; 2], &[vec![0.0; 2]], &[dy]).unwrap().dx;
    assert_eq!([adjoints(0.0), adjoints(1.0)], [[[0.0, 0.0]], [[f64::INFINITY, 2.0]]]);
}

#[test]
fn an_infinite_slope_that_meets_a_zero_gives_zero() {
    Loss::new("return sqrt(pow(floor(x[1]), x[0])) + x[0] + x[1] * sqrt(x[1])")
        .at(&[[4.0, 0.0]])
        .check_against(|_| [1.0]);
}

#[test]
fn a_constant_exponent_works_at_a_negative_base() {
    for exponent in ["3.0", "floor(x[1])"] {
        Loss::new(&format!("return pow(x[0], {exponent})")).at(&[[-2.0, 3.0]]).check_against(|_| [12.0]);
    }
}

#[test]
fn rounding_by_a_magic_number_has_no_slope() {
    let adding =
        |number: &str| Loss::new(&format!("m = {number}\n return ((x[0] + m) - m) * x[1]")).at(&[[-2.25, 3.0]]);
    adding("6755399441055744.0").check_against(|_| [0.0, -2.0]);
    adding("copysign(4503599627370496.0, x[0])").check_against(|_| [0.0, -2.0]);
    adding("1e9").check_against(|_| [3.0, -2.25]);
}

#[test]
fn a_slope_may_be_out_of_range_where_the_gradient_is_not() {
    for (formula, x, slope) in [
        ("1e-300 * (1.0 / x[0])", 1e-200, -1e100),
        ("1e300 * (3.0 / x[0])", 1e200, -3e-100),
        ("1e-300 * (floor(x[1]) / x[0])", 1e-200, -2e100),
        ("1e300 * powi(x[0], -1:i32)", 1e200, -1e-100),
        ("1e300 * pow(x[0], -1.0)", 1e200, -1e-100),
        ("1e300 * atan(x[0])", 1e200, 1e-100),
        ("1e300 * tanh(x[0])", 400.0, 4.0 * (1e150 * (-400f64).exp()).powi(2)),
        ("1.0 / (1.0 + exp(x[0]))", 500.0, -(-500f64).exp()),
    ] {
        Loss::new(&format!("return {formula}"))
            .at(&[[x, 2.0]])
            .only(&[Way::REVERSE, Way::BATCH])
            .check_against(|_| [slope]);
    }
}

#[test]
fn a_quotient_within_a_divisor() {
    Loss::new("return x[0] / (1.0 + x[1] / (2.0 + x[0] * x[1]))").check();
}

#[test]
fn a_smooth_function_that_is_spelled_with_kinks_has_its_slope_at_them() {
    Loss::new("return maxnum(x[0], 0.0) + log(1.0 + exp(-fabs(x[0]))) + maxnum(x[1], x[0]) + minnum(x[0], x[1])")
        .at(&[[0.0, 0.0], [0.0, 1.0], [2.0, 2.0]])
        .check_against(|x| [1.0 + 1.0 / (1.0 + (-x[0]).exp()), 1.0]);
}

#[test]
fn a_value_that_a_rule_calls_undefined_is_an_error_only_where_it_counts() {
    let loss = |used: &str| Loss::new(&format!("y = undefined(x[0], floor(x[1]), 3.0) ; blamed\n return {used}"));
    loss("3.0 * y").at(&[[2.0, 0.5]]).check_against(|_| [3.0, 0.0]);
    loss("select(x[1] > 0.0, x[0], y)").at(&[[2.0, 1.5]]).check_against(|_| [1.0, 0.0]);
    loss("3.0 * y").at(&[[2.0, 1.5]]).check_refused("found by bisection");
}

#[test]
fn a_kink_follows_a_test_that_chooses_by_it() {
    let by_branch = "
        e = exp(-fabs(a - b))
        y = e
        if b < a { y = 2.0 - e }
        return y";
    let by_select = "return select(a >= b, maxnum(a, b) - b, a - maxnum(b, a))";
    let by_sign = "v = a - b\n return copysign(1.0, v) * tanh(fabs(-2.0 * v)) * 0.5";
    for source in [by_branch, by_select, by_sign] {
        Loss::new(&format!("a = x[0]\n b = x[1]\n{source}")).at(&[[1.5, 1.5]]).check_against(|_| [1.0, -1.0]);
    }
}

#[test]
fn a_kink_keeps_its_mean_beside_a_test_that_chooses_something_else() {
    Loss::new("v = x[0]\n return fabs(v) + 4.0 * maxnum(v, 0.0) + select(v > 0.0, x[1], 2.0 * x[1])")
        .at(&[[0.0, 1.0]])
        .check_against(|_| [2.0, 2.0]);
}

#[test]
fn a_kink_follows_one_that_a_test_spells() {
    for ramp in ["select(v > 0.0, v, 0.0)", "select(v < 0.0, 0.0, v)"] {
        Loss::new(&format!("v = x[0]\n return {ramp} + log(1.0 + exp(-fabs(v)))"))
            .at(&[[0.0]])
            .check_against(|_| [0.5]);
    }
}

#[test]
fn a_size_that_meets_its_sign_out_of_sight_is_refused() {
    let pulled_apart = "
        v = x[0]
        e = exp(-fabs(v))
        y = select(v >= 0.0, 1.0 - 0.5 * e, 0.5 * e) ; blamed
        return y + select(v > 0.0, 1.0 - 0.5 * e, 0.5 * e)";
    let through_memory = "
        sizes = allocate(64, 8)
        for i in 0..count { sizes[i] = exp(-fabs(x[i])) }
        sum = 0.0
        for k in 0..count { sum += select(x[k] >= 0.0, 2.0 - sizes[k], sizes[k]) } ; blamed
        free(sizes, 64, 8)
        return sum";
    for source in [pulled_apart, through_memory] {
        let loss = Loss::new(source).only(&[Way::FORWARD, Way::REVERSE]);
        loss.at(&[[0.0]]).check_refused("the sign of a zero").at(&[[0.5]]).check_against(|x| [(-x[0]).exp()]);
    }
}

#[test]
fn the_sign_of_another_number_leaves_a_size_alone() {
    Loss::new("return select(x[1] >= 0.0, fabs(x[0]) + x[1], 0.0)").at(&[[0.0, 0.0]]).check_against(|_| [0.0, 1.0]);
}
