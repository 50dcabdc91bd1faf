//! Adjoints that wait, in dense arrays, to be added to rows, columns and matrices of shadow memory.
//!
//! Spans may overlap, since adjoints are only added. Which span a float's adjoint goes to, and the order of the spans,
//! never depend on where an allocation lies, so neither does any rounding.

use crate::base::errors::Errors;
use crate::base::floats::read_float;
use crate::base::libc;
use crate::base::map::Map;
use crate::base::pages::Pages;
use core::ptr::null_mut;

/// Past this size, spans are taken to overlap.
const MOST_BYTES: usize = 32 << 20;

/// `lines` times `count` places of `width` bytes, with these distances in bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub start: *mut u8,
    pub count: usize,
    pub step: isize,
    pub lines: usize,
    pub line: isize,
    pub width: usize,
    /// Its size. In a batch, a place has one for each direction.
    pub float: usize,
}

impl Shape {
    #[inline(always)]
    fn key(&self) -> usize {
        self.start.addr().wrapping_add(self.count << 20)
    }

    fn bytes(&self) -> usize {
        self.count.saturating_mul(self.lines).saturating_mul(self.width)
    }
}

/// Its floats follow it.
#[repr(align(16))]
pub struct Span {
    next: *mut Span,
    shape: Shape,
    /// Of a single line, the floats that are known to be in one array. Others may be anywhere.
    known: core::ops::Range<isize>,
    /// It has served several shapes, so the next iteration is unlikely to have its like.
    is_irregular: bool,
}

#[inline(always)]
fn floats(span: *mut Span) -> *mut u8 {
    span.wrapping_add(1).cast()
}

/// The spans that were made last, the newest first.
pub type Recent = [*mut Span; 8];

/// All zeros is empty.
pub struct Spans {
    by_shape: Map<Span>,
    first: *mut Span,
    last: *mut Span,
    pub bytes: usize,
}

impl Spans {
    #[inline(always)]
    fn get(&self, shape: &Shape) -> Option<*mut Span> {
        self.by_shape.find(shape.key(), |span| unsafe { (*span).shape == *shape })
    }

    /// Where to add the adjoints of `shape`. If `is_whole`, all of its floats exist.
    #[inline(always)]
    pub fn floats_for(&mut self, errors: &Errors, recent: &mut Recent, shape: Shape, is_whole: bool) -> *mut u8 {
        self.get(&shape).map_or_else(|| self.find_room(errors, recent, shape, is_whole), floats)
    }

    /// Sliding windows and the rows of a triangle share a span, which is given room to grow.
    #[inline(never)]
    fn find_room(&mut self, errors: &Errors, recent: &mut Recent, shape: Shape, is_whole: bool) -> *mut u8 {
        let (count, mut padding) = (shape.count as isize, None);
        let can_share = is_whole && shape.lines == 1 && shape.step != 0;
        for &span in recent.iter().take_while(|span| can_share && !span.is_null()) {
            let Span { shape: own, known, is_irregular, .. } = unsafe { &mut *span };
            let distance = shape.start.addr().wrapping_sub(own.start.addr()) as isize;
            let is_near = distance.unsigned_abs() < (own.count + shape.count).saturating_mul(shape.step.unsigned_abs());
            if !is_near
                || (own.step, own.float) != (shape.step, shape.float)
                || distance.checked_rem(shape.step) != Some(0)
            {
                continue;
            }
            let first = distance.checked_div(shape.step).unwrap_or(0);
            if first >= known.end || first + count <= known.start {
                continue;
            }
            *is_irregular = true;
            if first >= 0 && first + count <= own.count as isize {
                *known = known.start.min(first)..known.end.max(first + count);
                return floats(span).wrapping_add(first as usize * shape.width);
            }
            let more = 2 * (known.end - known.start) as usize + 8;
            padding = padding.or(Some(if first < known.start { [more, 8] } else { [8, more] }));
        }
        let [before, after] = padding.unwrap_or([0, 0]);
        let start = shape.start.wrapping_offset((before as isize).wrapping_mul(shape.step).wrapping_neg());
        let shape = Shape { start, count: shape.count.saturating_add(before + after), ..shape };
        self.by_shape.reserve(errors, 1);
        let span = errors.checked(libc::calloc(1, shape.bytes().saturating_add(size_of::<Span>()))).cast::<Span>();
        let known = before as isize..before as isize + count;
        unsafe { span.write(Span { next: null_mut(), shape, known, is_irregular: padding.is_some() }) };
        self.append(span);
        if can_share {
            recent.iter_mut().fold(span, |newer, slot| core::mem::replace(slot, newer));
        }
        floats(span).wrapping_add(before * shape.width)
    }

