//! The places where a function catches a panic.

use super::blocks::FunctionLifter;
use crate::ir::*;
use crate::llvm::{self, BasicBlock, ModuleExt};
use crate::names::readable;
use crate::rules::forks::{Fork, RETHROWN};
use llvm_sys::LLVMOpcode::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn blocks_that_rethrow(function: llvm::Value<'_>) -> Vec<BasicBlock<'_>> {
    let is_marker = |call: &llvm::Value<'_>| call.callee().is_some_and(|callee| callee.name() == RETHROWN);
    let twin = Fork::of_twin(&function.name()).map(|_| function);
    twin.into_iter().flat_map(llvm::Value::instructions).filter(is_marker).map(llvm::Value::block).collect()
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
            Some(LLVMRet) => pending.push(block),
            Some(LLVMLandingPad) => _ = pads.insert(block),
            Some(LLVMBr | LLVMSwitch | LLVMInvoke) => {
                instruction.successors().into_iter().for_each(|to| preds.entry(to).or_default().push(block))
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
        let ends_panic =
            |function: &llvm::Value<'ctx>| readable(&function.name()).ends_with("panicking::catch_unwind::cleanup");
        if let Some(call) =
            self.lifter.module.functions().into_iter().filter(ends_panic).flat_map(llvm::Value::calls).next()
        {
            let (exception, payload) = (self.scalar(pad), self.types(call.ty()));
            let cleanup = self.b().inst(Op::Foreign(Effect::Harmless), &[exception], &payload);
            self.function.insts[cleanup].origin = Some(self.lifter.origin(call));
        }
        let catch = self.b().effect(Op::Catch, &[]);
        self.function.insts[catch].origin = Some(self.lifter.origin(pad));
    }
}
