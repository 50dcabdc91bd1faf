//! Shadows for memory that was there before the call: captured workspaces, statics and thread-locals.
//!
//! A pointer to such memory has a null shadow, and its shadow bytes are looked up by a *key* made from its
//! address. The argument is never found this way, so a constant that shares its address stays constant. Keys move as
//! pointers do, so an enclosing derivative treats them as the addresses of outside memory, and makes keys of them.

use crate::context::Context;
use crate::fallback::tables::table;
use crate::memory::arena::zymase_shadow_allocate;
use core::ptr::null_mut;

const PAGE: usize = 256;
/// Set in no address.
const IS_KEY: usize = 1 << 63;

/// A hash table of pages, in the arena.
pub struct KeyedShadows {
    entries: *mut Entry,
    capacity: usize,
    count: usize,
    /// How many derivatives have begun in this context.
    runs: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    page: usize,
    bytes: *mut u8,
}

impl KeyedShadows {
    pub fn reset(&mut self) {
        *self = KeyedShadows { entries: null_mut(), capacity: 0, count: 0, runs: 0 };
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
    let grown = KeyedShadows { entries, capacity, ..context.keyed };
    let old = core::mem::replace(&mut context.keyed, grown);
    for index in 0..old.capacity {
        let entry = unsafe { old.entries.add(index).read() };
        if !entry.bytes.is_null() {
            *context.keyed.entry(entry.page) = entry;
        }
    }
}

/// Moves a derivative's keys far from those of every other run in this context.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_begin(context: *mut Context, number: usize, _unit: usize) {
    unsafe {
        (*context).keyed.runs += 1;
        (*table(context, number)).salt = (*context).keyed.runs.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_mul(PAGE);
    }
}

/// The key of an address, where each byte has `unit` shadow bytes. The keys of one object are contiguous.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_key(context: *mut Context, number: usize, unit: usize, address: *const u8) -> *mut u8 {
    let salt = unsafe { (*table(context, number)).salt };
    core::ptr::without_provenance_mut(IS_KEY | address.addr().wrapping_mul(unit).wrapping_add(salt) & (IS_KEY / 2 - 1))
}

/// A shadow's address, or a key.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Place(*mut u8);

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Up,
    Down,
}

impl Place {
    fn key(self, offset: usize) -> Option<usize> {
        (self.0.addr() & IS_KEY != 0).then(|| self.0.addr().wrapping_add(offset))
    }

    /// The shadow byte at `offset`, or null if it has none yet.
    fn find(self, context: &mut Context, offset: usize) -> *mut u8 {
        let Some(key) = self.key(offset) else { return self.0.wrapping_add(offset) };
        let page = if context.keyed.count == 0 { null_mut() } else { context.keyed.entry(key / PAGE).bytes };
        if page.is_null() { page } else { page.wrapping_add(key % PAGE) }
    }

    fn create(self, context: &mut Context, offset: usize) -> *mut u8 {
        if context.keyed.count * 2 >= context.keyed.capacity {
            grow(context);
        }
        let page = self.0.addr().wrapping_add(offset) / PAGE;
        *context.keyed.entry(page) = Entry { page, bytes: zymase_shadow_allocate(context, PAGE, 1) };
        context.keyed.count += 1;
        self.find(context, offset)
    }

    /// How many bytes from `offset` on are contiguous.
    fn run(self, offset: usize, way: Way) -> usize {
        self.key(offset).map_or(usize::MAX, |key| if way == Way::Up { PAGE - key % PAGE } else { (key - 1) % PAGE + 1 })
    }
}

/// Copies shadow bytes, as `memmove` would.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_keyed_copy(context: &mut Context, to: Place, from: Place, size: usize) {
    let way = if to.0 <= from.0 { Way::Up } else { Way::Down };
    let mut left = size;
    while left > 0 {
        let edge = if way == Way::Up { size - left } else { left };
        let length = left.min(to.run(edge, way)).min(from.run(edge, way));
        let offset = if way == Way::Up { edge } else { edge - length };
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

/// Copies the shadow bytes that are not zero.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_keyed_merge(context: &mut Context, to: Place, from: Place, size: usize) {
    for offset in 0..size {
        if let Some(&byte @ 1..) = unsafe { from.find(context, offset).as_ref() } {
            let found = to.find(context, offset);
            unsafe { if found.is_null() { to.create(context, offset) } else { found }.write(byte) };
        }
    }
}

/// Marks bytes as constant, or with a `byte` that is not zero, as poison.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_keyed_fill(context: &mut Context, place: Place, byte: u8, size: usize) {
    let mut offset = 0;
    while offset < size {
        let length = (size - offset).min(place.run(offset, Way::Up));
        let bytes = place.find(context, offset);
        if !bytes.is_null() {
            unsafe { bytes.write_bytes(byte, length) };
        } else if byte != 0 {
            unsafe { place.create(context, offset).write_bytes(byte, length) };
        }
        offset += length;
    }
}

/// Visits, a piece at a time, two bytes of notes for each byte of memory. No derivative's keys lead there.
pub fn for_each_note(
    context: &mut Context,
    start: *const u8,
    size: usize,
    mut visit: impl FnMut(usize, &mut [[u8; 2]]),
) {
    let (place, mut offset) = (Place(core::ptr::without_provenance_mut(IS_KEY | (IS_KEY / 2) | (start.addr() * 2))), 0);
    while offset < size {
        let length = (size - offset).min(place.run(2 * offset, Way::Up) / 2);
        let found = place.find(context, 2 * offset);
        let notes = if found.is_null() { place.create(context, 2 * offset) } else { found };
        visit(offset, unsafe { core::slice::from_raw_parts_mut(notes.cast(), length) });
        offset += length;
    }
}
