//! What the source says of the types in memory, for the bytes that no access gives a type.

use serde::{Deserialize, Serialize};

/// One type of the source. The bytes that no field covers are integers or padding.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SourceType {
    pub size: i64,
    /// A pointer to it may be a pointer to an array of it.
    pub repeats: bool,
    pub fields: Vec<Field>,
}

/// `count` things, `stride` bytes apart.
#[derive(Clone, Copy, Serialize, Deserialize, PartialEq)]
pub struct Field {
    pub offset: i64,
    pub stride: i64,
    pub count: i64,
    pub holds: Holds,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Holds {
    /// Of this many bits.
    Float(u32),
    /// To the type with this number, if that is known.
    Pointer(Option<usize>),
    /// A byte that may be part of anything.
    Unknown,
}

/// What is known of an instruction's memory, or of what its result points to.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Hint {
    /// The bytes that it reads or writes start with the type of this number.
    Accesses(usize),
    PointsTo(usize),
    /// It moves an integer of the source.
    Integer,
    /// It loads an integer that is only counted with, so it is not the bits of a float.
    Number,
    /// It loads a pointer that is only called, and so needs no shadow.
    Code,
    /// It allocates a block that is freed through a pointer just before it.
    HasHeader,
    /// An atomic operation after which the thread sees what another has written.
    Acquires,
}
