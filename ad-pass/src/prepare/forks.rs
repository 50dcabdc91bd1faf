//! Gives each fork a *twin*: a function of the same type that runs the forked code with no scheduler.
//!
//! The fork itself becomes a declaration of the program's own function, so it keeps its threads unless
//! [`crate::revise::forks`] finds that an active value reaches it.

mod edits;
mod frames;
mod iterations;
pub mod iterators;
pub mod openmp;
mod phases;
mod rayon;
mod scoped;

use crate::llvm::{Emitter, LlvmError, ModuleExt, Ty, Value};
use crate::names::plain_path;
use crate::rules::forks::{Fork, RAYON_RUNNER, fork_at, has_twin};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::{LLVMExternalLinkage, LLVMInternalLinkage};

pub use edits::{MAY_UNWIND, inline};

/// The attribute by which a fork names its twin.
const TWIN: &str = "zymase.twin";

/// The attribute of a call that is read as a call of the twin. Where nothing in it varies, it still stays as it is.
pub const AS_TWIN: &str = "zymase.as-twin";

/// The attribute of a call by which a twin runs its own original.
const LEAF: &str = "zymase.leaf";

/// The twin of what this call calls. A thread of no scope has none, because it may never end.
pub fn twin_for<'ctx>(module: &Module<'ctx>, call: Value<'ctx>) -> Option<Value<'ctx>> {
    let name = call.callee().filter(|callee| callee.is_function())?.text_attribute(TWIN)?;
    let is_detached = crate::rules::forks::fork_of_twin(&name) == Some(Fork::Thread) && scoped::is_detached(call);
    let is_leaf = call.call_text_attribute(LEAF).is_some();
    module.symbol(&name).filter(|twin| !is_detached && !is_leaf && twin.function_type() == call.function_type())
}

/// Returns the twins. Code of a shape that we do not know gets none.
pub fn add_twins<'ctx>(module: &Module<'ctx>) -> Result<Vec<Value<'ctx>>, LlvmError> {
    let mut bodies = Vec::new();
    for body in module.functions().into_iter().filter(|it| !it.is_declaration() && has_twin(&it.name())) {
        let name = body.name();
        body.replace_by_declaration();
        bodies.push((name, body));
    }
    if bodies.is_empty() {
        return Ok(Vec::new());
    }
    let mut twins = Vec::new();
    for (name, body) in bodies {
        let path = plain_path(&name);
        let made = match fork_at(&path) {
            Some(Fork::ThreadScope) => scoped::scope(module, body),
            Some(Fork::Thread) => scoped::spawn(module, body),
            _ => rayon::twin(module, &path, body),
        };
        if let Some((fork, twin)) = made {
            pair(module.symbol(&name).expect("it was declared"), fork, twin);
            twins.push((name, twin));
        }
    }
    // Only the scheduler's own code called some of the forks.
    module.transform(c"globaldce")?;
    twins.retain(|(name, twin)| {
        let is_called = module.symbol(name).is_some_and(Value::is_used);
        twin.set_linkage(if is_called { LLVMExternalLinkage } else { LLVMInternalLinkage });
        is_called
    });
    module.transform(c"globaldce")?;
    Ok(twins.into_iter().map(|(_, twin)| twin).collect())
}

/// What runs the iterations of a parallel loop in the place of this fork of rayon's.
fn runner_for<'ctx>(module: &Module<'ctx>, fork: Value<'ctx>) -> Option<Value<'ctx>> {
    let e = Emitter::new(module);
    let ty = Ty::function(e.float_type(64), &[e.int_type(64), e.pointer_type(), e.pointer_type()]);
    Some(e.declare(&fork.text_attribute(RAYON_RUNNER)?, ty))
}

fn pair(original: Value<'_>, fork: Fork, twin: Value<'_>) {
    twin.rename(&crate::rules::forks::twin_name(fork));
    twin.set_linkage(LLVMExternalLinkage);
    original.set_text_attribute(TWIN, &twin.name());
    original.set_attribute(None, "nomerge", 0);
}
