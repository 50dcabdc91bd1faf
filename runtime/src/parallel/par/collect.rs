//! Fills a vector block by block, and drops what was made if a block panics.

use std::mem::{forget, needs_drop};
use std::ops::Range;
use std::ptr;

use super::blocks::{Blocks, Shared, Writes};

#[inline]
pub fn collect<T: Send>(blocks: Blocks, item: &(impl Fn(usize) -> T + Sync)) -> Vec<T> {
    let mut items = Vec::<T>::with_capacity(blocks.n);
    let mut flags = vec![false; if const { needs_drop::<T>() } { blocks.count } else { 0 }];
    let (start, is_finished) = (Shared(items.as_mut_ptr()), Shared(flags.as_mut_ptr()));
    let block = move |block: usize| {
        let range = blocks.range(block);
        let mut made = Made { start, range: range.start..range.start };
        for index in range {
            // SAFETY: the vector has room, and each index comes once.
            unsafe { start.at(index).write(item(index)) };
            made.range.end = index + 1;
        }
        forget(made);
        if const { needs_drop::<T>() } {
            // SAFETY: each block has a flag of its own.
            unsafe { is_finished.at(block).write(true) };
        }
        0.0
    };
    let finished = Finished { start, is_finished, blocks };
    blocks.run(&block, Writes::Only, start.at(0).cast(), blocks.n * size_of::<T>());
    forget(finished);
    // SAFETY: all blocks have finished.
    unsafe { items.set_len(blocks.n) };
    items
}

/// Owns some items that no vector owns yet.
struct Made<T> {
    start: Shared<T>,
    range: Range<usize>,
}

impl<T> Drop for Made<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: they were written, and are not used again.
        unsafe { ptr::slice_from_raw_parts_mut(self.start.at(self.range.start), self.range.len()).drop_in_place() }
    }
}

/// Owns the items of the blocks that have finished.
struct Finished<T> {
    start: Shared<T>,
    is_finished: Shared<bool>,
    blocks: Blocks,
}

impl<T> Drop for Finished<T> {
    #[inline]
    fn drop(&mut self) {
        if const { needs_drop::<T>() } {
            // SAFETY: a runner unwinds only when no block is running.
            for block in (0..self.blocks.count).filter(|&block| unsafe { *self.is_finished.at(block) }) {
                drop(Made { start: self.start, range: self.blocks.range(block) });
            }
        }
    }
}
