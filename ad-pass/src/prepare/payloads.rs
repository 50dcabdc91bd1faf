//! Keeps an integer from passing for a float's bits where LLVM has merged the two as floats.
//!
//! It does so with the payloads of an enum or a union: `bits(phi(x, float(n)))` becomes `phi(bits(x), n)`.

use crate::llvm::{Emitter, ModuleExt, Value};
use crate::spelling::float_bits;
use crate::spelling::shields::{Shield, bits_of};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMBitCast, LLVMInvoke, LLVMPHI, LLVMSelect};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn merge_as_bits(module: &Module<'_>) {
    let mut rewriter = Rewriter { e: Emitter::new(module), mixed: FxHashSet::default(), merges: FxHashMap::default() };
    let is_bits = |callee: Value<'_>| matches!(Shield::named(&callee.name()), Some(Shield::Bits | Shield::MeantBits));
    for function in module.functions() {
        rewriter.mixed = mixed_merges(function);
        if rewriter.mixed.is_empty() {
            continue;
        }
        let takes_bits = |it: &Value<'_>| {
            it.opcode() == Some(LLVMBitCast) && it.ty().is_integer() || it.callee().is_some_and(is_bits)
        };
        let uses: Vec<_> = function.instructions().filter(takes_bits).collect();
        for bits in uses {
            if rewriter.mixed.contains(&bits.operand(0)) {
                bits.replace_uses(rewriter.merge(bits.operand(0)));
                bits.erase();
            }
        }
    }
}

fn integer_behind(float: Value<'_>) -> Option<Value<'_>> {
    (float.ty().is_float() && float.opcode() == Some(LLVMBitCast))
        .then(|| float.operand(0))
        .filter(|it| it.ty().is_integer())
}

/// The phis and selects of floats that may pass on an integer.
fn mixed_merges(function: Value<'_>) -> FxHashSet<Value<'_>> {
    let mut pending: Vec<_> = function.instructions().filter(|&it| integer_behind(it).is_some()).collect();
    let mut mixed = FxHashSet::default();
    while let Some(float) = pending.pop() {
        // An edge has no room for the cast of an invoke's result.
        let can_change = |merge: &Value<'_>| match merge.opcode() {
            Some(LLVMPHI) => merge.operands().all(|it| it.opcode() != Some(LLVMInvoke)),
            opcode => opcode == Some(LLVMSelect),
        };
        pending.extend(float.users().filter(can_change).filter(|&merge| mixed.insert(merge)));
    }
    mixed
}

struct Rewriter<'ctx> {
    e: Emitter<'ctx>,
    mixed: FxHashSet<Value<'ctx>>,
    /// The same merges, of integers.
    merges: FxHashMap<Value<'ctx>, Value<'ctx>>,
}

impl<'ctx> Rewriter<'ctx> {
    fn merge(&mut self, float: Value<'ctx>) -> Value<'ctx> {
        if let Some(&known) = self.merges.get(&float) {
            return known;
        }
        if float.opcode() == Some(LLVMSelect) {
            let [if_true, if_false] = [1, 2].map(|side| self.bits(float.operand(side), float));
            self.e.move_before(float);
            return *self.merges.entry(float).or_insert_with(|| self.e.select(float.operand(0), if_true, if_false));
        }
        self.e.move_before(float);
        let phi = self.e.phi(self.e.int_type(float_bits(float)));
        self.merges.insert(float, phi);
        // Several edges from one block must pass one value.
        let mut passed = FxHashMap::default();
        for (value, block) in float.operands().zip(float.incoming_blocks()) {
            let bits = *passed.entry(block).or_insert_with(|| self.bits(value, block.terminator()));
            self.e.add_incoming(phi, bits, block);
        }
        phi
    }

    fn bits(&mut self, float: Value<'ctx>, before: Value<'ctx>) -> Value<'ctx> {
        if self.mixed.contains(&float) {
            return self.merge(float);
        }
        integer_behind(float).unwrap_or_else(|| {
            self.e.move_before(before);
            bits_of(&self.e, float)
        })
    }
}
