//! Which earlier accesses of other threads a barrier has put before a thread's next one.

use super::each;

/// Who made an access, when and where.
#[derive(Clone, Copy)]
pub struct Touch {
    pub block: u32,
    pub thread: u32,
    pub line: u32,
    time: u32,
}

impl Touch {
    /// Precedes everything.
    pub const NONE: Self = Self { block: 0, thread: 0, line: 0, time: 0 };

    pub fn shares_warp_with(self, other: Self) -> bool {
        self.block == other.block && self.thread / 32 == other.thread / 32
    }
}

/// It ticks at every barrier of a launch.
pub struct Clock {
    now: u32,
    /// The time just after the last barrier of a whole block.
    block_met: u32,
    /// For each thread and each lane of its warp, the time before which the thread has seen the lane's accesses.
    seen: Vec<[u32; 32]>,
}

impl Clock {
    pub fn new(threads: usize) -> Self {
        Self { now: 1, block_met: 0, seen: vec![[0; 32]; threads] }
    }

    pub fn touch(&self, block: u64, thread: u64, line: u32) -> Touch {
        Touch { block: block as u32, thread: thread as u32, line, time: self.now }
    }

    pub fn pass_block_barrier(&mut self) {
        self.now += 1;
        self.block_met = self.now;
    }

    /// The members see each other's accesses, and all that any of them had seen.
    pub fn pass_warp_barrier(&mut self, warp: u32, members: u32) {
        self.now += 1;
        let (lanes, mut joined) = (&mut self.seen[warp as usize * 32..], [self.now; 32]);
        for other in each(!members) {
            joined[other] = each(members).map(|lane| lanes[lane][other]).max().unwrap_or(0);
        }
        each(members).for_each(|lane| lanes[lane] = joined);
    }

    /// `current` is an access that the running block makes now.
    #[inline]
    pub fn precedes(&self, earlier: Touch, current: Touch) -> bool {
        let is_seen = || earlier.time < self.seen[current.thread as usize][earlier.thread as usize % 32];
        earlier.time == Touch::NONE.time
            || earlier.block == current.block
                && (earlier.thread == current.thread
                    || earlier.time < self.block_met
                    || earlier.shares_warp_with(current) && is_seen())
    }
}
