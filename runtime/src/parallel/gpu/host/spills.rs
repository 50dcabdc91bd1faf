//! The part of an `f32` adjoint that is kept in `f64`, so that a long sum keeps its digits.

use std::ffi::c_uint;
use std::ptr;

use zymase_abi::gpu::BLOCK;

use super::bindings::STREAM;
use super::load::load;
use super::memory::Memory;
use super::queue::Queue;
use crate::parallel::gpu::Error;

static KERNEL: &str = concat!(include_str!("spills.ptx"), "\0");

#[derive(Clone, Copy)]
pub enum Move {
    /// Adds the adjoint to the spills, and leaves zeros.
    Spill = 0,
    /// Adds the spills to the adjoint.
    PutBack = 1,
}

impl Move {
    pub fn run(self, queue: &mut Queue, adjoint: &Memory, spills: &Memory) -> Result<(), Error> {
        let floats = adjoint.bytes / size_of::<f32>();
        if floats == 0 {
            return Ok(());
        }
        let (function, launch) = (load(queue, KERNEL.as_ptr().expose_provenance())?.function, queue.begin_launch());
        let frame = [queue.write(adjoint, launch)?, queue.write(spills, launch)?, floats as u64, self as u64];
        let ([blocks, threads], parameters) =
            ([floats.div_ceil(BLOCK), BLOCK].map(|it| it as c_uint), &frame.as_ptr().cast());
        // SAFETY: the frame is the kernel's one parameter, and both arrays have that many floats.
        unsafe {
            queue.driver.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, STREAM, parameters, ptr::null())
        }
        .map_err(|code| queue.failure("launch a kernel", code))
    }
}
