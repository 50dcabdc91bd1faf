//! What a front end gives the pass with a request, and what it gets back.

use crate::extract::program::{Request, RequestKind, Want};
use serde::{Deserialize, Serialize};
use zymase_core::options::Tuning;
use zymase_core::pipeline::Pass;
use zymase_core::report::diagnostic::{Diagnostic, Frame, Severity};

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

impl Options {
    /// These settings, for one request.
    pub fn for_request(self, request: &Request) -> Options {
        let is_kernel = request.kind != RequestKind::Derivative;
        Options {
            target: if is_kernel && self.target == Target::Own { Target::Kernel } else { self.target },
            // A kernel has no slow path.
            force_fallback: self.force_fallback && !is_kernel,
            requested_at: request.requested_at.clone(),
            searched: request.searched.clone(),
            ..self
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    pub diagnostics: Vec<Diagnostic>,
    /// If not empty, nothing was differentiated: the request must be isolated again with this code.
    pub wanted: Vec<Want>,
    /// What the options asked to be printed.
    pub printed: String,
    /// Of a kernel: its gradient cannot be taken with a provisional seed, and scaled later.
    pub needs_true_seed: bool,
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
