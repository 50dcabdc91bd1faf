//! The positions of the operands of the calls that have many.

/// The positions of a product's operands. Each matrix is followed by its two strides.
pub mod product {
    pub const ALPHA: usize = 3;
    pub const A: usize = 4;
    pub const B: usize = 7;
    pub const BETA: usize = 10;
    pub const C: usize = 11;
    /// What the library needs besides.
    pub const REST: usize = 14;
    /// Which factors are tangents or adjoints, whose zeros win over infinite and NaN entries of the other.
    pub const TANGENTS: usize = 16;
}

/// The positions of the operands of `zymase_spill`.
pub mod spill {
    pub const WIDTH: usize = 1;
    pub const START: usize = 2;
    pub const COUNT: usize = 3;
    pub const STEP: usize = 4;
    pub const LINE: usize = 6;
}

/// The positions of the operands of `__zymase_apply_rule`.
pub mod apply_rule {
    pub const INPUTS: usize = 0;
    pub const OUTPUTS: usize = 2;
    pub const FRAME: usize = 4;
    pub const DEPTH: usize = 5;
    pub const MAY_BE_UNDEFINED: usize = 6;
    /// Its size, and then its alignment.
    pub const STATE: usize = 7;
    pub const FUNCTIONS: usize = 9;
}

/// The positions of the operands of `__zymase_parallel`.
pub mod parallel {
    use crate::ir::Type::{self, Int, Ptr};

    pub const OPERANDS: [Type; 7] = [Type::I64, Ptr, Ptr, Ptr, Ptr, Type::I64, Int(32)];
    pub const COUNT: usize = 0;
    pub const BODY: usize = 1;
    pub const ENV: usize = 2;
    pub const RUNNER: usize = 3;
    pub const OUTPUT: usize = 4;
    pub const SIZE: usize = 5;
    pub const PROMISE: usize = 6;
}
