//! From a request, which sits inside the `zymase` crate's generic functions, out to the user's own call.

use super::sources::Sources;
use crate::libraries::is_runtime_frame;
use crate::llvm::{LlvmError, Value};
use std::collections::VecDeque;
use zymase_core::report::diagnostic::Frame;

/// More calls than the `zymase` crate ever has above one request; ends the climb on recursion.
const MAX_CALLS: usize = 48;

/// The frames of the nearest call that the user wrote, or the request's own if there is none.
///
/// A request is built for one loss, so when several calls share it, each is a call of that loss.
pub fn chain_to<'ctx>(
    sources: &mut Sources<'ctx>,
    owner: usize,
    request: Value<'ctx>,
) -> Result<Vec<Frame>, LlvmError> {
    let mut pending = VecDeque::from([(owner, request)]);
    for _ in 0..MAX_CALLS {
        let Some((unit, call)) = pending.pop_front() else { break };
        let mut frames = call.frames();
        if let Some(first) = frames.iter().position(|frame| !is_runtime_frame(frame)) {
            return Ok(frames.split_off(first));
        }
        pending.extend(sources.calls_of(unit, call.enclosing_function())?);
    }
    Ok(request.frames())
}
