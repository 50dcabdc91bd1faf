//! Room on the stack for recursive values, such as long lists.
//!
//! A walk takes more stack for each level than `clone` or `drop` does, and a derivative more still. So both run on a
//! large stack of their own, of which only the pages that they reach take memory. Code that is being differentiated
//! cannot change stacks, and stays on the one that its request chose.

use std::cell::Cell;
use std::ffi::c_int;

use corosensei::stack::{DefaultStack, Stack};

use super::primitives::__zymase_is_differentiated;

const MEGABYTE: usize = 1 << 20;

/// What a new stack has beyond the room that was asked for. It also serves results, whose depth is not known before.
const SLACK: usize = 256 * MEGABYTE;
/// A walk moves on to another stack once less than this is left.
const WALK_ROOM: usize = 4 * MEGABYTE;
/// Each run of floats in an argument may be one more level, for the witness and for a recursive loss.
const ROOM_PER_ENTRY: usize = 8 << 10;
/// A stack that was used deeper than this is freed, so that an idle thread holds little memory.
const MOST_KEPT: usize = MEGABYTE;

const PAGE: usize = 4096;
const MADV_NOHUGEPAGE: c_int = 15;

unsafe extern "C" {
    fn madvise(start: usize, length: usize, advice: c_int) -> c_int;
    fn mincore(start: usize, length: usize, residence: *mut u8) -> c_int;
}

#[derive(Clone, Copy)]
struct Bounds {
    lowest: usize,
    size: usize,
}

thread_local! {
    /// Those of the stack that this thread has moved to, if any.
    static CURRENT: Cell<Bounds> = const { Cell::new(Bounds { lowest: 0, size: 0 }) };
    static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) };
}

#[inline]
fn lacks(room: usize) -> bool {
    if __zymase_is_differentiated() {
        return false;
    }
    let (here, Bounds { lowest, size }) = (0_u8, CURRENT.get());
    !(room..size).contains(&(&raw const here).addr().wrapping_sub(lowest))
}

/// Whether a walk has to go on in [`on_large_stack`].
#[inline]
pub fn lacks_room() -> bool {
    lacks(WALK_ROOM)
}

/// Runs `walk` where it does not lack room.
#[inline]
pub fn on_large_stack<R>(walk: impl FnOnce() -> R) -> R {
    move_to_stack(WALK_ROOM, walk)
}

/// Evaluates a request with room for all the levels of its values, if the constant says that they may be deep.
macro_rules! with_room_if {
    ($may_be_deep:expr, $request:expr) => {
        $crate::calls::stack::with_room_if!($may_be_deep, 0, $request)
    };
    ($may_be_deep:expr, $entries:expr, $request:expr) => {
        if const { $may_be_deep } { $crate::calls::stack::with_room($entries, || $request) } else { $request }
    };
}

pub(crate) use with_room_if;

/// Runs `request`, whose argument has this many entries.
#[inline]
pub fn with_room<R>(entries: usize, request: impl FnOnce() -> R) -> R {
    let room = entries.saturating_mul(ROOM_PER_ENTRY).saturating_add(SLACK / 2);
    if lacks(room) { move_to_stack(room, request) } else { request() }
}

/// To the pass, a loss's call through a pointer may reach any function of that signature. The integers, which mean
/// nothing, keep whole requests out of that set.
type Call = unsafe fn(slots: *mut (), u16, u128);

/// `f` is called through a pointer, so that the call chain of an error leads to the user and not into corosensei.
#[inline(never)]
fn move_to_stack<F: FnOnce() -> R, R>(room: usize, f: F) -> R {
    unsafe fn call<F: FnOnce() -> R, R>(slots: *mut (), _: u16, _: u128) {
        // SAFETY: these are the slots below.
        let (f, result) = unsafe { &mut *slots.cast::<(Option<F>, Option<R>)>() };
        *result = f.take().map(|f| f());
    }
    let mut slots = (Some(f), None::<R>);
    // SAFETY: `call` suits the slots.
    unsafe { switch(room, call::<F, R>, (&raw mut slots).cast()) };
    slots.1.expect("the closure has run")
}

/// # Safety
/// `call` may be called on `slots`.
#[inline(never)]
unsafe fn switch(room: usize, call: Call, slots: *mut ()) {
    struct Restore(Bounds);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let size = |stack: &DefaultStack| stack.base().get() - stack.limit().get();
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let mut stack = spare.filter(|stack| size(stack) >= room.saturating_add(WALK_ROOM)).unwrap_or_else(|| map(room));
    let _restore = Restore(CURRENT.replace(Bounds { lowest: stack.limit().get(), size: size(&stack) }));
    corosensei::on_stack(&mut stack, || {
        // This closure's own signature is a common one, so the pass must see that it leads nowhere.
        if !__zymase_is_differentiated() {
            // SAFETY: the caller vouches for it.
            unsafe { call(slots, 0, 0) }
        }
    });
    if !was_used_deeply(&stack) {
        // A thread that is ending keeps none.
        _ = SPARE.try_with(|spare| spare.set(Some(stack)));
    }
}

/// The room is a generous guess, so where the system refuses it, less will do.
fn map(room: usize) -> DefaultStack {
    let mut size = room.min(usize::MAX / 4) + SLACK;
    loop {
        match DefaultStack::new(size) {
            Ok(stack) => {
                // A huge page would make the first call look deep.
                // SAFETY: the advice changes no bytes.
                unsafe { madvise(stack.base().get() - MOST_KEPT, MOST_KEPT, MADV_NOHUGEPAGE) };
                return stack;
            }
            Err(_) if size >= 4 * WALK_ROOM => size /= 2,
            Err(error) => panic!("cannot map a stack for a recursive value: {error}"),
        }
    }
}

/// A page takes memory only once it has been touched, and calls touch each page on their way down.
fn was_used_deeply(stack: &DefaultStack) -> bool {
    let mut residence = 0;
    // SAFETY: the kernel writes one byte for the one page.
    unsafe { mincore(stack.base().get() - MOST_KEPT, PAGE, &mut residence) != 0 || residence & 1 != 0 }
}
