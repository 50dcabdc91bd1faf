//! The functions of libm that are no [`Operation`]: one row for each.

use crate::libraries::common::rule::Rule;
use crate::libraries::common::summaries::INERT;
use crate::libraries::nvvm::LIBDEVICE_PREFIX;
use crate::spelling::formulas::{Complex, Real};
use crate::spelling::operations::Operation;
use Formula::*;
use zymase_core::ir::{Effect, Math};

#[derive(Clone, Copy)]
pub struct Function {
    /// Its name without the letter for `float` or `long double`.
    pub stem: &'static str,
    /// What a call does that has not been given a formula.
    effect: Option<Effect>,
    pub formula: Option<Formula>,
    /// The [letters](super::site::Site::signature) that a call must have. Without them, any that passes no pointer.
    pub signature: Option<&'static str>,
    /// ISO C keeps the name from the program.
    pub is_reserved: bool,
    /// Enzyme's `function_like` may name it.
    pub lends_derivative: bool,
}

/// What has the same derivatives as a function. [`Site`](super::site::Site) writes those of real operands.
#[derive(Clone, Copy)]
pub enum Formula {
    LogGamma,
    ReciprocalRoot,
    LogGammaWithSign,
    Gamma,
    /// Of this order.
    Bessel(Math, u8),
    BesselOfOrder(Math),
    NeighbourTowards,
    Neighbour,
    Canonicalize,
    Remainder,
    RemainderWithQuotient,
    /// Whichever of its operands it returns.
    Either,
    ScaleByFloat,
    ScaleByLong,
    Significand,
    FractionAndExponent,
    FractionAndWhole,
    SineAndCosine,
    OfComplex(for<'e, 'ctx> fn(Complex<'e, 'ctx>) -> Real<'e, 'ctx>),
    /// It may be off by a constant.
    ComplexOfOne(for<'e, 'ctx> fn(Complex<'e, 'ctx>) -> Complex<'e, 'ctx>),
    ComplexOfTwo(for<'e, 'ctx> fn(Complex<'e, 'ctx>, Complex<'e, 'ctx>) -> Complex<'e, 'ctx>),
}

pub const FUNCTIONS: &[Function] = &[
    discrete("lround").signature("lf"),
    discrete("llround").signature("lf"),
    discrete("lrint").signature("lf"),
    discrete("llrint").signature("lf"),
    discrete("ilogb").signature("if"),
    discrete("llogb").signature("lf"),
    discrete("logb").signature("ff"),
    discrete("nan").signature("fp"),
    discrete("finite").signature("if"),
    discrete("isinf"),
    discrete("isnan"),
    discrete("__finite"),
    discrete("__isinf"),
    discrete("__isnan"),
    discrete("__fpclassify"),
    discrete("__signbit"),
    pure("tgamma", Gamma).signature("ff").lends(),
    pure("lgamma", LogGamma).signature("ff").lends(),
    pure("gamma", LogGamma).unreserved("ff"),
    writes_integer("lgamma_r", LogGammaWithSign),
    writes_integer("lgammaf_r", LogGammaWithSign),
    writes_integer("lgammal_r", LogGammaWithSign),
    pure("j0", Bessel(Math::BesselJ, 0)).unreserved("ff").lends(),
    pure("j1", Bessel(Math::BesselJ, 1)).unreserved("ff").lends(),
    pure("jn", BesselOfOrder(Math::BesselJ)).unreserved("fif"),
    pure("y0", Bessel(Math::BesselY, 0)).unreserved("ff").lends(),
    pure("y1", Bessel(Math::BesselY, 1)).unreserved("ff").lends(),
    pure("yn", BesselOfOrder(Math::BesselY)).unreserved("fif"),
    pure("nextafter", NeighbourTowards).signature("fff"),
    pure("nexttoward", NeighbourTowards),
    pure("nextup", Neighbour).signature("ff"),
    pure("nextdown", Neighbour).signature("ff"),
    pure("scalb", ScaleByFloat).unreserved("fff"),
    pure("scalbln", ScaleByLong).signature("ffl"),
    pure("significand", Significand).unreserved("ff"),
    pure("fmaxmag", Either).signature("fff"),
    pure("fminmag", Either).signature("fff"),
    pure("fmaximum", Either),
    pure("fminimum", Either),
    pure("fmaximum_num", Either),
    pure("fminimum_num", Either),
    pure("fmaximum_mag", Either),
    pure("fminimum_mag", Either),
    pure("fmaximum_mag_num", Either),
    pure("fminimum_mag_num", Either),
    writes_integer("remquo", RemainderWithQuotient).signature("fffp"),
    replaced("drem", Remainder).unreserved("fff"),
    replaced("canonicalize", Canonicalize),
    replaced("frexp", FractionAndExponent),
    replaced("modf", FractionAndWhole),
    replaced("sincos", SineAndCosine).unreserved("vfpp"),
    pure("__nv_rsqrt", ReciprocalRoot),
    pure("cabs", OfComplex(|z| z.abs())),
    pure("carg", OfComplex(|z| z.arg())),
    pure("creal", OfComplex(|z| z.0)),
    pure("cimag", OfComplex(|z| z.1)),
    pure("conj", ComplexOfOne(|z| Complex(z.0, -z.1))),
    pure("cproj", ComplexOfOne(|z| z)),
    pure("cexp", ComplexOfOne(|z| z.exp())),
    pure("clog", ComplexOfOne(|z| z.log())),
    pure("clog10", ComplexOfOne(|z| z.log().scaled(z.0.number(1.0) / z.0.number(10.0).map(Math::Log)))),
    pure("csqrt", ComplexOfOne(|z| z.sqrt())),
    pure("csinh", ComplexOfOne(|z| z.sinh())),
    pure("ccosh", ComplexOfOne(|z| z.cosh())),
    pure("ctanh", ComplexOfOne(|z| z.tanh())),
    pure("csin", ComplexOfOne(|z| z.rotated(Complex::sinh))),
    pure("ccos", ComplexOfOne(|z| z.times_i().cosh())),
    pure("ctan", ComplexOfOne(|z| z.rotated(Complex::tanh))),
    pure("casin", ComplexOfOne(|z| z.asin())),
    pure("cacos", ComplexOfOne(|z| z.asin().negated())),
    pure("catan", ComplexOfOne(|z| z.rotated(Complex::atanh))),
    pure("casinh", ComplexOfOne(|z| z.rotated(Complex::asin))),
    pure("cacosh", ComplexOfOne(|z| z.acosh())),
    pure("catanh", ComplexOfOne(|z| z.atanh())),
    pure("cpow", ComplexOfTwo(|z, w| z.log().times(w).exp())),
    // What `complex_arithmetic` gives.
    replaced("mul", ComplexOfTwo(|z, w| z.times(w))),
    replaced("div", ComplexOfTwo(|z, w| z.over(w))),
];

