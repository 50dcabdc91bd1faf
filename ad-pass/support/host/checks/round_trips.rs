//! What a call knows of the active values that have left it, and of whether they can have come back.

use crate::base::limits::number_after;
use crate::context::Context;
use crate::fallback::keyed::for_each_note;

#[derive(Clone, Copy, Default)]
pub struct Trips {
    /// One bit for each medium.
    pub sent: usize,
    threads: Threads,
}

/// All zeros is the first.
#[derive(Clone, Copy, Default, PartialEq)]
enum Threads {
    #[default]
    Unaware,
    /// An active value is where they can see it.
    Shown,
    /// What they have made of it may be visible here.
    MayHaveAnswered,
    /// The process has no others.
    None,
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_note_sent(context: &mut Context, media: usize) {
    context.trips.sent |= media;
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_was_sent(context: &Context, medium: usize) -> usize {
    context.trips.sent & medium
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_publish(context: &mut Context) {
    if context.trips.threads == Threads::Unaware {
        context.trips.threads = Threads::Shown;
    }
}

/// Comes before each lock or atomic read of outside memory.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_synchronise(context: &mut Context) {
    if context.trips.threads == Threads::Shown {
        let is_alone = number_after(c"/proc/self/status", b"Threads:") == Some(1);
        context.trips.threads = if is_alone { Threads::None } else { Threads::MayHaveAnswered };
    }
}

/// Notes the bytes as they are, which the loss has written or could read before any answer.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_remember(context: &mut Context, start: *const u8, size: usize) {
    let size = if start.is_null() || context.trips.threads == Threads::None { 0 } else { size };
    for_each_note(context, start, size, |offset, notes| {
        for (index, note) in notes.iter_mut().enumerate() {
            *note = [1, unsafe { start.add(offset + index).read_volatile() }];
        }
    });
}

/// Returns `size` if another thread may have computed these bytes from an active value, and otherwise zero.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_is_answer(context: &mut Context, start: *const u8, size: usize) -> usize {
    if context.trips.threads != Threads::MayHaveAnswered {
        zymase_remember(context, start, size);
        return 0;
    }
    let mut is_known = true;
    for_each_note(context, start, size, |offset, notes| {
        for (index, note) in notes.iter().enumerate() {
            is_known &= *note == [1, unsafe { start.add(offset + index).read_volatile() }];
        }
    });
    if is_known { 0 } else { size }
}
