//! Puts a problem together with its place in the user's source.

pub mod activity;
pub mod findings;
mod wording;

use crate::analysis::instances::{Instance, Instances};
use crate::diagnostic::{Diagnostic, Frame, Severity};
use crate::ir::{Inst, Source};
use rustc_hash::FxHashSet;

pub struct Problem {
    pub cause: String,
    pub help: &'static str,
}

pub struct Reporter<'a> {
    pub source: &'a dyn Source,
    pub requested_at: &'a [Frame],
    /// The folder of the `zymase` crate's sources.
    pub runtime: Option<String>,
    /// The request comes from Enzyme's convention, whose users have other ways out.
    pub speaks_c: bool,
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

    pub fn with_frames(&self, mut frames: Vec<Frame>, severity: Severity, problem: Problem) -> Diagnostic {
        frames.extend_from_slice(self.requested_at);
        let mut seen = FxHashSet::default();
        frames.retain(|frame| {
            seen.insert((
                frame.file.clone(),
                frame.line,
                frame.column,
                frame.file.is_empty().then(|| frame.function.clone()),
            ))
        });
        // The user can only act on their own lines, so libraries appear only when there are none.
        let is_plumbing = |frame: &Frame| {
            frame.line == 0
                || frame.is_in_std()
                || self.runtime.as_ref().is_some_and(|folder| frame.file.starts_with(folder))
        };
        let is_generated = |frame: &Frame| frame.file.is_empty() && frame.function.starts_with("zymase");
        for is_noise in [&is_generated as &dyn Fn(&Frame) -> bool, &is_plumbing, &Frame::is_in_dependency] {
            if !frames.iter().all(is_noise) {
                frames.retain(|frame| !is_noise(frame));
            }
        }
        if frames.len() > LONGEST_CHAIN {
            frames.drain(LONGEST_CHAIN - 2..frames.len() - 2);
        }
        let problem = if self.speaks_c { wording::for_c(problem) } else { problem };
        Diagnostic { severity, cause: problem.cause, help: problem.help.to_owned(), chain: frames }
    }
}
