//! Sends the matrix products of libraries through the one form in `support/models/products.rs`.

use crate::llvm::{Layout, ModuleExt, Shape, Value};
use crate::rules::known::{Library, Rule, rule_for};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMAlloca, LLVMStore};
use zymase_core::ir::Type;

pub const FRONT_PREFIX: &str = "zymase_front_";
const ORIGINAL_PREFIX: &str = "zymase_original_";

/// The operands of faer's product without its `rayon` feature. The last points to `alpha`.
const FAER_OPERANDS: usize = 7;

/// Redirects each call that has a front. Returns the widths that are used.
pub fn redirect(module: &Module<'_>) -> Vec<Type> {
    let mut widths = Vec::new();
    let library_of = |function: Value<'_>| match rule_for(&function.name()) {
        Some(Rule::Product(library)) => Some(library),
        _ => None,
    };
    let calls =
        module.functions().into_iter().filter_map(|function| Some((function, library_of(function)?, function.calls())));
    for (function, library, calls) in calls.collect::<Vec<_>>() {
        for call in calls {
            let Some((name, float)) = front_for(module, library, call) else { continue };
            let front = module.symbol(&format!("{FRONT_PREFIX}{name}")).expect("each library has one");
            // Not so for a BLAS with 64-bit integers, which is then code that we cannot see.
            if front.function_type() == call.function_type() {
                call.set_callee(front);
                call.remove_attribute("memory");
                module.symbol(&format!("{ORIGINAL_PREFIX}{name}")).expect("the front calls it").replace_uses(function);
                widths.push(float);
            }
        }
    }
    widths
}

fn front_for<'ctx>(module: &Module<'ctx>, library: Library, call: Value<'ctx>) -> Option<(String, Type)> {
    if let Library::Named(name, float) = library {
        return Some((name.to_owned(), float));
    }
    // faer's symbols do not name the type, but its `alpha` is a local that holds one value of it.
    let (operands, layout) = (call.arguments(), Layout::of(module));
    let alpha = operands.get(FAER_OPERANDS - 1).filter(|alpha| alpha.opcode() == Some(LLVMAlloca))?;
    let store = alpha.users().find(|user| user.opcode() == Some(LLVMStore) && user.operand(1) == *alpha)?;
    let stored = Some(store.operand(0).ty()).filter(|&ty| layout.size(ty) == layout.size(alpha.allocated_type()))?;
    let float = match stored.shape() {
        Shape::Float => Type::F32,
        Shape::Double => Type::F64,
        _ => return None,
    };
    let threads = if operands.len() > FAER_OPERANDS { "threads_" } else { "" };
    Some((format!("faer_{threads}f{}", float.bits()), float))
}
