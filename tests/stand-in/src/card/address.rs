//! The layout of generic addresses. Each names its allocation or variable, so that a stray one can't land in another.
//! None is canonical on x86-64, so the host faults on them.
//!
//! | Window (4 bits) | The other 60 bits |
//! |---|---|
//! | global | device (4), allocation (20), offset (36) |
//! | shared | variable (40), offset (20) |
//! | local | frame (20), variable (20), offset (20) |
//! | code | function |

use std::ops::Range;

pub const GLOBAL: u64 = 1 << 60;
pub const SHARED: u64 = 2 << 60;
pub const LOCAL: u64 = 3 << 60;
pub const CODE: u64 = 4 << 60;

pub const DEVICE_SHIFT: u32 = 56;
pub const ALLOCATION_SHIFT: u32 = 36;
pub const FRAME_SHIFT: u32 = 40;
pub const VARIABLE_SHIFT: u32 = 20;

pub fn window(address: u64) -> u64 {
    address & (0xf << 60)
}

/// The 20 bits from `shift` up.
pub fn field(address: u64, shift: u32) -> usize {
    (address >> shift) as usize & 0xf_ffff
}

pub fn device(address: u64) -> Option<usize> {
    (window(address) == GLOBAL).then_some(field(address, DEVICE_SHIFT) & 0xf)
}

/// An object starts at the offset `align`, so that it is no better aligned than it promises.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: usize,
    pub align: usize,
}

impl Extent {
    /// The address of the shared or local variable numbered `index`, within its state space or frame.
    pub fn variable_address(self, index: usize) -> u64 {
        ((index << VARIABLE_SHIFT) + self.align) as u64
    }

    /// The object's bytes that an access at `offset` touches.
    #[inline]
    pub fn range(self, offset: usize, size: usize) -> Result<Range<usize>, String> {
        let start = offset.wrapping_sub(self.align);
        if start <= self.size && size <= self.size - start { Ok(start..start + size) } else { Err(self.outside(start)) }
    }

    #[cold]
    fn outside(self, start: usize) -> String {
        format!("out of bounds, at offset {} of {} bytes", start as isize, self.size)
    }
}
