//! The pass's own SSA form: scalar values, block parameters and byte-offset addresses.
//!
//! Nothing here knows LLVM. What the form does not model is an [`Op::Foreign`] that names its [`Origin`].

pub mod affine;
mod builder;
pub mod cfg;
mod copy;
mod dominators;
mod effect;
mod extended;
pub mod extent;
mod function;
mod generated;
pub mod induction;
pub mod layout;
mod long_sum;
mod math;
pub mod mode;
pub mod normalize;
mod op;
mod operands;
mod program;
mod routine;
mod rows;
mod slope;
mod source;
mod summary;
mod symbolic;
pub mod text;
mod threads;
mod unswitch;
pub mod verify;

pub use builder::Builder;
pub use effect::*;
pub use function::*;
pub use generated::*;
pub use long_sum::{LongSum, SpillKey, TERMS_PER_SPILL};
pub use math::Math;
pub use op::*;
pub use operands::*;
pub use program::*;
pub use routine::Routine;
pub use rows::Rows;
pub use slope::{Slope, factors_of_ratio, least_normal};
pub use source::*;
pub use summary::*;
pub use threads::*;

macro_rules! entities {
    ($($(#[$doc:meta])* $name:ident $prefix:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
        pub struct $name(u32);
        const _: () = {
            use cranelift_entity::entity_impl;
            entity_impl!($name, $prefix);
        };
    )*};
}
pub(crate) use entities;

entities! {
    Value "v";
    Inst "inst";
    Block "block";
    FuncId "fn";
    Global "global";
    /// A function or a call whose derivative the user wrote.
    Ruled "ruled";
    /// A message for an error that is found at run time.
    Text "text";
    /// The part of a context that belongs to one level of derivative.
    Table "table";
    /// Something in the input module that only lifting and lowering can look into.
    Origin "origin";
}

/// Vectors and the float formats that have no rules are integers of the same size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Type {
    Int(u32),
    F32,
    F64,
    /// x87's extended format, which is C's `long double`.
    F80,
    Ptr,
    /// One scalar for each direction of a batch, or for each of several iterations. Only `finish` makes these.
    Lanes {
        lane: Lane,
        count: u8,
    },
}

/// The types that a vector can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Lane {
    Int(u8),
    F32,
    F64,
    Ptr,
}

impl Type {
    pub const BOOL: Type = Type::Int(1);
    pub const I8: Type = Type::Int(8);
    pub const I64: Type = Type::Int(64);

    pub fn bits(self) -> u32 {
        match self {
            Type::Int(bits) => bits,
            Type::F32 => 32,
            Type::F80 => 80,
            Type::F64 | Type::Ptr => 64,
            Type::Lanes { count, .. } => self.lane().bits() * u32::from(count),
        }
    }

    pub fn bytes(self) -> i64 {
        i64::from(self.bits().div_ceil(8))
    }

    /// With the padding that it has in an array.
    pub fn stride(self) -> i64 {
        if self == Type::F80 { 16 } else { self.bytes() }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64 | Type::F80)
    }

    /// The integer type of the same size.
    pub fn as_int(self) -> Type {
        Type::Int(self.bits())
    }

    /// `None` if no vector holds this type.
    pub fn in_lanes(self, count: u8) -> Option<Type> {
        let lane = match self {
            Type::Int(bits @ (1 | 8 | 16 | 32 | 64)) => Lane::Int(bits as u8),
            Type::F32 => Lane::F32,
            Type::F64 => Lane::F64,
            Type::Ptr => Lane::Ptr,
            _ => return None,
        };
        Some(Type::Lanes { lane, count })
    }

    /// The type of each lane. A scalar is its own.
    pub fn lane(self) -> Type {
        match self {
            Type::Lanes { lane: Lane::Int(bits), .. } => Type::Int(bits.into()),
            Type::Lanes { lane: Lane::F32, .. } => Type::F32,
            Type::Lanes { lane: Lane::F64, .. } => Type::F64,
            Type::Lanes { lane: Lane::Ptr, .. } => Type::Ptr,
            scalar => scalar,
        }
    }

    pub fn lane_count(self) -> u8 {
        if let Type::Lanes { count, .. } = self { count } else { 1 }
    }

    /// `lane`, in as many lanes as this type has.
    pub fn with_lane(self, lane: Type) -> Type {
        match self {
            Type::Lanes { count, .. } => lane.in_lanes(count).expect("a vector can hold it"),
            _ => lane,
        }
    }
}
