//! A block's shared memory, and the races between its warps.

use super::Launch;
use crate::card::address::{self, Extent, VARIABLE_SHIFT};
use crate::card::memory::Byte;

#[derive(Clone, Copy)]
pub enum Access {
    Read,
    Write,
    /// A write of the value that is there. Warps that all set one flag don't disturb each other.
    Rewrite,
    Atomic,
}

/// The warps that have touched a byte in one interval between barriers.
#[derive(Clone, Copy, Default)]
struct History {
    interval: u32,
    readers: u32,
    writers: u32,
    updaters: u32,
}

struct Variable {
    extent: Extent,
    bytes: Vec<Byte>,
    history: Vec<History>,
}

pub struct Shared {
    variables: Vec<Variable>,
    interval: u32,
}

impl Shared {
    pub fn new(launch: &Launch) -> Self {
        let variables = launch.module.shared.iter().enumerate().map(|(index, &declared)| {
            let size = match index {
                0 => launch.dynamic_shared_bytes,
                _ if launch.needs.shared_variables.contains(&index) => declared.size,
                _ => 0,
            };
            let (bytes, history) = (vec![Byte::default(); size], vec![History::default(); size]);
            Variable { extent: Extent { size, ..declared }, bytes, history }
        });
        Self { variables: variables.collect(), interval: 0 }
    }

    pub fn start_block(&mut self) {
        self.variables.iter_mut().for_each(|variable| variable.bytes.fill(Byte::default()));
        self.pass_barrier();
    }

    pub fn pass_barrier(&mut self) {
        self.interval = self.interval.wrapping_add(1);
    }

    #[inline]
    pub fn bytes(&mut self, address: u64, size: usize) -> Result<&mut [Byte], String> {
        let index = (address - address::SHARED) as usize >> VARIABLE_SHIFT;
        let variable = self.variables.get_mut(index).ok_or("in no shared variable")?;
        Ok(&mut variable.bytes[variable.extent.range(address::field(address, 0), size)?])
    }

    /// Notes an access that was in bounds, and returns a warp that it races with.
    pub fn record(&mut self, address: u64, size: usize, warp: u32, access: Access) -> Option<u32> {
        let variable = &mut self.variables[address::field(address, VARIABLE_SHIFT)];
        let mut rivals = 0;
        for history in &mut variable.history[address::field(address, 0) - variable.extent.align..][..size] {
            if history.interval != self.interval {
                *history = History { interval: self.interval, ..History::default() };
            }
            let (conflicting, own) = match access {
                Access::Read => (history.writers | history.updaters, &mut history.readers),
                Access::Write => (history.readers | history.writers | history.updaters, &mut history.writers),
                Access::Rewrite => (history.readers | history.updaters, &mut history.writers),
                Access::Atomic => (history.readers | history.writers, &mut history.updaters),
            };
            rivals |= conflicting & !(1 << warp);
            *own |= 1 << warp;
        }
        (rivals != 0).then(|| rivals.trailing_zeros())
    }
}
