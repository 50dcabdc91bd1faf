//! Rewrites of a derivative that has all its code. They do not know the analysis, or which way the derivative runs.

pub(crate) mod batch;
pub mod bounds;
pub(crate) mod columns;
pub(crate) mod fast_math;
pub(crate) mod hot;
pub(crate) mod lanes;
pub(crate) mod light;
pub(crate) mod merge;
pub(crate) mod nesting;
pub(crate) mod products;
pub(crate) mod spills;
pub mod storage;

/// What the finished code is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Run,
    /// An enclosing derivative will read it.
    Differentiate,
}
