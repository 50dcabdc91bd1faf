//! Runs a kernel's grid, a block at a time.

mod access;
mod barrier;
mod call;
mod clock;
mod collective;
mod global;
mod heap;
mod shared;
mod shuffle;
mod step;
mod warp;

use crate::card::memory::Memory;
use crate::card::status::Error;
use crate::ptx::{Module, Needs};
use clock::Clock;
use global::Races;
use heap::Heap;
use shared::Shared;
use warp::Warp;

pub struct Launch<'a> {
    pub module: &'a Module,
    pub kernel: usize,
    pub needs: &'a Needs,
    pub grid_size: [u32; 3],
    pub block_size: [u32; 3],
    pub dynamic_shared_bytes: usize,
    pub multiprocessors: u32,
    /// How many blocks of this launch the whole card can hold at once.
    pub resident_blocks: usize,
    pub stack_bytes: usize,
    pub arguments: Vec<&'a [u8]>,
}

pub struct Fault {
    pub error: Error,
    pub cause: String,
}

type Outcome<T = ()> = Result<T, Box<Fault>>;

struct Block<'a> {
    launch: &'a Launch<'a>,
    memory: &'a mut Memory,
    heap: Heap,
    races: Races,
    clock: Clock,
    shared: Shared,
    number: u64,
}

fn coordinates(number: u64, size: [u32; 3]) -> [u64; 3] {
    let [x, y, _] = size.map(u64::from);
    [number % x, number / x % y, number / (x * y)]
}

/// The indices of the bits that are set.
fn each(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize % 32);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}

fn mask(test: impl Fn(usize) -> bool) -> u32 {
    (0..32).fold(0, |mask, lane| mask | u32::from(test(lane)) << lane)
}

pub fn run(launch: &Launch, memory: &mut Memory) -> Outcome {
    let threads: u32 = launch.block_size.iter().product();
    let blocks: u64 = launch.grid_size.iter().map(|&size| u64::from(size)).product();
    let mut warps: Vec<_> = (0..threads.div_ceil(32)).map(Warp::new).collect();
    let heap = Heap::new(launch.resident_blocks, threads as usize);
    let (races, clock) = (Races::default(), Clock::new(threads as usize));
    let mut block = Block { launch, memory, heap, races, clock, shared: Shared::new(launch), number: 0 };
    for number in shuffle::numbers(blocks) {
        block.number = number;
        shuffle::shuffle(&mut warps);
        block.shared.start_block();
        warps.iter_mut().for_each(|warp| warp.start(launch, threads));
        block.run(&mut warps)?;
        block.heap.end_block();
    }
    Ok(())
}

impl Block<'_> {
    fn run(&mut self, warps: &mut [Warp]) -> Outcome {
        while warps.iter().any(|warp| warp.live != 0) {
            let mut has_run = false;
            for warp in &mut *warps {
                has_run |= warp.take_turn(self)?;
            }
            if !has_run {
                self.pass_barrier(warps)?;
            }
        }
        Ok(())
    }

    /// A fault of one thread, whose group is at the instruction to blame.
    #[cold]
    fn fault(&self, warp: &Warp, group: &warp::Group, lane: usize, error: Error, cause: &str) -> Box<Fault> {
        let Launch { module, kernel, grid_size, block_size, .. } = *self.launch;
        let function = &module.functions[warp.frames[group.frame].function];
        let cause = format!(
            "kernel {}, PTX line {} in {}, block {:?}, thread {:?}: {cause}",
            module.functions[kernel].name,
            function.code[group.at].line,
            function.name,
            coordinates(self.number, grid_size),
            coordinates(warp.thread(lane), block_size),
        );
        Box::new(Fault { error, cause })
    }
}
