//! The host's side of a GPU. The pass knows this module by name, and never looks inside.
//!
//! So its entries take and give numbers, write only memory that the caller has cleared, and are never inlined.

pub mod adjoints;
mod bindings;
#[cfg(feature = "ndarray")]
pub mod blas;
pub mod buffers;
pub mod card;
pub mod job;
pub mod launch;
#[cfg(feature = "ndarray")]
mod libraries;
mod load;
mod memory;
pub mod placement;
pub mod ptx;
mod queue;
mod reverse;
mod spills;
#[cfg(feature = "linalg")]
pub mod svd;
mod workspace;

use std::ptr;

use super::Error;
use crate::values::differentiable::Differentiable;

/// The sizes of an element, and of each of its floats if it has any.
#[derive(Clone, Copy)]
pub struct Layout {
    pub size: usize,
    pub width: usize,
}

/// A new buffer, and the record of the step that made it.
#[derive(Clone, Copy)]
pub struct Made {
    pub handle: usize,
    pub step: usize,
}

impl Layout {
    #[inline]
    pub const fn of<T: Differentiable>() -> Self {
        Self { size: size_of::<T>(), width: if T::CONTENT.is_f32() { 4 } else { 8 } }
    }

    fn widen(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.chunks_exact(self.width).map(|float| match *float {
            [a, b, c, d] => f32::from_ne_bytes([a, b, c, d]).into(),
            _ => bytemuck::pod_read_unaligned(float),
        })
    }

    fn narrow(self, floats: &[f64]) -> Vec<u8> {
        match self.width {
            4 => floats.iter().flat_map(|&float| (float as f32).to_ne_bytes()).collect(),
            _ => bytemuck::cast_slice(floats).to_vec(),
        }
    }
}

#[track_caller]
fn raise<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

fn device_pointer<T>(address: u64) -> *mut T {
    ptr::without_provenance_mut(address as usize)
}
