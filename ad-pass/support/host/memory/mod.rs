//! Tapes, and the kinds of shadow block, which differ in when they are freed.

pub mod arena;
pub mod caller_owned;
pub mod deferred;
mod stand_ins;
pub mod tape;
pub mod transient;

use crate::context::Context;

/// The bytes on the tapes and in the arena, plus a constant.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_in_use(context: &Context) -> usize {
    context.tapes.iter().map(|tape| tape.used()).sum::<usize>() + context.arena.handed_out
}
