//! Instructions that move data: `mov`, loads, stores and atomics.

use super::body::{Body, Name, SINK};
use super::float::Format;
use super::lanewise::{binary, quaternary, unary};
use super::opcode::Opcode;
use super::operands::{Argument, WRONG_OPERANDS};
use super::tokens::Parsed;
use super::{Atomic, Operation, Place, Space, Type, Update};
use crate::card::address::{self, SHARED};

impl Body<'_, '_> {
    pub fn copy(&mut self, opcode: &mut Opcode, arguments: &[Argument]) -> Parsed {
        let whole = opcode.next_type()?;
        let [to, from] = arguments else { return Err(WRONG_OPERANDS.into()) };
        let (to, from) = (to.elements(), self.sources(from.elements())?);
        let bits = whole.bits / to.len().max(from.len()).max(1) as u32;
        let part = move |value, index: u32| Type { bits, ..whole }.truncate(value) << (index * bits);
        match (to, from.len()) {
            ([to], 2) => self.compute(self.destination(to)?, &from, binary(move |a, b| part(a, 0) | part(b, 1))),
            ([to], 4) => {
                let pack = quaternary(move |a, b, c, d| part(a, 0) | part(b, 1) | part(c, 2) | part(d, 3));
                self.compute(self.destination(to)?, &from, pack);
            }
            (_, 1) => {
                for (index, to) in (0..).zip(to) {
                    self.compute(self.destination(to)?, &from, unary(move |a| a >> (index * bits)));
                }
            }
            _ => return Err(WRONG_OPERANDS.into()),
        }
        Ok(())
    }

    fn place(&mut self, opcode: &mut Opcode, argument: &Argument) -> Parsed<Place> {
        let Argument::Memory(address) = argument else { return Err(WRONG_OPERANDS.into()) };
        let (mut base, offset) = self.base_and_offset(address)?;
        let (mut space, is_ordered, element) = (opcode.space(), opcode.ordering(), opcode.next_type()?);
        if let Argument::Name(name, _) = **address {
            match (self.look_up(name), space) {
                (Some(Name::Register { bits: 32, .. }), _) => base = self.temporary(&[base], unary(|a| a << 32 >> 32)),
                (Some(Name::Variable(_)), Space::Generic) => space = Space::Local,
                (Some(Name::Symbol(at)), Space::Generic) if address::window(at) == SHARED => space = Space::Shared,
                _ => {}
            }
        }
        if element.bytes() == 0 {
            Err(opcode.unknown())
        } else {
            Ok(Place { space, base, offset, element, is_ordered })
        }
    }

    pub fn load_or_store(&mut self, opcode: &mut Opcode, arguments: &[Argument]) -> Parsed {
        opcode.has("nc");
        opcode.any_of(&["weak", "ca", "cg", "cs", "lu", "cv", "wb", "wt"]);
        let count = if opcode.has("v4") { 4 } else { 1 + usize::from(opcode.has("v2")) };
        let operation = match (opcode.name, arguments) {
            ("st", [address, from]) if from.elements().len() == count => {
                let place = self.place(opcode, address)?;
                from.elements().iter().try_for_each(|from| self.refuse_narrowing(from, place.element))?;
                Operation::Store { from: self.sources(from.elements())?, place }
            }
            ("ld" | "ldu", [to, address]) if to.elements().len() == count => {
                let to = to.elements().iter().map(|to| self.destination(to)).collect::<Parsed<_>>()?;
                Operation::Load { to, place: self.place(opcode, address)? }
            }
            _ => return Err(WRONG_OPERANDS.into()),
        };
        self.emit(operation);
        Ok(())
    }

    /// Such a store is valid PTX, but a card may write other bits than PTX promises.
    fn refuse_narrowing(&self, source: &Argument, stored: Type) -> Parsed {
        if let Argument::Name(name, _) = source
            && let Some(Name::Register { bits: bits @ (32 | 64), .. }) = self.look_up(name)
            && stored.bits < bits
        {
            return Err(format!(
                "a store of {} bits from the {bits}-bit register `{name}`: if a float instruction made the register, \
                `ptxas` 12.9 and 13.0 convert its value instead of truncating its bits; narrow it with `cvt` first",
                stored.bits
            ));
        }
        Ok(())
    }

    pub fn atomic(&mut self, opcode: &mut Opcode, arguments: &[Argument]) -> Parsed {
        let name = opcode.one_of(&["add", "cas", "exch", "min", "max", "and", "or", "xor", "inc", "dec"])?;
        let (to, address, from) = match (opcode.name, arguments) {
            ("atom", [to, address, from @ ..]) => (self.destination(to)?, address, from),
            ("red", [address, from @ ..]) => (SINK, address, from),
            _ => return Err(WRONG_OPERANDS.into()),
        };
        let from = match (name == "cas", &self.sources(from)?[..]) {
            (true, &[expected, new]) => [expected, new],
            (false, &[operand]) => [operand; 2],
            _ => return Err(WRONG_OPERANDS.into()),
        };
        let place = self.place(opcode, address)?;
        let update = |is_global| update(name, place.element, is_global).ok_or_else(|| opcode.unknown());
        let (in_global, in_shared, is_compare_and_swap) = (update(true)?, update(false)?, name == "cas");
        self.emit(Operation::Atomic(Box::new(Atomic { to, place, from, in_global, in_shared, is_compare_and_swap })));
        Ok(())
    }
}

fn update(name: &str, of: Type, is_global: bool) -> Option<Update> {
    Some(match name {
        "add" if of.is_float() => {
            let format = Format { flushes: is_global && of.bits == 32, ..Format::plain(of) };
            Box::new(move |old, a, _| format.add(format.read(old), format.read(a)))
        }
        _ if of.is_float() => return None,
        "add" => Box::new(|old, a, _| old.wrapping_add(a)),
        "cas" => Box::new(move |old, expected, new| if old == of.truncate(expected) { new } else { old }),
        "exch" => Box::new(|_, a, _| a),
        "min" => Box::new(move |old, a, _| if of.ordinal(a) < of.ordinal(old) { a } else { old }),
        "max" => Box::new(move |old, a, _| if of.ordinal(a) > of.ordinal(old) { a } else { old }),
        "and" => Box::new(|old, a, _| old & a),
        "or" => Box::new(|old, a, _| old | a),
        "xor" => Box::new(|old, a, _| old ^ a),
        "inc" => Box::new(move |old, limit, _| if old >= of.truncate(limit) { 0 } else { old + 1 }),
        "dec" => Box::new(move |old, limit, _| if old == 0 || old > of.truncate(limit) { limit } else { old - 1 }),
        _ => return None,
    })
}
