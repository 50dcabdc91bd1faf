//! Lets a function that has caught a panic run to its end before the derivative is refused.
//!
//! What follows the catch gets a copy that is a dead end, so it runs as plain code and drops what it owns. The refusal
//! then comes as a panic from the function's call, for which its caller is ready.

use crate::libraries::{Property, has_property};
use crate::llvm::{BasicBlock, Emitter, LlvmError, ModuleExt, Passes, Value, inline};
use crate::spelling::marks::Signal;
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use llvm_sys::LLVMOpcode::{LLVMCall, LLVMRet};
use rustc_hash::FxHashMap;

/// Those of the models of forks are left out.
fn catches<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    let functions = module.functions().into_iter().filter(|it| has_property(&it.name(), Property::CatchesPanic));
    let is_plain =
        |call: &Value<'_>| call.opcode() == Some(LLVMCall) && call.number_attribute(None, "alwaysinline").is_none();
    functions.flat_map(Value::calls).filter(is_plain).collect()
}

pub fn make_dead_end(module: &Module<'_>, passes: &Passes) -> Result<(), LlvmError> {
    let hands_on = |function: &Value<'_>| has_property(&function.name(), Property::ReturnsPanic);
    // Inlining would otherwise make an `invoke` of it, where the caller has something to drop.
    catches(module).into_iter().for_each(|catch| catch.set_attribute(None, "nounwind", 0));
    // Only the caller of `catch_unwind` drops the panic's payload.
    while inline(
        module,
        catches(module).into_iter().map(Value::enclosing_function).filter(hands_on).flat_map(Value::calls).collect(),
    )? {}
    for catch in catches(module) {
        // With every value in a local, blocks can be copied one by one.
        passes.run(module, Some(catch.enclosing_function()), c"reg2mem")?;
        split_after(&Emitter::new(module), catch);
    }
    Ok(())
}

fn split_after<'ctx>(e: &Emitter<'ctx>, catch: Value<'ctx>) {
    let (function, block) = (catch.enclosing_function(), catch.block());
    let rest: Vec<_> = block.instructions().skip_while(|&it| it != catch).skip(1).collect();
    let later: Vec<_> = block.terminator().successors().into_iter().flat_map(|next| next.reach(|_| false)).collect();
    let mut copier = Copier { e, blocks: FxHashMap::default(), values: FxHashMap::default() };
    let mut order = Vec::new();
    for original in later {
        order.extend((!copier.blocks.contains_key(&original)).then_some(original));
        copier.blocks.entry(original).or_insert_with(|| e.add_block(function));
    }
    let [caught, unharmed] = [(); 2].map(|()| e.add_block(function));
    e.move_to(caught);
    e.take_place_of(e.call_named(Signal::Caught.name(), &[], e.result_type(&[]), None), catch);
    copier.copy(&rest);
    for original in order {
        e.move_to(copier.blocks[&original]);
        copier.copy(&original.instructions().collect::<Vec<_>>());
    }

    e.move_to(unharmed);
    for instruction in rest {
        let moved = e.duplicate(instruction);
        if instruction.is_used() {
            instruction.replace_uses(moved);
        }
        instruction.erase();
    }
    e.move_to(block);
    e.branch(e.compare_ints(LLVMIntEQ, catch, e.zero(catch.ty())), unharmed, caught);
}

struct Copier<'e, 'ctx> {
    e: &'e Emitter<'ctx>,
    blocks: FxHashMap<BasicBlock<'ctx>, BasicBlock<'ctx>>,
    values: FxHashMap<Value<'ctx>, Value<'ctx>>,
}

impl<'ctx> Copier<'_, 'ctx> {
    fn copy(&mut self, instructions: &[Value<'ctx>]) {
        let e = self.e;
        for &instruction in instructions {
            if instruction.opcode() == Some(LLVMRet) {
                e.take_place_of(e.call_named(Signal::Raise.name(), &[], e.result_type(&[]), None), instruction);
            }
            let copy = e.duplicate(instruction);
            for (index, operand) in instruction.operands().enumerate() {
                self.values.get(&operand).into_iter().for_each(|&new| copy.set_operand(index, new));
            }
            for (index, to) in
                instruction.is_terminator().then(|| instruction.successors()).into_iter().flatten().enumerate()
            {
                copy.set_successor(index, self.blocks[&to]);
            }
            self.values.insert(instruction, copy);
        }
    }
}
