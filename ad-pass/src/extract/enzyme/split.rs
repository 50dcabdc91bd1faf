//! Split mode. What the user holds as a tape is the call's record, which lives on the heap until the second half.

use super::caller::Caller;
use crate::llvm::{Ty, Value};
use llvm_sys::LLVMIntPredicate::{LLVMIntEQ, LLVMIntNE};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// What `__enzyme_augmentsize` gives: a caller's own memory holds only the address of the record.
pub const TAPE_SIZE: i64 = 8;

// The words of a record's header. With its own address first, it looks like the caller's memory for it.
pub const OWN_ADDRESS: i64 = 0;
pub const TAPE: i64 = 8;
const FINGERPRINT: i64 = 16;

fn fingerprint<'ctx>(caller: &Caller<'_, 'ctx>) -> Value<'ctx> {
    let signature = &caller.call.signature;
    let activities: Vec<_> = signature.parameters.iter().map(|parameter| parameter.activity).collect();
    let all = (signature.function.name(), activities, signature.width, signature.result_is_active);
    caller.w.e.int(64, FxBuildHasher.hash_one(all).into())
}

fn abort_if<'ctx>(caller: &Caller<'_, 'ctx>, condition: Value<'ctx>, cause: &str) {
    let (w, e) = (&caller.w, &caller.w.e);
    let text = format!("error: in the derivative of `{}`, {cause}\n", caller.call.signature.name());
    let (failure, rest) = (e.add_block(w.function), e.add_block(w.function));
    e.branch(condition, failure, rest);
    e.move_to(failure);
    e.call_named("write", &[e.int(32, 2), e.text(&text), w.size(text.len() as i64)], e.int_type(64), None);
    w.run("abort", &[]);
    e.unreachable();
    e.move_to(rest);
}

fn abort_if_null<'ctx>(caller: &Caller<'_, 'ctx>, pointer: Value<'ctx>, cause: &str) {
    abort_if(caller, caller.w.e.compare_ints(LLVMIntEQ, pointer, caller.w.e.zero(pointer.ty())), cause);
}

pub fn allocate<'ctx>(caller: &Caller<'_, 'ctx>) -> Value<'ctx> {
    let w = &caller.w;
    let memory = w.e.call_named("malloc", &[w.size(caller.record.size)], w.e.pointer_type(), None);
    abort_if_null(caller, memory, "there is no memory for the tape");
    memory
}

pub fn publish<'ctx>(caller: &Caller<'_, 'ctx>, memory: Value<'ctx>) {
    caller.w.store(memory, OWN_ADDRESS, memory);
    caller.w.store(memory, FINGERPRINT, fingerprint(caller));
    if let Some(room) = caller.call.tape {
        caller.w.e.store(caller.operand(room), memory, 1);
    }
}

/// Runs the reverse sweep, and returns the record.
pub fn finish<'ctx>(caller: &Caller<'_, 'ctx>) -> Value<'ctx> {
    let (w, e, call) = (&caller.w, &caller.w.e, caller.call);
    let (pointer, holder) = (e.pointer_type(), caller.operand(call.tape.expect("the call was checked")));
    abort_if_null(caller, holder, "`__enzyme_reverse` is given a null tape");
    let memory = e.load(pointer, holder, 1);
    abort_if_null(caller, memory, "`__enzyme_reverse` is given a tape that was used already");
    let differs = e.compare_ints(LLVMIntNE, w.load(e.int_type(64), memory, FINGERPRINT), fingerprint(caller));
    abort_if(caller, differs, "the tape was made for another function, or with other markers");
    for (argument, carrier) in call.arguments.iter().zip(&caller.record.parameters) {
        for (&shadow, &at) in argument.shadows.iter().zip(&carrier.shadows) {
            let differs = e.compare_ints(LLVMIntNE, w.load(pointer, memory, at), caller.fetch(shadow, pointer));
            abort_if(caller, differs, "`__enzyme_reverse` is given other shadows than `__enzyme_augmentfwd` was");
        }
    }
    e.store(holder, e.zero(pointer), 1);

    if let Some(carrier) = &caller.record.result {
        for (direction, &shadow) in carrier.shadows.iter().enumerate() {
            for &(float, within) in &carrier.floats {
                let given = call.seeds.get(direction).map(|&seed| w.convert(caller.operand(seed), float));
                w.store(memory, shadow + within, given.unwrap_or(float.number(1.0)));
            }
        }
    }
    let tape = w.load(pointer, memory, TAPE);
    e.call(Ty::function(e.result_type(&[]), &[pointer]), w.load(pointer, tape, 0), &[tape], None);
    memory
}
