//! Launching the kernels of sums and maps.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::{ptr, slice};

use cudarc::driver::result;

use super::adjoints::{Pull, Step};
use super::buffers::Node;
use super::card::{self, REPORT_BYTES, Raw};
use super::load::{Loaded, load};
use super::memory::Memory;
use super::ptx::Kernels;
use super::queue::Queue;
use super::{Made, device_pointer, raise};
use crate::parallel::gpu::kernels::{Arguments, MOST_TERM_FLOATS, NOT_STAGED, Slot};
use crate::parallel::gpu::operands::{MOST_OPERANDS, Port};
use crate::parallel::gpu::{Device, Error};

/// With the most registers that a thread may have, a block of this many still fits.
const THREADS: usize = 256;
const MOST_BLOCKS: usize = REPORT_BYTES / MOST_TERM_FLOATS / 8;
/// What every card gives a block without being asked.
const SHARED_BYTES: usize = 48 << 10;

pub struct Launch {
    pub number: usize,
    pub count: usize,
    pub kernels: Kernels,
    pub term: *const u8,
}

/// A launch, with what its reverse needs.
struct Job {
    count: usize,
    kernels: Kernels,
    term: Vec<MaybeUninit<u8>>,
    operands: Vec<Operand>,
}

struct Operand {
    port: Port,
    scalar: f64,
    /// A buffer has it.
    memory: Option<Arc<Memory>>,
}

#[inline(never)]
#[track_caller]
pub fn refuse_device(found: Device, expected: Device) -> ! {
    panic!("an operand is on {found}, but the work is on {expected}; copy it with `device.upload(&buffer.to_vec())`")
}

/// Writes the sum to `total`, and returns the step.
#[inline(never)]
#[track_caller]
pub fn sum(launch: &Launch, ports: &[Port], floats: &[f64; MOST_OPERANDS], total: *mut u8) -> usize {
    let (job, card, layout) = (Job::new(launch, ports, floats), card::get(launch.number), launch.kernels.result);
    let mut sums = vec![0.0; layout.size / layout.width];
    let parts = raise(card.queue().and_then(|mut queue| {
        queue.begin_launch();
        let arguments = job.arguments(&queue, queue.report())?;
        let blocks = job.run(&mut queue, job.kernels.value, arguments, &[], THREADS / 32 * 8)?;
        queue.read_report(blocks * size_of_val(&*sums))
    }));
    for (part, index) in parts.chunks_exact(8).zip((0..sums.len()).cycle()) {
        sums[index] += bytemuck::pod_read_unaligned::<f64>(part);
    }
    // SAFETY: `total` is one result.
    unsafe { slice::from_raw_parts_mut(total, layout.size) }.copy_from_slice(&layout.narrow(&sums));
    Step::finish(job.into_step(card))
}

#[inline(never)]
#[track_caller]
pub fn map(launch: &Launch, ports: &[Port], floats: &[f64; MOST_OPERANDS]) -> Made {
    let (job, card) = (Job::new(launch, ports, floats), card::get(launch.number));
    let items = raise(card.queue().and_then(|mut queue| {
        let (items, launch) =
            (queue.allocate(job.count.saturating_mul(job.kernels.result.size))?, queue.begin_launch());
        let results = queue.write(&items, launch)?;
        let arguments = job.arguments(&queue, results)?;
        if job.kernels.gives_integers && job.is_varied() {
            // The pass has decided it for all items.
            job.run(&mut queue, job.kernels.reverse, Arguments { count: job.count.min(1), ..arguments }, &[], 0)?;
        }
        job.run(&mut queue, job.kernels.value, arguments, &[], 0).map(|_| items)
    }));
    Step::finish_with_buffer(job.into_step(card), items)
}

impl Job {
    fn new(launch: &Launch, ports: &[Port], floats: &[f64]) -> Self {
        // SAFETY: these are the bytes of a closure that is `Copy`.
        let term = unsafe { slice::from_raw_parts(launch.term.cast(), launch.kernels.term_size) }.to_vec();
        let memory = |port: &Port| (port.handle != 0).then(|| Node::of(port.handle).memory.clone());
        let operands = ports
            .iter()
            .zip(floats)
            .map(|(port, &scalar)| Operand { port: *port, scalar, memory: memory(port) })
            .collect();
        Self { count: launch.count, kernels: launch.kernels, term, operands }
    }

    fn is_varied(&self) -> bool {
        self.operands.iter().any(|operand| operand.port.is_varied)
    }

    fn into_step(self, card: &'static card::Card) -> Option<Step> {
        let ports = || self.operands.iter().map(|operand| operand.port);
        let handles = ports().map(|port| (port.is_varied && port.handle != 0).then_some(port.handle)).collect();
        let is_needed = self.is_varied() && !self.kernels.gives_integers;
        is_needed.then(|| Step::new(card, handles, move |queue, pull| self.reverse(queue, pull)))
    }

