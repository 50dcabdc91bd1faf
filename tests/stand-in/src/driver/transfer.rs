//! Allocating, filling and copying device memory. Host memory is taken to be pageable.

use super::context::cuCtxSynchronize;
use super::settings::SETTINGS;
use super::{Context, Handle, contexts, current, explain, lock, of_stream};
use crate::card::address::{self, Extent};
use crate::card::counters::{self, Counter};
use crate::card::memory::{self, Byte, Kind};
use crate::card::status::*;
use std::ffi::c_void;

impl Context {
    fn allocate(&mut self, address: Out<u64>, size: usize) -> Status {
        address.set(self.memory.allocate(Kind::Buffer, Extent { size, align: 256 }).ok_or(OUT_OF_MEMORY)?)?;
        counters::allocated(size);
        Ok(())
    }

    /// Device memory that the host may name.
    fn bytes(&mut self, address: u64, size: usize) -> Result<&mut [Byte], Error> {
        let cause = match self.memory.bytes(address, size) {
            _ if size == 0 => return Ok(&mut []),
            Ok((_, Kind::Heap)) => "in the heap of the device's malloc".into(),
            Ok((bytes, _)) => return Ok(bytes),
            Err(cause) => cause,
        };
        explain(&format!("the host names {size} bytes at {address:#x}: {cause}"));
        Err(INVALID_VALUE)
    }

    fn fill(&mut self, address: u64, pattern: &[u8], count: usize) -> Status {
        require(address.is_multiple_of(pattern.len() as u64), INVALID_VALUE)?;
        let bytes = self.bytes(address, count.saturating_mul(pattern.len()))?;
        match *pattern {
            [byte] => bytes.fill(Byte::from(byte)),
            _ => bytes.chunks_mut(pattern.len()).for_each(|element| memory::copy_in(element, pattern)),
        }
        Ok(())
    }
}

fn free(address: u64) -> Status {
    if address == 0 {
        return Ok(());
    }
    let mut context = address::device(address).and_then(|ordinal| lock(ordinal).ok()).ok_or(INVALID_VALUE)?;
    context.memory.free(Kind::Buffer, address).map(counters::freed).map_err(|cause| {
        explain(&format!("free of {address:#x}: {cause}"));
        INVALID_VALUE
    })
}

fn check_host(pointer: *const c_void) -> Status {
    require(!pointer.is_null() && address::device(pointer as u64).is_none(), INVALID_VALUE)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemGetInfo_v2(free: Out<usize>, total: Out<usize>) -> Status {
    let budget = &current()?.memory.total;
    free.set_if_wanted(budget.limit - budget.used);
    total.set_if_wanted(budget.limit);
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(address: Out<u64>, size: usize) -> Status {
    let mut context = current()?;
    require(size > 0, INVALID_VALUE)?;
    context.allocate(address, size)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAllocAsync(address: Out<u64>, size: usize, stream: Handle) -> Status {
    let mut context = of_stream(stream)?;
    require(SETTINGS.has_memory_pools(), NOT_SUPPORTED)?;
    if size == 0 { address.set(0) } else { context.allocate(address, size) }
}

/// There is no pool: memory that is freed is free at once.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetDefaultMemPool(pool: Out<usize>, _device: i32) -> Status {
    require(SETTINGS.has_memory_pools(), NOT_SUPPORTED)?;
    pool.set(1)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemPoolSetAttribute(pool: usize, _attribute: u32, value: *const c_void) -> Status {
    require(pool == 1 && !value.is_null(), INVALID_VALUE)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> Status {
    cuCtxSynchronize()?;
    free(address)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeAsync(address: u64, stream: Handle) -> Status {
    drop(of_stream(stream)?);
    require(SETTINGS.has_memory_pools(), NOT_SUPPORTED)?;
    free(address)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemGetAddressRange_v2(start: Out<u64>, size: Out<usize>, address: u64) -> Status {
    let found = current()?.memory.surroundings(address).ok_or(NOT_FOUND)?;
    start.set_if_wanted(found.0);
    size.set_if_wanted(found.1);
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuPointerGetAttribute(value: *mut c_void, attribute: u32, address: u64) -> Status {
    contexts()?;
    let mut context = address::device(address).and_then(|ordinal| lock(ordinal).ok()).ok_or(INVALID_VALUE)?;
    let (start, size) = context.memory.surroundings(address).ok_or(INVALID_VALUE)?;
    let (answer, bytes) = match attribute {
        1 => (context.handle.0 as u64, 8),
        2 => (2, 4), // the type of memory is "device"
        3 => (address, 8),
        8 => (0, 4), // it is not managed
        9 => (context.handle.ordinal() as u64, 4),
        11 => (start, 8),
        12 => (size as u64, 8),
        _ => return Err(INVALID_VALUE),
    };
    check_host(value)?;
    unsafe { value.copy_from(answer.to_le_bytes().as_ptr().cast(), bytes) };
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8_v2(address: u64, value: u8, count: usize) -> Status {
    cuMemsetD8Async(address, value, count, Handle::NULL)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8Async(address: u64, value: u8, count: usize, stream: Handle) -> Status {
    of_stream(stream)?.fill(address, &[value], count)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD32_v2(address: u64, value: u32, count: usize) -> Status {
    cuMemsetD32Async(address, value, count, Handle::NULL)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD32Async(address: u64, value: u32, count: usize, stream: Handle) -> Status {
    of_stream(stream)?.fill(address, &value.to_le_bytes(), count)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoD_v2(to: u64, from: *const c_void, size: usize) -> Status {
    cuCtxSynchronize()?;
    unsafe { cuMemcpyHtoDAsync_v2(to, from, size, Handle::NULL) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, size: usize, stream: Handle) -> Status {
    let mut context = of_stream(stream)?;
    if size > 0 {
        check_host(from)?;
        memory::copy_in(context.bytes(to, size)?, unsafe { std::slice::from_raw_parts(from.cast(), size) });
        Counter::BytesToDevice.add(size as u64);
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoH_v2(to: *mut c_void, from: u64, size: usize) -> Status {
    unsafe { cuMemcpyDtoHAsync_v2(to, from, size, Handle::NULL) }
}

/// A copy to pageable memory returns only when it is complete.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, size: usize, stream: Handle) -> Status {
    let mut context = of_stream(stream)?;
    if size > 0 {
        check_host(to)?;
        context.synchronise()?;
        let from = context.bytes(from, size)?;
        memory::copy_out(unsafe { std::slice::from_raw_parts_mut(to.cast(), size) }, from);
        Counter::BytesToHost.add(size as u64);
    }
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyDtoD_v2(to: u64, from: u64, size: usize) -> Status {
    cuMemcpyDtoDAsync_v2(to, from, size, Handle::NULL)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyDtoDAsync_v2(to: u64, from: u64, size: usize, stream: Handle) -> Status {
    let mut context = of_stream(stream)?;
    let bytes = context.bytes(from, size)?.to_vec();
    context.bytes(to, size)?.copy_from_slice(&bytes);
    Ok(())
}
