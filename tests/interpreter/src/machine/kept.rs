//! The instructions that the passes keep as they are: markers, allocators, and code that they do not read.

use super::frame::Frame;
use super::{Callee, callbacks};
use crate::datum::{Datum, Stop, fault, stop};
use zymase_core::ir::*;

impl Frame<'_> {
    /// What a marker does as plain code (`docs/internals/requests.md`).
    pub fn marker(&self, marker: Marker, args: &[Datum]) -> Option<Datum> {
        match marker {
            Marker::Export | Marker::Detach { .. } => {
                unsafe { self.machine.memory.copy(args[0].word(), args[1].word(), args[2].word()) };
                if marker != Marker::Export {
                    self.machine.memory.floats.borrow_mut().clear(args[0].word(), args[2].word());
                }
                None
            }
            Marker::SavedBytes | Marker::Guard => Some(Datum::int(0u8)),
            Marker::IsKept => Some(Datum::int(1u8)),
            Marker::Varies => Some(args[2].clone()),
            _ => args.first().cloned(),
        }
    }

    pub fn foreign(&self, effect: Effect, data: &InstData, args: &[Datum], types: &[Type]) -> Vec<Datum> {
        let (machine, memory) = (self.machine, &self.machine.memory);
        let operand = |index: Option<u8>| index.map_or(1, |index| args[usize::from(index)].word());
        let name = data.origin.and_then(|origin| machine.module.lines.callee(origin)).unwrap_or_default();
        if let Some(function) = machine.module.function(&name) {
            // To dual numbers too, what code that is not read gives is a constant.
            let mut results = machine.invoke(Callee::Input(function), None, args);
            results.iter_mut().for_each(|result| result.slopes = None);
            return results;
        }
        let result = match (effect, &*name) {
            (Effect::Allocate { size, count, unit, align, .. }, _) => {
                let size = operand(Some(size)) * operand(count) * u64::from(unit);
                let block = memory.allocate(size, operand(align));
                // As `calloc` does.
                unsafe { memory.fill(block, 0, if count.is_some() { size } else { 0 }) };
                block
            }
            (Effect::Reallocate { size, align, .. }, _) => {
                let (old, size) = (args[0].word(), operand(Some(size)));
                let block = memory.allocate(size, operand(align));
                unsafe { memory.copy(block, old, size.min(memory.size_of(old))) };
                memory.free(old);
                block
            }
            (Effect::Free { .. }, _) => memory.free(args[0].word()),
            (Effect::Exchange, _) => {
                let old = machine.load(args[0].word(), types[1]);
                machine.store(args[0].word(), types[1], &args[1]);
                return vec![old];
            }
            (_, "panic") => stop(Stop::Panic),
            (_, "runner") => callbacks::runner as *const () as u64,
            (_, "allocator") => (&raw const callbacks::ALLOCATOR).expose_provenance() as u64,
            _ if data.results.is_empty() => {
                let show = |(arg, &ty): (&Datum, &Type)| match ty {
                    Type::Ptr => "_".to_owned(),
                    _ if ty.is_float() => format!("{:?}", arg.as_float(ty)),
                    _ => arg.bits().to_string(),
                };
                let args: Vec<String> = args.iter().zip(types).map(show).collect();
                machine.trace.borrow_mut().effects.push(format!("{name}({})", args.join(", ")));
                return Vec::new();
            }
            _ => fault(format!("@{name} has results and no code")),
        };
        vec![Datum::int(result)]
    }
}
