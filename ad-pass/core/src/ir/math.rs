//! The scalar float operations that have rules.

/// Each has its name in the text form, and its number of operands.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident $text:literal $arity:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Math { $($(#[$doc])* $name,)* }

        impl Math {
            pub const ALL: &[Math] = &[$(Math::$name,)*];

            pub fn name(self) -> &'static str {
                match self { $(Math::$name => $text,)* }
            }

            pub fn arity(self) -> usize {
                match self { $(Math::$name => $arity,)* }
            }
        }
    };
}

operations! {
    Add "fadd" 2, Sub "fsub" 2, Mul "fmul" 2, Div "fdiv" 2, Rem "fmod" 2, Neg "fneg" 1,
    Abs "fabs" 1, CopySign "copysign" 2, Fma "fma" 3, MulAdd "fmuladd" 3,
    Min "minnum" 2, Max "maxnum" 2, Minimum "minimum" 2, Maximum "maximum" 2,
    MinimumNumber "minimumnum" 2, MaximumNumber "maximumnum" 2,
    Floor "floor" 1, Ceil "ceil" 1, Trunc "trunc" 1, Round "round" 1, RoundEven "roundeven" 1,
    Rint "rint" 1, NearbyInt "nearbyint" 1,
    Sqrt "sqrt" 1, Pow "pow" 2, PowInt "powi" 2, Ldexp "ldexp" 2,
    Exp "exp" 1, Exp2 "exp2" 1, Exp10 "exp10" 1, Log "log" 1, Log2 "log2" 1, Log10 "log10" 1,
    Sin "sin" 1, Cos "cos" 1, Tan "tan" 1, Asin "asin" 1, Acos "acos" 1, Atan "atan" 1, Atan2 "atan2" 2,
    Sinh "sinh" 1, Cosh "cosh" 1, Tanh "tanh" 1,
    Cbrt "cbrt" 1, Hypot "hypot" 2, ExpM1 "expm1" 1, Log1p "log1p" 1, PositiveDifference "fdim" 2,
    Asinh "asinh" 1, Acosh "acosh" 1, Atanh "atanh" 1, Erf "erf" 1, Erfc "erfc" 1, Remainder "remainder" 2,
    /// `adjoint * slope`, but zero for a zero adjoint whatever the slope.
    Scale "zymase_scale" 2,
    /// `adjoint / divisor`, likewise.
    ScaleDown "zymase_scale_down" 2,
    /// A product that is zero if either operand is: the derivative of the two above in their slope.
    ScaleEither "zymase_scale_either" 2,
    /// The first operand, with the derivative of the second: a library's own value under our rule.
    ValueOf "zymase_value_of" 2,
    /// The first operand. Unless the second is zero, no result may depend on it, for the `Lack` that the third numbers.
    Undefined "zymase_undefined" 3,
    /// The first operand, which linearization makes one if the second is active.
    Activity "zymase_activity" 2,
    /// The first operand, which linearization makes one if the second has a probe that differs from it.
    Moves "zymase_moves" 2,
    /// A neighbouring float, which only a call to the library can compute.
    Neighbour "zymase_neighbour" 1,
    /// Bessel's functions of the first and the second kind, with the order last.
    BesselJ "zymase_bessel_j" 2, BesselY "zymase_bessel_y" 2,
}

impl Math {
    /// Whether the last operand is a 32-bit integer.
    pub fn takes_exponent(self) -> bool {
        matches!(self, Math::PowInt | Math::Ldexp | Math::BesselJ | Math::BesselY)
    }

    pub fn is_extreme(self) -> bool {
        use Math::*;
        matches!(self, Min | Max | Minimum | Maximum | MinimumNumber | MaximumNumber)
    }

    pub fn is_piecewise_constant(self) -> bool {
        use Math::*;
        matches!(self, Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt)
    }

    /// Whether the derivative of the result involves that of this operand.
    pub fn depends_on(self, operand: usize) -> bool {
        match self {
            _ if self == Math::CopySign || self.takes_exponent() => operand == 0,
            Math::ValueOf => operand == 1,
            Math::Undefined => operand == 0,
            Math::Activity | Math::Moves => false,
            _ => !self.is_piecewise_constant(),
        }
    }

    /// Whether it only says something about derivatives, and so gives its first operand.
    pub fn is_annotation(self) -> bool {
        matches!(self, Math::ValueOf | Math::Undefined | Math::Activity | Math::Moves)
    }

    /// Whether lowering has a formula for it that works on vectors.
    pub fn is_elementary(self) -> bool {
        use Math::*;
        matches!(self, Exp | Log | Sin | Cos | Tanh | Pow)
    }

    /// Whether it costs less to do again than to save.
    pub fn is_cheap(self) -> bool {
        use Math::*;
        matches!(self, Add | Sub | Mul | Div | Neg | Abs | CopySign | Scale | ScaleDown | ScaleEither)
            || self.is_annotation()
    }
}
