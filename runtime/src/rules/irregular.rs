//! Numbers that are the same on every run, but that no matrix has a reason to be aligned with.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Each has either sign, and a size from 1 to 2.
pub fn irregular(seed: usize, count: usize) -> Vec<f64> {
    let hashes = (0..count).map(|index| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, index)));
    hashes.map(|hash| f64::from_bits((hash & ((1 << 63) | (u64::MAX >> 12))) | 1.0_f64.to_bits())).collect()
}

/// Like one of those, for code that the pass reads, where a hasher would cost build time. An `f32` holds it exactly.
#[inline]
pub fn irregular_at(index: usize) -> f64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (index as u64).wrapping_add(1).wrapping_mul(ODD);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(ODD);
    let size = 1.0 + f64::from((mixed >> 41) as u32) / f64::from(1 << 23);
    if mixed & 1 << 40 == 0 { size } else { -size }
}
