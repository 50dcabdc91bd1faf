//! An equality that holds only at the point is refused, and one that also holds around it is not.

use crate::harness::*;
use zymase_core::ir::Type;
use zymase_core::ir::mode::Direction;

const SHORTCUT: &str = "takes a shortcut";

/// It is refused at the first point, and right at the second.
#[track_caller]
fn check_shortcut(source: &str, [special, ordinary]: [&[f64]; 2]) {
    let ways: Vec<Way> = Way::ALL.into_iter().filter(|way| way.direction != Direction::Pattern).collect();
    Loss::new(source).only(&ways).at(&[special]).check_refused(SHORTCUT).at(&[ordinary]).check();
}

#[test]
fn a_zero_that_is_skipped() {
    check_shortcut(
        "
        sum = 0.0
        for i in 0..count {
            if x[i] != 0.0 { sum += sin(x[i]) } ; blamed
        }
        return sum",
        [&[0.5, 0.0], &[0.5, 1.0]],
    );
}

#[test]
fn a_guard_whose_operand_has_no_slope_at_the_point() {
    for test in ["angle == 0.0", "angle <= 0.0", "angle < 2.2250738585072014e-308", "cos(angle) == 1.0"] {
        let source = format!(
            "
            angle = sqrt(x[0] * x[0] + x[1] * x[1])
            return select({test}, 1.0, cos(angle) + x[0] / angle * sin(angle)) ; blamed"
        );
        check_shortcut(&source, [&[0.0, 0.0], &[0.0, 0.5]]);
    }
}

#[test]
fn the_middle_of_three_ways() {
    let nested = "v = x[0]\n return select(v > 0.0, sin(v), select(v < 0.0, v, 0.0)) ; blamed";
    let branches = "
        y = 0.0
        v = x[0]
        if v > 0.0 { y = sin(v) } else {
            if v < 0.0 { y = v } ; blamed
        }
        return y";
    let added = "v = x[0]\n return select(v > 0.0, sin(v), 0.0) + select(v < 0.0, v, 0.0) ; blamed";
    let in_turn = "
        y = 0.0
        v = x[0]
        if v > 0.0 { y += sin(v) }
        if v < 0.0 { y += v } ; blamed
        return y";
    [nested, branches, added, in_turn].into_iter().for_each(|source| check_shortcut(source, [&[0.0], &[-0.5]]));
}

#[test]
fn a_value_that_has_been_through_memory_and_calls() {
    check_shortcut(
        "
        def @gap(a: f64, b: f64) -> f64 { return a - b }
        first = allocate(16, 8)
        second = allocate(16, 8)
        copy(first, x, 16)
        first[0] = @gap(first[0], first[1])
        copy(second, first, 16)
        y = select(second[0] == 0.0, 1.0, exp(second[0])) ; blamed
        free(first, 16, 8)
        free(second, 16, 8)
        return y",
        [&[1.5, 1.5], &[1.5, 1.0]],
    );
}

#[test]
fn the_bits_of_a_float() {
    check_shortcut("return select(reinterpret(x[0]):i64 == 0, 1.0, exp(x[0])) ; blamed", [&[0.0], &[1.0]]);
}

#[test]
fn two_inequalities_or_a_class_that_leave_one_point() {
    for test in ["and(v <= 0.0, v >= 0.0)", "and(reinterpret(v):i64, 9218868437227405312) == 0"] {
        check_shortcut(&format!("v = x[0]\n return select({test}, 1.0, exp(v)) ; blamed"), [&[0.0], &[1.0]]);
    }
}

#[test]
fn two_choices_of_which_only_one_counts_are_harmless() {
    let source = "v = x[0]\n return select(count == 1, select(v >= 0.0, sin(v), v), select(v > 0.0, v, 0.0))";
    Loss::new(source).at(&[[0.0]]).check_against(|_| [1.0]);
}

#[test]
fn a_tie_that_stands_in_for_a_formula_of_both() {
    let source = "a = x[0]\n b = x[1]\n return select(a == b, a, (a - b) / (log(a) - log(b))) ; blamed";
    check_shortcut(source, [&[2.0, 2.0], &[2.0, 3.0]]);
    let harmonic = "a = x[0]\n b = x[1]\n y = a\n if a != b { y = 2.0 * a * b / (a + b) } ; blamed\n return y";
    check_shortcut(harmonic, [&[2.0, 2.0], &[2.0, 3.0]]);
}

#[test]
fn a_fraction_that_is_skipped() {
    check_shortcut("v = x[0]\n t = v - floor(v)\n return select(t > 0.0, sin(t), 0.0) ; blamed", [&[2.0], &[2.5]]);
}

#[test]
fn the_whole_numbers_on_both_sides() {
    let source = "v = x[0]\n return floor(v) + (v - floor(v)) * (ceil(v) - floor(v)) ; blamed";
    let loss = Loss::new(source).only(&[Way::FORWARD, Way::REVERSE]);
    loss.at(&[[2.0]]).check_refused(SHORTCUT).at(&[[2.5]]).check_against(|_| [1.0]);
}

