//! Answers the core's questions about the LLVM IR that a program was lifted from.

use super::Origins;
use crate::libraries::{Property, has_property, is_accepting_frame, is_in_dependency, is_in_std, verdict_of_rule};
use crate::llvm::UNKNOWN_OPCODE;
use crate::llvm::names::readable;
use crate::spelling::shields::is_meant;
use zymase_core::ir::{Author, Frame, Origin, Source};

pub struct InputSource<'a, 'ctx> {
    pub origins: &'a Origins<'ctx>,
    /// The folder of the `zymase` crate's sources.
    pub runtime: Option<String>,
}

impl InputSource<'_, '_> {
    fn is_in_runtime(&self, frame: &Frame) -> bool {
        self.runtime.as_ref().is_some_and(|folder| frame.file.starts_with(folder))
    }

    fn accepts(&self, chain: &[Origin], verdict_of_rule: fn(&Frame) -> Option<bool>) -> bool {
        let frames: Vec<Frame> = chain.iter().flat_map(|&origin| self.frames(origin)).collect();
        let mut owners = frames.iter().filter(|frame| !is_in_std(frame));
        let verdict = |frame: &Frame| match verdict_of_rule(frame) {
            Some(verdict) => Some(verdict),
            None if has_property(&frame.file, Property::MeansItsBranches) => Some(true),
            // Neither a rule nor a library vouches for the user's code that it calls back.
            None => (!is_in_dependency(frame)).then_some(false),
        };
        chain.first().is_some_and(|&test| is_meant(self.origins.0[test]))
            || frames.iter().any(is_accepting_frame)
            || owners.clone().next().is_some_and(|frame| self.is_in_runtime(frame))
            || owners.find_map(verdict) == Some(true)
    }
}

impl Source for InputSource<'_, '_> {
    fn frames(&self, origin: Origin) -> Vec<Frame> {
        self.origins.0[origin].frames()
    }

    fn author(&self, frame: &Frame) -> Author {
        if frame.file.is_empty() && frame.function.starts_with("zymase") {
            Author::Nobody
        } else if frame.line == 0 || is_in_std(frame) || self.is_in_runtime(frame) {
            Author::Plumbing
        } else if is_in_dependency(frame) {
            Author::Dependency
        } else {
            Author::User
        }
    }

    fn accepts_branch(&self, chain: &[Origin]) -> bool {
        self.accepts(chain, verdict_of_rule)
    }

    /// A rule vouches for its tests, but its formula may have a true kink, such as a length.
    fn accepts_kink(&self, chain: &[Origin]) -> bool {
        self.accepts(chain, |_| None)
    }

    fn callee(&self, origin: Origin) -> Option<String> {
        let value = self.origins.0[origin];
        if value.is_function() { Some(value) } else { value.callee() }.map(|callee| readable(&callee.name()))
    }

    fn describe(&self, origin: Origin) -> String {
        let instruction = self.origins.0[origin];
        match self.callee(origin) {
            Some(name) if name.is_empty() => "a call through a pointer".to_owned(),
            Some(name) => format!("`{name}`"),
            None if instruction.opcode() == Some(UNKNOWN_OPCODE) => format!("the instruction `{}`", instruction.text()),
            None => "an operation on an integer vector, or on a float of 16 or 128 bits,".to_owned(),
        }
    }
}
