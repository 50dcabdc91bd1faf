//! Makes a kernel's additions of adjoints cheap: those to a row of shared floats go together, and products fuse.

use super::library;
use crate::llvm::{Emitter, Layout, LlvmError, ModuleExt, Ty, Value};
use crate::spelling::{HIDDEN_MEMORY, float_bits};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::iter::repeat;
use zymase_abi::gpu::{self, RUNS, WARP};
use zymase_core::ir::FastMath;

const ADD_SHARED: &str = "zymase_device_add_shared";

/// What stands for an addition while LLVM unrolls the loops around it.
fn pending(bits: u32) -> String {
    format!("zymase_pending_add_f{bits}")
}

/// The kernel never reads an operand's shadow, so additions to one may be moved. To LLVM they become small calls.
pub(super) fn postpone<'ctx>(module: &Module<'ctx>) {
    let e = Emitter::new(module);
    for call in module.symbol(ADD_SHARED).into_iter().flat_map(Value::calls) {
        // They are frozen again when they are gathered.
        let thawed = |it: Value<'ctx>| if it.opcode() == Some(LLVMFreeze) { it.operand(0) } else { it };
        let [address, width, may_own, amount] = [1, 2, 3, 4].map(|index| thawed(call.operand(index)));
        let (Some(width), Some(0)) = (width.as_int(), may_own.as_int()) else { continue };
        let (bits, nothing) = (8 * width as u32, e.result_type(&[]));
        let add = e.declare(&pending(bits), Ty::function(nothing, &[e.pointer_type(), e.float_type(bits)]));
        add.set_attribute(None, "memory", HIDDEN_MEMORY);
        ["nounwind", "willreturn", "nomerge"].into_iter().for_each(|name| add.set_attribute(None, name, 0));
        e.move_before(call);
        let amount = if bits == 32 { e.cast(LLVMFPTrunc, amount, e.float_type(32)) } else { amount };
        e.call(add.function_type(), add, &[address, amount], None);
        call.erase();
    }
}

/// Gives the postponed additions their code. Returns whether there were any.
pub fn gather_additions(module: &Module<'_>) -> Result<bool, LlvmError> {
    let adds: Vec<_> = [32, 64].into_iter().filter_map(|bits| module.symbol(&pending(bits))).collect();
    if adds.is_empty() {
        return Ok(false);
    }
    let (e, layout, per_thread) = (Emitter::new(module), Layout::of(module), per_thread_values(module));
    let (mut groups, mut numbers) = (Vec::<Vec<Addition<'_>>>::new(), FxHashMap::default());
    for call in module.functions().into_iter().flat_map(Value::instructions) {
        let Some(add) = call.callee().filter(|callee| adds.contains(callee)) else { continue };
        let (base, offset) = base_and_offset(call.operand(0), layout);
        // One address that the warp does not agree on would slow down all that go with it.
        let number = *numbers.entry((call.block(), add, per_thread.get(&base))).or_insert(groups.len());
        groups.resize_with(groups.len().max(number + 1), Vec::new);
        groups[number].push(Addition { base, offset, call });
    }
    for group in groups {
        let last = group[group.len() - 1].call;
        e.move_before(last);
        let mut rest = &runs_of(&e, &group)[..];
        while !rest.is_empty() {
            let fits = |&count: &usize| rest[..count].iter().map(|run| run.amounts.len()).sum::<usize>() <= WARP;
            let together;
            (together, rest) = rest.split_at((1..=RUNS.min(rest.len())).take_while(fits).count());
            add_runs(&e, together, last);
        }
        group.into_iter().for_each(|addition| addition.call.erase());
    }
    adds.into_iter().for_each(Value::erase);
    library::link_additions(module)?;
    Ok(true)
}

/// What is computed from a thread's number. It is only a guess at where a warp will disagree.
fn per_thread_values<'ctx>(module: &Module<'ctx>) -> FxHashSet<Value<'ctx>> {
    let numbers = ["tid.x", "laneid"].map(|name| module.symbol(&format!("llvm.nvvm.read.ptx.sreg.{name}")));
    let mut pending: Vec<_> = numbers.into_iter().flatten().flat_map(Value::calls).collect();
    let called = module.functions().into_iter().filter(|it| it.is_local() && !it.is_declaration());
    pending.extend(called.flat_map(Value::params));
    let slots = module.functions().into_iter().flat_map(Value::instructions);
    pending.extend(slots.filter(|it| it.opcode() == Some(LLVMAlloca)));
    let mut found = FxHashSet::from_iter(pending.iter().copied());
    while let Some(value) = pending.pop() {
        pending.extend(value.users().filter(|&user| found.insert(user)));
    }
    found
}

struct Addition<'ctx> {
    base: Value<'ctx>,
    offset: i64,
    call: Value<'ctx>,
}