#[test]
fn a_shortcut_under_a_checkpoint_and_on_threads() {
    for call in ["checkpoint @step(cell)", "parallel @turn(1, cell)"] {
        let source = format!(
            "
            def @step(cell: *f64) {{
                if cell[0] != 0.0 {{ cell[1] = sin(cell[0]) }} ; blamed
            }}
            def @turn(cell: *f64, index: i64) -> f64 {{
                @step(cell)
                return 0.0
            }}
            cell = allocate(16, 8)
            cell[0] = maxnum(x[0] - x[1], 0.0)
            cell[1] = 0.0
            {call}
            cell[0] = x[0]
            y = cell[1] + cell[0]
            free(cell, 16, 8)
            return y"
        );
        check_shortcut(&source, [&[1.0, 1.0], &[1.0, 2.0]]);
    }
}

#[test]
fn a_distance_to_itself_is_harmless_in_either_width() {
    for float in [Type::F64, Type::F32] {
        let source = format!(
            "
            copied = allocate(64, 8):*{float}
            gaps = allocate(512, 8):*{float}
            copy(copied, x, count * {bytes})
            for i in 0..count {{
                for j in 0..count {{ gaps[i * count + j] = exp(x[i]) - exp(copied[j]) }}
            }}
            sum = 0.0
            for k in 0..count * count {{
                square = (gaps[k] * gaps[k]) as f64
                if square > 0.0 {{ sum += 1.0 / (1.0 + square) }}
            }}
            free(copied, 64, 8)
            free(gaps, 512, 8)
            return sum",
            bytes = float.bytes()
        );
        Loss::of(&source, float).at(&[[0.0, 1.0, -0.7]]).check();
    }
}

#[test]
fn zeros_that_stay_zero_are_harmless() {
    for zero in
        ["maxnum(x[0], 0.0)", "0.0 * x[0]", "exp(1000.0 * x[0])", "tanh(40.0 * x[0]) + 1.0", "x[1] / x[1] - 1.0"]
    {
        Loss::new(&format!(
            "
            cells = allocate(16, 8)
            cells[0] = x[2]
            cells[0] = {zero}
            cells[1] = x[1]
            sum = 0.0
            for i in 0..2 {{
                if cells[i] != 0.0 {{ sum += cells[i] * cells[i] }}
            }}
            free(cells, 16, 8)
            return sum"
        ))
        .at(&[[-1.0, 2.0, 0.0]])
        .check();
    }
}

#[test]
fn a_residual_that_has_converged_is_harmless() {
    let newton = Loss::new(
        "
        y = 1.0
        for i in 0..30 {
            residual = y * y * x[0] - 1.0
            if residual == 0.0 { break i }
            y -= residual / (2.0 * y * x[0])
        }
        return y",
    );
    let points = Vec::from_iter((2..40).map(|step| [0.25 * f64::from(step) + 0.125]));
    newton.at(&points).within(1e-7).check_against(|x| [-0.5 * x[0].powf(-1.5)]);
}

#[test]
fn a_test_that_decides_nothing_is_harmless() {
    for source in [
        "return select(and(x[0] == 0.0, x[1] == 0.0), 0.0, x[0] * x[1])",
        "return select(x[1] > 0.0, x[0] * x[1], select(x[0] == 0.0, 1.0, x[0]))",
        "if x[0] == 3.0 { panic }\n return x[0] * x[1]",
        "return x[1] * x[0] + x[0] * select(x[0] == 0.0, 0.0, copysign(1.0, x[0]))",
    ] {
        Loss::new(source).at(&[[0.0, 2.0]]).check_against(|_| [2.0, 0.0]);
    }
}

#[test]
fn a_search_for_an_entry_that_is_not_zero_counts_only_if_it_finds_none() {
    check_shortcut(
        "
        all = 1
        for i in 0..count {
            if x[i] != 0.0 { ; blamed
                all = 0
                break i
            }
        }
        y = 0.0
        if all == 0 { y = sin(x[0] + x[1] + x[2]) }
        return y",
        [&[0.0; 3], &[0.0, 0.0, 2.0]],
    );
}

#[test]
fn a_loss_with_no_equality_has_no_probes() {
    let has_probes = |source: &str| {
        let passes = [zymase_core::pipeline::Pass::Linearize];
        Derivative::new(&Loss::new(source), Way::REVERSE, &passes).printed.contains("nudge")
    };
    assert!(has_probes("return select(x[0] == 0.0, 1.0, x[1])"));
    for test in ["x[0] > 0.0", "x[0] == x[1]", "x[0] == inf", "maxnum(x[0], 0.0) > 0.0", "floor(x[0]) == 0.0"] {
        assert!(!has_probes(&format!("return select({test}, 1.0, x[1])")), "{test}");
    }
}
