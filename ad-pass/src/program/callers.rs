//! From a request, which sits inside the `zymase` crate's generic functions, out to the user's own call.

use super::sources::Sources;
use crate::diagnostic::Frame;
use crate::llvm::{LlvmError, Value};

/// More than the `zymase` crate ever nests its own calls; ends the climb on recursion.
const MAX_CLIMB: usize = 12;

/// The user's frames if a single line of calls leads to them, and otherwise the frames that are certain.
pub fn chain_to<'ctx>(
    sources: &mut Sources<'ctx>,
    owner: usize,
    request: Value<'ctx>,
) -> Result<Vec<Frame>, LlvmError> {
    let (mut unit, mut call, mut chain) = (owner, request, Vec::new());
    for _ in 0..MAX_CLIMB {
        chain.extend(call.frames());
        if let Some(first) = chain.iter().position(|frame| !is_ours(frame)) {
            return Ok(chain.split_off(first));
        }
        match sources.calls_of(unit, call.enclosing_function())?[..] {
            [only] => (unit, call) = only,
            _ => break,
        }
    }
    Ok(chain)
}

fn is_ours(frame: &Frame) -> bool {
    let name = frame.function.trim_start_matches('<');
    name.starts_with("zymase::") || name.starts_with("core::ops::function::") || name.contains(" as zymase::")
}
