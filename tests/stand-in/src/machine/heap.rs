//! The device's `malloc` and `free`, charged as if all resident threads were at their peaks together.
//!
//! Threads take turns here, but on a card they hold their memory at once. So what a thread frees is of use only to
//! that thread, for as long as its block could be resident.

use crate::card::address::Extent;
use crate::card::memory::{Kind, Memory, heap_price};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Heap {
    resident_blocks: usize,
    /// How far each thread of the running block is below its peak, in bytes.
    threads: Vec<usize>,
    /// The same for whole blocks that have ended: the largest that fit on the card beside the running one.
    neighbours: BinaryHeap<Reverse<usize>>,
    /// The sum of both.
    withheld: usize,
}

impl Heap {
    pub fn new(resident_blocks: usize, threads: usize) -> Self {
        Self { resident_blocks, threads: vec![0; threads], neighbours: BinaryHeap::new(), withheld: 0 }
    }

    pub fn allocate(&mut self, memory: &mut Memory, thread: usize, size: usize) -> Option<u64> {
        let price = heap_price(size);
        let reused = price.min(self.threads[thread]);
        if price.saturating_add(memory.heap.used + self.withheld - reused) > memory.heap.limit {
            return None;
        }
        let address = memory.allocate(Kind::Heap, Extent { size, align: 16 })?;
        self.threads[thread] -= reused;
        self.withheld -= reused;
        Some(address)
    }

    /// Returns the size that was allocated.
    pub fn free(&mut self, memory: &mut Memory, thread: usize, address: u64) -> Result<usize, String> {
        let size = memory.free(Kind::Heap, address)?;
        self.threads[thread] += heap_price(size);
        self.withheld += heap_price(size);
        Ok(size)
    }

    pub fn end_block(&mut self) {
        self.neighbours.push(Reverse(self.threads.iter_mut().map(std::mem::take).sum()));
        if self.neighbours.len() >= self.resident_blocks
            && let Some(Reverse(least)) = self.neighbours.pop()
        {
            self.withheld -= least;
        }
    }
}
