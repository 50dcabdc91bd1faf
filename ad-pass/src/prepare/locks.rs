//! Marks the address of each lock before it is inlined, after which nothing shows where the guarded value begins.

use crate::llvm::{Emitter, ModuleExt};
use crate::rules::known::GUARD;
use crate::rules::rust_library::takes_lock;
use crate::spelling::mark_pure;
use inkwell::module::Module;

pub fn mark(module: &Module<'_>) {
    let e = Emitter::new(module);
    for function in module.functions().into_iter().filter(|it| !it.is_declaration() && takes_lock(&it.name())) {
        let Some(&lock) = function.params().get(usize::from(function.result_in_memory().is_some())) else { continue };
        let Some(first) = function.instructions().next().filter(|_| lock.ty().is_pointer()) else { continue };
        e.move_before(first);
        let zero = e.call_named(GUARD, &[], e.int_type(64), None);
        zero.callee().into_iter().for_each(mark_pure);
        let guarded = e.address(e.int_type(8), lock, zero, 0);
        lock.replace_uses(guarded);
        guarded.set_operand(0, lock);
    }
}
