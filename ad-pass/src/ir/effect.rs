//! What the form knows of the instructions and calls that it does not look into.

use super::{Ruled, Type};

/// What a foreign instruction does, as far as derivatives care. Numbers are operand positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Writes nothing that the program reads back, and its results do not depend smoothly on its operands.
    Harmless,
    /// A pure function with no derivative rule.
    Arithmetic,
    /// A pure function whose slope is zero.
    Discrete,
    /// The size is `size * count * unit`.
    Allocate {
        size: u8,
        count: Option<u8>,
        unit: u32,
        align: Option<u8>,
        on_stack: bool,
    },
    Reallocate {
        old_size: Option<u8>,
        size: u8,
        align: Option<u8>,
    },
    Free {
        size: Option<u8>,
    },
    /// An atomic exchange at operand 0 that may store the last operand.
    Exchange,
    /// May write text or counters through its operands, but no floats. Its result, if in memory, has this size.
    Inert {
        result_size: u32,
    },
    /// Turns its operands into text, and is otherwise inert.
    Format {
        result_size: u32,
    },
    /// Reads a float from text into memory at operand 0, or into its results.
    Parse {
        result_size: u32,
    },
    /// A call to a function with a rule. It may read and write whatever its operands lead to.
    Ruled(Ruled),
    /// Waits for another thread.
    Wait,
    Unknown(Barrier),
}

/// Why the pass cannot see into a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    NoBody,
    Assembly,
    /// An instruction of a later LLVM.
    Opcode,
    /// Reads numbers from text into memory.
    Text,
    /// `setjmp`, to which control may come back from anywhere.
    ReturnsTwice,
    /// Hands work to other threads. If `lasting`, they may go on after the call returns.
    Thread {
        lasting: bool,
    },
    Pointer,
    /// The user has declared that it has no bearing on derivatives.
    Inactive,
    /// Waits for the end of a thread, which sees only what it was given when it was spawned.
    Join,
}

/// The calls of `docs/requests.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Mode,
    Input,
    Bind(Type),
    Graft,
    Duplicate,
    Output,
    Seed,
    Export,
    Detach,
    Constant,
    Levels,
    Varies,
    Anchor,
    Attach,
    SavedBytes,
    Trim,
}

impl Marker {
    /// Whether its first operand is a result of the request.
    pub fn takes_result(self) -> bool {
        matches!(self, Marker::Output | Marker::Seed)
    }
}
