//! Allocations on a card.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::bindings::{Code, STREAM};
use super::card::Card;
use super::queue::Queue;
use crate::parallel::gpu::Error;

/// An empty slice needs an address too.
const DANGLING: u64 = 256;
const INVALID_VALUE: Code = Code(1);
const OUT_OF_MEMORY: Code = Code(2);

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
        let (driver, mut address, mut free) = (self.driver, DANGLING, 0);
        // SAFETY: each call writes only its numbers, and nothing reads the memory before it is written.
        let outcome = unsafe {
            match bytes {
                0 => Ok(()),
                _ if self.has_pool => driver.cuMemAllocAsync(&mut address, bytes, STREAM),
                _ => driver.cuMemAlloc_v2(&mut address, bytes),
            }
        };
        outcome.map_err(|code| match code {
            // SAFETY: it only writes the numbers.
            OUT_OF_MEMORY | INVALID_VALUE if unsafe { driver.cuMemGetInfo_v2(&mut free, &mut 0) }.is_ok() => {
                Error::OutOfMemory { asked: bytes, free, device: self.label.clone() }
            }
            _ => self.failure("allocate memory", code),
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
        unsafe { self.driver.cuMemcpyHtoD_v2(memory.address, bytes.as_ptr(), bytes.len()) }
            .map_err(|error| self.failure("take data", error))
    }

    pub fn download(&mut self, memory: &Memory, to: &mut [u8]) -> Result<(), Error> {
        if !self.is_checked() {
            self.read_report(0)?;
        }
        let address = self.read(memory)?;
        if to.is_empty() { Ok(()) } else { self.copy_to_host(to, address) }
    }

    pub fn duplicate(&self, memory: &Memory) -> Result<Arc<Memory>, Error> {
        let copy = self.allocate(memory.bytes)?;
        self.copy(memory, &copy).map(|()| copy)
    }

    pub fn copy(&self, from: &Memory, to: &Memory) -> Result<(), Error> {
        assert_eq!(from.bytes, to.bytes);
        let address = self.read(from)?;
        to.written_by.fetch_max(from.written_by.load(Relaxed), Relaxed);
        if to.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the sizes are equal.
        unsafe { self.driver.cuMemcpyDtoDAsync_v2(to.address, address, to.bytes, STREAM) }
            .map_err(|code| self.failure("copy memory", code))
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
                    self.card.driver.cuMemFreeAsync(self.address, STREAM)
                } else {
                    self.card.driver.cuMemFree_v2(self.address)
                }
            };
        }
    }
}
