//! Adjoints that were moved out of `f32` shadows into `f64`, so that a long sum starts again from zero.
//!
//! A float's adjoint is what its shadow holds plus what is spilled, until the sum's scope puts that back.

use crate::base::errors::Errors;
use crate::base::floats::{read_float, write_float};
use crate::base::libc;
use crate::base::pages::Pages;
use crate::context::Context;
use core::num::NonZero;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use zymase_abi::support::SPILL_GROUP_BITS as GROUP_BITS;

/// 2⁶⁴ over the golden ratio.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// All zeros is empty.
pub struct Spills {
    pub(super) first: *mut Spill,
    /// In an iteration of a parallel loop, those of the context that waits for the loop.
    pub(super) outer: *const Spills,
    /// Bit `scope % 64` is set for each scope in the list.
    scopes: u64,
    /// Covers those that are watched, of the list and of `outer`.
    pub(super) watched: Bounds,
    /// The same on every run, since each call and each iteration of a parallel loop starts it anew.
    pub clock: u64,
    /// Set by the first spill, so that other derivatives need not hold its code.
    pub(super) put_back_within: Option<fn(&mut Context, Bounds)>,
}

pub(super) struct Spill {
    pub next: *mut Spill,
    pub key: usize,
    pub pages: Pages,
    /// The cells that have been put back, on any thread, and that `pages` still counts.
    emptied: AtomicUsize,
    pub watched: Bounds,
    /// Of those bounds.
    pub lines: Lines,
}

pub(super) fn list(first: *mut Spill) -> impl Iterator<Item = *mut Spill> {
    let mut next = first;
    core::iter::from_fn(move || unsafe { next.as_ref() }.map(|spill| core::mem::replace(&mut next, spill.next)))
}

impl Spill {
    #[inline(always)]
    pub fn put_back(&self, addresses: Range<usize>, is_chosen: impl Fn(usize) -> bool) {
        let emptied = self.pages.return_narrow(addresses, is_chosen);
        if emptied != 0 {
            self.emptied.fetch_add(emptied, Relaxed);
        }
    }
}

/// All zeros is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    pub start: usize,
    pub end: usize,
}

impl Bounds {
    pub fn cover(&mut self, other: Bounds) {
        if self.end == 0 {
            *self = other;
        } else if other.end != 0 {
            *self = Bounds { start: self.start.min(other.start), end: self.end.max(other.end) };
        }
    }

    #[inline(always)]
    fn overlaps(self, other: Bounds) -> bool {
        other.start < self.end && self.start < other.end
    }
}

/// Has a bit for each line of 64 bytes that may hold a spilled float. Lines that are 64 kB apart share one.
pub(super) struct Lines([u64; 16]);

impl Lines {
    /// Each word that the bounds reach, with their bits in it.
    #[inline(always)]
    fn masks(bounds: Bounds) -> impl Iterator<Item = (usize, u64)> {
        let (first, last) = (bounds.start / 64, bounds.end.saturating_sub(1) / 64);
        let mask = move |word: usize| {
            let below = if word == first / 64 { u64::MAX << (first % 64) } else { u64::MAX };
            below & if word == last / 64 { u64::MAX >> (63 - last % 64) } else { u64::MAX }
        };
        (first / 64..last / 64 + 1).take(17).map(move |word| (word % 16, mask(word)))
    }

    pub fn add(&mut self, bounds: Bounds) {
        Self::masks(bounds).for_each(|(word, mask)| self.0[word] |= mask);
    }

    pub fn absorb(&mut self, other: &Lines) {
        self.0.iter_mut().zip(other.0).for_each(|(own, bits)| *own |= bits);
    }

    #[inline(always)]
    fn meet(&self, bounds: Bounds) -> bool {
        Self::masks(bounds).any(|(word, mask)| self.0[word] & mask != 0)
    }
}

fn bit_of(scope: usize) -> u64 {
    1 << (scope % 64)
}

impl Spills {
    /// Drops what a panic has left.
    pub fn reset(&mut self) {
        self.outer = core::ptr::null();
        if !self.first.is_null() {
            self.remove_if(|_| true);
        }
        (self.watched, self.clock, self.put_back_within) = (Bounds::default(), 0, None);
    }

    /// Drops those that have been emptied. No iteration may be looking at them.
    pub(super) fn tidy(&mut self, errors: &Errors) {
        let mut is_any_empty = false;
        for spill in list(self.first).map(|spill| unsafe { &mut *spill }) {
            spill.pages.forget(errors, core::mem::take(spill.emptied.get_mut()));
            is_any_empty |= spill.pages.cells == 0;
        }
        if is_any_empty {
            self.remove_if(|spill| spill.pages.cells == 0);
        }
    }

    #[inline(always)]
    pub(super) fn remove_if(&mut self, mut goes: impl FnMut(&Spill) -> bool) {
        (self.scopes, self.watched) = (0, unsafe { self.outer.as_ref() }.map_or(Bounds::default(), |it| it.watched));
        let mut link = &raw mut self.first;
        while let Some(spill) = unsafe { (*link).as_mut() } {
            if goes(spill) {
                spill.pages.clear();
                unsafe { libc::free(link.replace(spill.next).cast()) };
            } else {
                self.scopes |= bit_of(spill.key >> GROUP_BITS);
                self.watched.cover(spill.watched);
                link = &raw mut spill.next;
            }
        }
    }

    /// `add` gets the address of each float of the scope, and what it has spilled.
    #[cold]
    #[inline(never)]
    fn end_scope(&mut self, scope: usize, mut add: impl FnMut(*mut u8, f64)) {
        self.remove_if(|spill| {
            let is_its = spill.key >> GROUP_BITS == scope;
            is_its.then(|| spill.pages.for_each(|address, _, spilled| add(address, spilled))).is_some()
        });
    }
}

