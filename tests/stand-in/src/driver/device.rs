//! What a device says of itself. Its limits are those of compute capability 8.0.

use super::contexts;
use super::settings::{self, SETTINGS};
use crate::card::status::*;
use std::ffi::c_char;

pub const CAPABILITY: u32 = 80;
pub const MAX_THREADS: u32 = 1024;
pub const MAX_BLOCK_SIZE: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID_SIZE: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const SHARED_BYTES: u32 = 48 << 10;
pub const OPT_IN_SHARED_BYTES: u32 = 163 << 10;
pub const RESERVED_SHARED_BYTES: u32 = 1 << 10;
pub const RESIDENT_THREADS: u32 = 2048;
pub const RESIDENT_BLOCKS: u32 = 32;
pub const RESIDENT_SHARED_BYTES: u32 = 164 << 10;

fn card(device: i32) -> Result<usize, Error> {
    contexts()?;
    SETTINGS.visible.iter().flatten().nth(device as usize).copied().ok_or(INVALID_DEVICE)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: Out<i32>) -> Status {
    count.set(contexts()?.len() as i32)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: Out<i32>, ordinal: i32) -> Status {
    card(ordinal)?;
    device.set(ordinal)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, capacity: i32, device: i32) -> Status {
    card(device)?;
    require(!name.is_null() && capacity > 0, INVALID_VALUE)?;
    unsafe { write_text("Zymase stand-in", name, capacity as usize) };
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetUuid(uuid: Out<[u8; 16]>, device: i32) -> Status {
    uuid.set(settings::uuid(card(device)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: i32) -> Status {
    cuDeviceGetUuid(uuid, device)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32) -> Status {
    card(device)?;
    bytes.set(SETTINGS.memory)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(value: Out<u32>, attribute: u32, device: i32) -> Status {
    let card = card(device)?;
    value.set(match attribute {
        1 => MAX_THREADS,
        2..=4 => MAX_BLOCK_SIZE[attribute as usize - 2],
        5..=7 => MAX_GRID_SIZE[attribute as usize - 5],
        8 => SHARED_BYTES,
        9 => 64 << 10,       // constant memory
        10 => 32,            // warp size
        12 | 82 => 64 << 10, // registers of a block, and of a multiprocessor
        13 => 1_410_000,     // clock, in kHz
        16 => SETTINGS.multiprocessors,
        33 => card as u32 + 1, // PCI bus
        38 => 40 << 20,        // L2 cache
        39 => RESIDENT_THREADS,
        41 => 1, // unified addressing
        75 => CAPABILITY / 10,
        76 => CAPABILITY % 10,
        81 => RESIDENT_SHARED_BYTES,
        97 => OPT_IN_SHARED_BYTES,
        106 => RESIDENT_BLOCKS,
        111 => RESERVED_SHARED_BYTES,
        115 if SETTINGS.has_memory_pools() => 1,
        // A driver from before memory pools doesn't know the question.
        0 | 115 | 136.. => return Err(INVALID_VALUE),
        _ => 0,
    })
}