/// Amounts for evenly spaced floats.
struct Run<'ctx> {
    start: Value<'ctx>,
    stride: i64,
    amounts: Vec<Value<'ctx>>,
}

fn runs_of<'ctx>(e: &Emitter<'ctx>, group: &[Addition<'ctx>]) -> Vec<Run<'ctx>> {
    let mut rows: Vec<(Value<'ctx>, BTreeMap<i64, Value<'ctx>>)> = Vec::new();
    for &Addition { base, offset, call } in group {
        let row = rows.iter().position(|row| row.0 == base).unwrap_or(rows.len());
        rows.resize_with(rows.len().max(row + 1), || (base, BTreeMap::new()));
        let amount = e.freeze(call.operand(1));
        rows[row].1.entry(offset).and_modify(|sum| *sum = e.binary(LLVMFAdd, *sum, amount)).or_insert(amount);
    }
    let mut runs = Vec::new();
    for (base, sums) in rows {
        let (offsets, amounts): (Vec<_>, Vec<_>) = sums.into_iter().unzip();
        let mut first = 0;
        while let [start, after @ ..] = &offsets[first..] {
            let stride = after.first().map_or(0, |next| next - start);
            let follows = |&(steps, &offset): &(i64, &i64)| offset == start + steps * stride;
            let count = 1 + (1..WARP as i64).zip(after).take_while(follows).count();
            runs.push(Run {
                start: e.offset(e.freeze(base), *start),
                stride,
                amounts: amounts[first..][..count].into(),
            });
            first += count;
        }
    }
    runs
}

/// Calls the library, which reads both of its arrays whole.
fn add_runs<'ctx>(e: &Emitter<'ctx>, runs: &[Run<'ctx>], before: Value<'ctx>) {
    let (zero, number) = (e.zero(runs[0].amounts[0].ty()), |number: i64| e.int(64, number as u128));
    let array = |values: Vec<Value<'ctx>>, each: usize| {
        e.move_before(before.enclosing_function().instructions().next().expect("it has a call"));
        let array = e.alloca(e.bytes_type((values.len() * each) as u64), 8);
        e.move_before(before);
        (0..).step_by(each).zip(values).for_each(|(at, value)| _ = e.store(e.offset(array, at), value, each as u32));
        array
    };
    let fields = runs.iter().flat_map(|run| [run.start, number(run.stride), number(run.amounts.len() as i64)]);
    let described = array(fields.chain(repeat(number(0))).take(RUNS * size_of::<gpu::Run>() / 8).collect(), 8);
    let amounts = runs.iter().flat_map(|run| run.amounts.iter().copied()).chain(repeat(zero)).take(WARP);
    let (bits, nothing) = (float_bits(zero), e.result_type(&[]));
    let args = [described, array(amounts.collect(), bits as usize / 8)];
    e.call_named(&format!("zymase_device_add_runs_f{bits}"), &args, nothing, None);
}

/// LLVM writes a constant offset as a step over bytes.
fn base_and_offset<'ctx>(pointer: Value<'ctx>, layout: Layout<'ctx>) -> (Value<'ctx>, i64) {
    let is_step = pointer.opcode() == Some(LLVMGetElementPtr) && pointer.operands().count() == 2;
    let Some(steps) = is_step.then(|| pointer.operand(1).as_int()).flatten() else { return (pointer, 0) };
    let (base, offset) = base_and_offset(pointer.operand(0), layout);
    (base, offset.wrapping_add(steps.wrapping_mul(layout.size(pointer.indexed_type()))))
}

/// A product that keeps a zero adjoint zero, and its sum, are three instructions. As a predicated `fma` they are one.
pub fn fuse_products(module: &Module<'_>) {
    let e = Emitter::new(module);
    let guarded = |term: Value<'_>| {
        let product = (term.opcode() == Some(LLVMSelect) && term.operand(1).is_zero()).then(|| term.operand(2));
        product.is_some_and(|it| it.opcode() == Some(LLVMFMul) && it.fast_math() & FastMath::CONTRACT.0 != 0)
    };
    for sum in module.functions().into_iter().flat_map(Value::instructions).collect::<Vec<_>>() {
        if sum.opcode() != Some(LLVMFAdd) || !sum.ty().is_float() {
            continue;
        }
        let Some(side) = [1, 0].into_iter().find(|&side| guarded(sum.operand(side))) else { continue };
        let (term, before) = (sum.operand(side), sum.operand(1 - side));
        let (is_zero, product) = (term.operand(0), term.operand(2));
        e.move_before(sum);
        let name = format!("llvm.fma.f{}", float_bits(sum));
        let fused = e.call_named(&name, &[product.operand(0), product.operand(1), before], sum.ty(), None);
        sum.replace_uses(e.select(is_zero, before, fused));
        sum.erase();
    }
}
