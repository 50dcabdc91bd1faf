//! The operations of the form.

use super::{Effect, FuncId, LongSum, Marker, Math, Origin, Routine, Summary, Table, Type};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Int(IntOp, Wrap),
    /// The second field holds LLVM's fast-math flags.
    Math(Math, FastMath),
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
    /// A panic has been caught, so the derivative is refused.
    Catch,
    /// A call into the support library.
    Support(Routine),
    /// A call into the support library about one derivative's own table, whose entries are `unit` bytes apart.
    Table {
        routine: Routine,
        table: Table,
        unit: u32,
    },
    /// Only between transposition and lowering.
    LongSum(LongSum),
    /// One scalar of a vector.
    Lane(u32),
    /// `(mask, vector)`: the scalar of the first lane whose bit is set, of which there must be one.
    FirstLane,
    /// Has an operand for each lane.
    Vector,
    /// The floats of a vector, added in any order.
    SumLanes,
    /// Saves its operands for the `Pop` of the same channel. If `reserved`, there is known to be room.
    Push {
        channel: Channel,
        reserved: bool,
    },
    Pop(Channel),
    /// `(from, size)`.
    PushBytes(Channel),
    /// Adds that many bytes, and returns where they lie until the next push.
    Claim(Channel),
    /// Takes that many bytes off, and returns where they lie until the next push.
    PopBytes(Channel),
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

    /// Whether it can take vectors, and then works on each lane by itself.
    pub fn is_lanewise(self) -> bool {
        match self {
            Op::Cast(cast) => !matches!(cast, Cast::Splat | Cast::Reinterpret),
            Op::Int(op, _) => !op.resizes_handle(),
            op => {
                matches!(op, Op::Math(..) | Op::CompareInts(_) | Op::CompareFloats(_) | Op::Select | Op::Offset { .. })
            }
        }
    }

    /// Whether its results follow from its operands alone, and it has no effect.
    pub fn is_pure(self) -> bool {
        self.is_lanewise()
            || matches!(self, Op::Cast(_) | Op::SwapBytes | Op::Extract(_) | Op::Insert(_))
            || matches!(self, Op::Foreign(Effect::Arithmetic | Effect::Discrete))
    }

    /// Whether it only helps the compiler or the processor.
    pub fn is_hint(self) -> bool {
        let is_harmless = |summary: Summary| {
            summary == Summary { is_repeatable: true, may_unwind: summary.may_unwind, ..Summary::HARMLESS }
        };
        self == Op::Prefetch || matches!(self, Op::Foreign(Effect::Opaque(summary)) if is_harmless(summary))
    }

    /// Whether its result is a new block.
    pub fn allocates(self) -> bool {
        matches!(self, Op::Stack { .. } | Op::Foreign(Effect::Allocate { .. } | Effect::Reallocate { .. }))
            || matches!(self, Op::Support(routine) if routine.allocates())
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
    /// Returns its first operand, a 16-bit float's bits. They vary as the `f64` does whose bits are the second.
    ShortenHandle,
    /// Returns its first operand, an `f64`'s bits. They vary as the 16-bit float does whose bits are the second.
    LengthenHandle,
}

impl IntOp {
    pub const ALL: [IntOp; 19] = {
        use IntOp::*;
        [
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
            ShortenHandle,
            LengthenHandle,
        ]
    };

    pub fn resizes_handle(self) -> bool {
        matches!(self, IntOp::ShortenHandle | IntOp::LengthenHandle)
    }

    /// Whether some operands make it trap.
    pub fn divides(self) -> bool {
        matches!(self, IntOp::UDiv | IntOp::SDiv | IntOp::URem | IntOp::SRem)
    }

    /// Whether the result is one of the operands. LLVM makes these out of selects, of addresses too.
    pub fn chooses(self) -> bool {
        matches!(self, IntOp::SMin | IntOp::SMax | IntOp::UMin | IntOp::UMax)
    }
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
    /// A library function may be off by a few units in the last place, and so be straight code.
    pub const APPROXIMATE: FastMath = FastMath(1 << 6);
    /// Reassociation and contraction: the order of an adjoint sum is ours to choose.
    pub const ADJOINT: FastMath = FastMath(1 | 1 << 5);

    pub fn may_reassociate(self) -> bool {
        self.0 & 1 != 0
    }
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
    pub const ALL: [Comparison; 10] = {
        use Comparison::*;
        [Eq, Ne, ULt, ULe, UGt, UGe, SLt, SLe, SGt, SGe]
    };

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
    pub const AT_LEAST: Self = Self(3);
    pub const LESS: Self = Self(4);
    pub const AT_MOST: Self = Self(5);
    pub const UNORDERED: Self = Self(8);
    /// Also true if either is NaN, as C's `!=` is.
    pub const UNEQUAL: Self = Self(14);

    pub fn negated(self) -> Self {
        Self(!self.0 & 15)
    }

    /// Where the first operand is less, equal and greater.
    pub fn outcomes(self) -> [bool; 3] {
        [Self::LESS, Self::EQUAL, Self::GREATER].map(|case| self.0 & case.0 != 0)
    }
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
    /// The same scalar in every lane.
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
    /// Of a copy: where the source's shadow bytes are zero, the target keeps its own.
    pub merges: bool,
    /// Of a store: it ends an inner derivative's addition to a shadow. It stores the sum of what was just loaded from
    /// there and an amount, in that order. It holds the addition's `may_own` on a GPU, and otherwise [`Self::ALONE`].
    pub adds: Option<u8>,
    /// Shadows of different zones never overlap, nor do stores to the tape.
    pub zone: Option<u8>,
}

impl Access {
    pub const ZONES: u8 = 12;
    /// No other thread adds there, but other lanes may.
    pub const ALONE: u8 = 128;

    pub fn shadow(align: u32) -> Self {
        Access { space: Space::Shadow, ..Access::primal(align) }
    }

    pub const fn primal(align: u32) -> Self {
        let (ordered, stable, keyed, merges) = (false, false, false, false);
        Access { align, space: Space::Primal, ordered, stable, keyed, merges, adds: None, zone: None }
    }
}

/// Memory in different spaces never overlaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
