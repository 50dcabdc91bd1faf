//! Basic blocks.

use super::Value;
use super::emitter::made;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use rustc_hash::FxHashSet;
use std::iter::successors;
use std::marker::PhantomData;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BasicBlock<'ctx>(pub(super) LLVMBasicBlockRef, PhantomData<&'ctx ()>);

impl<'ctx> BasicBlock<'ctx> {
    pub(super) fn new(raw: LLVMBasicBlockRef) -> Self {
        BasicBlock(raw, PhantomData)
    }

    pub fn instructions(self) -> impl Iterator<Item = Value<'ctx>> {
        let first = unsafe { Value::new(LLVMGetFirstInstruction(self.0)) };
        successors(first, |instruction| unsafe { Value::new(LLVMGetNextInstruction(instruction.raw())) })
    }

    pub fn terminator(self) -> Value<'ctx> {
        made(unsafe { LLVMGetBasicBlockTerminator(self.0) })
    }

    /// The blocks from this one on, as far as those for which `stops` holds.
    pub(crate) fn reach(self, stops: impl Fn(Self) -> bool) -> Vec<Self> {
        let (mut found, mut seen, mut done) = (vec![self], FxHashSet::from_iter([self]), 0);
        while let Some(&block) = found.get(done) {
            if !stops(block) {
                found.extend(block.terminator().successors().into_iter().filter(|&to| seen.insert(to)));
            }
            done += 1;
        }
        found
    }
}
