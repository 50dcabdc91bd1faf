//! Starts cuBLAS and cuSOLVER on a card.

use std::ffi::c_int;

use libloading::Library;

use super::bindings::{self, Code, Handle};
use super::queue::Queue;
use crate::parallel::gpu::Error;

/// A library with its state on one card.
pub struct Started<T> {
    pub calls: T,
    pub handle: Handle,
}

/// What is the same for each library.
pub struct Description<T> {
    pub name: &'static str,
    pub work: &'static str,
    pub files: &'static [&'static str],
    pub bind: fn(&'static Library) -> Result<T, libloading::Error>,
    pub create: unsafe fn(&T, *mut Handle) -> Result<(), Code>,
}

impl<T> Description<T> {
    /// The newest version that starts, since one for a later CUDA than the driver's loads too. The card is current.
    pub fn start(&self) -> Option<&'static Started<T>> {
        let mut reason = "was not found".to_owned();
        for file in self.files {
            let Ok(calls) = bindings::open(file).and_then(self.bind) else { continue };
            let mut handle = Handle::default();
            // SAFETY: it only writes the handle.
            match unsafe { (self.create)(&calls, &mut handle) } {
                Ok(()) => return Some(Box::leak(Box::new(Started { calls, handle }))),
                Err(Code(code)) => reason = format!("({file}) does not start, with status {code}"),
            }
        }
        let Self { name, work, .. } = self;
        eprintln!(
            "note: {name} {reason}, so {work} on a GPU are computed on the host; put one for the driver's CUDA \
             version on LD_LIBRARY_PATH"
        );
        None
    }

    pub fn failure(&self, queue: &Queue, Code(code): Code) -> Error {
        Error::Driver(format!("{} failed on {}, with status {code}", self.name, queue.label))
    }
}

pub fn as_int(size: usize) -> Result<c_int, Error> {
    size.try_into()
        .map_err(|_| Error::Driver(format!("a matrix has a side of {size}, which NVIDIA's libraries cannot count")))
}
