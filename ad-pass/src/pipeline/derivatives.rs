//! Making all of a program's derivatives, and linking them back into a program of one module.

use super::options::Outcome;
use crate::extract::program::{Isolated, Wanted, depth_of, detach};
use crate::llvm::{LlvmError, ModuleExt, parse};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use zymase_core::report::diagnostic::{Diagnostic, Severity};

/// What became of a program's requests.
pub struct Derived<T> {
    pub has_requests: bool,
    pub products: Vec<T>,
    pub diagnostics: Vec<Diagnostic>,
    pub printed: String,
}

impl<T> Derived<T> {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

/// A warning about one line is given once, however many derivatives reach it.
fn repeats(known: &Diagnostic, new: &Diagnostic) -> bool {
    let key = |it: &'_ Diagnostic| (it.severity, it.cause.clone(), it.chain.first().cloned());
    known == new || (new.severity == Severity::Warning && key(known) == key(new))
}

/// `derive` gives an outcome for each isolated request, and a product if it has a derivative.
pub fn derive_all<T, E: From<LlvmError>>(
    isolate: impl Fn(Option<&Wanted>) -> Result<Isolated, LlvmError>,
    derive: impl Fn(&Isolated) -> Result<Vec<(Outcome, Option<T>)>, E>,
) -> Result<Derived<T>, E> {
    let mut derived =
        Derived { has_requests: false, products: Vec::new(), diagnostics: Vec::new(), printed: String::new() };
    let (mut next, mut wanted) = (None::<Wanted>, Wanted::new());
    // What is imported on demand may ask for more in turn.
    while next.as_ref().is_none_or(|next| !next.is_empty()) {
        let isolated = isolate(next.as_ref())?;
        derived.has_requests |= !isolated.requests.is_empty();
        let mut diagnostics = isolated.refused.clone();
        for (request, (outcome, product)) in isolated.requests.iter().zip(derive(&isolated)?) {
            if outcome.wanted.is_empty() {
                diagnostics.extend(outcome.diagnostics);
                derived.products.extend(product);
                derived.printed += &outcome.printed;
            } else {
                wanted.insert(request.entry.clone(), [request.searched.clone(), outcome.wanted].concat());
            }
        }
        for diagnostic in diagnostics {
            if !derived.diagnostics.iter().any(|known| repeats(known, &diagnostic)) {
                derived.diagnostics.push(diagnostic);
            }
        }
        // Requests share what is imported, and none may read more of std's formatting than it has asked for.
        let least = wanted.values().map(|wants| depth_of(wants)).min();
        next = Some(wanted.extract_if(|_, wants| Some(depth_of(wants)) == least).collect());
    }
    Ok(derived)
}

/// A module that defines one request's entry.
pub struct Derivative {
    pub entry: String,
    pub bitcode: Vec<u8>,
}

impl Derivative {
    pub fn link_into(&self, module: &Module<'_>) -> Result<(), LlvmError> {
        module.absorb(parse(module.get_context(), &self.bitcode, &self.entry)?)
    }
}

/// Puts the derivatives in the place of the module's requests.
pub fn attach(module: &Module<'_>, derivatives: &[Derivative]) -> Result<(), LlvmError> {
    let promotions = detach(module);
    for derivative in derivatives {
        derivative.link_into(module)?;
        if let Some(entry) = module.symbol(&derivative.entry) {
            entry.set_linkage(LLVMInternalLinkage);
            // The module may pass through again, with a new request whose entry has this name.
            entry.rename("zymase.resolved");
        }
    }
    promotions.iter().for_each(|promotion| promotion.undo(module));
    Ok(())
}
