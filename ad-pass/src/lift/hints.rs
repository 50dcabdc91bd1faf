//! What the front end says of the types behind untyped accesses.

use super::Lifter;
use crate::extract::layouts::{self, tbaa};
use crate::libraries::{Property, has_property, is_in_once};
use crate::llvm;
use llvm_sys::LLVMOpcode::*;
use zymase_core::ir::layout::Hint;
use zymase_core::ir::{Effect, Marker, Op, Origin};

/// Whether an integer is only compared, counted with or converted.
fn is_only_counted_with(value: llvm::Value<'_>) -> bool {
    value.users().all(|user| match user.opcode() {
        Some(LLVMICmp | LLVMSwitch | LLVMSIToFP | LLVMUIToFP | LLVMSExt | LLVMGetElementPtr) => true,
        Some(LLVMMul | LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem) => true,
        Some(LLVMZExt | LLVMAdd | LLVMSub) => is_only_counted_with(user),
        _ => false,
    })
}

/// A `Once` is left out. What it guards is a table of constants far more often than another thread's answer.
fn acquires(instruction: llvm::Value<'_>) -> bool {
    instruction.is_acquiring() && instruction.is_used() && !instruction.frames().iter().any(is_in_once)
}

impl<'ctx> Lifter<'_, 'ctx> {
    pub(super) fn note_hint(&mut self, origin: Origin, instruction: llvm::Value<'ctx>, op: Op) {
        let mut number = |types| layouts::append(&mut self.program.types, types);
        let hint = match op {
            Op::Load(_) | Op::Foreign(Effect::Exchange) if acquires(instruction) => Some(Hint::Acquires),
            _ if !self.has_duplicates => None,
            Op::Marker(Marker::Duplicate) => {
                let types = instruction.call_text_attribute(layouts::ATTRIBUTE);
                types.and_then(|json| serde_json::from_str(&json).ok()).map(number).map(Hint::PointsTo)
            }
            Op::Foreign(_) => instruction
                .callee()
                .filter(|callee| has_property(&callee.name(), Property::PutsHeader))
                .map(|_| Hint::HasHeader),
            Op::Copy { .. } | Op::Fill(_) => {
                tbaa::moved(instruction, instruction.operand(2).as_int()).map(number).map(Hint::Accesses)
            }
            Op::Load(_)
                if instruction.is_used() && instruction.users().all(|user| user.callee() == Some(instruction)) =>
            {
                Some(Hint::Code)
            }
            Op::Load(_) if instruction.ty().is_pointer() => tbaa::pointee(instruction).map(number).map(Hint::PointsTo),
            Op::Load(_) if instruction.ty().is_integer() && is_only_counted_with(instruction) => Some(Hint::Number),
            Op::Load(_) | Op::Store(_) => {
                let ty = if matches!(op, Op::Load(_)) { instruction.ty() } else { instruction.operand(0).ty() };
                match ty.is_integer() {
                    true if tbaa::accesses_integer(instruction) => Some(Hint::Integer),
                    true => tbaa::moved(instruction, Some(self.layout.size(ty))).map(&mut number).map(Hint::Accesses),
                    false => None,
                }
            }
            _ => None,
        };
        self.program.hints.extend(hint.map(|hint| (origin, hint)));
    }
}
