//! Memory that is shared with code that we cannot see: shadows that a C caller is left with, and what rules are given.

use crate::base::libc;
use crate::context::Context;
use core::ptr::null_mut;

/// C++'s `operator delete` takes up to three arguments, and `free` ignores the others.
type Free = unsafe extern "C" fn(*mut u8, usize, usize);

struct Entry {
    next: *mut Entry,
    block: *mut u8,
    free: Option<Free>,
    arguments: [usize; 2],
}

pub struct CallerOwned {
    /// The shadows that this call allocated, whose values are still alive. The newest comes first.
    live: *mut Entry,
    /// To be freed when the call ends.
    dead: *mut Entry,
    sink: *mut u8,
}

/// Address space, not memory: only the pages that a rule writes exist.
const SINK_SIZE: usize = 1 << 36;

impl CallerOwned {
    #[inline]
    pub fn reset(&mut self) {
        if !(self.live.is_null() && self.dead.is_null() && self.sink.is_null()) {
            self.clear();
        }
    }

    #[cold]
    #[inline(never)]
    fn clear(&mut self) {
        for list in [&mut self.live, &mut self.dead] {
            while let Some(entry) = unsafe { list.as_ref() } {
                if let Some(free) = entry.free {
                    unsafe { free(entry.block, entry.arguments[0], entry.arguments[1]) };
                }
                unsafe { libc::free(core::mem::replace(list, entry.next).cast()) };
            }
        }
        if !self.sink.is_null() {
            unsafe { libc::munmap(core::mem::replace(&mut self.sink, null_mut()), SINK_SIZE) };
        }
    }
}

fn new_entry(context: &Context, entry: Entry) -> *mut Entry {
    let place = context.errors.checked(libc::malloc(size_of::<Entry>())).cast::<Entry>();
    unsafe { place.write(entry) };
    place
}

/// A zeroed block that the caller can free as it frees the value. `align` is a power of two.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_caller_owned_allocate(context: &mut Context, size: usize, align: usize) -> *mut u8 {
    let block = context.errors.checked(libc::memalign(align.max(16), size.max(1)));
    unsafe { block.write_bytes(0, libc::malloc_usable_size(block)) };
    context.caller_owned.live =
        new_entry(context, Entry { next: context.caller_owned.live, block, free: None, arguments: [0; 2] });
    block
}

/// Likewise, as Eigen lays out its blocks when `malloc` does not align them enough.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_caller_owned_allocate_with_header(context: &mut Context, size: usize, _: usize) -> *mut u8 {
    const WIDEST_VECTOR: usize = 64;
    let start = zymase_caller_owned_allocate(context, size.saturating_add(WIDEST_VECTOR), WIDEST_VECTOR);
    let block = start.wrapping_add(WIDEST_VECTOR);
    unsafe {
        block.cast::<*mut u8>().sub(1).write(start);
        ((*context.caller_owned.live).block, (*context.caller_owned.live).arguments[0]) = (block, WIDEST_VECTOR);
    }
    block
}

unsafe extern "C" fn free_shadow(block: *mut u8, header: usize, _: usize) {
    unsafe { libc::free(block.sub(header)) }
}

/// Any other shadow, such as one that the caller made, is left alone.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_caller_owned_release(context: &mut Context, block: *mut u8) {
    let mut link = &raw mut context.caller_owned.live;
    while let Some(entry) = unsafe { (*link).as_mut() } {
        if entry.block == block {
            unsafe { *link = core::mem::replace(&mut entry.next, context.caller_owned.dead) };
            entry.free = Some(free_shadow);
            context.caller_owned.dead = entry;
            return;
        }
        link = &raw mut entry.next;
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_caller_owned_size(_: &Context, block: *mut u8) -> usize {
    unsafe { libc::malloc_usable_size(block) }
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_free_later(context: &mut Context, free: Free, block: *mut u8, a: usize, b: usize) {
    context.caller_owned.dead =
        new_entry(context, Entry { next: context.caller_owned.dead, block, free: Some(free), arguments: [a, b] });
}

/// The shadow that a rule gets for a constant of unknown length.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_sink(context: &mut Context) -> *mut u8 {
    if context.caller_owned.sink.is_null() {
        let flags = libc::PRIVATE_ANONYMOUS | libc::UNRESERVED;
        let sink = unsafe { libc::mmap(null_mut(), SINK_SIZE, libc::READ_WRITE, flags, -1, 0) };
        context.caller_owned.sink = context.errors.checked(if sink.addr() == usize::MAX { null_mut() } else { sink });
    }
    // A rule may count from the middle of an array.
    context.caller_owned.sink.wrapping_add(SINK_SIZE / 16)
}
