//! The per-thread pool of contexts, which lets the next call reuse the memory of the last.

use crate::base::errors::{OUT_OF_MEMORY, Sink, report};
use crate::base::libc;
use crate::context::Context;
use crate::loops::workers::drop_loops;
use crate::memory::tape::Tape;
use core::ffi::{c_int, c_uint};

// All the derivatives of a program share one pool.
#[unsafe(export_name = "zymase_pool_once")]
static mut POOL_ONCE: c_int = 0;
#[unsafe(export_name = "zymase_pool")]
static mut POOL: c_uint = 0;

extern "C" fn create_pool() {
    unsafe { libc::pthread_key_create(&raw mut POOL, destroy_pool) };
}

extern "C" fn destroy_pool(first: *mut u8) {
    let mut next = first.cast::<Context>();
    while let Some(context) = unsafe { next.as_mut() } {
        core::iter::from_fn(|| context.worker.take_spare()).for_each(|worker| destroy_pool(worker.cast()));
        context.tapes.iter_mut().for_each(Tape::destroy);
        context.arena.destroy();
        context.slots.destroy();
        unsafe { libc::free(core::mem::replace(&mut next, context.next_idle).cast()) };
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_acquire(sink: Sink) -> *mut Context {
    unsafe {
        libc::pthread_once(&raw mut POOL_ONCE, create_pool);
        let mut context = libc::pthread_getspecific(POOL).cast::<Context>();
        if context.is_null() {
            context = libc::calloc(1, size_of::<Context>()).cast();
            if context.is_null() {
                report(sink, OUT_OF_MEMORY.as_ptr());
            }
        }
        libc::pthread_setspecific(POOL, (*context).next_idle.cast());
        (*context).errors.sink = sink;
        (*context).watch.start();
        context
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_release(context: *mut Context) {
    drop_loops(context);
    let context = unsafe { &mut *context };
    context.clear();
    unsafe {
        context.next_idle = libc::pthread_getspecific(POOL).cast();
        let (trims, context) = (context.trims, (&raw mut *context).cast());
        libc::pthread_setspecific(POOL, if trims { core::ptr::null_mut() } else { context });
        if trims {
            destroy_pool(context);
        }
    }
}

/// Ends a call that has run to its end.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_finish(context: *mut Context) {
    let (sink, error) = unsafe { ((*context).errors.sink, (*context).errors.first()) };
    // The error's text may be in the context.
    unsafe { (*context).trims &= error.is_null() };
    zymase_release(context);
    if !error.is_null() {
        report(sink, error);
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_trim(context: &mut Context) {
    context.trims = true;
}
