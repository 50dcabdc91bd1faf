//! Marks the address of each lock before it is inlined, after which nothing shows where the guarded value begins.

use crate::libraries::{Property, has_property};
use crate::llvm::{Emitter, ModuleExt, Value};
use crate::spelling::mark_pure;
use crate::spelling::marks::Signal;
use inkwell::module::Module;

pub fn mark(module: &Module<'_>) {
    let e = Emitter::new(module);
    let takes_lock = |it: &Value<'_>| !it.is_declaration() && has_property(&it.name(), Property::TakesLock);
    for function in module.functions().into_iter().filter(takes_lock) {
        let Some(&lock) = function.params().get(usize::from(function.result_in_memory().is_some())) else { continue };
        let Some(first) = function.instructions().next().filter(|_| lock.ty().is_pointer()) else { continue };
        e.move_before(first);
        let zero = e.call_named(Signal::Guarded.name(), &[], e.int_type(64), None);
        zero.callee().into_iter().for_each(mark_pure);
        let guarded = e.address(e.int_type(8), lock, zero, 0);
        lock.replace_uses(guarded);
        guarded.set_operand(0, lock);
    }
}
