//! The language of the random programs.
//!
//! Every function has the same variables, and every buffer holds at least [`LENGTH`] elements. So a program stays
//! valid when any statement is removed.

use super::hazard::Hazard;
use super::magnitudes::Probe;
use super::route::{Format, Route};
use super::scan::Scan;
use std::collections::BTreeSet;

pub const LENGTH: usize = 4;
pub const SCALARS: usize = 3;
pub const LOCALS: usize = 3;
/// How deep calls may nest, which ends recursion.
pub const CALL_DEPTH: usize = 3;

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    /// The first is the loss.
    pub functions: Vec<Function>,
    pub input: [f64; LENGTH],
    pub constant: [f64; LENGTH],
    pub hazards: BTreeSet<Hazard>,
    pub argument: Argument,
    /// A second, tiny function that is checked beside the loss.
    pub probe: Option<Probe>,
}

/// How the two plain modes pass the input to the loss.
#[derive(Clone, Copy)]
pub enum Argument {
    Slice,
    /// Two `Rc`s of one struct, which may be read through a skipped `Cell` in it.
    Tied {
        caches: bool,
    },
}

#[derive(Clone)]
pub struct Function {
    pub is_inlinable: bool,
    pub locals: [(Container, Element); LOCALS],
    pub body: Vec<Statement>,
    /// Added to a weighted sum of the scalars.
    pub result: Expression,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Stack,
    Vec,
    Box,
    /// A `Box` at this offset in a packed struct.
    Unaligned {
        offset: usize,
    },
}

/// How a buffer holds a number.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Wide,
    Narrow,
    Bits,
    /// Bytes at an odd offset.
    Packed,
    /// A struct of both widths and an integer.
    Record,
    /// An enum with float, integer and pointer payloads.
    Slot,
    /// A struct with half of the number in a float, and half in a `Box`.
    Split,
    /// A float at an odd offset in a packed struct.
    Unaligned,
    /// An `Rc<Cell<f64>>`, so that a clone is an alias.
    Shared,
    /// A cell that is filled with the number's sine when it is first read or formatted.
    Cached {
        is_boxed: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Buffer {
    /// The loss's argument. In other functions, whatever the caller passed.
    Input,
    Constant,
    /// Captured by the loss, and writable.
    Scratch,
    /// Aliases one of the first two.
    Pointer,
    Local(usize),
}

#[derive(Clone)]
pub enum Index {
    Fixed(usize),
    /// The counter of the enclosing loop at this depth, plus an offset.
    Counter(usize, usize),
    /// The top two bits of a `u8` that steps with the counter at this depth, and wraps.
    Wrapping {
        depth: usize,
        start: u8,
        stride: u8,
    },
    /// Computed from the value of a scalar.
    Data(usize),
    Last,
}

/// `scalar > threshold`.
#[derive(Clone, Copy)]
pub struct Condition {
    pub scalar: usize,
    pub threshold: f64,
}

#[derive(Clone)]
pub struct Place {
    pub buffer: Buffer,
    /// Another buffer, which is used when the condition holds.
    pub alias: Option<(Condition, Buffer)>,
    pub index: Index,
}

#[derive(Clone, Copy)]
pub enum Unary {
    Sin,
    Tanh,
    Negate,
    Abs,
    Floor,
    NarrowSquare,
    FlipSignBit,
    ClearSignBit,
    /// Written to bytes at one offset, moved to an overlapping one, and read back.
    ThroughBytes(usize, usize),
    /// `sin` or `tanh`, through a pointer that the value picks from a table.
    ThroughTable,
}

#[derive(Clone, Copy)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// `a / (1 + b²)`.
    Damp,
    Max,
    CopySign,
    /// Both are narrowed, share one integer, and are subtracted.
    ThroughPair,
}

#[derive(Clone)]
pub enum Expression {
    Literal(f64),
    Scalar(usize),
    Load(Place),
    Sum(Buffer),
    Unary(Unary, Box<Expression>),
    Binary(Binary, Box<[Expression; 2]>),
    Select(Condition, Box<[Expression; 2]>),
}

/// A value to be stored. The variant matters only for [`Element::Slot`].
#[derive(Clone)]
pub struct Stored {
    pub value: Expression,
    pub variant: Variant,
}

#[derive(Clone, Copy, Debug)]
pub enum Variant {
    Wide,
    Narrow,
    Count,
    Boxed,
}

#[derive(Clone)]
pub enum Edit {
    Swap(Index, Index),
    Reverse,
    Fill(Stored),
    CopyWithin { from: usize, to: usize, count: usize },
    CopyFrom(Buffer),
    Push(Stored),
    Pop,
    Resize(usize, Stored),
    ReplaceByClone(Buffer),
    Exchange(Buffer),
}

#[derive(Clone)]
pub enum Statement {
    Assign(usize, Expression),
    Store(Place, Stored),
    Edit(Buffer, Edit),
    Point(Buffer),
    /// Makes the first [`Element::Shared`] an alias of the second.
    Share(Place, Place),
    /// Writes through an [`Element::Shared`].
    Set(Place, Expression),
    /// Formats an [`Element::Cached`].
    Show(Place, Format),
    /// Puts a value through a table, and adds what comes back to a scalar.
    Scan(Scan, usize, Expression),
    /// A block in a closure, which no `break`, `continue` or `return` leaves.
    Closure(Route, Vec<Statement>),
    Call {
        result: usize,
        function: usize,
        argument: Expression,
        buffers: [Buffer; 3],
    },
    If(Condition, [Vec<Statement>; 2]),
    Match(usize, [Vec<Statement>; 3]),
    /// The trip count is one more than the index.
    Loop(Index, Vec<Statement>),
    /// Leaves the loop at this depth.
    Break(Condition, usize),
    Continue(Condition, usize),
    Return(Condition, Expression),
}

impl Element {
    pub fn is_copy(self) -> bool {
        !matches!(self, Self::Slot | Self::Split | Self::Shared | Self::Cached { .. })
    }
}

impl Function {
    pub fn element(&self, buffer: Buffer) -> Element {
        match buffer {
            Buffer::Local(local) => self.locals[local].1,
            _ => Element::Wide,
        }
    }
}

impl Statement {
    pub fn blocks_mut(&mut self) -> &mut [Vec<Statement>] {
        match self {
            Self::If(_, blocks) => blocks,
            Self::Match(_, blocks) => blocks,
            Self::Loop(_, block) | Self::Closure(_, block) => std::slice::from_mut(block),
            _ => &mut [],
        }
    }
}
