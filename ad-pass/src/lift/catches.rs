//! The places where a function catches a panic.

use super::blocks::FunctionLifter;
use crate::libraries::{Property, has_property};
use crate::llvm::{self, BasicBlock, ModuleExt};
use crate::spelling::marks::{Made, Signal};
use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};
use zymase_core::ir::*;

pub fn blocks_that_rethrow(function: llvm::Value<'_>) -> Vec<BasicBlock<'_>> {
    let is_marker = |call: &llvm::Value<'_>| Signal::of_call(*call) == Some(Signal::Rethrown);
    let model = matches!(Made::of(function), Some(Made::ForkModel(_))).then_some(function);
    model.into_iter().flat_map(llvm::Value::instructions).filter(is_marker).map(llvm::Value::block).collect()
}

pub fn is_raise(instruction: llvm::Value<'_>) -> bool {
    Signal::of_call(instruction) == Some(Signal::Raise)
}

/// In a derivative, the call that raises a refusal does not return.
pub fn successors(block: BasicBlock<'_>) -> Vec<BasicBlock<'_>> {
    match block.instructions().find(|&it| is_raise(it)) {
        Some(raise) if raise.opcode() == Some(LLVMInvoke) => vec![raise.successors()[1]],
        Some(_) => Vec::new(),
        None => block.terminator().successors(),
    }
}

/// The landing pads from which the function can go on to return.
pub fn pads_that_catch<'ctx>(
    function: llvm::Value<'ctx>,
    rethrows: &[BasicBlock<'ctx>],
) -> FxHashSet<BasicBlock<'ctx>> {
    let mut preds: FxHashMap<BasicBlock<'ctx>, Vec<BasicBlock<'ctx>>> = FxHashMap::default();
    let (mut pending, mut pads) = (Vec::new(), FxHashSet::default());
    for instruction in function.instructions() {
        let block = instruction.block();
        match instruction.opcode() {
            Some(LLVMRet) if !block.instructions().any(is_raise) => pending.push(block),
            Some(LLVMLandingPad) => _ = pads.insert(block),
            Some(LLVMBr | LLVMSwitch | LLVMInvoke) => {
                successors(block).into_iter().for_each(|to| preds.entry(to).or_default().push(block))
            }
            _ => {}
        }
    }
    let mut catches = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if rethrows.contains(&block) {
            continue;
        }
        catches.extend(pads.take(&block));
        pending.extend(preds.remove(&block).into_iter().flatten());
    }
    catches
}

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    /// The panic is first handed back to std, or the thread would count as panicking for good.
    pub(super) fn lift_catch(&mut self, pad: llvm::Value<'ctx>) {
        let ends_panic = |function: &llvm::Value<'ctx>| has_property(&function.name(), Property::EndsPanic);
        if let Some(call) =
            self.lifter.module.functions().into_iter().filter(ends_panic).flat_map(llvm::Value::calls).next()
        {
            let (exception, payload) = (self.scalar(pad), self.types(call.ty()));
            let cleanup = self.b().inst(Op::opaque(Summary::HARMLESS), &[exception], &payload);
            self.function.insts[cleanup].origin = Some(self.lifter.origin(call));
        }
        let catch = self.b().effect(Op::Catch, &[]);
        self.function.insts[catch].origin = Some(self.lifter.origin(pad));
        let text = self.function.zero(Type::Ptr);
        self.b().effect(Op::Support(Routine::Fail), &[text]);
    }
}
