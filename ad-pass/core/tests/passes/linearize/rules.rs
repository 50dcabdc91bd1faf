//! Users' rules. Each says that the slope of `v * v` is `7 v`, so that a test can tell the rule from the code.

use crate::harness::*;

const SQUARE: &str = "
    def @square(v: f64) -> f64 { return v * v }
    def @forward(v: f64, dv: f64) -> f64, f64 { return v * v, 7.0 * v * dv }
    def @first(v: f64) -> f64, *f64 {
        tape = allocate(8, 8)
        tape[0] = 7.0 * v
        return v * v, tape
    }
    def @second(v: f64, tape: *f64, seed: f64) -> f64 {
        slope = tape[0]
        free(tape, 8, 8)
        return slope * seed
    }
    return ruled @square(x[0]) * x[1] + ruled @square(2.0) ; blamed";

#[test]
fn either_half_of_a_rule_of_floats_serves_every_mode() {
    for halves in ["forward=@forward reverse=(@first,@second)", "forward=@forward", "reverse=(@first,@second)"] {
        Loss::new(&format!("rule[arity=1 {halves}]{SQUARE}")).check_against(|x| [7.0 * x[0] * x[1], x[0] * x[0]]);
    }
}

#[test]
fn a_rule_that_clips_serves_only_its_own_mode() {
    let text =
        format!("rule[arity=1 reverse=(@first,@second)]{SQUARE}").replace("slope * seed", "minnum(slope * seed, 1.0)");
    Loss::new(&text)
        .at(&[[2.0, 3.0]])
        .only(&[Way::REVERSE])
        .check_against(|_| [1.0, 4.0])
        .only(&[Way::FORWARD, Way::BATCH])
        .check_refused("is not linear in its seed");
}

#[test]
fn a_rule_with_pointers_reads_its_operands_as_they_were() {
    Loss::new(
        "
        rule[arity=2 forward=@forward reverse=(@first,@second)]
        def @square(from: *f64, to: *f64) { to[0] = from[0] * from[0] }
        def @forward(from: *f64, to: *f64, dfrom: *f64, dto: *f64) {
            @square(from, to)
            dto[0] = 7.0 * from[0] * dfrom[0]
        }
        def @first(from: *f64, to: *f64, dfrom: *f64, dto: *f64) -> *f64 {
            @square(from, to)
            return null
        }
        def @second(from: *f64, to: *f64, dfrom: *f64, dto: *f64, tape: *f64) {
            dfrom[0] += 7.0 * from[0] * dto[0]
            dto[0] = 0.0
        }
        from = stack()
        to = stack()
        from[0] = x[0]
        ruled @square(from, to) ; blamed
        from[0] = x[1]
        return to[0] * from[0]",
    )
    .only(&[Way::REVERSE, Way::PLAIN, Way::HANDLES, Way::SPLIT, Way::FORWARD])
    .check_against(|x| [7.0 * x[0] * x[1], x[0] * x[0]])
    .only(&[Way::BATCH])
    .check_refused("takes pointers, and has no rule for this mode and width");
}

/// As the runtime calls it for `#[rule]`: the floats are in two arrays, and the model only shows the dependence.
#[test]
fn a_rule_in_rust_works_on_the_shadows_of_two_arrays() {
    let loss = Loss::new(
        "
        rule[arity=9 forward=@forward reverse=(@save,@reverse)]
        def @model[kind=Model](inputs: *f64, input_count: i64, outputs: *f64) {
            input = inputs[0]
            outputs[0] = select(input < input, input, outputs[0])
        }
        def @save[inactive](frame: *f64, state: *f64, depth: i64) { state[0] = frame[0] }
        def @forward(frame: *f64, from: *f64, a: i64, to: *f64, b: i64, depth: i64) { to[0] = 7.0 * frame[0] * from[0] }
        def @reverse(state: *f64, from: *f64, a: i64, to: *f64, b: i64) { to[0] += 7.0 * state[0] * from[0] }
        inputs = stack()
        outputs = stack()
        frame = stack()
        total = 0.0
        for i in 0..3 {
            inputs[0] = x[i]
            detach(frame, inputs, 8)
            outputs[0] = frame[0] * frame[0]
            call[primitive=Saving] @save(frame, stack(), 0)
            call[primitive=Rule(0)] @model(inputs, 1, outputs, 1, frame, 0, 0, 8, 8)
            total += outputs[0] * x[3]
        }
        return total",
    )
    .check_against(|x| [7.0 * x[0] * x[3], 7.0 * x[1] * x[3], 7.0 * x[2] * x[3], x[..3].iter().map(|v| v * v).sum()]);
    assert_eq!(loss.kept("outputs"), [Direct]);
}
