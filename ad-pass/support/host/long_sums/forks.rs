//! Sums that go on from one run of a parallel loop to the next, in the array that its iterations write.
//!
//! An iteration spills on its own context, and leaves what lies in the loop's output to the context that waits for the
//! loop. It puts back from there only the floats that it writes, which no other iteration does.

use super::spills::{Bounds, Spill, Spills, find_or_create, list, zymase_spill};
use crate::base::extent::Extent;
use crate::base::libc;
use crate::context::Context;
use core::ptr::null_mut;
use zymase_abi::support::may_own;

/// The spills that an iteration has left. All zeros is none.
pub struct Left(*mut Spill);

impl Spills {
    /// For a worker, which has none of its own between iterations.
    pub fn begin_iteration(&mut self, outer: &Spills) {
        // Its rounding must not depend on which iterations the worker has run before.
        (self.outer, self.clock) = (outer, outer.clock);
        (self.watched, self.put_back_within) = (outer.watched, outer.put_back_within);
    }
}

/// Puts back what lies outside `output`, since spans and the iteration's own memory end with it.
pub fn end_iteration(worker: &mut Context, output: Extent) -> Left {
    if worker.spills.first.is_null() {
        return Left(null_mut());
    }
    for spill in list(worker.spills.first).map(|spill| unsafe { &mut *spill }) {
        spill.put_back(0..usize::MAX, |address| !output.contains(address));
        if spill.watched.end != 0 {
            spill.watched = Bounds { start: output.start, end: output.start + output.size };
        }
    }
    worker.spills.tidy(&worker.errors);
    let left = Left(core::mem::replace(&mut worker.spills.first, null_mut()));
    worker.spills.remove_if(|_| true);
    left
}

impl Left {
    pub fn clear(&mut self) {
        for spill in list(core::mem::replace(&mut self.0, null_mut())) {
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
        for spill in list(left.0).map(|spill| unsafe { &mut *spill }) {
            let own = find_or_create(context, spill.key);
            own.pages.absorb(&context.errors, &mut spill.pages);
            own.watched.cover(spill.watched);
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
