//! The `cvt` instruction.

use super::Lanewise;
use super::float::Format;
use super::lanewise::unary;
use super::opcode::Opcode;
use super::tokens::Parsed;

pub fn decode(opcode: &mut Opcode) -> Parsed<Lanewise> {
    let (to, from) = (opcode.next_type()?, opcode.next_type()?);
    let to_whole = opcode.any_of(&["rni", "rzi", "rmi", "rpi"]).map(|rounding| match rounding {
        "rni" => f64::round_ties_even,
        "rzi" => f64::trunc,
        "rmi" => f64::floor,
        _ => f64::ceil as fn(f64) -> f64,
    });
    let modified = Format::decode(opcode, to);
    // Only `f32` values are flushed.
    let output = Format { flushes: modified.flushes && to.bits == 32, ..modified };
    let input = Format { flushes: modified.flushes && from.bits == 32, ..Format::plain(from) };
    Ok(match (from.is_float(), to.is_float(), to_whole) {
        (false, false, None) if modified.saturates => unary(move |a| to.saturate(from.integer(a))),
        (false, false, None) => unary(move |a| to.extend(from.extend(a))),
        (false, true, None) => unary(move |a| {
            let (exact, extended) = (from.integer(a), from.extend(a));
            // Through `f64`, an `f32` would be rounded twice.
            let nearest = match (output.is_single, from.is_signed()) {
                (true, true) => f64::from(extended as i64 as f32),
                (true, false) => f64::from(extended as f32),
                (false, true) => extended as i64 as f64,
                (false, false) => extended as f64,
            };
            output.write(nearest, || (exact - nearest as i128) as f64)
        }),
        (true, false, Some(to_whole)) => {
            let for_nan = if from.bits == 64 || to.bits == 64 { to.extend(1 << (to.bits - 1)) } else { 0 };
            unary(move |a| match input.read(a) {
                value if value.is_nan() => for_nan,
                value => to.saturate(to_whole(value) as i128),
            })
        }
        (true, true, Some(to_whole)) => unary(move |a| output.write_exact(to_whole(input.read(a)))),
        (true, true, None) => unary(move |a| output.write_exact(input.read(a))),
        _ => return Err(opcode.unknown()),
    })
}