    pub fn is_too_large(&self) -> bool {
        self.bytes > MOST_BYTES
    }

    /// The table must have room.
    fn append(&mut self, span: *mut Span) {
        unsafe {
            (*span).next = null_mut();
            *self.last.as_mut().map_or(&mut self.first, |last| &mut last.next) = span;
            (self.last, self.bytes) = (span, self.bytes + size_of::<Span>() + (*span).shape.bytes());
            if !(*span).is_irregular {
                self.by_shape.insert((*span).shape.key(), span);
            }
        }
    }

    fn all(&self) -> impl Iterator<Item = *mut Span> + use<> {
        let mut next = self.first;
        core::iter::from_fn(move || unsafe { next.as_ref() }.map(|span| core::mem::replace(&mut next, span.next)))
    }

    /// Leaves it empty. The caller must free the spans, or append them.
    fn take_all(&mut self) -> impl Iterator<Item = *mut Span> + use<> {
        let all = self.all();
        self.by_shape.drain(|_, _| {});
        (self.first, self.last, self.bytes) = (null_mut(), null_mut(), 0);
        all
    }

    /// Leaves `other` empty. Neither has irregular spans.
    pub fn absorb(&mut self, errors: &Errors, other: &mut Spans) {
        if !other.first.is_null() {
            self.by_shape.reserve(errors, other.by_shape.count);
        }
        for span in other.take_all() {
            let shape = unsafe { (*span).shape };
            let Some(own) = self.get(&shape) else {
                self.append(span);
                continue;
            };
            match shape.float {
                4 => add_all::<f32>(floats(own).cast(), floats(span).cast(), shape.bytes() / 4),
                _ => add_all::<f64>(floats(own).cast(), floats(span).cast(), shape.bytes() / 8),
            }
            unsafe { libc::free(span.cast()) };
        }
    }

    /// Moves the irregular spans to where overlaps take no room, or all spans if they have grown too large.
    pub fn spill(&mut self, errors: &Errors, pages: &mut Pages) {
        let all = self.is_too_large();
        // With a step of zero all of a span's terms are for one float, and their sum may be too long for `f32`.
        let is_one_sum = |shape: &Shape| shape.step == 0 && shape.float == 4;
        let goes = |span: &*mut Span| all || unsafe { (**span).is_irregular || is_one_sum(&(**span).shape) };
        if !self.all().any(|span| goes(&span)) {
            return;
        }
        for span in self.all().filter(goes) {
            for_each_float(span, |address, width, amount| pages.add(errors, address, width, amount));
        }
        let (count, spans) = (self.by_shape.count, self.take_all());
        self.by_shape.reserve(errors, if all { 0 } else { count });
        spans.for_each(|span| if goes(&span) { unsafe { libc::free(span.cast()) } } else { self.append(span) });
    }

    /// Visits the address, width and amount of each float whose amount is not zero.
    pub fn for_each(&self, mut visit: impl FnMut(*mut u8, usize, f64)) {
        self.all().for_each(|span| for_each_float(span, &mut visit));
    }

    pub fn clear(&mut self) {
        self.take_all().for_each(|span| unsafe { libc::free(span.cast()) });
    }
}

fn add_all<T: Copy + core::ops::AddAssign>(to: *mut T, from: *const T, count: usize) {
    (0..count).for_each(|index| unsafe { *to.add(index) += *from.add(index) });
}

#[inline(always)]
fn for_each_float(span: *mut Span, mut visit: impl FnMut(*mut u8, usize, f64)) {
    let (Shape { start, count, step, lines, line, width, float }, mut next) = (unsafe { (*span).shape }, floats(span));
    for row in 0..lines as isize {
        for column in 0..count as isize {
            let (mut address, end) = (
                start.wrapping_offset(row.wrapping_mul(line).wrapping_add(column.wrapping_mul(step))),
                next.wrapping_add(width),
            );
            while next != end {
                let amount = read_float(next, float);
                if amount != 0.0 {
                    visit(address, float, amount);
                }
                (address, next) = (address.wrapping_add(float), next.wrapping_add(float));
            }
        }
    }
}
