//! Fits the primal and the derivatives to the type that the caller declared.

use super::arguments::is_convertible;
use super::writer::Writer;
use super::{Refusal, refuse};
use crate::llvm::{Emitter, Layout, Ty, Value};

#[derive(Clone, Copy)]
pub enum Destination<'ctx> {
    Nowhere,
    Returned(Ty<'ctx>),
    /// Through a pointer that comes before all other arguments.
    Memory(Ty<'ctx>),
}

/// A scalar's type and offset.
type Slot<'ctx> = (Ty<'ctx>, i64);

/// How the results get from a record to their destination.
pub struct Delivery<'ctx> {
    destination: Destination<'ctx>,
    declared: Ty<'ctx>,
    /// From where in the record, to where in the declared type.
    moves: Vec<(Slot<'ctx>, Slot<'ctx>)>,
}

impl<'ctx> Destination<'ctx> {
    pub fn of_call(call: Value<'ctx>) -> Self {
        let in_memory = (call.arguments().first())
            .and_then(|_| call.type_attribute(1, "sret").or_else(|| call.callee()?.result_in_memory()));
        let returned = call.is_used().then(|| Self::Returned(call.ty()));
        in_memory.map(Self::Memory).or(returned).unwrap_or(Self::Nowhere)
    }

    pub fn returned(self, e: &Emitter<'ctx>) -> Ty<'ctx> {
        if let Self::Returned(ty) = self { ty } else { e.result_type(&[]) }
    }

    /// The declared type holds all the results, or just the first. With no results it is zero.
    pub fn delivery(self, layout: Layout<'ctx>, results: &[Slot<'ctx>]) -> Result<Option<Delivery<'ctx>>, Refusal> {
        let (Self::Returned(declared) | Self::Memory(declared)) = self else { return Ok(None) };
        let scalars = |results: &[Slot<'ctx>]| -> Vec<Slot<'ctx>> {
            let of_one = |&(ty, start): &Slot<'ctx>| layout.scalars(ty).into_iter().map(move |it| (it.0, start + it.1));
            results.iter().flat_map(of_one).collect()
        };
        let deliver = |from: Vec<_>, to| {
            Ok(Some(Delivery { destination: self, declared, moves: from.into_iter().zip(to).collect() }))
        };
        let (slots, all) = (layout.scalars(declared), scalars(results));
        if results.is_empty() {
            return deliver(all, slots);
        }
        // C's calling convention regroups a struct's fields, as into `{ <2 x float>, float }`, but keeps their order.
        for given in [all.clone(), scalars(&results[..1]), all.iter().copied().take(1).collect()] {
            if given.len() == slots.len() && given.iter().zip(&slots).all(|(from, to)| is_convertible(from.0, to.0)) {
                return deliver(given, slots);
            }
        }
        // It also packs a float and an integer into one integer.
        let whole = Ty::structure(&results.iter().map(|result| result.0).collect::<Vec<_>>());
        let has_integer = |slots: &[Slot<'ctx>]| slots.iter().any(|slot| slot.0.is_integer());
        let is_packed = has_integer(&slots) && (has_integer(&all) || results[0].0.members().is_some());
        if is_packed && layout.size(whole) == layout.size(declared) {
            return deliver(all, layout.scalars(whole));
        }
        let list: Vec<_> = results.iter().map(|result| result.0.to_string()).collect();
        let cause = format!("the results ({}) do not fit the declared return type", list.join(", "));
        refuse(cause, "declare a struct of the primal, if it is asked for, and each derivative")
    }
}

impl<'ctx> Delivery<'ctx> {
    /// Where the results are put together.
    pub fn scratch(&self, w: &Writer<'ctx>) -> Value<'ctx> {
        match self.destination {
            Destination::Memory(_) => w.function.params()[0],
            _ => w.local(self.declared),
        }
    }

    /// Returns what the function is to return.
    pub fn write(&self, w: &Writer<'ctx>, record: Value<'ctx>, scratch: Value<'ctx>) -> Option<Value<'ctx>> {
        if self.moves.is_empty() {
            w.e.fill(scratch, w.e.int(8, 0), w.size(w.layout.size(self.declared)), 1);
        }
        for &((from, start), (to, end)) in &self.moves {
            w.e.store(w.at(scratch, end), w.convert(w.load(from, record, start), to), 1);
        }
        matches!(self.destination, Destination::Returned(_)).then(|| w.load(self.declared, scratch, 0))
    }
}
