//! A term with its operands, and one run of either of its kernels.

use std::ffi::c_uint;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::{ptr, slice};

use zymase_abi::gpu::{BLOCK, NOWHERE, Room, Stage};

use super::bindings::{Handle, STREAM};
use super::buffers::Node;
use super::card::REPORT_BYTES;
use super::load::{Loaded, SHARED_BYTES, load};
use super::memory::Memory;
use super::ptx::Kernels;
use super::queue::Queue;
use super::{device_pointer, workspace};
use crate::parallel::gpu::Error;
use crate::parallel::gpu::kernels::{Arguments, MOST_TERM_FLOATS, Slot};
use crate::parallel::gpu::operands::{MOST_OPERANDS, Port};

/// The report holds a sum's total for each.
const MOST_BLOCKS: usize = REPORT_BYTES / MOST_TERM_FLOATS / size_of::<f64>();

pub struct Launch {
    pub number: usize,
    pub count: usize,
    pub kernels: Kernels,
    pub term: *const u8,
}

/// A launch, with what its reverse needs.
pub struct Job {
    pub count: usize,
    pub kernels: Kernels,
    term: Vec<MaybeUninit<u8>>,
    pub operands: Vec<Operand>,
}

pub struct Operand {
    pub port: Port,
    scalar: f64,
    /// A buffer has it.
    memory: Option<Arc<Memory>>,
}

impl Operand {
    pub fn floats(&self) -> usize {
        self.port.length * self.port.layout.size / self.port.layout.width
    }
}

/// They depend on nothing else, so neither does the order of a sum.
pub fn blocks_for(count: usize) -> usize {
    count.div_ceil(BLOCK).min(MOST_BLOCKS)
}

impl Job {
    pub fn new(launch: &Launch, ports: &[Port], floats: &[f64]) -> Self {
        // SAFETY: these are the bytes of a closure that is `Copy`.
        let term = unsafe { slice::from_raw_parts(launch.term.cast(), launch.kernels.term_size) }.to_vec();
        let memory = |port: &Port| (port.handle != 0).then(|| Node::of(port.handle).memory.clone());
        let operand = |(port, &scalar): (&Port, &f64)| Operand { port: *port, scalar, memory: memory(port) };
        Self {
            count: launch.count,
            kernels: launch.kernels,
            term,
            operands: ports.iter().zip(floats).map(operand).collect(),
        }
    }

    pub fn is_varied(&self) -> bool {
        self.operands.iter().any(|operand| operand.port.is_varied)
    }

    /// With every operand constant.
    pub fn arguments(&self, queue: &Queue, results: u64) -> Result<Arguments, Error> {
        let (shadow, target, totals) = (device_pointer(NOWHERE), ptr::null_mut(), ptr::null_mut());
        let mut slots = [Slot {
            start: ptr::null(),
            length: 0,
            scalar: 0.0,
            shadow,
            copy_step: 0,
            floats: 0,
            width: 0,
            target,
            totals,
        }; MOST_OPERANDS];
        for (slot, operand) in slots.iter_mut().zip(&self.operands) {
            let Operand { port: Port { layout, length, .. }, scalar, ref memory } = *operand;
            let start = device_pointer(memory.as_ref().map_or(Ok(0), |memory| queue.read(memory))?);
            *slot = Slot { start, length, scalar, floats: operand.floats(), width: layout.width, ..*slot };
        }
        Ok(Arguments {
            stage: Stage::Terms,
            count: self.count,
            blocks: blocks_for(self.count),
            results: device_pointer(results),
            workspace: 0,
            room: Room::default(),
            copies: 1,
            factor: 1.0,
            fills_warps: false,
            slots,
        })
    }

    /// Runs a kernel that only writes its results.
    pub fn run(&self, queue: &mut Queue, ptx: usize, arguments: Arguments) -> Result<(), Error> {
        self.run_undoing(queue, ptx, arguments, &[], |_| Ok(()))
    }

    /// Only the gradient of a sum has a `seed`. If a thread lacks room, the kernel runs again with more, after `undo`.
    pub fn run_undoing(
        &self,
        queue: &mut Queue,
        ptx: usize,
        arguments: Arguments,
        seed: &[u8],
        undo: impl Fn(&Queue) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if arguments.count == 0 {
            return Ok(());
        }
        let Loaded { function, resident, room, needs_true_seed } = *load(queue, ptx)?;
        let arguments = Arguments { fills_warps: !seed.is_empty() && !needs_true_seed, ..arguments };
        let Some(mut room) = room.filter(|_| arguments.stage == Stage::Terms) else {
            return self.submit(queue, function, arguments.blocks, arguments, seed);
        };
        loop {
            let (memory, blocks) = workspace::allocate(queue, room, arguments.count, arguments.blocks.min(resident))?;
            let workspace = queue.read(&memory)? as usize;
            self.submit(queue, function, blocks, Arguments { workspace, room, ..arguments }, seed)?;
            let Some(wanted) = queue.take_wanted()? else { break };
            undo(queue)?;
            room = workspace::grown(room, wanted);
        }
        load(queue, ptx)?.room = Some(workspace::remembered(room));
        Ok(())
    }

    fn submit(
        &self,
        queue: &Queue,
        function: Handle,
        blocks: usize,
        arguments: Arguments,
        seed: &[u8],
    ) -> Result<(), Error> {
        let mut frame = self.term.clone();
        frame.resize(self.kernels.frame_size, MaybeUninit::new(0));
        let [blocks, threads, shared] = [blocks, BLOCK, SHARED_BYTES].map(|it| it as c_uint);
        // SAFETY: the frame is laid out as the kernel's own type, and its memory lives until the stream frees it.
        unsafe {
            frame.as_mut_ptr().add(self.kernels.arguments_at).cast::<Arguments>().write_unaligned(arguments);
            frame.as_mut_ptr().add(self.kernels.seed_at).copy_from(seed.as_ptr().cast(), seed.len());
            let parameters = &frame.as_ptr().cast();
            queue.driver.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, STREAM, parameters, ptr::null())
        }
        .map_err(|code| queue.failure("launch a kernel", code))
    }
}
