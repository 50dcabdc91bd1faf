//! Forward mode's shadow blocks, which are freed with their primal memory. A list holds those that are left at the end.

use crate::base::libc;
use crate::context::Context;
use core::ptr::null_mut;

pub struct Transients {
    first: *mut Header,
}

/// Lies just before a block. The size comes last, as it does for a block of the arena.
#[repr(C)]
struct Header {
    previous: *mut Header,
    next: *mut Header,
    allocation: *mut u8,
    size: usize,
}

impl Transients {
    pub fn reset(&mut self) {
        while !self.first.is_null() {
            self.remove(self.first);
        }
    }

    /// Leaves `other` empty.
    pub fn take_over(&mut self, other: &mut Transients) {
        let mut headers =
            core::iter::successors(unsafe { other.first.as_mut() }, |header| unsafe { header.next.as_mut() });
        let Some(last) = headers.find(|header| header.next.is_null()) else { return };
        last.next = core::mem::replace(&mut self.first, core::mem::replace(&mut other.first, null_mut()));
        if let Some(next) = unsafe { last.next.as_mut() } {
            next.previous = last;
        }
    }

    fn remove(&mut self, header: *mut Header) {
        unsafe {
            let Header { previous, next, allocation, .. } = header.read();
            *previous.as_mut().map_or(&mut self.first, |previous| &mut previous.next) = next;
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            libc::free(allocation);
        }
    }
}

/// A zeroed block. `align` is a power of two.
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C-unwind" fn zymase_transient_allocate(context: &mut Context, size: usize, align: usize) -> *mut u8 {
    let align = align.max(16);
    let allocation = context.errors.checked(libc::malloc(size.saturating_add(size_of::<Header>() + align - 16)));
    let block = allocation.map_addr(|start| (start + size_of::<Header>() + align - 1) & !(align - 1));
    unsafe {
        let header = block.cast::<Header>().sub(1);
        let next = core::mem::replace(&mut context.transients.first, header);
        header.write(Header { previous: null_mut(), next, allocation, size });
        if let Some(next) = next.as_mut() {
            next.previous = header;
        }
        block.write_bytes(0, size);
    }
    block
}

/// The block may be null.
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C-unwind" fn zymase_transient_release(context: &mut Context, block: *mut u8) {
    if !block.is_null() {
        context.transients.remove(block.cast::<Header>().wrapping_sub(1));
    }
}
