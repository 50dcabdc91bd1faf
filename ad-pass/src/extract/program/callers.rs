//! From a request, which sits inside the `zymase` crate's generic functions, out to the user's own call.

use super::sources::Sources;
use crate::llvm::{LlvmError, Value};
use crate::names::readable;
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
        if let Some(first) = frames.iter().position(|frame| !is_ours(frame)) {
            return Ok(frames.split_off(first));
        }
        pending.extend(sources.calls_of(unit, call.enclosing_function())?);
    }
    Ok(request.frames())
}

fn is_ours(frame: &Frame) -> bool {
    let name = frame.function.trim_start_matches('<');
    name.starts_with("zymase::") || name.starts_with("core::ops::function::") || name.contains(" as zymase::")
}

/// A body that the `zymase` crate wrote lies among that crate's sources.
pub fn runtime_folder(body: Value<'_>) -> Option<String> {
    let mut frames = body.instructions().filter_map(|instruction| instruction.frames().pop());
    let file = frames.find(|frame| frame.line > 0).filter(|_| readable(&body.name()).starts_with("zymase::"))?.file;
    Some(file[..=file.rfind('/')?].trim_end_matches("calls/").trim_end_matches("parallel/gpu/").to_owned())
}