pub(super) fn find_or_create<'a>(context: &mut Context, key: usize) -> &'a mut Spill {
    let first = context.spills.first;
    list(first).map(|spill| unsafe { &mut *spill }).find(|spill| spill.key == key).unwrap_or_else(|| {
        let spill = unsafe { &mut *context.errors.checked(libc::calloc(1, size_of::<Spill>())).cast::<Spill>() };
        (spill.next, spill.key) = (first, key);
        context.spills.first = spill;
        context.spills.put_back_within = Some(put_back_within);
        context.spills.scopes |= bit_of(key >> GROUP_BITS);
        spill
    })
}

/// Where a function's choice of the additions to spill after starts from.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_spill_clock(context: &mut Context) -> u64 {
    let clock = context.spills.clock.wrapping_add(GOLDEN);
    context.spills.clock = clock;
    clock ^ clock >> 32
}

/// Empties `lines` times `count` places, with these distances in bytes. Each has `width` floats side by side.
#[unsafe(no_mangle)]
#[cold]
#[inline(never)]
pub(super) extern "C-unwind" fn zymase_spill(
    context: &mut Context,
    key: usize,
    width: usize,
    start: *mut u8,
    count: usize,
    step: isize,
    lines: usize,
    line: isize,
) {
    let (spill, mut covered) = (find_or_create(context, key), Bounds::default());
    let count = if step == 0 { count.min(1) } else { count };
    // Places with no gaps between them are one run of floats.
    let (places, length) =
        if step.unsigned_abs() == 4 * width { (count.min(1), count * width) } else { (count, width) };
    let lowest = start.wrapping_offset(step.min(0).wrapping_mul(count as isize - 1));
    for row in 0..lines as isize {
        for place in 0..places as isize {
            let first =
                lowest.wrapping_offset(row.wrapping_mul(line).wrapping_add(place.wrapping_mul(step.wrapping_abs())));
            spill.pages.take_narrow(&context.errors, first.cast(), length);
            let bounds = Bounds { start: first.addr(), end: first.addr() + 4 * length };
            covered.cover(bounds);
            spill.lines.add(bounds);
        }
    }
    if !key.is_multiple_of(1 << GROUP_BITS) {
        spill.watched.cover(covered);
        context.spills.watched.cover(covered);
    }
}

/// Ends a scope.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_put_back(context: &mut Context, scope: usize) {
    if context.spills.scopes & bit_of(scope) != 0 {
        context.spills.end_scope(scope, |address, spilled| write_float(address, 4, read_float(address, 4) + spilled));
    }
}

/// Ends a scope that was opened for one addition to each float, and keeps the [digits](super::digits) of those.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_put_back_with_digits(context: &mut Context, scope: usize) {
    let Context { spills, digits, errors, .. } = context;
    spills.end_scope(scope, |address, held| digits.settle(errors, address, held, read_float(address, 4)));
}

/// Comes before adjoints are taken from these bytes, or the bytes are freed.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_put_back_range(context: &mut Context, start: *mut u8, size: usize) {
    let taken = Bounds { start: start.addr(), end: start.addr().saturating_add(size) };
    if context.spills.watched.overlaps(taken)
        && let Some(put_back_within) = context.spills.put_back_within
    {
        put_back_within(context, taken);
    }
}

/// Likewise for `lines` times `count` places of `size` bytes, with these distances in bytes.
///
/// An iteration of a parallel loop must leave alone what lies between them, which may be another's.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_put_back_places(
    context: &mut Context,
    start: *mut u8,
    size: usize,
    count: usize,
    step: isize,
    lines: usize,
    line: isize,
) {
    if context.spills.watched.end == 0 || count == 0 || lines == 0 {
        return;
    }
    let is_by_lines = lines == 1 || step.unsigned_abs() <= line.unsigned_abs();
    let ((count, step), (lines, line)) =
        if is_by_lines { ((count, step), (lines, line)) } else { ((lines, line), (count, step)) };
    let distance = step.wrapping_mul(count as isize - 1);
    for row in 0..lines as isize {
        let lowest = start.addr().wrapping_add_signed(row.wrapping_mul(line).wrapping_add(distance.min(0)));
        let taken = Bounds { start: lowest, end: lowest.saturating_add(distance.unsigned_abs() + size) };
        if context.spills.watched.overlaps(taken) {
            put_back_spaced(context, taken, size, NonZero::new(step.unsigned_abs()).filter(|step| step.get() > size));
        }
    }
}

fn put_back_within(context: &mut Context, taken: Bounds) {
    put_back_spaced(context, taken, 0, None);
}

/// Takes `size` bytes in each `step`, or all of them if there is none.
///
/// The floats beside those stay spilled: they may be parameters that lie in one array with the state.
#[cold]
#[inline(never)]
fn put_back_spaced(context: &mut Context, taken: Bounds, size: usize, step: Option<NonZero<usize>>) {
    let is_in_place = |address: usize| step.is_none_or(|step| (address - taken.start) % step < size);
    let mut is_any_met = false;
    for spills in core::iter::successors(Some(&context.spills), |spills| unsafe { spills.outer.as_ref() }) {
        for spill in list(spills.first).map(|spill| unsafe { &*spill }).filter(|spill| spill.watched.overlaps(taken)) {
            let common = Bounds { start: taken.start.max(spill.watched.start), end: taken.end.min(spill.watched.end) };
            if spill.lines.meet(common) {
                spill.put_back(common.start..common.end, is_in_place);
                is_any_met = true;
            }
        }
    }
    if is_any_met {
        context.spills.tidy(&context.errors);
    }
}
