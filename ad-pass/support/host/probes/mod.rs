//! The probes of floats in memory. A *mask* is the bits in which a probe differs from its float.
//!
//! A cell of zero has never been written. If `is_input` says that it lies in the argument, its float moves.

#[path = "../../nudge.rs"]
mod nudge;
pub mod table;

use crate::context::Context;
use nudge::{identity, nudge};
use table::cell;

/// The low half of the cell is a mask.
const MASK: u64 = 1 << 32;
/// The low half is the identity by which the float moves. A copy does not know where the floats are.
const NUDGED: u64 = 2 << 32;

#[inline(always)]
fn read(context: &mut Context, level: usize, address: usize, is_input: usize) -> u64 {
    match unsafe { *cell(context, level, address) } {
        0 if is_input != 0 => NUDGED | u64::from(identity(address as u64)),
        0 => MASK,
        written => written,
    }
}

#[inline(always)]
unsafe fn bits_at(place: *const u8, width: usize) -> u64 {
    unsafe {
        if width == 4 { place.cast::<u32>().read_unaligned().into() } else { place.cast::<u64>().read_unaligned() }
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_nudge(_: *const Context, bits: u64, width: usize, word: u64) -> u64 {
    nudge(bits, width, identity(word))
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_probe_load(
    context: &mut Context,
    level: usize,
    float: *const u8,
    width: usize,
    bits: u64,
    is_input: usize,
) -> u64 {
    let low = read(context, level, float.addr(), is_input);
    if low & NUDGED != 0 {
        return nudge(bits, width, low as u32);
    }
    let high = if width == 4 { 0 } else { read(context, level, float.addr() + 4, 0) };
    u64::from(low as u32) | (high << 32)
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_probe_store(
    context: &mut Context,
    level: usize,
    float: *const u8,
    width: usize,
    mask: u64,
) {
    unsafe { *cell(context, level, float.addr()) = MASK | u64::from(mask as u32) };
    if width != 4 {
        unsafe { *cell(context, level, float.addr() + 4) = MASK | (mask >> 32) };
    }
}

/// `start` is null if an allocation has failed.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_probes_clear(context: &mut Context, level: usize, start: *const u8, size: usize) {
    for index in 0..if start.is_null() { 0 } else { size / 4 } {
        unsafe { *cell(context, level, start.addr() + 4 * index) = MASK };
    }
}

/// The two may overlap.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_probes_copy(
    context: &mut Context,
    level: usize,
    to: *const u8,
    from: *const u8,
    size: usize,
    is_input: usize,
) {
    let count = if to.is_null() { 0 } else { size / 4 };
    for step in 0..count {
        let offset = 4 * if to <= from { step } else { count - 1 - step };
        let copied = read(context, level, from.addr() + offset, is_input);
        unsafe { *cell(context, level, to.addr() + offset) = copied };
    }
}

/// Nothing says which inputs of a rule an output depends on, so each moves if any of them does.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_probe_rule(
    context: &mut Context,
    level: usize,
    inputs: *const u64,
    input_count: usize,
    outputs: *const u64,
    output_count: usize,
    is_input: usize,
) {
    // Equal inputs with equal probes give equal outputs, which may then cancel.
    let mut all = 0_u64;
    for input in (0..input_count).map(|index| inputs.wrapping_add(index)) {
        let mask = zymase_probe_load(context, level, input.cast(), 8, unsafe { *input }, is_input);
        all = all.rotate_left(7).wrapping_add(mask.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    }
    for index in 0..output_count {
        let (output, own) = (outputs.wrapping_add(index), identity(all).wrapping_add(index as u32));
        let mask = if all == 0 { 0 } else { nudge(unsafe { *output }, 8, own) };
        zymase_probe_store(context, level, output.cast(), 8, mask);
    }
}

/// Calls `visit` with each float of a strided matrix, and with its place in the rows of `dense`.
#[inline(always)]
fn for_each_entry(
    (start, down, across): (*const u8, isize, isize),
    [rows, columns, width]: [usize; 3],
    dense: *mut u8,
    mut visit: impl FnMut(*const u8, *mut u8),
) {
    for i in 0..rows {
        for j in 0..columns {
            let offset = (i as isize).wrapping_mul(down).wrapping_add((j as isize).wrapping_mul(across));
            visit(
                start.wrapping_offset(offset.wrapping_mul(width as isize)),
                dense.wrapping_add((i * columns + j) * width),
            );
        }
    }
}

/// Writes the probes of a matrix to `dense`.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_probes_gather(
    context: &mut Context,
    level: usize,
    start: *const u8,
    down: isize,
    across: isize,
    rows: usize,
    columns: usize,
    width: usize,
    dense: *mut u8,
    is_input: usize,
) {
    for_each_entry((start, down, across), [rows, columns, width], dense, |float, probe| unsafe {
        let bits = bits_at(float, width);
        let moved = bits ^ zymase_probe_load(context, level, float, width, bits, is_input);
        if width == 4 { *probe.cast() = moved as u32 } else { *probe.cast() = moved }
    });
}

/// Makes `dense` the probes of a matrix.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_probes_scatter(
    context: &mut Context,
    level: usize,
    start: *const u8,
    down: isize,
    across: isize,
    rows: usize,
    columns: usize,
    width: usize,
    dense: *mut u8,
) {
    for_each_entry((start, down, across), [rows, columns, width], dense, |float, probe| {
        zymase_probe_store(context, level, float, width, unsafe { bits_at(float, width) ^ bits_at(probe, width) });
    });
}
