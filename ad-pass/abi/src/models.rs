//! Code that the pass adds to a request before it is differentiated.

/// The last operand of a product: which factors are tangents or adjoints, whose zeros win over infinities and NaN.
pub mod tangents {
    pub const NEITHER: usize = 0;
    pub const LEFT: usize = 1;
    pub const RIGHT: usize = 2;
}

/// Follows the name of a BLAS routine that is called with a flag that its model does not know.
///
/// It is a macro so that it can stand in an attribute.
#[macro_export]
macro_rules! undefined_flag_suffix {
    () => {
        " (with an undefined flag)"
    };
}

/// The record of one thread of an OpenMP team, which the pass puts on that thread's stack.
pub mod team_member {
    pub const SIZE: usize = 56;
    /// The pass fills in this many words at its start.
    pub const GIVEN_WORDS: usize = 3;
}
