//! What each level of a nested derivative keeps apart from the others. All of it lives in the arena.

use crate::context::Context;
use crate::fallback::handles::index_of;
use crate::memory::arena::zymase_shadow_allocate;

const SLOTS_IN_CHUNK: usize = 512;

/// An array that grows on demand, and whose new entries are all zeros.
struct Zeroed<T> {
    entries: *mut T,
    count: usize,
}

impl<T> Zeroed<T> {
    /// `this` is inside the context or its arena.
    #[inline]
    fn entry(this: *mut Self, context: *mut Context, index: usize) -> *mut T {
        unsafe {
            if index >= (*this).count {
                Self::grow(this, context, index);
            }
            (*this).entries.add(index)
        }
    }

    #[cold]
    #[inline(never)]
    fn grow(this: *mut Self, context: *mut Context, index: usize) {
        unsafe {
            let count = 2 * index + 4;
            let entries = zymase_shadow_allocate(&mut *context, count * size_of::<T>(), 8).cast::<T>();
            (*this).entries.copy_to_nonoverlapping(entries, (*this).count);
            *this = Zeroed { entries, count };
        }
    }
}

pub struct Tables(Zeroed<Table>);

impl Tables {
    pub fn reset(&mut self) {
        self.0.count = 0;
    }
}

pub struct Table {
    /// A slot never moves, because the tape may hold its address.
    chunks: Zeroed<*mut u8>,
    /// Added to this level's keys.
    pub salt: usize,
    /// The caller's store of sets, in pattern mode.
    pub sets: *mut u8,
}

pub fn table(context: *mut Context, number: usize) -> *mut Table {
    Zeroed::entry(unsafe { &raw mut (*context).tables.0 }, context, number)
}

/// The `unit` bytes that a table has for a handle. They start as zeros.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_slot(context: *mut Context, number: usize, unit: usize, handle: u64) -> *mut u8 {
    let index = index_of(handle);
    unsafe {
        let chunk = Zeroed::entry(&raw mut (*table(context, number)).chunks, context, index / SLOTS_IN_CHUNK);
        if (*chunk).is_null() {
            *chunk = zymase_shadow_allocate(&mut *context, SLOTS_IN_CHUNK * unit, 8);
        }
        (*chunk).add(index % SLOTS_IN_CHUNK * unit)
    }
}
