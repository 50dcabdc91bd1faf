//! The memory for the long tapes and the heaps of a launch's threads.

use std::sync::Arc;

use zymase_abi::gpu::{BLOCK, Room, WARP};

use super::memory::Memory;
use super::queue::Queue;
use crate::parallel::gpu::Error;

/// What it may take to give each multiprocessor one block, and then to give it more.
const BYTES_FOR_FIRST: usize = 4 << 30;
const BYTES_FOR_MORE: usize = 128 << 20;
/// One launch with long terms must not slow all later ones.
const MOST_REMEMBERED: usize = 64 << 10;

/// Returns how many of the `blocks` it has room for. Those then do the work of the others too.
pub fn allocate(queue: &Queue, room: Room, terms: usize, blocks: usize) -> Result<(Arc<Memory>, usize), Error> {
    let fit = |bytes: usize| bytes / BLOCK / room.bytes().max(1);
    let mut blocks = fit(BYTES_FOR_FIRST).min(queue.multiprocessors).max(fit(BYTES_FOR_MORE)).clamp(1, blocks);
    loop {
        let threads = (blocks * BLOCK).min(terms).next_multiple_of(WARP);
        match queue.allocate(room.bytes().saturating_mul(threads)) {
            Err(Error::OutOfMemory { .. }) if blocks > 1 => blocks /= 2,
            memory => return Ok((memory?, blocks)),
        }
    }
}

pub fn grown(room: Room, [heap, tape, tapes]: [usize; 3]) -> Room {
    let [heap, tape] = [heap, tape].map(|bytes| bytes.next_multiple_of(16));
    // A thread that asks for a tape's bytes will next ask for a tape.
    let tapes = tapes.max((tape != 0).into());
    Room { heap: room.heap.max(heap), tape: room.tape.max(tape), tapes: room.tapes.max(tapes) }
}

pub fn remembered(room: Room) -> Room {
    Room { heap: room.heap.min(MOST_REMEMBERED), tape: room.tape.min(MOST_REMEMBERED), ..room }
}