/// Its result has no derivative.
const fn discrete(stem: &'static str) -> Function {
    let effect = Some(Effect::Discrete);
    Function { stem, effect, formula: None, signature: None, is_reserved: true, lends_derivative: false }
}

const fn pure(stem: &'static str, formula: Formula) -> Function {
    Function { effect: Some(Effect::Arithmetic), formula: Some(formula), ..discrete(stem) }
}

const fn writes_integer(stem: &'static str, formula: Formula) -> Function {
    Function { effect: Some(Effect::Opaque(INERT)), ..pure(stem, formula) }
}

/// Its calls are known only through the formula.
const fn replaced(stem: &'static str, formula: Formula) -> Function {
    Function { effect: None, ..pure(stem, formula) }
}

impl Function {
    const fn signature(self, letters: &'static str) -> Self {
        Function { signature: Some(letters), ..self }
    }

    const fn unreserved(self, letters: &'static str) -> Self {
        Function { is_reserved: false, ..self.signature(letters) }
    }

    const fn lends(self) -> Self {
        Function { lends_derivative: true, ..self }
    }

    pub fn with_stem(stem: &str) -> Option<&'static Function> {
        FUNCTIONS.iter().find(|function| function.stem == stem)
    }
}

#[derive(Clone, Copy)]
pub struct Width {
    pub bits: u32,
    pub suffix: &'static str,
    /// That of glibc's second names for its functions, which no program would take.
    pub second_suffix: &'static str,
}

pub const WIDTHS: [Width; 3] = [
    Width { bits: 64, suffix: "", second_suffix: "f64" },
    Width { bits: 32, suffix: "f", second_suffix: "f32" },
    Width { bits: 80, suffix: "l", second_suffix: "f64x" },
];

/// The name itself, then without the letter for `float` or `long double`. Old headers ask for `__exp_finite`, and
/// CUDA's for `__nv_exp` or `__nv_fast_expf`.
pub fn stems(name: &str) -> impl Iterator<Item = &str> {
    let name = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("_finite")).unwrap_or(name);
    let in_libm = name.strip_prefix(LIBDEVICE_PREFIX).map(|rest| rest.trim_start_matches("fast_"));
    [name].into_iter().chain(in_libm).flat_map(|name| [Some(name), name.strip_suffix(['f', 'l'])]).flatten()
}

/// `mul` or `div`, for the compiler's helpers such as `__divdc3`.
pub fn complex_arithmetic(symbol: &str) -> Option<&str> {
    let operation = symbol.strip_prefix("__")?.strip_suffix("c3")?.strip_suffix(['s', 'd', 'x'])?;
    matches!(operation, "mul" | "div").then_some(operation)
}

pub fn operation_named(name: &str) -> Option<Math> {
    stems(name).find_map(|stem| Operation::find(stem, |row| row.libm))
}

pub fn effect_of(symbol: &str) -> Option<Effect> {
    // A name such as `lgammaf_r` has its width already.
    let effect = |it: &Function| it.effect.filter(|_| !it.stem.ends_with("_r") || it.stem == symbol);
    let listed = stems(symbol).filter_map(Function::with_stem).find_map(effect);
    listed.or(complex_arithmetic(symbol).map(|_| Effect::Arithmetic))
}

pub fn rule_for_symbol(symbol: &str) -> Option<Rule> {
    operation_named(symbol).map(Rule::Math).or_else(|| effect_of(symbol).map(Rule::Effect))
}
