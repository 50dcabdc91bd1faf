//! The operations of the form.

use super::{FuncId, Math, Origin, Ruled, Table, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Int(IntOp, Wrap),
    /// The second field holds LLVM's fast-math flags.
    Math(Math, FastMath),
    /// `Scale(a, b) + Scale(c, d)`, with one test for both that is quicker but keeps a loop from being vectorised.
    ScaledPair,
    CompareInts(Comparison),
    CompareFloats(FloatComparison),
    Cast(Cast),
    Select,
    SwapBytes,
    /// `pointer + index * scale`.
    Offset {
        scale: i64,
        wrap: Wrap,
    },
    /// The bytes of an integer from this offset on.
    Extract(u32),
    /// An integer with the bytes from this offset on replaced.
    Insert(u32),
    Stack {
        size: i64,
        align: u32,
    },
    Load(Access),
    /// `(address, value)`.
    Store(Access),
    /// `(to, from, size)`. The two may overlap unless `disjoint`.
    Copy {
        access: Access,
        disjoint: bool,
    },
    /// `(to, byte, size)`.
    Fill(Access),
    /// A call to a function of the input, which stays as it was unless something in it varies.
    Call(FuncId),
    /// A call to a function that the pass wrote.
    CallGenerated(FuncId),
    /// Such a function, for the support library to call with a context.
    AddressOf(FuncId),
    /// A call to this function of the input, which is part of a rule.
    CallRule(Origin),
    /// Likewise, on arrays of `float` that may be shadows. Each shadow is followed by that many `strides`.
    CallStrided {
        function: Origin,
        float: Type,
        strides: u8,
    },
    /// An instruction of the input that is kept as it is.
    Foreign(Effect),
    /// A hint that the address is about to be written.
    Prefetch,
    /// From here on, the stack slot at operand 0 holds nothing that was stored before.
    Fresh,
    Marker(Marker),
    /// Stands for all that follows a panic that is caught.
    Catch,
    /// A call into the support library.
    Support(Routine),
    /// A call into the support library about one derivative's own table, whose entries are `unit` bytes apart.
    Table {
        routine: Routine,
        table: Table,
        unit: u32,
    },
    /// One float of a batch.
    Lane(u32),
    /// Saves its operands for the `Pop` of the same channel. If `reserved`, there is known to be room.
    Push {
        channel: Channel,
        reserved: bool,
    },
    Pop(Channel),
    /// `(from, size)`.
    PushBytes {
        tape: u32,
    },
    /// Takes that many bytes off, and returns where they lie until the next push.
    PopBytes {
        tape: u32,
    },
    /// Makes room for this many bytes on a tape.
    Reserve {
        tape: u32,
    },
}

impl Op {
    /// Whether it needs the context of a derivative's call.
    pub fn needs_context(self) -> bool {
        match self {
            Op::Push { .. } | Op::Pop(_) | Op::Support(_) | Op::Table { .. } => true,
            Op::Copy { access, .. } | Op::Fill(access) => access.keyed,
            _ => false,
        }
    }

    /// Whether it ends the life of the block at operand 0.
    pub fn frees(self) -> bool {
        matches!(self, Op::Foreign(Effect::Free { .. } | Effect::Reallocate { .. }) | Op::Support(Routine::Release))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    UMin,
    UMax,
    SMin,
    SMax,
}

/// What an integer or address operation promises not to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wrap {
    pub no_unsigned: bool,
    /// For an address, that it stays in bounds.
    pub no_signed: bool,
    /// That a division or shift drops no bits, or that the operands of an `or` share none.
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FastMath(pub u32);

impl FastMath {
    pub const STRICT: FastMath = FastMath(0);
    pub const CONTRACT: FastMath = FastMath(1 << 5);
    /// Reassociation and contraction: the order of an adjoint sum is ours to choose.
    pub const ADJOINT: FastMath = FastMath(1 | 1 << 5);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    Ne,
    ULt,
    ULe,
    UGt,
    UGe,
    SLt,
    SLe,
    SGt,
    SGe,
}

impl Comparison {
    pub fn negated(self) -> Self {
        use Comparison::*;
        match self {
            Eq => Ne,
            Ne => Eq,
            ULt => UGe,
            ULe => UGt,
            UGt => ULe,
            UGe => ULt,
            SLt => SGe,
            SLe => SGt,
            SGt => SLe,
            SGe => SLt,
        }
    }

