//! Arithmetic on integers, bits and predicates.

use super::lanewise::{binary, quaternary, ternary, unary};
use super::opcode::Opcode;
use super::tokens::Parsed;
use super::{Lanewise, Type};
use crate::card::memory::GARBAGE;

pub fn decode(opcode: &mut Opcode, of: Type) -> Parsed<Lanewise> {
    let (name, width) = (opcode.name, u64::from(of.bits));
    Ok(match name {
        "add" if opcode.has("sat") => binary(move |a, b| of.saturate(of.integer(a) + of.integer(b))),
        "sub" if opcode.has("sat") => binary(move |a, b| of.saturate(of.integer(a) - of.integer(b))),
        "add" => binary(u64::wrapping_add),
        "sub" => binary(u64::wrapping_sub),
        "mul" => product(opcode, of)?,
        "mad" => match opcode.one_of(&["lo", "hi", "wide"])? {
            "lo" => ternary(|a, b, c| a.wrapping_mul(b).wrapping_add(c)),
            "hi" => ternary(move |a, b, c| high_product(of, a, b).wrapping_add(c)),
            _ => ternary(move |a, b, c| of.extend(a).wrapping_mul(of.extend(b)).wrapping_add(c)),
        },
        "div" => division(of, i64::wrapping_div, u64::wrapping_div),
        "rem" => division(of, i64::wrapping_rem, u64::wrapping_rem),
        "neg" => unary(u64::wrapping_neg),
        "abs" => unary(move |a| (of.extend(a) as i64).unsigned_abs()),
        "min" => binary(move |a, b| if of.ordinal(a) < of.ordinal(b) { a } else { b }),
        "max" => binary(move |a, b| if of.ordinal(a) > of.ordinal(b) { a } else { b }),
        "and" => binary(|a, b| a & b),
        "or" => binary(|a, b| a | b),
        "xor" => binary(|a, b| a ^ b),
        "not" => unary(|a| !a),
        "cnot" => unary(move |a| u64::from(of.truncate(a) == 0)),
        "shl" => binary(|a, b| a.unbounded_shl(b as u32)),
        "shr" if of.is_signed() => binary(move |a, b| (of.extend(a) as i64).unbounded_shr(b as u32) as u64),
        "shr" => binary(move |a, b| of.truncate(a).unbounded_shr(b as u32)),
        "popc" => unary(move |a| of.truncate(a).count_ones().into()),
        "clz" => unary(move |a| u64::from(of.truncate(a).leading_zeros()) + width - 64),
        "brev" => unary(move |a| a.reverse_bits() >> (64 - width)),
        "bfind" => {
            let gives_shift = opcode.has("shiftamt");
            unary(move |a| {
                let magnitude = if of.integer(a) < 0 { !of.extend(a) } else { of.extend(a) };
                let highest = magnitude.checked_ilog2().map(u64::from);
                highest.map_or(u64::MAX, |bit| if gives_shift { width - 1 - bit } else { bit })
            })
        }
        "bfe" => ternary(move |a, start, length| extract(of, a, (start & 0xff) as u32, (length & 0xff) as u32)),
        "bfi" => quaternary(|field, base, start, length| {
            let mask = low_bits((length & 0xff) as u32).unbounded_shl((start & 0xff) as u32);
            base & !mask | field.unbounded_shl((start & 0xff) as u32) & mask
        }),
        "szext" => {
            let amount = shift_amount(opcode)?;
            binary(move |a, length| extract(of, a, 0, amount(length)))
        }
        "bmsk" => {
            let amount = shift_amount(opcode)?;
            binary(move |start, length| low_bits(amount(length)) << amount(start))
        }
        "shf" => {
            let (is_left, amount) = (opcode.one_of(&["l", "r"])? == "l", shift_amount(opcode)?);
            ternary(move |low, high, by| join(low, high) >> if is_left { 32 - amount(by) } else { amount(by) })
        }
        "prmt" => ternary(|low, high, selectors| permute(join(low, high), selectors)),
        "setp" => match opcode.one_of(&["eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"])? {
            "eq" => binary(move |a, b| u64::from(of.truncate(a ^ b) == 0)),
            "ne" => binary(move |a, b| u64::from(of.truncate(a ^ b) != 0)),
            "lt" | "lo" => binary(move |a, b| u64::from(of.ordinal(a) < of.ordinal(b))),
            "le" | "ls" => binary(move |a, b| u64::from(of.ordinal(a) <= of.ordinal(b))),
            "gt" | "hi" => binary(move |a, b| u64::from(of.ordinal(a) > of.ordinal(b))),
            _ => binary(move |a, b| u64::from(of.ordinal(a) >= of.ordinal(b))),
        },
        _ => return Err(opcode.unknown()),
    })
}

pub fn product(opcode: &mut Opcode, of: Type) -> Parsed<Lanewise> {
    Ok(match opcode.one_of(&["lo", "hi", "wide"])? {
        "lo" => binary(u64::wrapping_mul),
        "hi" => binary(move |a, b| high_product(of, a, b)),
        _ => binary(move |a, b| of.extend(a).wrapping_mul(of.extend(b))),
    })
}

fn high_product(of: Type, a: u64, b: u64) -> u64 {
    (of.integer(a).wrapping_mul(of.integer(b)) >> of.bits) as u64
}

/// Division by zero doesn't trap. Its result is unspecified.
fn division(of: Type, signed: fn(i64, i64) -> i64, unsigned: fn(u64, u64) -> u64) -> Lanewise {
    binary(move |a, b| match (of.extend(a), of.extend(b)) {
        (_, 0) => GARBAGE,
        (a, b) if of.is_signed() => signed(a as i64, b as i64) as u64,
        (a, b) => unsigned(a, b),
    })
}

fn shift_amount(opcode: &mut Opcode) -> Parsed<impl Fn(u64) -> u32 + use<>> {
    let clamps = opcode.one_of(&["clamp", "wrap"])? == "clamp";
    Ok(move |amount| if clamps { (amount as u32).min(32) } else { amount as u32 & 31 })
}

fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

fn join(low: u64, high: u64) -> u64 {
    high << 32 | low & low_bits(32)
}

fn extract(of: Type, value: u64, start: u32, length: u32) -> u64 {
    match length {
        0 => 0,
        _ => Type { bits: length.min(64), ..of }.extend((of.integer(value) >> start.min(64)) as u64),
    }
}

/// Each four-bit selector picks a byte, or with its top bit that byte's sign.
fn permute(bytes: u64, selectors: u64) -> u64 {
    let picked = std::array::from_fn(|index| {
        let selector = selectors >> (4 * index);
        let byte = (bytes >> (8 * (selector & 7))) as i8;
        (if selector & 8 == 0 { byte } else { byte >> 7 }) as u8
    });
    u32::from_le_bytes(picked).into()
}
