//! A sum whose adjoint comes later is reversed a strip at a time, into totals that are scaled afterwards. The eager
//! planning ends a strip after each iteration.

use crate::harness::*;

const STRIPS: &str = "reversed in strips";

const ROOT_OF_A_SUM: &str = "
    scale = sin(x[0])
    squares = 1.0
    for i in 0..count { squares += exp(x[i] * scale) }
    return sqrt(squares) * x[1]";

#[test]
fn a_sum_under_a_root_of_any_length() {
    let points = [2, 3, 17].map(|count| Vec::from_iter((0..count).map(|index| f64::from(index + 1).cos())));
    let loss = Loss::new(ROOT_OF_A_SUM).check().at(&points).check().says(STRIPS);
    assert_eq!([Way::EAGER, Way::REVERSE].map(|way| loss.run(way).trace.calls(Routine::Collect)), [5, 0]);
}

#[test]
fn the_tape_of_a_long_sum_is_bounded() {
    let loss = Loss::new(
        "
        sum = 0.0
        for i in 0..1500 {
            v = x[i % 6]
            for j in 0..16 { v = sin(v * x[0]) }
            sum += v
        }
        return sum * sum",
    )
    .at(&[[1.1, 0.2, 0.3, -0.4, 0.5, 0.0]])
    .only(&[Way::REVERSE])
    .within(1e-11)
    .check();
    let trace = loss.run(Way::REVERSE).trace;
    assert!(trace.calls(Routine::Collect) > 0 && trace.most_on_tape < trace.pushed_bytes * 3 / 4);
}

#[test]
fn an_iteration_may_have_effects_and_may_leave_early() {
    Loss::new(
        "
        sum = 0.0
        for i in 0..count {
            known @print(i)
            sum += sin(x[i] * x[0])
            if x[i] > 2.0 { break }
        }
        return cos(sum)",
    )
    .check()
    .says(STRIPS);
}

#[test]
fn what_the_loop_reads_may_be_overwritten_afterwards() {
    Loss::new(
        "
        cells = stack[size=48]()
        copy(cells, x, 48)
        sum = 0.0
        for i in 0..count { sum += sin(cells[i] * cells[0]) }
        cells[2] = sum * x[3]
        return cells[2] * cells[1]",
    )
    .check()
    .says(STRIPS);
}

#[test]
fn what_the_shadow_holds_already_is_not_scaled() {
    let (loss, held) = (Loss::new(ROOT_OF_A_SUM), [vec![100.0; 6]]);
    let [strips, plain] = [Way::EAGER, Way::PLAIN].map(|way| loss.derivative(way).run(POINT, &held, &[1.0]).unwrap());
    assert_close(&strips.dx[0], &plain.dx[0], 1e-14, "the sums");
}

#[test]
fn two_sums_a_repeated_loop_or_a_batch_rule_it_out() {
    Loss::new(
        "
        sines = 0.0
        cosines = 0.0
        for i in 0..count {
            sines += sin(x[i])
            cosines += cos(x[i])
            known[sends=File] @print(i)
        }
        return sines * cosines",
    )
    .check()
    .says("it makes several sums");
    Loss::new(
        "
        sum = 0.0
        for pass in 0..3 {
            for i in 0..count { sum += sin(x[i]) }
            sum = sum * sum * 0.1
        }
        return sum",
    )
    .check()
    .does_not_say(STRIPS);
    Loss::new(ROOT_OF_A_SUM).says_in(Way::BATCH, "it runs twice");
}

/// The terms grow, so that the seed changes on the way.
#[test]
fn the_logarithm_of_a_sum_of_any_size() {
    let levels = Vec::from_iter((-690..=690).step_by(46).map(|level| [0.0, level.into()]));
    for (float, unit) in [(Type::F32, 1.0), (Type::F64, 1e-40)] {
        let text = format!(
            "
            sum = 0.0
            for i in 0..10 {{ sum += exp(floor(x[1]) as f64 + {unit:?} * x[0] as f64 + i as f64 - 4.0) }}
            return log(sum)"
        );
        Loss::of(&text, float).at(&levels).only(&[Way::EAGER]).check_against(|_| [unit]).says(STRIPS);
    }
}

#[test]
fn the_root_of_a_narrow_sum_of_any_size() {
    let sizes = Vec::from_iter((-16..=16).step_by(4).map(|exponent| [10f64.powi(exponent)]));
    let text = "
        sum = 0.0:f32
        for i in 0..9 { sum += powi(x[0] * sqrt(i as f32), 2:i32) }
        return sqrt(sum) as f64";
    Loss::of(text, Type::F32).at(&sizes).only(&[Way::EAGER]).check_against(|_| [6.0]).says(STRIPS);
}
