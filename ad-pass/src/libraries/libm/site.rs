//! Writes the formula for one call.

use super::formulas::{fractional_part, log_gamma};
use super::table::{Formula, Function, complex_arithmetic, effect_of};
use crate::llvm::{Emitter, Layout, Shape, Ty, Value};
use crate::spelling::formulas::{Complex, Real};
use llvm_sys::LLVMOpcode::{LLVMSub, LLVMTrunc};
use zymase_core::ir::{Effect, FloatComparison, Math};

pub struct Site<'e, 'ctx> {
    pub e: &'e Emitter<'ctx>,
    pub layout: Layout<'ctx>,
    pub call: Value<'ctx>,
    /// The library's result, if it has been computed already.
    pub known: Option<Value<'ctx>>,
}

impl<'e, 'ctx> Site<'e, 'ctx> {
    fn wrap(&self, value: Value<'ctx>) -> Real<'e, 'ctx> {
        Real { e: self.e, value }
    }

    /// The library's own result, as a constant.
    fn original(&self) -> Value<'ctx> {
        let floats = self.call.arguments().into_iter().enumerate().filter(|(_, arg)| arg.ty().is_float());
        let stopped: Vec<_> = floats.map(|(position, arg)| (position, self.wrap(arg).stopped().value)).collect();
        self.e.repeat(self.call, &stopped, None)
    }

    /// A letter for the result and for each argument: float, `int`, other integer, pointer, void or struct.
    pub fn signature(&self) -> String {
        let letter = |ty: Ty<'ctx>| match ty.shape() {
            _ if ty.is_float() => 'f',
            Shape::Int(32) => 'i',
            Shape::Int(_) => 'l',
            Shape::Pointer => 'p',
            Shape::Nothing => 'v',
            _ => 's',
        };
        [self.call].into_iter().chain(self.call.arguments()).map(|value| letter(value.ty())).collect()
    }

    pub fn real(&self, stem: &str) -> Option<Value<'ctx>> {
        use Formula::*;
        let (e, args) = (self.e, self.call.arguments());
        let x = self.wrap(args.iter().copied().find(|arg| arg.ty().is_float())?);
        let library = || self.wrap(self.known.unwrap_or_else(|| self.original()));
        let is_intrinsic = self.call.callee().is_some_and(|callee| callee.name().starts_with("llvm."));
        let pair = |a: Value<'ctx>, b| e.insert(e.insert(e.undefined(self.call.ty()), 0, a), 1, b);

        let result = match (Function::with_stem(stem)?.formula?, self.signature().as_str()) {
            (LogGamma, "ff") | (LogGammaWithSign, "ffp") => library().varying_as(log_gamma(x)),
            (ReciprocalRoot, "ff") => library().varying_as(x.number(1.0) / x.map(Math::Sqrt)),
            (Gamma, "ff") => {
                let value = library();
                value.varying_as(value * x.number(0.0).varying_as(log_gamma(x)).map(Math::Exp))
            }
            (Bessel(math, order), "ff") => x.apply(math, &[e.int(32, order.into())]),
            (BesselOfOrder(math), "fif") => x.apply(math, &args[..1]),
            (NeighbourTowards, "fff") | (Neighbour, "ff") => library().varying_as(x),
            // The library's functions of these names take pointers.
            (Canonicalize, "ff") | (FractionAndExponent | FractionAndWhole | SineAndCosine, "sf") if !is_intrinsic => {
                return None;
            }
            (Canonicalize, "ff") => library().varying_as(x),
            (Remainder, "fff") => x.apply(Math::Remainder, &args[1..]),
            (Either, "fff") => {
                let value = library();
                value.varying_as(x.if_else(value.is(FloatComparison::EQUAL, x), x.with(args[1])))
            }
            (RemainderWithQuotient, "fffp") => library().varying_as(x.apply(Math::Remainder, &args[1..2])),
            (ScaleByFloat, "fff") => library().varying_as(x * x.with(args[1]).stopped().map(Math::Exp2)),
            (ScaleByLong, "ffl") if self.layout.bits(args[1].ty()) == 64 => {
                let bound = |name, value, limit: i64| {
                    e.call_named(name, &[value, e.int(64, limit as u64 as u128)], args[1].ty(), None)
                };
                let exponent = bound("llvm.smin.i64", bound("llvm.smax.i64", args[1], -(1 << 20)), 1 << 20);
                x.apply(Math::Ldexp, &[e.cast(LLVMTrunc, exponent, e.int_type(32))])
            }
            (Significand, "ff") => library().varying_as(self.split_exponent(x).0 * 2.0),
            (FractionAndExponent, "ffp") => {
                let (fraction, exponent) = self.split_exponent(x);
                e.store(args[1], exponent, 4);
                fraction
            }
            (FractionAndExponent, "sf") => {
                let (fraction, exponent) = self.split_exponent(x);
                return Some(pair(fraction.value, exponent));
            }
            (FractionAndWhole, "ffp") => {
                e.store(args[1], x.map(Math::Trunc).value, 1);
                fractional_part(x)
            }
            (FractionAndWhole, "sf") => return Some(pair(fractional_part(x).value, x.map(Math::Trunc).value)),
            (SineAndCosine, "vfpp") => {
                e.store(args[1], x.map(Math::Sin).value, 1);
                return Some(e.store(args[2], x.map(Math::Cos).value, 1));
            }
            (SineAndCosine, "sf") => return Some(pair(x.map(Math::Sin).value, x.map(Math::Cos).value)),
            _ => return None,
        };
        Some(result.value)
    }

    fn split_exponent(&self, x: Real<'e, 'ctx>) -> (Real<'e, 'ctx>, Value<'ctx>) {
        let (e, ty) = (self.e, x.value.ty());
        let name = format!("llvm.frexp.f{}.i32", self.layout.bits(ty));
        let both = e.call_named(&name, &[x.stopped().value], Ty::structure(&[ty, e.int_type(32)]), None);
        let (fraction, exponent) = (x.with(e.extract(both, 0)), e.extract(both, 1));
        (fraction.varying_as(x.apply(Math::Ldexp, &[e.binary(LLVMSub, e.int(32, 0), exponent)])), exponent)
    }

    /// The floats of a value: complex numbers travel as a vector, as a struct, in memory, or as two arguments.
    fn parts(&self, value: Value<'ctx>, in_memory: Option<Ty<'ctx>>) -> Vec<Real<'e, 'ctx>> {
        let e = self.e;
        let part = |(index, (ty, offset)): (usize, (Ty<'ctx>, i64))| match value.ty().shape() {
            Shape::Pointer => e.load(ty, e.offset(value, offset), 1),
            Shape::Vector(_) => e.extract_lane(value, index as u32),
            Shape::Struct(_) => e.extract(value, index),
            _ => value,
        };
        self.layout
            .floats(in_memory.unwrap_or(value.ty()))
            .into_iter()
            .enumerate()
            .map(|it| self.wrap(part(it)))
            .collect()
    }

    pub fn complex(&self, stem: &str, symbol: &str) -> Option<Value<'ctx>> {
        let (e, ty) = (self.e, self.call.ty());
        let is_helper = complex_arithmetic(symbol).is_some();
        if !(is_helper || stem.starts_with('c')) || effect_of(symbol) != Some(Effect::Arithmetic) {
            return None;
        }
        let args = (1..)
            .zip(self.call.arguments())
            .flat_map(|(at, arg)| self.parts(arg, self.call.type_attribute(at, "byval")));
        let (args, both) = (args.collect::<Vec<_>>(), |Complex(re, im)| vec![re, im]);
        let formula = match (Function::with_stem(stem)?.formula?, &args[..], self.layout.floats(ty).len()) {
            (Formula::OfComplex(formula), &[x, y], 1) => vec![formula(Complex(x, y))],
            (Formula::ComplexOfOne(formula), &[x, y], 2) => both(formula(Complex(x, y))),
            (Formula::ComplexOfTwo(formula), &[x, y, u, v], 2) => both(formula(Complex(x, y), Complex(u, v))),
            _ => return None,
        };
        let parts = self.parts(self.original(), None).into_iter().zip(formula).map(|(value, it)| value.varying_as(it));
        Some((0..).zip(parts).fold(e.undefined(ty), |whole, (index, part)| match ty.shape() {
            Shape::Vector(_) => e.insert_lane(whole, index, part.value),
            Shape::Struct(_) => e.insert(whole, index as usize, part.value),
            _ => part.value,
        }))
    }
}
