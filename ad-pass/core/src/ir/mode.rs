//! Which derivative a request asks for (`docs/requests.md`).

/// As `LARGEST_BATCH` in `support/context.rs`.
pub const LARGEST_BATCH: i64 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Reverse,
    Forward,
    /// Reverse, with the reverse sweep left for a later call.
    Split,
    /// Forward, with sets of inputs for tangents.
    Pattern,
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
