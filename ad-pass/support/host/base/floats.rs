//! Reads and writes a float whose width in bytes is known only at run time. It need not be aligned.

#[inline(always)]
pub fn read_float(address: *const u8, width: usize) -> f64 {
    unsafe {
        if width == 4 { address.cast::<f32>().read_unaligned().into() } else { address.cast::<f64>().read_unaligned() }
    }
}

#[inline(always)]
pub fn write_float(address: *mut u8, width: usize, value: f64) {
    unsafe {
        if width == 4 {
            address.cast::<f32>().write_unaligned(value as f32)
        } else {
            address.cast::<f64>().write_unaligned(value)
        }
    }
}
