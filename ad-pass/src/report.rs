//! Puts a problem together with its place in the user's source.

use crate::analysis::instances::{Instance, Instances};
use crate::diagnostic::{Diagnostic, Frame, Severity};
use crate::ir::{Inst, Source};

pub struct Problem {
    pub cause: String,
    pub help: &'static str,
}

pub struct Reporter<'a> {
    pub source: &'a dyn Source,
    pub requested_at: &'a [Frame],
}

const LONGEST_CHAIN: usize = 6;

impl Reporter<'_> {
    pub fn at(&self, instances: &Instances<'_>, place: (Instance, Inst), severity: Severity, problem: Problem) -> Diagnostic {
        let calls = std::iter::successors(Some(place), |&(instance, _)| instances.all[instance].caller);
        let origins = calls.filter_map(|(instance, inst)| instances.function(instance).insts[inst].origin);
        self.with_frames(origins.flat_map(|origin| self.source.frames(origin)).collect(), severity, problem)
    }

    pub fn with_frames(&self, mut frames: Vec<Frame>, severity: Severity, problem: Problem) -> Diagnostic {
        frames.extend_from_slice(self.requested_at);
        frames.dedup();
        // The user can only act on their own lines, so libraries appear only when there are none.
        for is_noise in [is_plumbing, is_dependency] {
            if !frames.iter().all(is_noise) {
                frames.retain(|frame| !is_noise(frame));
            }
        }
        if frames.len() > LONGEST_CHAIN {
            frames.drain(LONGEST_CHAIN - 2..frames.len() - 2);
        }
        Diagnostic { severity, cause: problem.cause, help: problem.help.to_owned(), chain: frames }
    }
}

/// The standard library, our own runtime, and code without a line.
fn is_plumbing(frame: &Frame) -> bool {
    let function = frame.function.trim_start_matches('<');
    frame.line == 0 || frame.file.starts_with("/rustc/") || frame.file.contains("/rustlib/src/") || function.starts_with("zymase::")
}

fn is_dependency(frame: &Frame) -> bool {
    frame.file.contains("/registry/src/") || frame.file.contains("/git/checkouts/")
}
