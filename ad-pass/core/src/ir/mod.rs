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
mod slope;
mod source;
mod summary;
pub mod text;
mod threads;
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
    /// One float for each direction of a batch. Only lowering meets these.
    Lanes {
        bits: u8,
        count: u8,
    },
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
            Type::Lanes { bits, count } => u32::from(bits) * u32::from(count),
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
}
