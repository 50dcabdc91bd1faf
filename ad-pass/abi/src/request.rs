//! The numbers and layouts of `docs/internals/requests.md`.

/// The most directions that share one run.
pub const LARGEST_BATCH: usize = 64;

/// In pattern mode, the set that stands for a tangent that nobody knows. Every other set has a smaller number.
pub const UNKNOWN_SET: u64 = 0x7fff_ffff;

/// The first operand of `__zymase_mode`.
pub mod mode {
    pub const REVERSE: i32 = 0;
    pub const FORWARD: i32 = 1;
    pub const SPLIT: i32 = 2;
    pub const PATTERN: i32 = 3;
}

/// The last operand of `__zymase_parallel`: what an iteration may write, of the memory from before the loop.
pub mod promise {
    pub const NONE: i32 = 0;
    /// The output, and what that points to.
    pub const THROUGH_OUTPUT: i32 = 1;
    pub const ONLY_OUTPUT: i32 = 2;
}

/// The program's global allocator, with which a derivative frees the blocks that it has kept for a replay.
#[repr(C)]
pub struct Allocator {
    pub allocate: unsafe extern "C" fn(size: usize, align: usize) -> *mut u8,
    pub free: unsafe extern "C" fn(block: *mut u8, size: usize, align: usize),
}
