//! Finds a module's requests, and which of them are inside which.

use crate::llvm::{Emitter, LlvmError, ModuleExt, Ty, Value};
use crate::spelling::contract::REQUEST_PREFIX;
use crate::spelling::marks::Made;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMExternalLinkage;
use rustc_hash::FxHashSet;

/// A function that calls every derivative.
pub const KEEPER: &str = "zymase.keeper";

pub struct Request<'ctx> {
    pub body: Value<'ctx>,
    /// What the program calls in place of the request. It is a declaration until the request is resolved.
    pub derivative: Value<'ctx>,
    /// The derivatives that the body can call.
    pub inner: Vec<Value<'ctx>>,
}

impl Request<'_> {
    pub fn is_from_enzyme(&self) -> bool {
        Made::of(self.body) == Some(Made::ForEnzyme)
    }
}

/// Replaces each request by a call to a function of its own, so that LLVM cannot merge two.
pub fn take_requests<'ctx>(module: &Module<'ctx>) -> Result<Vec<Request<'ctx>>, LlvmError> {
    let (emitter, builder) = (Emitter::new(module), module.get_context().create_builder());
    let ty = Ty::function(emitter.result_type(&[]), &[emitter.pointer_type(); 2]);
    let mut requests: Vec<Request<'ctx>> = Vec::new();
    let markers = module
        .functions()
        .into_iter()
        .filter(|function| function.is_declaration() && function.name().starts_with(REQUEST_PREFIX));
    let mut outermost = None;
    for call in markers.flat_map(Value::calls) {
        let args = call.arguments();
        let body = args.first().copied().filter(|body| args.len() == 3 && body.is_function() && !body.is_declaration());
        let body = body.ok_or_else(|| {
            LlvmError("a derivative is requested of a function whose code is not available".to_owned())
        })?;
        let derivative =
            requests.iter().find(|known| known.body == body).map(|known| known.derivative).unwrap_or_else(|| {
                let derivative = emitter.add_function(&Made::Derivative.name(""), ty);
                requests.push(Request { body, derivative, inner: Vec::new() });
                derivative
            });
        if call.enclosing_function().linkage() == LLVMExternalLinkage {
            outermost = Some(derivative);
        }
        call.redirect_call(&builder, derivative.as_function().expect("it is a function"), &args[1..]);
    }
    if requests.len() > 1 {
        let derivatives: Vec<Value<'ctx>> = requests.iter().map(|request| request.derivative).collect();
        for request in &mut requests {
            let (mut pending, mut seen) = (vec![request.body], FxHashSet::default());
            while let Some(symbol) = pending.pop() {
                pending.extend(symbol.references().into_iter().filter(|&reference| seen.insert(reference)));
            }
            // The outermost body may reach any other through a pointer. A way back to it is refused if it is taken.
            let is_inner = |derivative: &Value<'ctx>| {
                Some(*derivative) != outermost && (seen.contains(derivative) || Some(request.derivative) == outermost)
            };
            request.inner = derivatives.iter().copied().filter(is_inner).collect();
        }
    }
    // LLVM would remove a declaration whose calls it proves dead.
    let keeper = emitter.add_function(KEEPER, ty);
    emitter.move_to(emitter.add_block(keeper));
    requests.iter().for_each(|request| _ = emitter.call(ty, request.derivative, &keeper.params(), None));
    emitter.ret(None);
    Ok(requests)
}
