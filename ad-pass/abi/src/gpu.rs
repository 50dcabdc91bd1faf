//! A module of PTX, the memory that its kernel is given, and how the kernel reports a failure.

use core::ffi::{c_char, c_int};
use core::sync::atomic::{AtomicU32, AtomicU64};

/// The name of a module's one kernel.
pub const KERNEL_SYMBOL: &str = "zymase_kernel";

/// The name of a module's pointer to its [`Status`], which the runtime sets when it loads the module.
///
/// It is a macro so that it can stand in an attribute.
#[macro_export]
macro_rules! gpu_status_symbol {
    () => {
        "zymase_status"
    };
}

/// The threads in a warp, and in a block of one of the runtime's kernels.
pub const WARP: usize = 32;
pub const BLOCK: usize = 256;

/// It starts as zeros.
#[repr(C)]
pub struct Status {
    /// The message of the first thread that failed.
    pub text: [c_char; 1016],
    /// For each field of a [`Room`] that was too small, the most that a thread asked for.
    pub wanted: [AtomicU64; 3],
    pub length: u32,
    pub has_failed: AtomicU32,
}

/// What each thread has of the *workspace*, which the host allocates for a launch.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Room {
    /// In bytes, and a multiple of 16.
    pub heap: usize,
    /// The bytes of one tape, and a multiple of 16.
    pub tape: usize,
    pub tapes: usize,
}

impl Room {
    pub const fn bytes(self) -> usize {
        self.heap.saturating_add(self.tape.saturating_mul(self.tapes))
    }
}

/// What a launch of a gradient's kernel does.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub enum Stage {
    Terms,
    /// Adds the bins to the gradients.
    AddBins,
    /// Rounds the bins to totals in `f64`, and raises a flag if one is not finite.
    Keep,
    /// Adds a multiple of those totals to the gradients.
    AddKept,
}

/// A spare kernel that could not be made is this, followed by the error, in place of its PTX.
pub const ERROR_PREFIX: &str = "error: ";

/// Lines that may follow a kernel's PTX.
pub mod note {
    /// The driver cannot work out how much stack it needs.
    pub const RECURSES: &str = "// zymase: recurses";
    pub const USES_WORKSPACE: &str = "// zymase: uses the workspace";
    /// Its gradient may not be proportional to its seed, so it must not be run with a provisional seed or with zero.
    pub const NEEDS_TRUE_SEED: &str = "// zymase: needs the true seed";
}

/// A shadow with this bit set is no address. It is [in bins](Bins) or [widened], or else its adjoints are dropped.
pub const IS_NO_ADDRESS: u64 = 1 << 63;

/// The shadow of a constant. Any offset from it, up or down, keeps [`IS_NO_ADDRESS`] set.
pub const NOWHERE: u64 = IS_NO_ADDRESS | (IS_NO_ADDRESS >> 1);

/// A shadow of `f32`s whose adjoints are added to an array of `f64`s.
pub mod widened {
    const MARK: usize = super::IS_NO_ADDRESS as usize | 1 << 60;

    /// What generated code takes for the address of the first float.
    #[inline(always)]
    pub const fn shadow_of(address: usize) -> usize {
        (address / 2) | MARK
    }

    #[inline(always)]
    pub const fn holds(shadow: usize) -> bool {
        shadow >> 60 == MARK >> 60
    }

    #[inline(always)]
    pub const fn address_of(shadow: usize) -> usize {
        (shadow & !MARK) * 2
    }
}

/// Evenly spaced floats of a shadow. A warp adds to [`RUNS`] of them at once, with at most [`WARP`] floats in all.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Run {
    pub start: *mut u8,
    pub stride: isize,
    pub count: usize,
}

pub const RUNS: usize = 4;

/// Sums of floats that are kept in fixed point, over the whole exponent range. They are exact, so their order is free.
///
/// A float has one `i64` for each digit of [`DIGIT_BITS`](Self::DIGIT_BITS), from the least subnormal up. Two more
/// count positive and negative infinities, and a NaN counts as both. The same digit of 32 floats lies side by side.
#[derive(Clone, Copy)]
pub struct Bins {
    /// The bytes of a float.
    pub width: usize,
}

impl Bins {
    /// It leaves a bin room for 2³⁹ additions, which would take a card minutes on one address.
    pub const DIGIT_BITS: usize = 24;
    /// From one bin of a float to its next, in bytes.
    pub const STEP: usize = WARP * size_of::<i64>();

    #[inline(always)]
    pub const fn digits(self) -> usize {
        if self.width == 4 { 12 } else { 88 }
    }

    /// The bins of 32 floats take this many bytes, and start at a multiple of it.
    #[inline(always)]
    pub const fn group_bytes(self) -> usize {
        (self.digits() + 2) * Self::STEP
    }

    /// What generated code takes for the address of the first float of the group at `address`.
    #[inline(always)]
    pub const fn shadow_of(self, address: usize) -> usize {
        (address / self.group_bytes() * WARP * self.width) | IS_NO_ADDRESS as usize
    }

    #[inline(always)]
    pub const fn holds(shadow: usize) -> bool {
        shadow >> 60 == IS_NO_ADDRESS as usize >> 60
    }

    /// The address of the lowest bin of a shadow's float.
    #[inline(always)]
    pub const fn lowest(self, shadow: usize) -> usize {
        let float = (shadow & !(IS_NO_ADDRESS as usize)) / self.width;
        float / WARP * self.group_bytes() + float % WARP * size_of::<i64>()
    }
}

/// NVIDIA's libraries, as both the runtime and `cargo ad doctor` look for them.
pub mod library {
    use super::c_int;

    /// The name with no number may be the toolkit's stub.
    pub const DRIVER: &str = "libcuda.so.1";
    /// From CUDA 13 down to 11.
    pub const BLAS: [&str; 3] = ["libcublas.so.13", "libcublas.so.12", "libcublas.so.11"];
    pub const SOLVER: [&str; 2] = ["libcusolver.so.12", "libcusolver.so.11"];

    /// 1000 × major + 10 × minor.
    pub const OLDEST_DRIVER: c_int = 11040;
    pub const OLDEST_CAPABILITY: c_int = 7;

    pub const IS_STUB: c_int = 34;
    pub const NO_DEVICE: c_int = 100;
}
