//! The order of blocks and warps. A card promises none, so it changes with each launch.

use std::cell::Cell;

thread_local! {
    /// Each host thread has its own, so that a test meets the same orders whatever runs beside it.
    static DRAWS: Cell<u64> = const { Cell::new(0) };
}

pub fn scramble(number: u64) -> u64 {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let mix = |value: u64| (value ^ value >> 32).wrapping_mul(GOLDEN);
    let mixed = mix(mix(number));
    mixed ^ mixed >> 32
}

fn below(limit: u64) -> u64 {
    DRAWS.set(DRAWS.get() + 1);
    scramble(DRAWS.get()) % limit
}

pub fn shuffle<T>(items: &mut [T]) {
    (1..items.len()).for_each(|index| items.swap(index, below(index as u64 + 1) as usize));
}

/// Each number below `count` once. A grid may be too large to list, so this strides through it.
pub fn numbers(count: u64) -> impl Iterator<Item = u64> {
    let mut stride = below(count);
    while common_divisor(stride, count) != 1 {
        stride += 1;
    }
    std::iter::successors(Some(below(count)), move |number| Some((number + stride) % count)).take(count as usize)
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}
