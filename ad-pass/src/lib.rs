//! The differentiator: an LLVM module in, the same module with its derivatives out.

pub mod diagnostic;
pub mod enzyme;
pub mod program;

use diagnostic::{Diagnostic, Frame};
use inkwell::module::Module;

/// Every function whose name starts with this is a request for a reverse-mode derivative.
pub const REQUEST_PREFIX: &str = "__zymase_reverse";

#[derive(Clone, Debug, Default, Hash)]
pub struct Options {
    /// Track all memory by handles. Slow, and the oracle for the fast path.
    pub force_fallback: bool,
    /// The call chain that leads to the request, innermost first; it ends every diagnostic's chain.
    pub requested_at: Vec<Frame>,
}

/// Replaces the requests in an isolated module by calls to their derivatives.
pub fn differentiate(_module: &Module<'_>, _options: &Options) -> Vec<Diagnostic> {
    Vec::new()
}

/// Whether the pass knows this function by name, so that its body is of no use to it.
pub fn is_known_by_name(symbol: &str) -> bool {
    symbol.starts_with("__zymase_")
}
