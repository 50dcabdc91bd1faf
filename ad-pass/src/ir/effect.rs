//! What the form knows of the instructions and calls that it does not look into.

use super::{Ruled, Summary, Type};

/// What a foreign instruction does, as far as derivatives care. Numbers are operand positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A pure function with no derivative rule.
    Arithmetic,
    /// A pure function whose slope is zero.
    Discrete,
    /// A call of `support/models/values.rs`. It may read where its operands point, and its result is a constant.
    LibraryValue,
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
    /// A call to a function with a rule. It may read and write whatever its operands lead to.
    Ruled(Ruled),
    Opaque(Summary),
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
    Detach {
        /// Only the shape is read, so it does no harm if floats stay active.
        is_hint: bool,
    },
    Constant,
    Levels,
    Varies,
    Anchor,
    Attach,
    SavedBytes,
    Hindsight,
    OverBudget,
    MayIgnoreArgument,
    Trim,
    /// Zero, which is added to the address of a lock so that what it guards can be told from other memory.
    Guard,
    /// Its operand, as a pointer to outside memory where that points into the argument.
    Unbind,
    /// Whether the memory that its operand leads to may be in use after the request.
    IsKept,
}

impl Marker {
    /// Whether its first operand is a result of the request.
    pub fn takes_result(self) -> bool {
        matches!(self, Marker::Output | Marker::Seed)
    }
}
