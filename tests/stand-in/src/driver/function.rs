//! A kernel's attributes, occupancy and launch.

use super::device::*;
use super::settings::SETTINGS;
use super::{Context, Handle, Resource, explain, of_stream, owner};
use crate::card::counters::Counter;
use crate::card::status::*;
use crate::machine::{self, Launch};
use crate::ptx::{Function, Module, Needs};
use std::ffi::c_void;
use std::sync::Arc;

const MAX_DYNAMIC_SHARED_SIZE: u32 = 8;
const PREFERRED_SHARED_CARVEOUT: u32 = 9;

#[derive(Clone)]
pub struct Kernel {
    pub module: Arc<Module>,
    pub index: usize,
    needs: Arc<Needs>,
    max_dynamic_shared_bytes: u32,
}

impl Kernel {
    pub fn new(module: Arc<Module>, index: usize) -> Self {
        let needs = Arc::new(module.needs(index));
        Self { max_dynamic_shared_bytes: SHARED_BYTES - needs.shared_bytes as u32, module, index, needs }
    }

    fn function(&self) -> &Function {
        &self.module.functions[self.index]
    }

    fn max_threads(&self) -> u32 {
        let required = self.function().required_threads.map(|size| size.iter().product());
        required.or(self.function().max_threads).unwrap_or(MAX_THREADS).min(MAX_THREADS)
    }

    fn resident_blocks(&self, threads: u32, dynamic_shared_bytes: usize) -> u32 {
        if threads > self.max_threads() || dynamic_shared_bytes > self.max_dynamic_shared_bytes as usize {
            return 0;
        }
        let shared_bytes = (self.needs.shared_bytes + dynamic_shared_bytes) as u32 + RESERVED_SHARED_BYTES;
        (RESIDENT_THREADS / threads.next_multiple_of(32)).min(RESIDENT_SHARED_BYTES / shared_bytes).min(RESIDENT_BLOCKS)
    }

    fn admits(&self, grid_size: [u32; 3], block_size: [u32; 3], dynamic_shared_bytes: u32) -> bool {
        let within = |size: [u32; 3], limit: [u32; 3]| (0..3).all(|axis| (1..=limit[axis]).contains(&size[axis]));
        within(grid_size, MAX_GRID_SIZE)
            && within(block_size, MAX_BLOCK_SIZE)
            && block_size.iter().product::<u32>() <= self.max_threads()
            && self.function().required_threads.is_none_or(|required| required == block_size)
            && dynamic_shared_bytes <= self.max_dynamic_shared_bytes
    }
}

impl Context {
    fn kernel(&mut self, handle: Handle) -> Result<&mut Kernel, Error> {
        match self.resources.get_mut(&handle) {
            Some(Resource::Function(kernel)) => Ok(kernel),
            _ => Err(INVALID_HANDLE),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncGetAttribute(value: Out<u32>, attribute: u32, function: Handle) -> Status {
    let kernel = owner(function)?.kernel(function)?.clone();
    value.set(match attribute {
        0 => kernel.max_threads(),
        1 => kernel.needs.shared_bytes as u32,
        2 | 7 => 0, // constant memory, and the cache mode
        3 => kernel.needs.local_bytes as u32,
        4 => 32, // registers: only `ptxas` knows, so as many as never limit occupancy
        5 => kernel.module.target,
        6 => CAPABILITY,
        MAX_DYNAMIC_SHARED_SIZE => kernel.max_dynamic_shared_bytes,
        PREFERRED_SHARED_CARVEOUT => u32::MAX,
        _ => return Err(INVALID_VALUE),
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncSetAttribute(function: Handle, attribute: u32, value: u32) -> Status {
    let mut context = owner(function)?;
    let kernel = context.kernel(function)?;
    match attribute {
        MAX_DYNAMIC_SHARED_SIZE if value <= OPT_IN_SHARED_BYTES - kernel.needs.shared_bytes as u32 => {
            kernel.max_dynamic_shared_bytes = value;
            Ok(())
        }
        PREFERRED_SHARED_CARVEOUT => require((-1..=100).contains(&(value as i32)), INVALID_VALUE),
        _ => Err(INVALID_VALUE),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<u32>,
    function: Handle,
    threads: i32,
    dynamic_shared_bytes: usize,
) -> Status {
    require(threads > 0, INVALID_VALUE)?;
    blocks.set(owner(function)?.kernel(function)?.resident_blocks(threads as u32, dynamic_shared_bytes))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    blocks: Out<u32>,
    function: Handle,
    threads: i32,
    dynamic_shared_bytes: usize,
    _flags: u32,
) -> Status {
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, dynamic_shared_bytes)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuOccupancyMaxPotentialBlockSizeWithFlags(
    blocks: Out<u32>,
    threads: Out<u32>,
    function: Handle,
    shared_bytes_for: Option<extern "C" fn(u32) -> usize>,
    shared_bytes: usize,
    thread_limit: u32,
    _flags: u32,
) -> Status {
    let kernel = owner(function)?.kernel(function)?.clone();
    let limit = kernel.max_threads().min(if thread_limit == 0 { MAX_THREADS } else { thread_limit });
    let resident = |size| kernel.resident_blocks(size, shared_bytes_for.map_or(shared_bytes, |bytes| bytes(size)));
    let best = (32..limit).step_by(32).chain([limit]).max_by_key(|&size| size * resident(size)).unwrap_or(limit);
    blocks.set(resident(best) * SETTINGS.multiprocessors)?;
    threads.set(best)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: Handle,
    arguments: *const *const u8,
    extra: *const c_void,
) -> Status {
    let mut context = of_stream(stream)?;
    let kernel = context.kernel(function)?.clone();
    let (function, grid_size, block_size) = (kernel.function(), [grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    if !kernel.admits(grid_size, block_size, dynamic_shared_bytes) {
        let shape = format!("{grid_size:?} blocks of {block_size:?} threads and {dynamic_shared_bytes} shared bytes");
        explain(&format!("{} can't be launched with {shape}", function.name));
        return Err(INVALID_VALUE);
    }
    require(extra.is_null(), NOT_SUPPORTED)?;
    require(!arguments.is_null() || function.parameters.is_empty(), INVALID_VALUE)?;
    let arguments = function.parameters.iter().enumerate().map(|(index, &parameter)| unsafe {
        std::slice::from_raw_parts(*arguments.add(index), function.variables[parameter].extent.size)
    });
    context.reserve_local_memory(kernel.needs.local_bytes)?;
    let resident_blocks = kernel.resident_blocks(block_size.iter().product(), dynamic_shared_bytes as usize);
    let launch = Launch {
        module: &kernel.module,
        kernel: kernel.index,
        needs: &kernel.needs,
        grid_size,
        block_size,
        dynamic_shared_bytes: dynamic_shared_bytes as usize,
        multiprocessors: SETTINGS.multiprocessors,
        resident_blocks: (resident_blocks * SETTINGS.multiprocessors) as usize,
        stack_bytes: context.stack_bytes,
        arguments: arguments.collect(),
    };
    Counter::Launches.add(1);
    context.submit(|memory| machine::run(&launch, memory));
    Ok(())
}
