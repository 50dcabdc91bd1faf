//! Where a derivative keeps its tape on a GPU.

use crate::harness::*;
use zymase_core::options::Processor;
use zymase_core::report::diagnostic::Severity;

const GPU: Way = Way { processor: Processor::GpuKernel, ..Way::REVERSE };

#[track_caller]
fn on_gpu(text: &str) -> Loss {
    Loss::new(text).only(&[GPU, Way { processor: Processor::GpuKernel, ..Way::FORWARD }]).check()
}

fn chain(iterations: &str) -> String {
    format!("v = x[0]\n for i in 0..{iterations} {{ v = sin(v * x[i % 6]) }}\n return v")
}

/// The room is enough for what a run has pushed.
#[track_caller]
fn local_bytes(loss: &Loss) -> i64 {
    let storage = loss.derivative(GPU).storage.unwrap();
    let bytes = storage.tapes.values().map(|tape| tape.bytes).sum();
    assert!(!storage.uses_heap() && loss.run(GPU).trace.most_on_tape <= bytes as u64);
    bytes
}

#[test]
fn a_sum_needs_no_memory() {
    let loss = on_gpu("sum = 0.0\n for i in 0..count { sum += sin(x[i]) }\n return sum");
    assert_eq!(local_bytes(&loss.says_in(GPU, "all that is saved stays in registers")), 0);
}

#[test]
fn a_loop_of_constant_length_has_a_local_tape() {
    assert_eq!(local_bytes(&on_gpu(&chain("10")).says_in(GPU, "in local memory")), 10 * 16);
}

#[test]
fn an_iteration_that_is_reversed_at_once_leaves_its_room_to_the_next() {
    let loss = on_gpu(
        "
        sum = 0.0
        for i in 0..count {
            v = x[i]
            for j in 0..4 { v = sin(v * x[j]) }
            sum += v
        }
        return sum",
    );
    assert_eq!(local_bytes(&loss), 4 * 16);
}

#[test]
fn a_longer_tape_is_in_the_workspace() {
    on_gpu(&chain("600")).says_in(GPU, "at most 9600 bytes of tape, in the workspace");
    on_gpu(&chain("count")).says_in(GPU, "repeated until its workspace is enough");
}

#[test]
fn in_a_foreign_kernel_a_tape_with_no_small_bound_may_move_to_the_heap() {
    let foreign = Way { processor: Processor::Gpu, ..Way::REVERSE };
    for iterations in ["count", "600"] {
        Loss::new(&chain(iterations)).only(&[foreign]).check().says_in(foreign, "tape moves to the device's heap");
    }
}

#[test]
fn a_heap_block_has_its_shadow_on_the_heap() {
    on_gpu("cell = allocate(8, 8)\n cell[0] = x[0] * x[1]\n return sin(cell[0])").says_in(GPU, "allocates shadows");
}

/// A plain store to the argument's shadow would race with other threads.
#[test]
fn batches_and_inner_derivatives_add_to_shared_shadows() {
    let text = "copied = stack[size=48]()\n copy(copied, x, 8 * count)\n return sin(x[0] * copied[1]) * copied[5]";
    let batch = Way { processor: Processor::Gpu, ..Way::BATCH };
    let ways = [batch, Way { apart: true, ..batch }, Way { is_inner: true, ..batch }, Way { is_inner: true, ..GPU }];
    let loss = Loss::new(text).only(&ways).check();
    for way in ways {
        assert!(loss.run(way).stores.is_empty() && loss.diagnostics(way, Severity::Warning).is_empty(), "{way:?}");
    }
}

#[test]
fn the_slow_path_and_barriers_are_refused() {
    let errors = |text: &str| Loss::new(text).diagnostics(GPU, Severity::Error);
    assert!(errors("return reinterpret(xor(load(x):i64, 0x8000000000000000)):f64").contains("have no room for"));
    assert!(errors("known[threads=GpuBarrier] @barrier()\n return x[0]").contains("threads meet at a barrier"));
}