    pub fn swapped(self) -> Self {
        use Comparison::*;
        match self {
            Eq | Ne => self,
            ULt => UGt,
            ULe => UGe,
            UGt => ULt,
            UGe => ULe,
            SLt => SGt,
            SLe => SGe,
            SGt => SLt,
            SGe => SLe,
        }
    }
}

/// The outcomes that count as true: one bit each for equal, greater, less and unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatComparison(pub u8);

impl FloatComparison {
    pub const EQUAL: Self = Self(1);
    pub const GREATER: Self = Self(2);
    pub const LESS: Self = Self(4);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Truncate,
    ZeroExtend,
    SignExtend,
    ResizeFloat,
    IntToFloat {
        signed: bool,
    },
    /// The same bits as another type: integer to or from float or pointer.
    Reinterpret,
    Freeze,
    /// The same float in every lane of a batch.
    Splat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub align: u32,
    pub space: Space,
    /// Atomic or volatile, as its origin says.
    pub ordered: bool,
    /// The memory holds the same bytes until the reverse sweep ends.
    pub stable: bool,
    /// Of a copy or a fill: an address may be a key, whose bytes only the support library can find.
    pub keyed: bool,
    /// Shadows of different zones never overlap.
    pub zone: Option<u8>,
}

impl Access {
    pub const ZONES: u8 = 12;

    pub fn shadow(align: u32) -> Self {
        Access { space: Space::Shadow, ..Access::primal(align) }
    }

    pub fn primal(align: u32) -> Self {
        Access { align, space: Space::Primal, ordered: false, stable: false, keyed: false, zone: None }
    }
}

/// Memory in different spaces never overlaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Primal,
    Shadow,
    Tape,
    /// May overlap any of the others.
    Any,
}

/// Links the pushes and pops of one record. Each level of nesting has a tape of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub tape: u32,
    pub id: u32,
}

impl Channel {
    /// Not a tape: a variable of the function, which a push sets and a pop reads.
    pub const IN_FRAME: u32 = u32::MAX;
}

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

macro_rules! routines {
    ($($name:ident $symbol:literal,)*) => {
        /// The functions of the support library, which documents them. Each also takes the context.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Routine { $($name,)* }

        impl Routine {
            pub const ALL: &[Routine] = &[$(Routine::$name,)*];

            pub fn symbol(self) -> &'static str {
                match self { $(Routine::$name => $symbol,)* }
            }
        }
    };
}

routines! {
    Fail "zymase_fail",
    FailIf "zymase_fail_if",
    FailUnlessZero "zymase_fail_unless_zero",
    NoteArgument "zymase_note_argument",
    WarnIfArgument "zymase_warn_if_argument",
    NoteFormatted "zymase_note_formatted",
    WasFormatted "zymase_was_formatted",
    Allocate "zymase_shadow_allocate",
    SizeOf "zymase_shadow_size",
    Scratch "zymase_scratch",
    Zeros "zymase_zeros",
    AllocateTransient "zymase_transient_allocate",
    Release "zymase_transient_release",
    AllocateLasting "zymase_lasting_allocate",
    AllocateLastingWithHeader "zymase_lasting_allocate_with_header",
    ReleaseLasting "zymase_lasting_release",
    SizeOfLasting "zymase_lasting_size",
    FreeLater "zymase_free_later",
    Defer "zymase_defer",
    Undefer "zymase_undefer",
    Sink "zymase_sink",
    Peek "zymase_peek",
    NewHandle "zymase_new_handle",
    ReadHandle "zymase_read_handle",
    NoteUnknown "zymase_note_unknown",
    FailIfUnknown "zymase_fail_if_unknown",
    AttachTape "zymase_attach_tape",
    InUse "zymase_in_use",
    Mark "zymase_arena_mark",
    Rewind "zymase_arena_rewind",
    NoteRange "zymase_note_range",
    IsStripFull "zymase_is_strip_full",
    SetAside "zymase_set_aside",
    Collect "zymase_collect",
    CollectIfDue "zymase_collect_if_due",
    ApplyTotals "zymase_apply_totals",
    Trim "zymase_trim",
    SavedBytes "zymase_saved_bytes",
    NoteBlock "zymase_block_note",
    LeaveBlock "zymase_block_leave",
    LeaveLocal "zymase_block_leave_local",
    UntapedShadow "zymase_untaped_shadow",
    ReplayedShadow "zymase_replayed_shadow",
    ExtendLog "zymase_log_extend",
    ReadLog "zymase_log_read",
    BeginCheckpoint "zymase_checkpoint_begin",
    EndCheckpoint "zymase_checkpoint_end",
    BeginReplay "zymase_replay_begin",
    EndReplay "zymase_replay_end",
    DropCheckpoint "zymase_checkpoint_drop",
    Begin "zymase_begin",
    Slot "zymase_slot",
    Key "zymase_key",
    AttachSets "zymase_attach_sets",
    Join "zymase_join",
    BeginLoop "zymase_loop_begin",
    LoopForward "zymase_loop_forward",
    LoopTangent "zymase_loop_tangent",
    LoopAtOnce "zymase_loop_at_once",
    LoopReverse "zymase_loop_reverse",
    AddShared "zymase_add_shared",
    SharedSpan "zymase_shared_span",
    SameSpan "zymase_same_span",
    MoveToShared "zymase_move_to_shared",
}
