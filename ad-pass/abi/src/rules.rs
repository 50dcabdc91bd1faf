/// Why a rule has no derivative to give. Its number is the last operand of the operation `Undefined`.
#[derive(Clone, Copy, PartialEq)]
pub enum Lack {
    /// The vectors of equal eigenvalues or singular values turn by any amount when the matrix moves.
    Tie,
    CurvatureAtTie,
    /// The probability of a sampler's choice varies, and that is no part of the chosen value's slope.
    RandomChoice,
    Bisection,
    /// An adaptive solver saw no error, and so took steps of any length.
    AtRest,
    /// An untested version of the function does not compute what the rule's formula does.
    OtherValue,
    /// Elimination has met a pivot of zero.
    Singular,
}

impl Lack {
    pub const ALL: [Lack; 7] = [
        Lack::Tie,
        Lack::CurvatureAtTie,
        Lack::RandomChoice,
        Lack::Bisection,
        Lack::AtRest,
        Lack::OtherValue,
        Lack::Singular,
    ];
}
