//! The scalar functions that have a slope: one row for each, with every name that it goes by.

use zymase_core::ir::Math::{self, *};

/// How an operation is written in LLVM IR.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Instruction,
    /// A call of `llvm.NAME`.
    Intrinsic,
    /// A call of libm's `NAME`.
    Libm,
    /// Expanded by lowering.
    Ours,
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub math: Math,
    pub spelling: Spelling,
    /// The `NAME` of its spelling, and of the function that computes it on a GPU.
    pub name: &'static str,
    /// The functions of libm and of the `libm` crate that mean the same, without the letter for their width.
    pub libm: &'static str,
    /// The methods of `f32` and `f64` that do, if their code does not have its derivative everywhere.
    pub methods: &'static str,
    /// Eigen's version for vectors.
    pub eigen: &'static str,
    /// LLVM makes exact instructions of it for a GPU.
    pub is_native: bool,
}

const ALL: &[Operation] = &[
    instruction(Add, "fadd"),
    instruction(Sub, "fsub"),
    instruction(Mul, "fmul"),
    instruction(Div, "fdiv"),
    instruction(Rem, "fmod").libm("fmod"),
    instruction(Neg, "fneg"),
    both(Abs, "fabs").native(),
    both(CopySign, "copysign").native(),
    both(Fma, "fma").native(),
    // A name that only LLVM reserves may be the user's own function.
    intrinsic(MulAdd, "fmuladd").native(),
    intrinsic(Min, "minnum").libm("fmin").native(),
    intrinsic(Max, "maxnum").libm("fmax").native(),
    intrinsic(Minimum, "minimum").native(),
    intrinsic(Maximum, "maximum").native(),
    intrinsic(MinimumNumber, "minimumnum").native(),
    intrinsic(MaximumNumber, "maximumnum").native(),
    both(Floor, "floor").eigen("pfloor").native(),
    both(Ceil, "ceil").eigen("pceil").native(),
    both(Trunc, "trunc").native(),
    both(Round, "round").eigen("pround").native(),
    both(RoundEven, "roundeven").native(),
    both(Rint, "rint").eigen("print").native(),
    both(NearbyInt, "nearbyint").native(),
    both(Sqrt, "sqrt").eigen("psqrt").native(),
    both(Pow, "pow").eigen("generic_pow"),
    intrinsic(PowInt, "powi"),
    intrinsic(Ldexp, "ldexp").libm("ldexp scalbn"),
    both(Exp, "exp").eigen("pexp"),
    both(Exp2, "exp2"),
    both(Exp10, "exp10"),
    both(Log, "log").eigen("plog"),
    both(Log2, "log2").eigen("plog2"),
    both(Log10, "log10"),
    both(Sin, "sin").eigen("psin"),
    both(Cos, "cos").eigen("pcos"),
    both(Tan, "tan"),
    both(Asin, "asin"),
    both(Acos, "acos"),
    both(Atan, "atan"),
    both(Atan2, "atan2"),
    both(Sinh, "sinh"),
    both(Cosh, "cosh"),
    both(Tanh, "tanh").eigen("ptanh"),
    libm(Cbrt, "cbrt"),
    libm(Hypot, "hypot"),
    libm(ExpM1, "expm1").eigen("pexpm1"),
    libm(Log1p, "log1p").eigen("plog1p"),
    libm(PositiveDifference, "fdim"),
    libm(Asinh, "asinh").methods("asinh"),
    libm(Acosh, "acosh").methods("acosh"),
    libm(Atanh, "atanh").methods("atanh"),
    libm(Erf, "erf").eigen("perf"),
    libm(Erfc, "erfc"),
    libm(Remainder, "remainder"),
    ours(Scale),
    ours(ScaleDown),
    ours(ScaleEither),
    ours(ValueOf),
    ours(Undefined),
    ours(Activity),
    ours(Moves),
    ours(Neighbour).methods("next_up next_down"),
    ours(BesselJ),
    ours(BesselY),
];

const fn ours(math: Math) -> Operation {
    Operation { math, spelling: Spelling::Ours, name: "", libm: "", methods: "", eigen: "", is_native: false }
}

const fn instruction(math: Math, name: &'static str) -> Operation {
    Operation { spelling: Spelling::Instruction, name, ..ours(math) }
}

const fn intrinsic(math: Math, name: &'static str) -> Operation {
    Operation { spelling: Spelling::Intrinsic, name, ..ours(math) }
}

const fn libm(math: Math, name: &'static str) -> Operation {
    Operation { spelling: Spelling::Libm, name, libm: name, ..ours(math) }
}

/// An intrinsic that libm has by the same name.
const fn both(math: Math, name: &'static str) -> Operation {
    intrinsic(math, name).libm(name)
}

impl Operation {
    const fn libm(self, libm: &'static str) -> Self {
        Operation { libm, ..self }
    }

    const fn methods(self, methods: &'static str) -> Self {
        Operation { methods, ..self }
    }

    const fn eigen(self, eigen: &'static str) -> Self {
        Operation { eigen, ..self }
    }

    const fn native(self) -> Self {
        Operation { is_native: true, ..self }
    }

    pub fn of(math: Math) -> &'static Operation {
        ALL.iter().find(|row| row.math == math).expect("the table is complete")
    }

    /// The operation that has this among the names in one column.
    pub fn find(name: &str, column: impl Fn(&Operation) -> &'static str) -> Option<Math> {
        ALL.iter().find(|row| column(row).split_ascii_whitespace().any(|it| it == name)).map(|row| row.math)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operation_of_the_core_has_one_row() {
        for &math in Math::ALL {
            assert_eq!(ALL.iter().filter(|row| row.math == math).count(), 1, "{math:?}");
        }
    }
}
