//! How a float of the argument is moved for its probe.

/// Returns the bits in which the moved float differs. Floats of one `identity` move alike, and others at random.
///
/// The move is large enough for its square to show beside one, so that `cos(x) == 1` is seen to fail.
#[inline(always)]
pub fn nudge(bits: u64, width: usize, identity: u32) -> u64 {
    // A product alone would move evenly spaced floats in step.
    let mixed = identity.wrapping_add(1).wrapping_mul(0x9e37_79b1);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x85eb_ca77);
    // From a half to one, of either sign.
    let amount = f32::from_bits(((mixed ^ (mixed >> 13)) & 0x807f_ffff) | 0.5f32.to_bits());
    if width == 4 {
        let (value, step) = (f32::from_bits(bits as u32), amount / 128.0);
        bits ^ u64::from(if value == 0.0 { step } else { value * (1.0 + step) }.to_bits())
    } else {
        let (value, step) = (f64::from_bits(bits), f64::from(amount) / 8192.0);
        bits ^ if value == 0.0 { step } else { value * (1.0 + step) }.to_bits()
    }
}

/// The identity of an address, or of a float's bits.
#[inline(always)]
pub fn identity(word: u64) -> u32 {
    (word ^ (word >> 32)) as u32
}
