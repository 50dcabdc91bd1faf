//! The blocks of primal memory that a checkpoint may need again, and the shadows that are made under one.
//!
//! A block that a checkpoint has *pinned* is not freed until that checkpoint has been reversed. A shadow that outlives
//! an untaped run will get adjoints from later code, so every replay must find it again, by its number in the order of
//! allocation.

use crate::base::libc;
use crate::base::list::{Entry, Sorted};
use crate::checkpoints::frozen;
use crate::context::Context;
use crate::long_sums::spills::zymase_put_back_range;
use crate::memory::arena::zymase_shadow_allocate;
use crate::memory::transient::zymase_transient_release;
use core::ops::Range;
use core::ptr::null_mut;
use zymase_abi::request::Allocator;
use zymase_abi::support::block::IS_LOCAL;

/// From this size on, a shadow comes from the system, so that it costs nothing until an adjoint reaches it.
const MAPPED: usize = 32 << 10;

/// Some of a block's words, as a pattern that repeats after `period` of them.
#[derive(Clone, Copy)]
pub struct Words {
    pattern: u64,
    period: usize,
}

impl Words {
    pub fn is_empty(self) -> bool {
        self.pattern == 0
    }

    pub fn contains(self, word: usize) -> bool {
        self.pattern >> word.checked_rem(self.period).unwrap_or(0) & 1 != 0
    }
}

pub struct Block {
    pub start: *mut u8,
    pub size: usize,
    align: usize,
    pub shadow: *mut u8,
    pub flags: usize,
    /// Where a pointer to another block may start.
    pub pointers: Words,
    pub shadow_pointers: Words,
    /// In a batch, the shadow is this many times as large, and its pointers lie in pieces of a `granule`.
    directions: usize,
    granule: usize,
    pub birth: usize,
    /// Of a shadow that is to go with the block if that is freed before its untaped run ends.
    shadow_number: Option<usize>,
    pub pins: usize,
    /// The checkpoint that pinned it last, and where that keeps its copy.
    pub pinned_by: usize,
    pub copy: *mut *mut u8,
    is_freed: bool,
}

impl Block {
    /// Visits each piece of a pointer in the shadow: its address, its offset in the block, and its size.
    #[inline(always)]
    pub fn for_each_shadow_pointer(&self, mut visit: impl FnMut(*mut u8, usize, usize)) {
        let mut offset = if self.shadow_pointers.is_empty() || self.shadow.is_null() { self.size } else { 0 };
        while offset < self.size {
            if self.shadow_pointers.contains(offset / size_of::<usize>()) {
                visit(self.shadow.wrapping_add(offset * self.directions), offset, self.granule.min(self.size - offset));
            }
            offset += self.granule;
        }
    }
}

#[derive(Clone, Copy)]
struct Shadow {
    start: *mut u8,
    allocation: *mut u8,
    length: usize,
    /// How many replays were under way when it was made.
    depth: usize,
}

pub struct Blocks {
    by_address: Sorted<*mut Block>,
    by_birth: Sorted<*mut Block>,
    /// Counts the blocks so far, from one.
    pub births: usize,
    /// The count when the untaped run began, while there is one.
    pub untaped_since: Option<core::num::NonZero<usize>>,
    shadows: Sorted<Shadow>,
    pub next_shadow: usize,
    /// The shadow that was just made, or null, under its number.
    newest_shadow: Entry<*mut u8>,
    /// A reallocation still reads the old shadow, so each is freed only when the next one is.
    retired: Option<core::num::NonZero<usize>>,
    pub allocator: *const Allocator,
    /// Copies in checkpoints. It wraps, since a replay also takes off what has been reversed.
    pub saved_bytes: usize,
}

impl Blocks {
    /// The block that this address is in, or just past.
    pub fn around<'a>(&self, address: usize) -> Option<&'a mut Block> {
        let Entry { key: start, value: block } = self.by_address.floor(address)?;
        unsafe { block.as_mut() }.filter(|block| address - start <= block.size)
    }

    fn forget(&mut self, block: *mut Block) {
        unsafe {
            self.by_address.remove((*block).start.addr());
            self.by_birth.remove((*block).birth);
            libc::free(block.cast());
        }
    }
}

/// Frees the shadows with these numbers, but for those that belong to a checkpoint around `depth` replays.
pub fn free_shadows(context: &mut Context, mut numbers: Range<usize>, depth: usize) {
    while let Some(last) = numbers.end.checked_sub(1)
        && let Some(Entry { key: number, value: shadow }) =
            context.blocks.shadows.floor(last).filter(|it| it.key >= numbers.start)
    {
        numbers.end = number;
        if shadow.depth < depth {
            continue;
        }
        context.blocks.shadows.remove(number);
        zymase_put_back_range(context, shadow.allocation, shadow.length);
        match shadow.length {
            MAPPED.. => _ = unsafe { libc::munmap(shadow.allocation, shadow.length) },
            _ => unsafe { libc::free(shadow.allocation) },
        }
    }
}

pub fn free_retired(context: &mut Context) {
    context.blocks.retired.take().into_iter().for_each(|end| free_shadows(context, end.get() - 1..end.get(), 0));
}

/// Frees a block in the program's place.
fn free(context: &mut Context, block: *mut Block) {
    let Block { start, size, align, flags, .. } = *unsafe { &*block };
    context.blocks.forget(block);
    if flags & IS_LOCAL != 0 {
        zymase_transient_release(context, start);
    } else {
        unsafe { ((*context.blocks.allocator).free)(start, size, align) };
    }
}

