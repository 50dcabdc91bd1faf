//! What one iteration of a parallel loop adds to shadows that other iterations may add to as well.
//!
//! It is kept apart, in memory that follows the floats touched and not the size of their arrays.

use crate::base::errors::Errors;
use crate::base::floats::{read_float, write_float};
use crate::base::pages::Pages;
use crate::context::Context;
use crate::long_sums::digits::zymase_add_with_digits;
use crate::loops::spans::{Shape, Spans};
use zymase_abi::support::may_own;

/// All zeros is empty.
pub struct Pending {
    spans: Spans,
    pages: Pages,
}

impl Pending {
    /// Ends the life of every pointer into it.
    pub fn tidy(&mut self, errors: &Errors) {
        self.spans.spill(errors, &mut self.pages);
    }

    /// Leaves `later` empty. Both are tidy.
    pub fn absorb(&mut self, errors: &Errors, later: &mut Pending) {
        self.spans.absorb(errors, &mut later.spans);
        self.pages.absorb(errors, &mut later.pages);
        if self.spans.is_too_large() {
            self.tidy(errors);
        }
    }

    /// Roughly, but the same on every run.
    pub fn bytes(&self) -> usize {
        self.spans.bytes + 16 * self.pages.cells
    }

    /// Adds it all where `context` would add it, times each of the `factors`: to the float itself for the first, and
    /// to those of a batch's further directions for the others.
    pub fn apply(&self, context: *mut Context, factors: &[f64]) {
        let (is_in_iteration, is_long) =
            unsafe { ((*context).worker.is_in_iteration(), (*context).digits.count_total()) };
        let add = |address: *mut u8, width: usize, amount: f64| {
            if is_in_iteration && !unsafe { (*context).worker.owns(address, may_own::EITHER) } {
                zymase_add_shared(context, address, width, 0, amount);
            } else if is_long && width == 4 {
                zymase_add_with_digits(unsafe { &mut *context }, address, amount);
            } else {
                add_in_place(address, width, amount);
            }
        };
        for (direction, &factor) in factors.iter().enumerate().filter(|it| *it.1 != 0.0) {
            self.for_each(|address, width, amount| {
                add(address.wrapping_add(direction * width), width, factor * amount)
            });
        }
    }

    /// The sum of the adjoints' sizes.
    pub fn size(&self) -> f64 {
        let mut size = 0.0;
        self.for_each(|_, _, amount| size += amount.abs());
        size
    }

    fn for_each(&self, mut visit: impl FnMut(*mut u8, usize, f64)) {
        self.spans.for_each(&mut visit);
        self.pages.for_each(visit);
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.pages.clear();
    }
}

#[inline(always)]
fn add_in_place(address: *mut u8, width: usize, amount: f64) {
    write_float(address, width, read_float(address, width) + amount);
}

/// Adds to one adjoint. `may_own` is as for `Worker::owns`.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_add_shared(
    context: *mut Context,
    address: *mut u8,
    width: usize,
    may_own: usize,
    amount: f64,
) {
    unsafe {
        if (*context).worker.owns(address, may_own) {
            add_in_place(address, width, amount);
        } else if amount != 0.0 {
            (*context).worker.pending().pages.add(&(*context).errors, address, width, amount);
        }
    }
}

/// Where to add the adjoints of a `Shape`: at `start` if the iteration owns that, and otherwise in consecutive floats.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_shared_span(
    context: *mut Context,
    start: *mut u8,
    count: usize,
    step: isize,
    lines: usize,
    line: isize,
    width: usize,
    may_own: usize,
    is_whole: usize,
) -> *mut u8 {
    unsafe {
        if count == 0 || lines == 0 || (*context).worker.owns(start, may_own) {
            return start;
        }
        let (place, recent) = (width * (*context).worker.directions, (*context).worker.recent());
        let shape = Shape { start, count, step, lines, line, width: place, float: width };
        (*context).worker.pending().spans.floats_for(&(*context).errors, recent, shape, is_whole != 0)
    }
}

/// Likewise, for each iteration of a loop that asks for the same. `memo` starts as null.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_same_span(
    context: *mut Context,
    memo: &mut *mut u8,
    start: *mut u8,
    count: usize,
    step: isize,
    lines: usize,
    line: isize,
    width: usize,
    may_own: usize,
    is_whole: usize,
) -> *mut u8 {
    if memo.is_null() {
        *memo = zymase_shared_span(context, start, count, step, lines, line, width, may_own, is_whole);
    }
    *memo
}

/// The transpose of a strided copy: each adjoint moves from `to` and is added at `from`.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_move_to_shared(
    context: *mut Context,
    to: *mut u8,
    from: *mut u8,
    count: usize,
    stride: usize,
    width: usize,
    may_own: usize,
) {
    let move_one = |index: usize, target: *mut u8| {
        let amount = read_float(to.wrapping_add(index * stride), width);
        write_float(to.wrapping_add(index * stride), width, 0.0);
        add_in_place(target, width, amount);
    };
    let span = zymase_shared_span(context, from, count, stride as isize, 1, 0, width, may_own, 1);
    if span != from {
        (0..count).for_each(|index| move_one(index, span.wrapping_add(index * width)));
    } else {
        // An adjoint must leave its place before another arrives there.
        let indices = (0..count).map(|index| if from <= to { index } else { count - 1 - index });
        indices.for_each(|index| move_one(index, from.wrapping_add(index * stride)));
    }
}
