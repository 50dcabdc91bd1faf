//! Fits the summary of a function to one call of it.

use super::blocks::FunctionLifter;
use crate::libraries::{Property, has_property, rule_for};
use crate::llvm::Value;
use crate::spelling::marks::Signal;
use zymase_core::ir::*;

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    pub(super) fn fitted(&self, call: Value<'ctx>, mut summary: Summary) -> Summary {
        let (args, callee) = (call.arguments(), call.callee().expect("it is a call"));
        summary.may_unwind = call.number_attribute(None, "nounwind").is_none()
            && !callee.has_function_attribute("nounwind")
            && callee.assembly().is_none()
            // This mark comes too late for the function to have clean-up code for it.
            && Signal::of_call(call) != Some(Signal::Poll);
        let in_memory = args.first().and_then(|_| call.type_attribute(1, "sret"));
        if summary.writes != Writes::Anything {
            summary.result_size = in_memory.map_or(0, |ty| self.lifter.layout.size(ty) as u32);
        }
        let is_terminal = summary.sends.or(summary.receives).is_some() && args.iter().any(|&arg| is_terminal(arg));
        if is_terminal {
            summary.sends = summary.sends.and(Some(Medium::Terminal));
            summary.receives = summary.receives.and(Some(Medium::Terminal));
        }
        match &mut summary.carries {
            Carries::Text { sink } => {
                let first = sink.filter(|_| !is_terminal).map(|sink| sink + u8::from(in_memory.is_some()));
                // The value that is formatted may come first, in any number of registers.
                let is_pointer = |&it: &u8| args[usize::from(it)].ty().is_pointer();
                *sink = first.and_then(|first| (first..args.len() as u8).find(is_pointer));
            }
            Carries::Bytes { strings, .. } => {
                let is_object = |index: &usize| {
                    (*index == 0 && in_memory.is_some())
                        || call.number_attribute(Some(index + 1), "dereferenceable").is_some()
                };
                *strings = (0..args.len().min(8)).filter(is_object).map(|index| 1 << index).sum();
            }
            Carries::Nothing | Carries::Anything(_) => {}
        }
        summary
    }
}

/// C++'s `<<` returns its stream.
fn is_terminal(stream: Value<'_>) -> bool {
    match stream.callee() {
        Some(callee) => {
            rule_for(&callee.name()).is_some() && stream.arguments().first().is_some_and(|&it| is_terminal(it))
        }
        None => has_property(&stream.loaded_address().unwrap_or(stream).name(), Property::IsTerminal),
    }
}
