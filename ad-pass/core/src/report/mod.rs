//! Finds what the user must be told, and puts it together with its place in the source.

mod certainty;
pub(crate) mod device;
pub mod diagnostic;
pub(crate) mod findings;
pub mod forks;
mod problem;
pub(crate) mod refusals;
pub(crate) mod tasks;

use crate::analysis::instances::{Instance, Instances};
use crate::ir::{Author, Frame, Inst, Source};
use diagnostic::{Diagnostic, Severity};
pub use problem::{Help, Problem};
use rustc_hash::FxHashSet;

/// Who wrote a request.
#[derive(Clone, Copy, PartialEq)]
pub enum FrontEnd {
    /// The `zymase` crate.
    Runtime,
    /// The translator of Enzyme's calls, whose users write C or C++.
    Enzyme,
    /// The user, in IR.
    Direct,
}

pub struct Reporter<'a> {
    pub source: &'a dyn Source,
    /// The call chain that leads to the request, innermost first.
    pub requested_at: &'a [Frame],
    pub front_end: FrontEnd,
}

const LONGEST_CHAIN: usize = 6;

impl Reporter<'_> {
    pub fn at(
        &self,
        instances: &Instances<'_>,
        place: (Instance, Inst),
        severity: Severity,
        problem: Problem,
    ) -> Diagnostic {
        let origins = instances.call_chain(place.0, place.1).filter_map(|(_, data)| data.origin);
        self.with_frames(origins.flat_map(|origin| self.source.frames(origin)).collect(), severity, problem)
    }

    /// The function of a dependency that an instruction lies in, or the outermost of several.
    pub fn dependency_at(&self, instances: &Instances<'_>, place: (Instance, Inst)) -> Option<String> {
        let origins = instances.call_chain(place.0, place.1).filter_map(|(_, data)| data.origin);
        let frames = origins.flat_map(|origin| self.source.frames(origin));
        let below_user = frames.take_while(|frame| self.source.author(frame) != Author::User);
        below_user.filter(|frame| self.source.author(frame) == Author::Dependency).last().map(|frame| frame.function)
    }

    /// Whether an instruction is known to be the runtime's own work, and no part of the loss.
    pub fn is_plumbing(&self, instances: &Instances<'_>, place: (Instance, Inst)) -> bool {
        let is_plumbing = |frame: &Frame| frame.line > 0 && self.source.author(frame) == Author::Plumbing;
        instances.call_chain(place.0, place.1).all(|(_, data)| {
            let frames = data.origin.map(|origin| self.source.frames(origin)).unwrap_or_default();
            !frames.is_empty() && frames.iter().all(is_plumbing)
        })
    }

    pub fn with_frames(&self, mut frames: Vec<Frame>, severity: Severity, problem: Problem) -> Diagnostic {
        frames.extend_from_slice(self.requested_at);
        let mut seen = FxHashSet::default();
        frames.retain(|frame| {
            let function = frame.file.is_empty().then(|| frame.function.clone());
            seen.insert((frame.file.clone(), frame.line, frame.column, function))
        });
        // The user can only act on their own lines, so libraries appear only when there are none.
        let nearest = frames.iter().map(|frame| self.source.author(frame)).max();
        frames.retain(|frame| Some(self.source.author(frame)) == nearest);
        if frames.len() > LONGEST_CHAIN {
            frames.drain(LONGEST_CHAIN - 2..frames.len() - 2);
        }
        problem.into_diagnostic(self.front_end, severity, frames)
    }
}
