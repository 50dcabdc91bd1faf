//! The start of a context, and the operands of the support library's routines that are not plain numbers.

use crate::request::LARGEST_BATCH;

/// A context starts with this many tapes, one for each level of a nested derivative.
pub const TAPES: usize = 8;

/// The stack of values saved for the reverse sweep. Generated code pushes and pops by itself.
#[repr(C)]
pub struct Tape {
    pub top: *mut u8,
    pub end: *mut u8,
    pub base: *mut u8,
}

/// The part of a context that a light derivative keeps on its stack.
pub const HEAD_SIZE: usize = TAPES * size_of::<Tape>() + 304;

/// On a GPU, generated code makes the context itself: this many zero bytes on its stack.
pub const DEVICE_CONTEXT_SIZE: usize = TAPES * size_of::<Tape>() + 104;

/// The most bytes that one direction reads or writes through a pointer that turns out to have no shadow.
pub const LARGEST_STAND_IN: usize = 512;

/// The block that stands in for such a shadow, in a batch of any width.
#[repr(C, align(16))]
pub struct StandIn(pub [u8; LARGEST_STAND_IN * LARGEST_BATCH]);

/// A spill's key is its scope, followed by this many bits for its group. Group zero is not watched.
pub const SPILL_GROUP_BITS: u32 = u8::BITS;

/// The shadow bytes of the fallback, and what `zymase_read_handle` makes of them.
pub mod handle {
    /// Marks a byte whose derivative is not known. Generated code also makes it by extending the sign of `true`.
    pub const POISON_BYTE: u8 = u8::MAX;

    /// The bytes were neither a handle nor a constant.
    pub const IS_POISONED: u64 = 1 << 32;
    /// The float's sign was flipped. Generated code tests this bit with a signed comparison.
    pub const IS_NEGATED: u64 = 1 << 63;
}

/// The flags of a block of memory that a checkpoint may need again.
pub mod block {
    pub const IS_WRITTEN: usize = 1;
    /// It stands for a stack slot.
    pub const IS_LOCAL: usize = 2;
    /// Its pointers may lie at any byte.
    pub const IS_PACKED: usize = 4;
}

/// What is known of a loop that is reversed with a provisional seed.
pub mod loop_traits {
    /// It computes in `f32`.
    pub const IS_NARROW: usize = 1;
    /// Nobody could tell if it ran twice.
    pub const CAN_REPEAT: usize = 2;
}

/// The ways in which an iteration of a parallel loop may turn out to have a shadow to itself.
pub mod may_own {
    /// It lies in the loop's output.
    pub const OUTPUT: usize = 1;
    /// The iteration has made it.
    pub const MADE: usize = 2;
    pub const EITHER: usize = OUTPUT | MADE;
    /// On a GPU, no other thread has it.
    pub const SURELY: usize = 4;
    /// On a GPU, it is an `f32` that may take too many terms for plain additions. This goes with one of the others.
    pub const IS_LONG: usize = 8;
}
