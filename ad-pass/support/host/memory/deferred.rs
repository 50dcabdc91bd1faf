//! What rules have saved for the reverse sweep, so that it is dropped even if that never comes.

use crate::context::Context;
use crate::memory::arena::zymase_shadow_allocate;
use core::ptr::null_mut;

type Discard = extern "C-unwind" fn(*mut u8);

/// Nested derivatives share the list, so its entries may leave in any order.
pub struct Deferred {
    older: *mut Deferred,
    /// The pointer that leads here.
    link: *mut *mut Deferred,
    discard: Discard,
    state: *mut u8,
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_defer(context: *mut Context, discard: Discard, state: *mut u8) -> *mut Deferred {
    unsafe {
        let entry = zymase_shadow_allocate(&mut *context, size_of::<Deferred>(), 8).cast::<Deferred>();
        let link = &raw mut (*context).deferred;
        let older = link.replace(entry);
        entry.write(Deferred { older, link, discard, state });
        if !older.is_null() {
            (*older).link = &raw mut (*entry).older;
        }
        entry
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_undefer(_: *mut Context, entry: *mut Deferred) {
    unsafe {
        let Deferred { older, link, .. } = entry.read();
        link.write(older);
        if !older.is_null() {
            (*older).link = link;
        }
    }
}

pub fn discard_all(context: &mut Context) {
    let mut next = core::mem::replace(&mut context.deferred, null_mut());
    while let Some(entry) = unsafe { next.as_ref() } {
        (entry.discard)(entry.state);
        next = entry.older;
    }
}
