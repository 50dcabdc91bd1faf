//! Instructions that compute each lane's result from that lane's registers.

use super::body::{Body, CARRY};
use super::opcode::Opcode;
use super::operands::{Argument, WRONG_OPERANDS};
use super::tokens::Parsed;
use super::{Lanewise, Operand, Register, Space, convert, float, integer};
use crate::card::address::{self, GLOBAL};
use std::array::from_fn;

pub fn unary(f: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Lanewise {
    Box::new(move |[a, ..]| from_fn(|i| f(a[i])))
}

pub fn binary(f: impl Fn(u64, u64) -> u64 + Send + Sync + 'static) -> Lanewise {
    Box::new(move |[a, b, ..]| from_fn(|i| f(a[i], b[i])))
}

pub fn ternary(f: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static) -> Lanewise {
    Box::new(move |[a, b, c, _]| from_fn(|i| f(a[i], b[i], c[i])))
}

pub fn quaternary(f: impl Fn(u64, u64, u64, u64) -> u64 + Send + Sync + 'static) -> Lanewise {
    Box::new(move |[a, b, c, d]| from_fn(|i| f(a[i], b[i], c[i], d[i])))
}

fn arity(name: &str) -> usize {
    match name {
        "bfi" => 4,
        "mad" | "madc" | "fma" | "selp" | "bfe" | "prmt" | "shf" => 3,
        "add" | "addc" | "sub" | "subc" | "mul" | "div" | "rem" | "min" | "max" | "and" | "or" | "xor" | "shl"
        | "shr" | "copysign" | "setp" | "szext" | "bmsk" => 2,
        _ => 1,
    }
}

impl Body<'_, '_> {
    pub fn lanewise(&mut self, opcode: &mut Opcode, arguments: &[Argument]) -> Parsed {
        let (to, from) = arguments.split_first().ok_or_else(|| opcode.unknown())?;
        if from.len() != arity(opcode.name) {
            return Err(format!("{}, with {} operands", opcode.unknown(), arguments.len()));
        }
        let (to, from) = (self.destination(to)?, self.sources(from)?);
        let apply = match opcode.name {
            "cvt" => convert::decode(opcode)?,
            "cvta" => {
                let (is_to_space, base) = (opcode.has("to"), opcode.space().base());
                opcode.one_of(&["u64"])?;
                unary(move |a| if is_to_space { a.wrapping_sub(base) } else { a.wrapping_add(base) })
            }
            "isspacep" => {
                let window = match opcode.space() {
                    Space::Global => GLOBAL,
                    Space::Generic | Space::Constant => return Err(opcode.unknown()),
                    space => space.base(),
                };
                // As on hardware, whatever is in no other window counts as global.
                let others = [address::SHARED, address::LOCAL];
                unary(move |a| {
                    let found = others.into_iter().find(|&other| other == address::window(a));
                    u64::from(found.unwrap_or(GLOBAL) == window)
                })
            }
            "selp" => {
                opcode.next_type()?;
                ternary(|a, b, condition| if condition & 1 == 1 { a } else { b })
            }
            _ => {
                let writes_carry = opcode.has("cc");
                if writes_carry || ["addc", "subc", "madc"].contains(&opcode.name) {
                    return self.with_carry(opcode, to, &from, writes_carry);
                }
                match opcode.next_type()? {
                    of if of.is_float() => float::decode(opcode, of)?,
                    of => integer::decode(opcode, of)?,
                }
            }
        };
        self.compute(to, &from, apply);
        Ok(())
    }

    fn with_carry(&mut self, opcode: &mut Opcode, to: Register, from: &[Operand], writes_carry: bool) -> Parsed {
        let of = opcode.next_type()?;
        let [a, b] = match (opcode.name, from) {
            ("add" | "addc" | "sub" | "subc", &[a, b]) => [a, b],
            ("mad" | "madc", &[a, b, c]) => [self.temporary(&[a, b], integer::product(opcode, of)?), c],
            _ => return Err(WRONG_OPERANDS.into()),
        };
        let carry = if opcode.name.ends_with('c') { Operand::Register(CARRY) } else { self.constant(0) };
        let sign = if opcode.name.starts_with("sub") { -1 } else { 1 };
        let exact = move |a, b, carry: u64| {
            i128::from(of.truncate(a)) + sign * (i128::from(of.truncate(b)) + i128::from(carry & 1))
        };
        // The result may replace an operand, which the carry still needs.
        let result = self.temporary(&[a, b, carry], ternary(move |a, b, carry| exact(a, b, carry) as u64));
        if writes_carry {
            self.compute(CARRY, &[a, b, carry], ternary(move |a, b, carry| (exact(a, b, carry) >> of.bits) as u64));
        }
        self.compute(to, &[result], unary(|a| a));
        Ok(())
    }
}
