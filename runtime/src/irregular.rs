//! Numbers that are the same on every run, but that no matrix has a reason to be aligned with.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Each has either sign, and a size from 1 to 2.
pub fn irregular(seed: usize, count: usize) -> Vec<f64> {
    let hashes = (0..count).map(|index| BuildHasherDefault::<DefaultHasher>::default().hash_one((seed, index)));
    hashes.map(|hash| f64::from_bits((hash & ((1 << 63) | (u64::MAX >> 12))) | 1.0_f64.to_bits())).collect()
}
