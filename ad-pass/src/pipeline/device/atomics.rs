//! Keeps atomic operations away from a thread's local memory, where PTX has none.

use crate::llvm::{Emitter, LlvmError, ModuleExt, Passes, Ty, Value};
use crate::spelling::contract::DEVICE_PREFIX;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;

/// Has each atomic operation test its address, and do the plain thing on a local. LLVM drops the tests that it can.
pub fn guard_atomics(module: &Module<'_>) -> Result<(), LlvmError> {
    let e = Emitter::new(module);
    // Our own additions have made the test, where one is needed.
    let is_ours = |name: String| name.starts_with(DEVICE_PREFIX) || name.starts_with("zymase_warp_");
    let instructions = module.functions().into_iter().filter(|it| !is_ours(it.name())).flat_map(Value::instructions);
    let atomics = instructions.filter_map(|it| Some((it, it.atomic_address()?)));
    // A pointer of any other type names its address space.
    for (atomic, address) in atomics.filter(|(_, address)| address.ty() == e.pointer_type()).collect::<Vec<_>>() {
        let plain = start_like(&e, atomic);
        finish_with(&e, repeat(&e, atomic, plain));
        Passes::default().run(module, Some(plain), c"lower-atomic")?;

        let (guarded, operands) = (start_like(&e, atomic), atomic.operands().collect::<Vec<_>>());
        let (params, [local, other]) = (guarded.params(), [(); 2].map(|()| e.add_block(guarded)));
        let place = params[operands.iter().position(|&it| it == address).expect("it is an operand")];
        e.branch(e.call_named("llvm.nvvm.isspacep.local", &[place], e.int_type(1), None), local, other);
        e.move_to(local);
        finish_with(&e, e.call(plain.function_type(), plain, &params, None));
        e.move_to(other);
        finish_with(&e, repeat(&e, atomic, guarded));

        e.move_before(atomic);
        let call = e.call(guarded.function_type(), guarded, &operands, None);
        if atomic.is_used() {
            atomic.replace_uses(call);
        }
        atomic.erase();
    }
    Ok(())
}

/// Starts a function with the instruction's operands and result.
fn start_like<'ctx>(e: &Emitter<'ctx>, instruction: Value<'ctx>) -> Value<'ctx> {
    let params: Vec<_> = instruction.operands().map(Value::ty).collect();
    let function = e.add_function("zymase_atomic", Ty::function(instruction.ty(), &params));
    function.set_linkage(LLVMInternalLinkage);
    function.set_attribute(None, "alwaysinline", 0);
    e.move_to(e.add_block(function));
    function
}

fn repeat<'ctx>(e: &Emitter<'ctx>, instruction: Value<'ctx>, function: Value<'ctx>) -> Value<'ctx> {
    e.repeat(instruction, &function.params().into_iter().enumerate().collect::<Vec<_>>(), None)
}

fn finish_with<'ctx>(e: &Emitter<'ctx>, result: Value<'ctx>) {
    e.ret(Some(result).filter(|it| !it.ty().is_void()));
}
