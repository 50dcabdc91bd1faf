//! Shadows for memory that was there before the call: captured workspaces, statics and thread-locals.
//!
//! A pointer to such memory has a null shadow, and its shadow bytes are looked up by address. The argument is never
//! found this way, so a constant that shares its address stays constant.

use crate::arena::zymase_shadow_allocate;
use crate::context::Context;
use core::ptr::null_mut;

const PAGE: usize = 256;

/// A hash table of pages, in the arena.
pub struct KeyedShadows {
    entries: *mut Entry,
    capacity: usize,
    count: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    page: usize,
    bytes: *mut u8,
}

impl KeyedShadows {
    pub fn reset(&mut self) {
        *self = KeyedShadows { entries: null_mut(), capacity: 0, count: 0 };
    }

    /// The entry for a page, or the empty one where it belongs.
    fn entry(&mut self, page: usize) -> &mut Entry {
        let mut index = page.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        loop {
            let entry = unsafe { &mut *self.entries.add(index & (self.capacity - 1)) };
            if entry.bytes.is_null() || entry.page == page {
                return entry;
            }
            index += 1;
        }
    }
}

fn grow(context: &mut Context) {
    let capacity = (context.keyed.capacity * 2).max(64);
    let entries = zymase_shadow_allocate(context, capacity * size_of::<Entry>(), 8).cast();
    let grown = KeyedShadows { entries, capacity, count: context.keyed.count };
    let old = core::mem::replace(&mut context.keyed, grown);
    for index in 0..old.capacity {
        let entry = unsafe { old.entries.add(index).read() };
        if !entry.bytes.is_null() {
            *context.keyed.entry(entry.page) = entry;
        }
    }
}

/// One end of a copy.
#[derive(Clone, Copy)]
struct Place {
    primal: usize,
    shadow: *mut u8,
}

impl Place {
    /// The shadow byte at `offset`, or null if it has none yet.
    fn find(self, context: &mut Context, offset: usize) -> *mut u8 {
        if !self.shadow.is_null() {
            return self.shadow.wrapping_add(offset);
        }
        let address = self.primal + offset;
        let page = if context.keyed.count == 0 { null_mut() } else { context.keyed.entry(address / PAGE).bytes };
        if page.is_null() { page } else { page.wrapping_add(address % PAGE) }
    }

    fn create(self, context: &mut Context, offset: usize) -> *mut u8 {
        if context.keyed.count * 2 >= context.keyed.capacity {
            grow(context);
        }
        let page = (self.primal + offset) / PAGE;
        *context.keyed.entry(page) = Entry { page, bytes: zymase_shadow_allocate(context, PAGE, 1) };
        context.keyed.count += 1;
        self.find(context, offset)
    }

    /// How many bytes from `offset` on are contiguous, going up or down.
    fn run(self, offset: usize, up: bool) -> usize {
        match (self.shadow.is_null(), up) {
            (false, _) => usize::MAX,
            (true, true) => PAGE - (self.primal + offset) % PAGE,
            (true, false) => (self.primal + offset - 1) % PAGE + 1,
        }
    }
}

/// Copies shadow bytes, as `memmove` would. Either shadow may be null.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_mirror_copy(context: &mut Context, to: *const u8, to_shadow: *mut u8, from: *const u8, from_shadow: *mut u8, size: usize) {
    let (to, from) = (Place { primal: to.addr(), shadow: to_shadow }, Place { primal: from.addr(), shadow: from_shadow });
    let up = to.primal <= from.primal;
    let mut left = size;
    while left > 0 {
        let edge = if up { size - left } else { left };
        let length = left.min(to.run(edge, up)).min(from.run(edge, up));
        let offset = if up { edge } else { edge - length };
        left -= length;
        let (source, target) = (from.find(context, offset), to.find(context, offset));
        unsafe {
            match (source.is_null(), target.is_null()) {
                (true, true) => {}
                (true, false) => target.write_bytes(0, length),
                (false, true) => source.copy_to(to.create(context, offset), length),
                (false, false) => source.copy_to(target, length),
            }
        }
    }
}

/// Marks bytes as constant. The shadow may be null.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_mirror_clear(context: &mut Context, primal: *const u8, shadow: *mut u8, size: usize) {
    let place = Place { primal: primal.addr(), shadow };
    let mut offset = 0;
    while offset < size {
        let length = (size - offset).min(place.run(offset, true));
        let bytes = place.find(context, offset);
        if !bytes.is_null() {
            unsafe { bytes.write_bytes(0, length) };
        }
        offset += length;
    }
}
