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

/// The calls of `docs/internals/requests.md`.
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
    /// On a GPU: no shadow that the request binds is on a thread's stack.
    SharedShadows,
    Trim,
    /// Zero, which is added to the address of a lock so that what it guards can be told from other memory.
    Guard,
    /// Its operand, as a pointer to outside memory where that points into the argument.
    Unbind,
    /// Whether the memory that its operand leads to may be in use after the request.
    IsKept,
    /// An inner derivative's loop has independent iterations (`finish/nesting.rs`).
    Independent,
}

impl Marker {
    /// As in the text, and after `__zymase_` in a request.
    pub const NAMES: [(&str, Marker); 26] = [
        ("input", Marker::Input),
        ("bind_f32", Marker::Bind(Type::F32)),
        ("bind_f64", Marker::Bind(Type::F64)),
        ("graft", Marker::Graft),
        ("duplicate", Marker::Duplicate),
        ("seed", Marker::Seed),
        ("output", Marker::Output),
        ("mode", Marker::Mode),
        ("attach", Marker::Attach),
        ("saved_bytes", Marker::SavedBytes),
        ("hindsight", Marker::Hindsight),
        ("over_budget", Marker::OverBudget),
        ("may_ignore_argument", Marker::MayIgnoreArgument),
        ("trim", Marker::Trim),
        ("export", Marker::Export),
        ("detach", Marker::Detach { is_hint: false }),
        ("detach_shape", Marker::Detach { is_hint: true }),
        ("constant", Marker::Constant),
        ("varies", Marker::Varies),
        ("levels", Marker::Levels),
        ("anchor", Marker::Anchor),
        ("guard", Marker::Guard),
        ("unbind", Marker::Unbind),
        ("is_kept", Marker::IsKept),
        ("independent", Marker::Independent),
        ("shared_shadows", Marker::SharedShadows),
    ];

    /// Whether its first operand is a result of the request.
    pub fn takes_result(self) -> bool {
        matches!(self, Marker::Output | Marker::Seed)
    }
}