    fn arguments(&self, queue: &Queue, results: u64) -> Result<Arguments, Error> {
        let empty = Slot {
            start: ptr::null(),
            length: 0,
            scalar: 0.0,
            shadow: ptr::null_mut(),
            staged_at: NOT_STAGED,
            floats: 0,
            width: 0,
        };
        let mut slots = [empty; MOST_OPERANDS];
        for (slot, &Operand { port: Port { layout, length, .. }, scalar, ref memory }) in
            slots.iter_mut().zip(&self.operands)
        {
            let start = device_pointer(memory.as_ref().map_or(Ok(0), |memory| queue.read(memory))?);
            *slot = Slot {
                start,
                length,
                scalar,
                floats: length * layout.size / layout.width,
                width: layout.width,
                ..empty
            };
        }
        Ok(Arguments { count: self.count, results: device_pointer(results), staged_bytes: 0, slots })
    }

    fn reverse(&self, queue: &mut Queue, pull: Pull<'_>) -> Result<(), Error> {
        let is_varied_scalar =
            |index: &usize| matches!(self.operands[*index].port, Port { handle: 0, is_varied: true, .. });
        let scalars: Vec<usize> = (0..self.operands.len()).filter(is_varied_scalar).collect();
        if scalars.is_empty() && pull.targets.iter().all(Option::is_none) {
            return Ok(());
        }
        let launch = queue.begin_launch();
        let mut arguments = self.arguments(queue, pull.adjoint.map_or(Ok(0), |adjoint| queue.read(adjoint))?)?;
        for (slot, target) in arguments.slots.iter_mut().zip(&pull.targets) {
            slot.shadow = device_pointer(target.as_ref().map_or(Ok(0), |it| queue.write(&it.memory, launch))?);
        }
        for &index in &scalars {
            arguments.slots[index].shadow = device_pointer(queue.report() + 8 * index as u64);
        }
        if !scalars.is_empty() {
            queue.clear(queue.report(), 8 * MOST_OPERANDS)?;
        }
        let shared = stage(&mut arguments);
        let seed = if pull.adjoint.is_some() { Vec::new() } else { self.kernels.result.narrow(pull.seeds) };
        self.run(queue, self.kernels.reverse, arguments, &seed, shared)?;
        if !scalars.is_empty() {
            let report = queue.read_report(8 * MOST_OPERANDS)?;
            for index in scalars {
                pull.floats[index] = self.operands[index].port.layout.widen(&report[8 * index..]).next().unwrap_or(0.0);
            }
        }
        Ok(())
    }

    /// Returns the number of blocks.
    fn run(
        &self,
        queue: &mut Queue,
        ptx: usize,
        arguments: Arguments,
        seed: &[u8],
        shared: usize,
    ) -> Result<usize, Error> {
        if self.count == 0 {
            return Ok(0);
        }
        let card = queue.card;
        let &Loaded { function: Raw(function), uses_heap } = load(queue, ptx)?;
        let mut frame = self.term.clone();
        frame.resize(self.kernels.frame_size, MaybeUninit::new(0));
        let failed = |error| card.failure("launch a kernel", error);
        // SAFETY: the frame is laid out as the kernel's own type, and its memory lives until the stream frees it.
        unsafe {
            frame.as_mut_ptr().add(self.kernels.arguments_at).cast::<Arguments>().write_unaligned(arguments);
            frame.as_mut_ptr().add(self.kernels.seed_at).copy_from(seed.as_ptr().cast(), seed.len());
            let resident = result::occupancy::max_active_block_per_multiprocessor(function, THREADS as i32, shared)
                .map_err(failed)?;
            // All threads share one heap.
            let resident = if uses_heap { 1 } else { resident.max(1) as usize };
            let blocks = self.count.div_ceil(THREADS).min(resident * card.multiprocessors).min(MOST_BLOCKS);
            let (grid, block) = ((blocks as u32, 1, 1), (THREADS as u32, 1, 1));
            result::launch_kernel(
                function,
                grid,
                block,
                shared as u32,
                result::stream::null(),
                &mut [frame.as_mut_ptr().cast()],
            )
            .map_err(failed)?;
            Ok(blocks)
        }
    }
}

/// Gives shared memory to the smallest shadows, whose floats the most threads add to. Returns how much.
fn stage(arguments: &mut Arguments) -> usize {
    let mut slots: Vec<_> = arguments.slots.iter_mut().filter(|slot| !slot.shadow.is_null()).collect();
    slots.sort_by_key(|slot| slot.floats);
    for slot in slots {
        let end = (arguments.staged_bytes + slot.floats * slot.width).next_multiple_of(16);
        if end <= SHARED_BYTES {
            slot.staged_at = std::mem::replace(&mut arguments.staged_bytes, end);
        }
    }
    arguments.staged_bytes
}
