//! The differentiator: an LLVM module in, the same module with its derivatives out.

pub mod canaries;
pub mod device;
pub mod enzyme;
mod layouts;
mod lift;
pub mod llvm;
mod lower;
mod names;
mod pipeline;
mod prepare;
pub mod program;
mod revise;
mod rules;
mod spelling;
mod support;
mod tuning;

use diagnostic::{Diagnostic, Frame, Severity};
use inkwell::module::Module;
pub use names::is_drop_glue;
use program::Want;
use serde::{Deserialize, Serialize};
pub use tuning::Tuning;
pub use zymase_core::pipeline::Pass;
pub use zymase_core::report::diagnostic;

/// Every function whose name starts with this is a request for a derivative.
pub const REQUEST_PREFIX: &str = "__zymase_request";

/// The least that LLVM should do to a derivative. Even a dev build needs it, or its gradients are too slow to test
/// with.
pub const CLEAN_UP: &std::ffi::CStr =
    c"cgscc(inline),globaldce,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";

/// Where the code is to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub enum Target {
    /// Where the module's triple says.
    #[default]
    Own,
    /// On a GPU, in someone else's kernel.
    Device,
    /// The request is for a kernel of the runtime's.
    Kernel,
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Options {
    pub target: Target,
    /// Track all memory by handles. Slow, and the oracle for the fast path.
    pub force_fallback: bool,
    pub tuning: Tuning,
    /// Each instruction, and whether it is active, goes into [`Outcome::printed`].
    pub print_activity: bool,
    /// The IR after these goes into [`Outcome::printed`].
    pub print_after: Vec<Pass>,
    /// The call chain that leads to the request, innermost first; it ends every diagnostic's chain.
    pub requested_at: Vec<Frame>,
    /// What the module holds of the code that is imported on demand.
    pub searched: Vec<Want>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub diagnostics: Vec<Diagnostic>,
    /// If not empty, nothing was differentiated: the request must be isolated again with this code.
    pub wanted: Vec<Want>,
    /// What the options asked to be printed.
    pub printed: String,
}

impl Outcome {
    pub fn has_derivative(&self) -> bool {
        self.wanted.is_empty() && self.diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error)
    }
}

impl From<Diagnostic> for Outcome {
    fn from(diagnostic: Diagnostic) -> Self {
        Outcome { diagnostics: vec![diagnostic], ..Outcome::default() }
    }
}

/// Replaces the requests in an isolated module by calls to their derivatives.
pub fn differentiate(module: &Module<'_>, options: &Options) -> Outcome {
    pipeline::run(module, options)
        .and_then(|outcome| program::unwinding::remove_needless_clean_ups(module).map(|()| outcome))
        .unwrap_or_else(|error| Diagnostic::error(error.to_string(), "", options.requested_at.clone()).into())
}
