//! Code under a checkpoint runs twice, and must give the gradient and the effects of running once.

use crate::harness::*;
use zymase_core::report::diagnostic::Severity;

/// `@step` runs four times, in the way that `call` says, on a state of six floats.
fn stepping(call: &str, items: &str) -> Loss {
    Loss::new(&format!(
        "
        {items}
        def @mix(cells: *f64) {{
            for i in 0..6 {{ cells[i] = sin(cells[i] * cells[(i + 1) % 6]) + 0.5 }}
        }}
        state = allocate(48, 8)
        copy(state, x, 48)
        for i in 0..4 {{
            {call} @step(state)
            state[1] *= x[i]
        }}
        result = state[0] * state[1] + state[5]
        free(state, 48, 8)
        return result"
    ))
}

#[track_caller]
fn replays(loss: &Loss) -> usize {
    loss.run(Way::REVERSE).trace.calls(Routine::BeginReplay)
}

#[test]
fn the_tape_holds_one_checkpoint_at_a_time() {
    let step = "def @step(cells: *f64) { for k in 0..3 { @mix(cells) } }";
    let (with, without) =
        (stepping("checkpoint", step).check().says("for one checkpoint at a time"), stepping("", step));
    assert_eq!([replays(&with), replays(&without)], [4, 0]);
    let [with, without] = [with, without].map(|loss| loss.run(Way::REVERSE).trace.most_on_tape);
    assert!(3 * with < without, "{with} bytes against {without}");
}

#[test]
fn effects_happen_once_and_what_they_gave_is_played_back() {
    let loss = stepping(
        "checkpoint",
        "
        global @counter
        def @random() -> f64 {
            counter = &@counter
            counter[1] += 0.25
            return counter[1]
        }
        def @step(cells: *f64) {
            counter = &@counter
            counter[0] += 1.0
            cells[2] *= counter[0] + known[writes_outside] @random()
            known @print(counter[0])
            @mix(cells)
        }",
    )
    .check();
    assert_eq!(replays(&loss), 4);
    assert_eq!(loss.run(Way::REVERSE).trace.effects, ["print(1.0)", "print(2.0)", "print(3.0)", "print(4.0)"]);
}

#[test]
fn checkpoints_nest() {
    let loss = stepping(
        "checkpoint",
        "
        def @step(cells: *f64) {
            checkpoint @mix(cells)
            cells[0] *= cells[3]
            checkpoint @mix(cells)
        }",
    )
    .check();
    assert_eq!(replays(&loss), 4 * 3);
}

#[test]
fn a_state_may_be_replaced_and_grown() {
    let loss = Loss::new(
        "
        def @step(holder: **f64) {
            old = holder[0]
            next = allocate(16, 8)
            next[0] = sin(old[0] * old[1])
            next[1] = old[1] * old[0] + 1.0
            free(old, 16, 8)
            grown = reallocate(holder[1], 8, 8, 16)
            grown[1] = grown[0] * next[1]
            grown[0] = grown[1]
            holder[0] = next
            holder[1] = reallocate(grown, 16, 8, 8)
        }
        holder = stack[size=16]():**f64
        holder[0] = allocate(16, 8)
        holder[1] = allocate(8, 8)
        copy(holder[0], x, 16)
        copy(holder[1], x + 2, 8)
        for i in 0..3 { checkpoint @step(holder) }
        return holder[0][0] + holder[1][0]",
    )
    .check();
    assert_eq!(replays(&loss), 3);
}

/// Each record is a count, a float and a pointer, and there are more than one pattern of words covers.
#[test]
fn a_pointer_is_followed_in_each_record_of_an_array() {
    let loss = Loss::new(
        "
        def @step(records: **f64) {
            for i in 0..30 {
                old = records[3 * i + 2]
                floats = records as *f64
                next = allocate(8, 8)
                next[0] = sin(old[0] * floats[3 * i + 1]) + 1.0
                free(old, 8, 8)
                records[3 * i + 2] = next
            }
        }
        records = allocate(720, 8):**f64
        floats = records as *f64
        for i in 0..30 {
            floats[3 * i + 1] = x[i % 6]
            records[3 * i + 2] = allocate(8, 8)
            copy(records[3 * i + 2], x + 1, 8)
        }
        for i in 0..2 { checkpoint @step(records) }
        sum = 0.0
        for i in 0..30 { sum += records[3 * i + 2][0] }
        return sum",
    )
    .only(&[Way::REVERSE])
    .check();
    assert_eq!(replays(&loss), 2);
}

/// `record` holds a pointer and a rate. By the time of a replay, later code has left an adjoint for the rate.
fn with_a_record(step: &str) -> Loss {
    Loss::new(&format!(
        "
        def @step(record: **f64) {{
            other = allocate(16, 8):**f64
            copy[align=8](other, record, 16)
            copied = other as *f64
            state = other[0]
            state[0] = sin(state[0] * copied[1])
            copied[1] *= 1.5
            {step}
            free(other, 16, 8)
        }}
        record = allocate(16, 8):**f64
        floats = record as *f64
        record[0] = allocate(8, 8)
        copy(record[0], x, 8)
        floats[1] = x[1]
        for i in 0..3 {{ checkpoint @step(record) }}
        return record[0][0] * floats[1]"
    ))
    .check()
}

#[test]
fn a_replay_writes_the_pointers_of_a_record_and_leaves_its_adjoints() {
    let refill =
        "fill[align=8](record, 0:i8, 16)\n record[0] = state\n floats = record as *f64\n floats[1] += copied[1]";
    for step in ["", "copy[align=8](record, other, 16)", refill] {
        assert_eq!(replays(&with_a_record(step)), 3);
    }
}

#[test]
fn a_checkpoint_is_ignored_if_one_store_covers_a_float_and_a_pointer() {
    let loss = with_a_record("store(record, 0:i128)\n copy[align=8](record, other, 16)");
    assert!(loss.diagnostics(Way::REVERSE, Severity::Warning).contains("mixes floats with pointers"));
}

#[test]
fn a_checkpoint_with_nothing_active_under_it_is_a_plain_call() {
    assert_eq!(replays(&stepping("checkpoint", "def @step(cells: *f64) { known @print() }").check()), 0);
}

#[test]
fn a_checkpoint_on_the_slow_path_is_ignored_with_a_warning() {
    let loss = stepping(
        "checkpoint",
        "
        global @workspace
        def @step(cells: *f64) {
            workspace = &@workspace
            workspace[0] = cells[0] * cells[1]
            cells[0] = sin(workspace[0])
        }",
    )
    .check();
    assert_eq!(replays(&loss), 0);
    assert!(loss.diagnostics(Way::REVERSE, Severity::Warning).contains("checkpoints save no memory"));
}
