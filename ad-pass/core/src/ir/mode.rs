//! Which derivative a request asks for (`docs/internals/requests.md`).

use zymase_abi::request::{self, mode};

pub const LARGEST_BATCH: i64 = request::LARGEST_BATCH as i64;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(i32)]
pub enum Direction {
    Reverse = mode::REVERSE,
    Forward = mode::FORWARD,
    /// Reverse, with the reverse sweep left for a later call.
    Split = mode::SPLIT,
    /// Forward, with sets of inputs for tangents.
    Pattern = mode::PATTERN,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mode {
    pub direction: Direction,
    pub width: u8,
    /// Each direction of the batch has shadows of its own. Otherwise they are interleaved.
    pub apart: bool,
    /// A derivative will be taken of this one.
    pub is_inner: bool,
}

/// Where a request stands among others.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    /// A derivative will be taken of this one.
    pub is_inner: bool,
    /// Its body takes a derivative.
    pub is_outer: bool,
}

impl Mode {
    /// If so, the sweeps may neither look at a derivative's value nor leave it to the support library.
    pub fn is_batch_or_inner(self) -> bool {
        self.width > 1 || self.is_inner
    }

    /// Whether derivatives move along with the values.
    pub fn is_forward(self) -> bool {
        matches!(self.direction, Direction::Forward | Direction::Pattern)
    }
}
