//! Allocations on a card.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cudarc::driver::result::{self, stream::null};
use cudarc::driver::sys::CUresult;

use super::card::Card;
use super::queue::Queue;
use crate::parallel::gpu::Error;

/// An empty slice needs an address too.
const DANGLING: u64 = 256;

pub struct Memory {
    pub card: &'static Card,
    address: u64,
    pub bytes: usize,
    /// The last launch that wrote it, or zero.
    written_by: AtomicU64,
}

impl Queue {
    /// Its contents are unspecified.
    pub fn allocate(&self, bytes: usize) -> Result<Arc<Memory>, Error> {
        // SAFETY: nothing reads the memory before it is written.
        let address = match bytes {
            0 => Ok(DANGLING),
            _ if self.has_pool => unsafe { result::malloc_async(null(), bytes) },
            _ => unsafe { result::malloc_sync(bytes) },
        };
        let address = address.map_err(|error| match (error.0, result::mem_get_info()) {
            (CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE, Ok((free, _))) => {
                Error::OutOfMemory { asked: bytes, free, device: self.label.clone() }
            }
            _ => self.failure("allocate memory", error),
        })?;
        Ok(Arc::new(Memory { card: self.card, address, bytes, written_by: AtomicU64::new(0) }))
    }

    pub fn zeros(&self, bytes: usize) -> Result<Arc<Memory>, Error> {
        let memory = self.allocate(bytes)?;
        self.set_zero(&memory)?;
        Ok(memory)
    }

    pub fn set_zero(&self, memory: &Memory) -> Result<(), Error> {
        memory.written_by.store(0, Relaxed);
        if memory.bytes == 0 { Ok(()) } else { self.clear(memory.address, memory.bytes) }
    }

    pub fn upload(&self, bytes: &[u8]) -> Result<Arc<Memory>, Error> {
        let memory = self.allocate(bytes.len())?;
        self.overwrite(&memory, bytes)?;
        Ok(memory)
    }

    pub fn overwrite(&self, memory: &Memory, bytes: &[u8]) -> Result<(), Error> {
        assert_eq!(memory.bytes, bytes.len());
        if bytes.is_empty() {
            return Ok(());
        }
        // SAFETY: the sizes are equal. The plain form is used since the caller's memory may be pinned, and soon freed.
        unsafe { result::memcpy_htod_sync(memory.address, bytes) }.map_err(|error| self.failure("take data", error))
    }

    pub fn download(&mut self, memory: &Memory, to: &mut [u8]) -> Result<(), Error> {
        if !self.is_checked() {
            self.read_report(0)?;
        }
        let address = self.read(memory)?;
        if to.is_empty() { Ok(()) } else { self.copy_to_host(to, address) }
    }

    pub fn duplicate(&mut self, memory: &Memory) -> Result<Arc<Memory>, Error> {
        let (from, copy) = (self.read(memory)?, self.allocate(memory.bytes)?);
        copy.written_by.store(memory.written_by.load(Relaxed), Relaxed);
        if copy.bytes != 0 {
            // SAFETY: the sizes are equal.
            unsafe { result::memcpy_dtod_async(copy.address, from, copy.bytes, null()) }
                .map_err(|error| self.failure("copy memory", error))?;
        }
        Ok(copy)
    }

    /// The address, for work that reads it.
    pub fn read(&self, memory: &Memory) -> Result<u64, Error> {
        self.require_sound(memory.written_by.load(Relaxed)).map(|()| memory.address)
    }

    /// The address, for a launch that writes it or adds to it.
    pub fn write(&self, memory: &Memory, launch: u64) -> Result<u64, Error> {
        let address = self.read(memory)?;
        memory.written_by.store(launch, Relaxed);
        Ok(address)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.bytes != 0 && self.card.make_current().is_ok() {
            // SAFETY: the stream frees it after the work that uses it. A failure is one that the next wait reports.
            _ = unsafe {
                if self.card.has_pool {
                    result::free_async(self.address, null())
                } else {
                    result::free_sync(self.address)
                }
            };
        }
    }
}
