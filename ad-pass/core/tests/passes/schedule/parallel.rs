//! A parallel loop keeps its threads if its derivative is free of races. The interpreter runs the last iteration
//! first, so a derivative that depends on their order is wrong.

use crate::harness::*;

const AT_ONCE: &str = "both sweeps run on threads, and each block is reversed at once";
const TAPED: &str = "both sweeps run on threads, and each block keeps its tape";

/// The iterations may write `output`, with this promise. They find it and the argument in `env`.
fn writing(iteration: &str, promise: i32) -> Loss {
    Loss::new(&format!(
        "
        def @iteration(env: **f64, i: i64) -> f64 {{
            x = env[0]
            output = env[1]
            {iteration}
        }}
        output = allocate(48, 8)
        copy(output, x, 48)
        env = stack[size=16]():**f64
        env[0] = x
        env[1] = output
        total = parallel @iteration(count, env, output, 48, {promise}:i32)
        for i in 0..count {{ total = total * 0.5 + sin(output[i]) }}
        return total"
    ))
}

#[test]
fn a_sum_is_reversed_at_once_and_scaled_later() {
    let loss = Loss::new(
        "
        def @term(x: *f64, i: i64) -> f64 {
            dot = 0.0
            for j in 0..6 { dot += x[j] * x[(i + j) % 6] }
            return sin(dot) * x[0]
        }
        return exp(parallel @term(count, x))",
    )
    .check()
    .says(AT_ONCE)
    .says_in(Way::PLAIN, TAPED)
    .says_in(Way::FORWARD, "parallel loop: runs on threads")
    .says_in(Way::BATCH, "both sweeps run on threads")
    .says_in(Way { width: 2, apart: true, ..Way::PULLBACK }, "runs on one thread");
    assert_ne!(loss.run(Way::REVERSE).trace.calls(Routine::SharedSpan), 0);
}

#[test]
fn a_loop_may_have_no_iterations() {
    Loss::new(
        "
        def @term(x: *f64, i: i64) -> f64 { return x[i] * x[i] }
        return parallel @term(count - 6, x) + x[1]",
    )
    .check()
    .says(AT_ONCE);
}

#[test]
fn iterations_may_copy_what_all_read_into_memory_of_their_own() {
    let loss = Loss::new(
        "
        def @term(x: *f64, i: i64) -> f64 {
            own = allocate(8 * i + 8, 8)
            copy[align=8](own, x, 8 * i + 8)
            own[0] *= own[i]
            term = sin(own[0])
            free(own, 8 * i + 8, 8)
            return term
        }
        return parallel @term(count, x)",
    )
    .check()
    .says(AT_ONCE);
    assert_eq!(loss.run(Way::REVERSE).trace.calls(Routine::MoveToShared), 6);
}

#[test]
fn loops_nest() {
    Loss::new(
        "
        def @inner(x: *f64, j: i64) -> f64 { return sin(x[j] * x[0]) }
        def @outer(x: *f64, i: i64) -> f64 { return tanh(parallel @inner(3, x + i)) }
        return parallel @outer(3, x)",
    )
    .check()
    .says(AT_ONCE)
    .does_not_say("one thread");
}

#[test]
fn iterations_that_write_keep_their_tapes() {
    writing("output[i] = sin(x[i] * x[0])\n return x[i]", 0).check().says(TAPED);
}

#[test]
fn an_update_in_place_needs_a_promise() {
    let update = "output[i] *= sin(x[i] * x[0])\n return 0.0";
    writing(update, 2).check().says(TAPED);
    writing(update, 0).check().says("runs on one thread, because an iteration reads and writes active memory");
}

#[test]
fn a_lock_or_the_slow_path_leaves_one_thread() {
    let locking = "known[writes=Counters] @lock(output)\n output[i] = x[i] * x[0]\n return 0.0";
    writing(locking, 0).only(&[Way::REVERSE, Way::FORWARD]).check().says("under a lock");
    writing("return x[i] * x[0]", 0).check().says(AT_ONCE).says_in(Way::HANDLES, "because it uses the slow path");
}

#[test]
fn the_logarithm_of_a_sum_of_any_size() {
    let levels = Vec::from_iter((-690..=690).step_by(46).map(|level| [0.0, 0.0, level.into()]));
    let term = "def @term(x: *f32, i: i64) -> f64 { return exp(floor(x[2]) as f64 + x[i % 2] as f64) }";
    Loss::of(&format!("{term}\n return log(parallel @term(4, x))"), Type::F32)
        .at(&levels)
        .only(&[Way::REVERSE])
        .check_against(|_| [0.5, 0.5])
        .says(AT_ONCE);
    let term = "def @term(x: *f64, i: i64) -> f64 { return exp(floor(x[2]) + 1e-40 * x[0] + 1e20 * x[1]) }";
    Loss::new(&format!("{term}\n return log(parallel @term(4, x))"))
        .at(&levels)
        .only(&[Way::REVERSE])
        .check_against(|_| [1e-40, 1e20]);
}

#[test]
fn a_sum_with_effects_cannot_run_again_and_is_refused_out_of_range() {
    Loss::of(
        "
        def @term(x: *f32, i: i64) -> f64 {
            known[writes_outside] @count()
            return exp(x[0] as f64)
        }
        return log(parallel @term(4, x)) ; blamed",
        Type::F32,
    )
    .only(&[Way::REVERSE])
    .at(&[[-30.0], [0.0]])
    .check()
    .at(&[[-200.0]])
    .check_refused("leave the range of floats");
}
