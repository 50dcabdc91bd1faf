//! The state that a checkpoint keeps, and how a replay borrows the program's memory and gives it back.

pub mod blocks;
mod frozen;
pub mod log;

use crate::base::libc;
use crate::base::list::List;
use crate::context::Context;
use crate::memory::arena::{zymase_arena_mark, zymase_arena_rewind};
use crate::memory::zymase_in_use;
use blocks::Block;
use core::ffi::c_char;
use core::ops::Range;
use core::ptr::null_mut;
use log::went_astray;
use zymase_abi::request::Allocator;
use zymase_abi::support::block::{IS_PACKED, IS_WRITTEN};

const WORD: usize = size_of::<usize>();
/// A program may keep a tag in the others.
const ADDRESS_BITS: usize = (1 << 48) - 1;

pub struct Checkpoints {
    /// They are reversed last first.
    latest: *mut Checkpoint,
    count: usize,
    /// How many are being replayed or reversed.
    pub depth: usize,
    /// In a replay's forward sweep, how many blocks were made before it. Otherwise zero.
    births_before_replay: usize,
    /// For [`zymase_over_budget`].
    message: [c_char; 2048],
}

struct Checkpoint {
    previous: *mut Checkpoint,
    pinned: List<Pinned>,
    /// Its parts of the log and of the shadows' numbers.
    log: Range<usize>,
    shadows: Range<usize>,
    /// As they were before the replay.
    births: usize,
    mark: *mut u8,
    /// What [`zymase_saved_bytes`] was once it had been made. All that came later is gone by its replay.
    saved_bytes: usize,
    hindsight: usize,
}

#[derive(Clone, Copy)]
struct Pinned {
    block: *mut Block,
    /// The block's bytes, then room for those of its shadow that are pointers. Null if they cannot have changed.
    copy: *mut u8,
}

fn copy_size(block: &Block) -> usize {
    if !block.shadow_pointers.is_empty() && !block.shadow.is_null() { 2 * block.size } else { block.size }
}

impl Checkpoint {
    /// Exchanges the blocks' bytes with the copies. The adjoints in their shadows stay.
    fn swap(&self) {
        for &mut Pinned { block, copy } in self.pinned.items().iter_mut().filter(|pinned| !pinned.copy.is_null()) {
            unsafe {
                let block = &*block;
                core::ptr::swap_nonoverlapping(block.start, copy, block.size);
                block.for_each_shadow_pointer(|shadow, offset, size| {
                    core::ptr::swap_nonoverlapping(shadow, copy.add(block.size + offset), size)
                });
            }
        }
    }
}

