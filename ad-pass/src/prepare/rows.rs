//! Unrolls short loops of constant length for a GPU.
//!
//! It keeps an array in registers only if no loop indexes it, and adds to a row of shadows at once only if it sees the
//! whole row. LLVM's own limit is a few hundred instructions, and cannot be raised for one module.

use crate::llvm::{BasicBlock, Emitter, LlvmError, ModuleExt, Passes, Value, pipelines};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::*;

const MOST_ITERATIONS: usize = 32;
const MOST_INSTRUCTIONS: usize = 2000;

pub(super) fn unroll(module: &Module<'_>, passes: &Passes) -> Result<(), LlvmError> {
    module.functions().into_iter().flat_map(Value::instructions).for_each(|branch| _ = fix_steps(module, branch));
    // A loop is short only once those inside it are gone.
    for _ in 0..3 {
        let instructions = module.functions().into_iter().flat_map(Value::instructions);
        let latches: Vec<_> = instructions.filter(|&it| repeats_short_loop(it).is_some()).collect();
        if latches.is_empty() {
            break;
        }
        let e = Emitter::new(module);
        latches.into_iter().for_each(|latch| e.set_loop_property(latch, "llvm.loop.unroll.full"));
        passes.run(module, None, pipelines::UNROLL)?;
    }
    Ok(())
}

fn test_of(branch: Value<'_>) -> Option<Value<'_>> {
    let is_choice = branch.opcode() == Some(LLVMBr) && branch.successors().len() == 2;
    is_choice.then(|| branch.operand(0)).filter(|it| it.opcode() == Some(LLVMICmp))
}

/// `zip` steps its index only if the loop goes on. LLVM cannot count that, though the step is one wherever it is used.
fn fix_steps<'ctx>(module: &Module<'ctx>, branch: Value<'ctx>) -> Option<()> {
    let test = test_of(branch)?;
    let [again, done] = branch.successors()[..] else { return None };
    for phi in again.instructions().take_while(|it| it.opcode() == Some(LLVMPHI) && again != done) {
        let Some(next) = phi.incoming(branch.block()).filter(|it| it.opcode() == Some(LLVMAdd)) else { continue };
        let step = next.operand(1);
        if step.opcode() == Some(LLVMZExt) && step.operand(0) == test {
            let e = Emitter::new(module);
            e.move_before(branch);
            let one = e.cast(LLVMZExt, e.int(1, 1), next.ty());
            let position = phi.incoming_blocks().iter().position(|&it| it == branch.block())?;
            phi.set_operand(position, e.binary(LLVMAdd, next.operand(0), one));
        }
    }
    Some(())
}

fn repeats_short_loop<'ctx>(branch: Value<'ctx>) -> Option<()> {
    let test = test_of(branch)?;
    let (moving, bound) = (test.operand(0), test.operand(1).as_int()?);
    let counter = if moving.opcode() == Some(LLVMAdd) { moving.operand(0) } else { moving };
    let next = (counter.opcode() == Some(LLVMPHI)).then(|| counter.incoming(branch.block()))??;
    let step = (next.opcode() == Some(LLVMAdd) && next.operand(0) == counter).then(|| next.operand(1).as_int())??;
    let start = counter.operands().find_map(Value::as_int)?;
    let steps =
        usize::try_from(bound.checked_sub(start)?.checked_div(step)?).ok().filter(|&it| it <= MOST_ITERATIONS)?;

    let (header, latch) = (counter.block(), branch.block());
    let size = |block: &BasicBlock<'_>| block.instructions().count();
    let onwards = |block: BasicBlock<'ctx>| block.terminator().successors().into_iter().filter(|&to| to != header);
    let leads_to =
        |from: BasicBlock<'ctx>, to| onwards(from).any(|it| it.reach(|it| it == header || it == latch).contains(&to));
    let body = header.reach(|it| it == latch);
    let body: Vec<_> = body.into_iter().filter(|&it| it == latch || leads_to(it, latch)).collect();
    let is_small = body.iter().map(size).sum::<usize>() * steps <= MOST_INSTRUCTIONS;
    (is_small && body.iter().all(|&it| it == header || it == latch || !leads_to(it, it))).then_some(())
}