pub fn unpin(context: &mut Context, block: &mut Block) {
    (block.pins, block.copy) = (block.pins - 1, null_mut());
    if block.pins == 0 && block.is_freed {
        free(context, block);
    }
}

/// Frees what a replay has left behind.
pub fn free_born_after(context: &mut Context, births: usize) {
    while let Some(Entry { value: block, .. }) =
        context.blocks.by_birth.floor(usize::MAX).filter(|entry| entry.key > births)
    {
        free(context, block);
    }
}

/// At the end of a call, which may have been cut short by a panic.
pub fn reset(context: &mut Context) {
    while let Some(Entry { value: block, .. }) = context.blocks.by_birth.floor(usize::MAX) {
        if unsafe { (*block).is_freed } { free(context, block) } else { context.blocks.forget(block) }
    }
    free_shadows(context, 0..usize::MAX, 0);
    let blocks = &mut context.blocks;
    [&mut blocks.by_address, &mut blocks.by_birth].into_iter().for_each(Sorted::clear);
    blocks.shadows.clear();
    unsafe { (&raw mut *blocks).write_bytes(0, 1) };
}

/// Follows each allocation of tracked memory. `shadow` may be null.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_block_note(
    context: *mut Context,
    start: *mut u8,
    size: usize,
    align: usize,
    shadow: *mut u8,
    flags: usize,
    pointers: u64,
    period: usize,
    shadow_pointers: u64,
    shadow_period: usize,
    directions: usize,
    granule: usize,
) {
    unsafe {
        // A replay could not fail in the same way.
        (*context).errors.checked(start);
        (*context).reset_checkpoints = Some(crate::checkpoints::reset);
        let block = (*context).errors.checked(libc::malloc(size_of::<Block>())).cast::<Block>();
        let blocks = &mut (*context).blocks;
        let newest = core::mem::replace(&mut blocks.newest_shadow, Entry { key: 0, value: null_mut() });
        let shadow_number = (!shadow.is_null() && shadow == newest.value).then_some(newest.key);
        blocks.births += 1;
        let (birth, pins, pinned_by, copy) = (blocks.births, 0, 0, null_mut());
        block.write(Block {
            start,
            size,
            align,
            shadow,
            flags,
            pointers: Words { pattern: pointers, period },
            shadow_pointers: Words { pattern: shadow_pointers, period: shadow_period },
            directions,
            granule,
            birth,
            shadow_number,
            pins,
            pinned_by,
            copy,
            is_freed: false,
        });
        blocks.by_address.insert(&(*context).errors, start.addr(), block);
        blocks.by_birth.insert(&(*context).errors, birth, block);
    }
}

/// Comes before the program frees a block or, if it `moves`, reallocates it. Returns the block for it to do that to.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_block_leave(context: &mut Context, start: *mut u8, moves: usize) -> *mut u8 {
    let Some(block) = context.blocks.by_address.get(start.addr()).map(|block| unsafe { &mut *block }) else {
        return start;
    };
    if block.pins == 0 {
        let is_untaped = context.blocks.untaped_since.is_some_and(|since| block.birth >= since.get());
        if let Some(number) = block.shadow_number.filter(|_| is_untaped) {
            free_retired(context);
            context.blocks.retired = core::num::NonZero::new(number + 1);
        }
        context.blocks.forget(block);
        return start;
    }
    block.is_freed = true;
    unsafe {
        // The block itself will do for a copy if it dies unchanged.
        if let Some(copy) =
            block.copy.as_mut().filter(|copy| block.pins == 1 && block.shadow_pointers.is_empty() && !copy.is_null())
            && frozen::are_equal(*copy, start, block.size)
        {
            libc::free(core::mem::replace(copy, null_mut()));
        }
        let stand_in = context.errors.checked(((*context.blocks.allocator).allocate)(block.size, block.align));
        start.copy_to_nonoverlapping(stand_in, if moves != 0 { block.size } else { 0 });
        stand_in
    }
}

/// Ends the life of a block that stands for a stack slot.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_block_leave_local(context: &mut Context, start: *mut u8) {
    match context.blocks.by_address.get(start.addr()).map(|block| unsafe { &mut *block }) {
        Some(block) if block.pins == 0 => free(context, block),
        Some(block) => block.is_freed = true,
        None => {}
    }
}

fn next_known_shadow(blocks: &mut Blocks) -> Option<*mut u8> {
    blocks.next_shadow += 1;
    blocks.shadows.get(blocks.next_shadow - 1).map(|shadow| shadow.start)
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_replayed_shadow(context: &mut Context, size: usize, align: usize) -> *mut u8 {
    next_known_shadow(&mut context.blocks).unwrap_or_else(|| zymase_shadow_allocate(context, size, align))
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_untaped_shadow(context: *mut Context, size: usize, align: usize) -> *mut u8 {
    unsafe {
        next_known_shadow(&mut (*context).blocks).unwrap_or_else(|| {
            let (length, number) = (size.saturating_add(align), (*context).blocks.next_shadow - 1);
            let allocation = match length {
                MAPPED.. => libc::mmap(null_mut(), length, libc::READ_WRITE, libc::PRIVATE_ANONYMOUS, -1, 0),
                _ => libc::calloc(length, 1),
            };
            let allocation =
                (*context).errors.checked(if allocation.addr() == usize::MAX { null_mut() } else { allocation });
            let start = allocation.map_addr(|address| (address + align - 1) & !(align - 1));
            (*context).blocks.shadows.insert(
                &(*context).errors,
                number,
                Shadow { start, allocation, length, depth: (*context).checkpoints.depth },
            );
            (*context).blocks.newest_shadow = Entry { key: number, value: start };
            start
        })
    }
}