/// Pins and copies the blocks that `env` leads to.
///
/// Where a pointer may be, any word that looks like one counts. A block too many only takes room, since a replay gives
/// its bytes back unread.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_checkpoint_begin(
    context: &mut Context,
    env: *const u8,
    allocator: *const Allocator,
) -> *mut Checkpoint {
    let checkpoint = context.errors.checked(libc::malloc(size_of::<Checkpoint>())).cast::<Checkpoint>();
    let previous = core::mem::replace(&mut context.checkpoints.latest, checkpoint);
    let (log, shadows) = (context.log.cursor..0, context.blocks.next_shadow..0);
    let pinned = unsafe {
        let (pinned, births, mark, saved_bytes, hindsight) = (List::EMPTY, 0, null_mut(), 0, 0);
        checkpoint.write(Checkpoint { previous, pinned, log, shadows, births, mark, saved_bytes, hindsight });
        &mut (*checkpoint).pinned
    };
    context.checkpoints.count += 1;
    context.reset_checkpoints = Some(reset);
    context.blocks.allocator = allocator;
    context.blocks.untaped_since = core::num::NonZero::new(context.blocks.births + 1);

    let (mut next, number) = (0, context.checkpoints.count);
    // Only a stale word leads a replay to another block, whose shadow may have gone with a later checkpoint.
    let is_in_reach = |block: &Block| block.pins != 0 || block.birth > context.checkpoints.births_before_replay;
    let pin = |pinned: &mut List<Pinned>, address: usize| {
        if let Some(block) =
            context.blocks.around(address).filter(|block| block.pinned_by != number && is_in_reach(block))
        {
            (block.pins, block.pinned_by) = (block.pins + 1, number);
            pinned.push(&context.errors, Pinned { block, copy: null_mut() });
        }
    };
    pin(pinned, env.addr());
    while let Some(block) = pinned.items().get(next).map(|pinned| unsafe { &*pinned.block }) {
        let (mut at, step) = (0, if block.flags & IS_PACKED != 0 { 1 } else { WORD });
        while !block.pointers.is_empty() && at + WORD <= block.size {
            if block.pointers.contains(at / WORD) {
                pin(pinned, usize::from_ne_bytes(unsafe { frozen::copy(block.start.add(at), WORD) }) & ADDRESS_BITS);
            }
            at += step;
        }
        next += 1;
    }
    for Pinned { block, copy } in pinned.items() {
        let block = unsafe { &mut **block };
        context.blocks.saved_bytes = context.blocks.saved_bytes.wrapping_add(copy_size(block) + size_of::<Block>());
        if block.flags & IS_WRITTEN != 0 {
            (*copy, block.copy) = (context.errors.checked(libc::malloc(copy_size(block) + 1)), &raw mut *copy);
            unsafe {
                block.start.copy_to_nonoverlapping(*copy, block.size);
                block.for_each_shadow_pointer(|shadow, offset, size| {
                    shadow.copy_to_nonoverlapping(copy.add(block.size + offset), size)
                });
            }
        }
    }
    unsafe { (*checkpoint).saved_bytes = zymase_saved_bytes(context) };
    checkpoint
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_checkpoint_end(context: &mut Context, checkpoint: &mut Checkpoint) {
    context.blocks.untaped_since = None;
    blocks::free_retired(context);
    (checkpoint.log.end, checkpoint.shadows.end) = (context.log.cursor, context.blocks.next_shadow);
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_replay_begin(context: &mut Context, checkpoint: &mut Checkpoint) {
    context.errors.raise_if_failed();
    checkpoint.swap();
    (context.log.cursor, context.blocks.next_shadow) = (checkpoint.log.start, checkpoint.shadows.start);
    (checkpoint.births, checkpoint.mark) = (context.blocks.births, zymase_arena_mark(context));
    context.blocks.saved_bytes = checkpoint.saved_bytes.wrapping_sub(zymase_in_use(context) + 1);
    context.checkpoints.depth += 1;
    context.checkpoints.births_before_replay = checkpoint.births;
    context.errors.is_replaying = true;
}

/// Follows the replay's forward sweep.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_replay_end(context: &mut Context, checkpoint: &mut Checkpoint) {
    if (context.log.cursor, context.blocks.next_shadow) != (checkpoint.log.end, checkpoint.shadows.end) {
        went_astray(context);
    }
    checkpoint.swap();
    context.checkpoints.births_before_replay = 0;
    context.errors.is_replaying = false;
}

/// Follows the replay's reverse sweep.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_checkpoint_drop(context: &mut Context, checkpoint: *mut Checkpoint) {
    let Checkpoint { births, mark, ref shadows, .. } = *unsafe { &*checkpoint };
    context.checkpoints.depth -= 1;
    blocks::free_born_after(context, births);
    blocks::free_shadows(context, shadows.clone(), context.checkpoints.depth);
    zymase_arena_rewind(context, mark);
    drop_latest(context);
}

fn drop_latest(context: &mut Context) {
    let checkpoint = context.checkpoints.latest;
    let Checkpoint { previous, mut pinned, .. } = unsafe { checkpoint.read() };
    context.checkpoints.latest = previous;
    for &mut Pinned { block, copy } in pinned.items() {
        unsafe { libc::free(copy) };
        blocks::unpin(context, unsafe { &mut *block });
    }
    pinned.clear();
    unsafe { libc::free(checkpoint.cast()) };
}

/// At the end of a call, which may have been cut short by a panic.
#[cold]
pub fn reset(context: &mut Context) {
    while !context.checkpoints.latest.is_null() {
        drop_latest(context);
    }
    blocks::reset(context);
    context.log.bytes.clear();
    (context.log.cursor, context.checkpoints.count, context.checkpoints.depth) = (0, 0, 0);
    context.checkpoints.births_before_replay = 0;
}

/// The bytes that the derivative holds for its reverse sweep, plus a constant. It is never zero.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_saved_bytes(context: &Context) -> usize {
    (zymase_in_use(context) + 1).wrapping_add(context.blocks.saved_bytes)
}

/// A checkpoint's first run leaves `value` here, and the start of its replay gets that back.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_hindsight(context: &mut Context, value: usize) -> usize {
    match unsafe { context.checkpoints.latest.as_mut() } {
        Some(checkpoint) if context.blocks.untaped_since.is_some() => checkpoint.hindsight = value,
        Some(checkpoint) if context.errors.is_replaying => return checkpoint.hindsight,
        _ => {}
    }
    value
}

/// A replay cannot panic, so the error waits for the next one to begin, or for the call to end.
#[unsafe(no_mangle)]
#[cold]
extern "C-unwind" fn zymase_over_budget(
    context: &mut Context,
    budget: usize,
    count: usize,
    state: usize,
    step: usize,
    text: *const c_char,
) {
    let format =
        c"a budget of %zu bytes is too small for %zu steps: the state takes %zu bytes, and a step saves %zu, %s";
    let message = &mut context.checkpoints.message;
    unsafe { libc::snprintf(message.as_mut_ptr(), message.len(), format.as_ptr(), budget, count, state, step, text) };
    context.errors.record(context.checkpoints.message.as_ptr());
}
