//! Atomic updates.

use super::{Emitter, Value, release};
use llvm_sys::LLVMAtomicOrdering::*;
use llvm_sys::LLVMAtomicRMWBinOp::{self, *};
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use llvm_sys::LLVMOpcode::{LLVMAtomicCmpXchg, LLVMAtomicRMW, LLVMFAdd, LLVMFSub, LLVMLoad, LLVMStore};
use llvm_sys::core::{LLVMGetCmpXchgSuccessOrdering, LLVMGetOrdering, LLVMSetOrdering};

impl<'ctx> Value<'ctx> {
    fn updates_by(self, operation: LLVMAtomicRMWBinOp) -> bool {
        unsafe { release::has_atomic_operation(self.instruction(), operation) }
    }

    /// Makes an aligned store atomic with no ordering. It stays the same instruction, but joins no vector.
    pub fn keep_apart(self) {
        unsafe { LLVMSetOrdering(self.instruction(), LLVMAtomicOrderingUnordered) }
    }

    /// The address of an atomic load, store or update. `None` for any other instruction.
    pub fn atomic_address(self) -> Option<Self> {
        let is_atomic = || unsafe { LLVMGetOrdering(self.instruction()) } != LLVMAtomicOrderingNotAtomic;
        match self.opcode()? {
            LLVMAtomicRMW | LLVMAtomicCmpXchg => Some(self.operand(0)),
            LLVMLoad if is_atomic() => Some(self.operand(0)),
            LLVMStore if is_atomic() => Some(self.operand(1)),
            _ => None,
        }
    }

    /// Whether a load or an atomic update is ordered before the accesses that follow it.
    pub fn is_acquiring(self) -> bool {
        let read =
            if self.opcode() == Some(LLVMAtomicCmpXchg) { LLVMGetCmpXchgSuccessOrdering } else { LLVMGetOrdering };
        matches!(
            unsafe { read(self.instruction()) },
            LLVMAtomicOrderingAcquire | LLVMAtomicOrderingAcquireRelease | LLVMAtomicOrderingSequentiallyConsistent
        )
    }

    /// Whether an `atomicrmw` adds or subtracts.
    pub fn is_counting(self) -> bool {
        self.updates_by(LLVMAtomicRMWBinOpAdd) || self.updates_by(LLVMAtomicRMWBinOpSub)
    }

    /// Makes a load, a store and a call of `mark` of an exchange or of an update of a float. Returns false for other
    /// atomics.
    pub fn make_plain(self, e: &Emitter<'ctx>, mark: &str) -> bool {
        let (address, given) = (self.operand(0), self.operands().last().expect("it has operands"));
        let compares = self.opcode() == Some(LLVMAtomicCmpXchg);
        let arithmetic = match () {
            _ if compares || self.updates_by(LLVMAtomicRMWBinOpXchg) => None,
            _ if self.updates_by(LLVMAtomicRMWBinOpFAdd) => Some(LLVMFAdd),
            _ if self.updates_by(LLVMAtomicRMWBinOpFSub) => Some(LLVMFSub),
            _ => return false,
        };
        e.move_before(self);
        let old = e.load(given.ty(), address, self.alignment());
        let (new, result) = if compares {
            let is_expected = e.compare_ints(LLVMIntEQ, old, self.operand(1));
            (e.select(is_expected, given, old), e.insert(e.insert(e.undefined(self.ty()), 0, old), 1, is_expected))
        } else {
            (arithmetic.map_or(given, |opcode| e.binary(opcode, old, given)), old)
        };
        e.store(address, new, self.alignment());
        e.call_named(mark, &[], e.result_type(&[]), None);
        self.replace_uses(result);
        self.erase();
        true
    }
}
