//! Sums that go on from one run of a parallel loop to the next, in the array that its iterations write.
//!
//! An iteration spills on its own context, and leaves what lies in the loop's output to the context that waits for the
//! loop. It puts back from there only the floats that it writes, which no other iteration does.

use super::spills::{Bounds, Spill, Spills, find_or_create, list, zymase_spill};
use crate::base::extent::Extent;
use crate::base::libc;
use crate::base::pages::Pages;
use crate::context::Context;
use core::ptr::null_mut;
use zymase_abi::support::may_own;

/// What an iteration has left of the sums in the loop's output. All zeros is none.
pub struct Left {
    spills: *mut Spill,
    digits: Pages,
}

impl Spills {
    /// For a worker, which has none of its own between iterations.
    pub fn begin_iteration(&mut self, outer: &Spills) {
        // Its spills must not depend on which iterations the worker has run before.
        (self.outer, self.clock) = (outer, outer.clock);
        (self.watched, self.put_back_within) = (outer.watched, outer.put_back_within);
    }
}

/// Puts back what lies outside `output`, since spans and the iteration's own memory end with it.
pub fn end_iteration(worker: &mut Context, output: Extent) -> Left {
    let mut digits = Pages::EMPTY;
    worker.digits.sums.for_each(|address, width, sum| {
        if output.contains(address.addr()) {
            *digits.cell(&worker.errors, address, width) = sum;
        }
    });
    if worker.spills.first.is_null() {
        return Left { spills: null_mut(), digits };
    }
    for spill in list(worker.spills.first).map(|spill| unsafe { &mut *spill }) {
        spill.put_back(0..usize::MAX, |address| !output.contains(address));
        if spill.watched.end != 0 {
            spill.watched = Bounds { start: output.start, end: output.start + output.size };
        }
    }
    worker.spills.tidy(&worker.errors);
    let left = Left { spills: core::mem::replace(&mut worker.spills.first, null_mut()), digits };
    worker.spills.remove_if(|_| true);
    left
}

impl Left {
    pub fn clear(&mut self) {
        self.digits.clear();
        for spill in list(core::mem::replace(&mut self.spills, null_mut())) {
            unsafe {
                (*spill).pages.clear();
                libc::free(spill.cast());
            }
        }
    }
}

/// Follows the reverse of all iterations.
pub fn end_loop<'a>(context: &mut Context, all: impl Iterator<Item = &'a mut Left>) {
    context.spills.tidy(&context.errors);
    for left in all {
        left.digits.for_each(|address, width, sum| *context.digits.sums.cell(&context.errors, address, width) = sum);
        for spill in list(left.spills).map(|spill| unsafe { &mut *spill }) {
            let own = find_or_create(context, spill.key);
            own.pages.absorb(&context.errors, &mut spill.pages);
            own.watched.cover(spill.watched);
            own.lines.absorb(&spill.lines);
            context.spills.watched.cover(spill.watched);
        }
        left.clear();
    }
}

/// As [`zymase_spill`], unless other iterations may use those floats. Their adjoints are then summed in `f64` anyway.
#[unsafe(no_mangle)]
#[cold]
#[inline(never)]
extern "C-unwind" fn zymase_spill_if_own(
    context: &mut Context,
    key: usize,
    width: usize,
    start: *mut u8,
    count: usize,
    step: isize,
    lines: usize,
    line: isize,
) {
    if context.worker.owns(start, may_own::EITHER) {
        zymase_spill(context, key, width, start, count, step, lines, line);
    }
}
