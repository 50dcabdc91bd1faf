//! The races in global memory between the threads of one launch.
//!
//! Each place remembers a few of the threads that touched it, so some races may be missed, but none is made up.
//! Only barriers order two threads: a fence and a flag do not.

use super::clock::{Clock, Touch};
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// An aligned access never crosses a line.
const LINE_BYTES: usize = 128;

#[derive(Clone, Copy)]
pub struct Access {
    pub writes: bool,
    /// Volatile or atomic.
    pub is_ordered: bool,
}

impl Access {
    const ALL: [Self; 4] = [
        Self { writes: false, is_ordered: false },
        Self { writes: false, is_ordered: true },
        Self { writes: true, is_ordered: false },
        Self { writes: true, is_ordered: true },
    ];

    fn index(self) -> usize {
        2 * usize::from(self.writes) + usize::from(self.is_ordered)
    }

    fn conflicts_with(self, other: Self) -> bool {
        (self.writes || other.writes) && !(self.is_ordered && other.is_ordered)
    }

    pub fn name(self) -> &'static str {
        ["read", "atomic or volatile access", "write", "atomic or volatile write"][self.index()]
    }
}

/// Two, so that a thread's own touch does not hide another's.
type Cell = [Touch; 2];

struct Line {
    /// The logarithm of a cell's bytes. It starts at the widest scalar, and falls with narrower accesses.
    shift: u32,
    /// For each kind of access. Empty until there is one.
    cells: [Vec<Cell>; 4],
}

/// Holds only the lines that the launch has touched.
#[derive(Default)]
pub struct Races {
    lines: HashMap<u64, Line, BuildHasherDefault<LineHasher>>,
}

impl Races {
    /// Notes an access that was aligned and in bounds, and returns an earlier one that it races with.
    pub fn record(
        &mut self,
        address: u64,
        size: usize,
        access: Access,
        touch: Touch,
        clock: &Clock,
    ) -> Option<(Access, Touch)> {
        let line = self.lines.entry(address / LINE_BYTES as u64);
        let line = line.or_insert_with(|| Line { shift: 3, cells: Default::default() });
        if size >> line.shift == 0 {
            line.split(size.ilog2());
        }
        let start = address as usize % LINE_BYTES;
        let range = start >> line.shift..(start + size) >> line.shift;
        for (earlier, cells) in Access::ALL.into_iter().zip(&line.cells) {
            if !cells.is_empty()
                && access.conflicts_with(earlier)
                && let Some(&rival) = cells[range.clone()].as_flattened().iter().find(|&&it| !clock.precedes(it, touch))
            {
                return Some((earlier, rival));
            }
        }
        let cells = &mut line.cells[access.index()];
        if cells.is_empty() {
            *cells = vec![[Touch::NONE; 2]; LINE_BYTES >> line.shift];
        }
        for [first, second] in &mut cells[range] {
            if clock.precedes(*first, touch) {
                *first = touch;
            } else if clock.precedes(*second, touch) || first.shares_warp_with(*second) {
                // Two warps are worth more than two lanes, which one `bar.warp.sync` can put in the past.
                *second = touch;
            }
        }
        None
    }

    /// Forgets a block that was freed, since `malloc` may give its address to another thread.
    pub fn forget(&mut self, address: u64, size: usize) {
        for line in address / LINE_BYTES as u64..(address + size as u64).div_ceil(LINE_BYTES as u64) {
            self.lines.remove(&line);
        }
    }
}

impl Line {
    fn split(&mut self, shift: u32) {
        let parts = 1 << (self.shift - shift);
        for cells in &mut self.cells {
            *cells = cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
        }
        self.shift = shift;
    }
}

/// Every lane's access is looked up, and the standard hasher would take most of the time.
#[derive(Default)]
struct LineHasher(u64);

impl Hasher for LineHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a key is a `u64`")
    }

    fn write_u64(&mut self, line: u64) {
        self.0 = super::shuffle::scramble(line);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
