//! Adjoints that wait, in `f64`, to be added to single floats of shadow memory.
//!
//! Each float has one cell, so its sum does not depend on where in a page the float happens to lie.

use crate::base::errors::Errors;
use crate::base::libc;
use crate::base::map::Map;
use core::ops::Range;

const CELLS: usize = 16;
/// Marks the key of a page of `f32`s.
const NARROW: usize = 1 << 63;

type Page = [f64; CELLS];

/// All zeros is empty.
pub struct Pages {
    pages: Map<Page>,
    /// About how many cells are in use. Unlike the number of pages, it is the same on every run.
    pub cells: usize,
    has_unaligned: bool,
}

impl Pages {
    pub const EMPTY: Self = Pages { pages: Map::EMPTY, cells: 0, has_unaligned: false };

    #[inline(always)]
    pub fn add(&mut self, errors: &Errors, address: *mut u8, width: usize, amount: f64) {
        let cell = self.cell(errors, address, width);
        self.cells += usize::from(*cell == 0.0);
        *cell += amount;
    }

    /// It is not counted.
    #[inline(always)]
    pub fn cell<'a>(&mut self, errors: &Errors, address: *mut u8, width: usize) -> &'a mut f64 {
        let (shift, tag) = if width == 4 { (2, NARROW) } else { (3, 0) };
        let index = (address.addr() >> shift) % CELLS;
        let key = (address.expose_provenance() - (index << shift)) | tag;
        let page = self.pages.find(key, |_| true).unwrap_or_else(|| self.create(errors, key));
        unsafe { &mut (*page)[index] }
    }

    /// The cell of an `f32`, unless it is zero.
    #[inline(always)]
    pub fn get_narrow(&self, address: *mut u8) -> Option<f64> {
        let index = (address.addr() >> 2) % CELLS;
        let page = self.pages.find((address.addr() - (index << 2)) | NARROW, |_| true)?;
        Some(unsafe { (*page)[index] }).filter(|&cell| cell != 0.0)
    }

    pub fn is_empty(&self) -> bool {
        self.pages.count == 0
    }

    /// Moves `count` consecutive `f32`s here, and leaves zeros.
    #[inline(always)]
    pub fn take_narrow(&mut self, errors: &Errors, mut first: *mut f32, mut count: usize) {
        while count != 0 {
            let index = (first.addr() >> 2) % CELLS;
            let (key, length) = ((first.expose_provenance() - (index << 2)) | NARROW, count.min(CELLS - index));
            let page = self.pages.find(key, |_| true).unwrap_or_else(|| self.create(errors, key));
            for offset in 0..length {
                let cell = unsafe { &mut *page.cast::<f64>().add(index + offset) };
                self.cells -= usize::from(*cell != 0.0);
                *cell += f64::from(unsafe { first.add(offset).read_unaligned() });
                self.cells += usize::from(*cell != 0.0);
                unsafe { first.add(offset).write_unaligned(0.0) };
            }
            (first, count) = (first.wrapping_add(length), count - length);
        }
    }

    /// Adds what it holds for the chosen `f32`s that start at these addresses back to them.
    ///
    /// It touches no other cell, so several threads may do this at once. The result is for [`Self::forget`].
    #[inline(always)]
    pub fn return_narrow(&self, addresses: Range<usize>, is_chosen: impl Fn(usize) -> bool) -> usize {
        const BYTES: usize = 4 * CELLS;
        let (first, mut emptied) = (addresses.start - addresses.start % BYTES, 0);
        let mut empty = |key: usize, page: *mut Page| {
            let cells_before = |address: usize| address.saturating_sub(key & !NARROW).div_ceil(4).min(CELLS);
            for index in cells_before(addresses.start)..cells_before(addresses.end) {
                let (address, cell) = ((key & !NARROW) + 4 * index, page.cast::<f64>().wrapping_add(index));
                if is_chosen(address) && unsafe { *cell } != 0.0 {
                    let float = core::ptr::with_exposed_provenance_mut::<f32>(address);
                    unsafe { float.write_unaligned((f64::from(float.read_unaligned()) + cell.replace(0.0)) as f32) };
                    emptied += 1;
                }
            }
        };
        if (addresses.end - first) / BYTES > 4 * self.pages.count {
            self.pages.for_each(empty);
        } else {
            // The key of a float that is not aligned is not either.
            for offset in 0..if self.has_unaligned { 4 } else { 1 } {
                for key in (first..addresses.end).step_by(BYTES).map(|start| (start + offset) | NARROW) {
                    self.pages.find(key, |_| true).into_iter().for_each(|page| empty(key, page));
                }
            }
        }
        emptied
    }

    /// Notes that so many cells have been emptied.
    pub fn forget(&mut self, errors: &Errors, emptied: usize) {
        self.cells -= emptied;
        if self.cells != 0 && 2 * self.cells < self.pages.count {
            self.drop_empty_pages(errors);
        }
    }

    fn drop_empty_pages(&mut self, errors: &Errors) {
        let mut all = Map::EMPTY;
        all.reserve(errors, self.cells);
        core::mem::swap(&mut all, &mut self.pages);
        all.drain(|key, page| match unsafe { &*page }.iter().any(|&cell| cell != 0.0) {
            true => self.pages.insert(key, page),
            false => unsafe { libc::free(page.cast()) },
        });
    }

    #[inline(never)]
    fn create(&mut self, errors: &Errors, key: usize) -> *mut Page {
        self.pages.reserve(errors, 1);
        let page = errors.checked(libc::malloc(size_of::<Page>())).cast::<Page>();
        unsafe { page.write([0.0; CELLS]) };
        self.pages.insert(key, page);
        self.has_unaligned |= !key.is_multiple_of(4);
        page
    }

    /// Leaves `other` empty.
    pub fn absorb(&mut self, errors: &Errors, other: &mut Pages) {
        if self.pages.count < other.pages.count {
            core::mem::swap(self, other);
        }
        if other.pages.count != 0 {
            self.pages.reserve(errors, other.pages.count);
        }
        self.cells += core::mem::take(&mut other.cells);
        self.has_unaligned |= other.has_unaligned;
        other.pages.drain(|key, page| match self.pages.find(key, |_| true) {
            None => self.pages.insert(key, page),
            Some(own) => unsafe {
                for (cell, amount) in (*own).iter_mut().zip(*page) {
                    self.cells = self.cells.wrapping_sub(usize::from((*cell != 0.0) & (amount != 0.0)));
                    *cell += amount;
                }
                libc::free(page.cast());
            },
        });
    }

    /// Visits the address, width and amount of each float whose amount is not zero.
    pub fn for_each(&self, mut visit: impl FnMut(*mut u8, usize, f64)) {
        self.pages.for_each(|key, page| {
            let width = if key & NARROW != 0 { 4 } else { 8 };
            let first = core::ptr::with_exposed_provenance_mut::<u8>(key & !NARROW);
            let cells = unsafe { &*page }.iter().enumerate().filter(|cell| *cell.1 != 0.0);
            cells.for_each(|(index, &amount)| visit(first.wrapping_add(index * width), width, amount));
        });
    }

    pub fn clear(&mut self) {
        self.pages.drain(|_, page| unsafe { libc::free(page.cast()) });
        self.cells = 0;
    }
}
