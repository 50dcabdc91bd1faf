//! Totals in `f64` beside the shadows that a long loop adds to.
//!
//! They keep an `f32` sum of millions of terms accurate, and they hold adjoints whose common factor is not yet known.
//! Adjoints are only ever moved or added, so ranges may overlap.

use crate::context::Context;
use crate::loops::seed::{Precision, Seed};
use crate::memory::arena::zymase_shadow_allocate;
use crate::memory::transient::{zymase_transient_allocate, zymase_transient_release};
use core::ffi::c_char;

/// A strip is reversed once it takes this much memory, which still fits a core's cache.
const STRIP_BYTES: usize = 256 << 10;
/// Moving the adjoints of one float is worth it for this many bytes of strip.
const STRIP_BYTES_PER_FLOAT: usize = 32;
/// An `f32` sum of this many terms keeps five digits.
const NARROW_ITERATIONS: usize = 2048;

/// Evenly spaced floats of a shadow, in the list of one loop.
pub struct Range {
    next: *mut Range,
    list: usize,
    first: *mut u8,
    count: usize,
    stride: usize,
    is_narrow: bool,
}

/// A total follows for each float of the list, and then what its shadow held before.
struct Totals {
    ranges: *mut Range,
    list: usize,
    count: usize,
}

fn ranges<'a>(first: *mut Range, list: usize) -> impl Iterator<Item = &'a Range> {
    core::iter::successors(unsafe { first.as_ref() }, |range| unsafe { range.next.as_ref() })
        .filter(move |range| range.list == list)
}

fn floats_in(context: &Context, list: usize) -> usize {
    ranges(context.ranges, list).map(|range| range.count).sum()
}

/// Replaces each float of the shadows by what `change` makes of it, its total and its old value, unless that is `None`.
fn for_each(totals: *mut Totals, mut change: impl FnMut(f64, &mut f64, &mut f64) -> Option<f64>) {
    unsafe {
        let mut total = totals.add(1).cast::<f64>();
        for range in ranges((*totals).ranges, (*totals).list) {
            for index in 0..range.count {
                let (place, aside) = (range.first.add(index * range.stride), &mut *total.add((*totals).count));
                let (narrow, wide) = (place.cast::<f32>(), place.cast::<f64>());
                let adjoint = if range.is_narrow { narrow.read_unaligned().into() } else { wide.read_unaligned() };
                match change(adjoint, &mut *total, aside) {
                    Some(new) if range.is_narrow => narrow.write_unaligned(new as f32),
                    Some(new) => wide.write_unaligned(new),
                    None => {}
                }
                total = total.add(1);
            }
        }
    }
}

fn create_if_null(context: &mut Context, list: usize, totals: *mut Totals) -> *mut Totals {
    if !totals.is_null() {
        return totals;
    }
    let count = floats_in(context, list);
    let totals = zymase_transient_allocate(context, size_of::<Totals>() + 16 * count, 8).cast::<Totals>();
    unsafe { totals.write(Totals { ranges: context.ranges, list, count }) };
    totals
}

/// Adds to a list the floats of a block that lie at `first`, `first + stride` and so on up to `last`.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_note_range(
    context: &mut Context,
    block: *mut u8,
    size: usize,
    list: usize,
    first: usize,
    last: usize,
    stride: usize,
    width: usize,
) {
    let Some(span) = size.checked_sub(width).and_then(|end| end.min(last).checked_sub(first)) else { return };
    let (count, range) =
        (span.checked_div(stride).unwrap_or(0) + 1, zymase_shadow_allocate(context, size_of::<Range>(), 8).cast());
    let next = core::mem::replace(&mut context.ranges, range);
    unsafe { range.write(Range { next, list, first: block.add(first), count, stride, is_narrow: width == 4 }) };
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_is_strip_full(
    context: &Context,
    list: usize,
    bytes: usize,
    iterations: usize,
    is_eager: usize,
) -> usize {
    let is_large = || bytes >= STRIP_BYTES && bytes / STRIP_BYTES_PER_FLOAT >= floats_in(context, list);
    let is_narrow = || ranges(context.ranges, list).any(|range| range.is_narrow);
    (is_eager != 0
        || is_large()
        || (iterations >= NARROW_ITERATIONS && is_narrow() && iterations >= floats_in(context, list)))
    .into()
}

/// Empties the shadows for the reverse of a strip. `totals` is null the first time.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_set_aside(context: &mut Context, list: usize, totals: *mut Totals) -> *mut Totals {
    let totals = create_if_null(context, list, totals);
    for_each(totals, |adjoint, _, aside| (adjoint != 0.0).then(|| core::mem::replace(aside, adjoint)));
    totals
}

/// Scales the totals as their seed has grown, moves the shadows into them, and puts back what was set aside.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_collect(_: &Context, totals: *mut Totals, growth: f64) {
    for_each(totals, |adjoint, total, _| {
        *total = if *total == 0.0 { adjoint } else { *total * growth + adjoint };
        (adjoint != 0.0).then_some(0.0)
    });
    for_each(totals, |adjoint, _, aside| (*aside != 0.0).then(|| adjoint + core::mem::take(aside)));
}

/// Scales the totals from their seed to the true `adjoint`, adds them to the shadows, and frees them. They may be null.
///
/// `text` is the error for a seed that was too far off, and `others` the size of the totals in registers.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_apply_totals(
    context: &mut Context,
    totals: *mut Totals,
    traits: usize,
    text: *const c_char,
    seed: Seed,
    adjoint: f64,
    mut others: f64,
) {
    if totals.is_null() {
        return;
    }
    let factor = seed.factor_for(adjoint, Precision::of(traits), &context.errors, text, || {
        for_each(totals, |_, total, _| {
            others += total.abs();
            None
        });
        others
    });
    if factor != 0.0 {
        for_each(totals, |held, total, _| (*total != 0.0).then_some(held + factor * *total));
    }
    zymase_transient_release(context, totals.cast());
}
