//! The rare things that a program may do.

/// A feature that is easy for an analysis to overlook. A program that draws one is sure to run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hazard {
    Wrapping,
    Callbacks,
    Sorts,
    Drops,
    Formatting,
    Sharing,
    Packing,
    Checkpoints,
    TiedArgument,
    Magnitudes,
}
