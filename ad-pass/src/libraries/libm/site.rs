//! The functions of libm that have no slope of their own: special, complex, or with a second result.
//!
//! The library still computes the value. Beside it goes a formula with the same derivatives, of every order.

mod functions;
pub mod namesakes;

use super::formulas::{Complex, Real};
use crate::llvm::{Emitter, Layout, ModuleExt, Shape, Ty, Value};
use crate::program::declarations;
use crate::rules::c_library::{complex_arithmetic, effect_of, stems};
use functions::{complex_valued, fractional_part, log_gamma, of_two, real_valued};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMCall, LLVMSub, LLVMTrunc};
use zymase_core::ir::{Effect, FloatComparison, Math};

/// Adds to `hidden` the functions that it has renamed, which must get their names back.
pub fn expand(module: &Module<'_>, on_device: bool, hidden: &mut Vec<String>) {
    let suspects = namesakes::hide(module, on_device, hidden);
    let (e, layout) = (Emitter::new(module), Layout::of(module));
    let ruled = declarations::subjects(module);
    let declared =
        module.functions().into_iter().filter(|function| function.is_declaration() && !ruled.contains(function));
    // A formula may call the library too, and those calls must stay as they are.
    let calls: Vec<_> = declared.flat_map(Value::calls).filter(|call| call.opcode() == Some(LLVMCall)).collect();
    for call in calls {
        let name = call.callee().map(Value::name).unwrap_or_default();
        let site = Site { e: &e, layout, call, known: None };
        e.move_before(call);
        let result = match name.strip_prefix("llvm.") {
            Some(intrinsic) => site.real(intrinsic.split('.').next().unwrap_or_default()),
            None => (complex_arithmetic(&name).into_iter().chain(stems(&name)))
                .find_map(|stem| site.real(stem).or_else(|| site.complex(stem, &name))),
        };
        if let Some(result) = result {
            if call.is_used() {
                call.replace_uses(result);
            }
            call.erase();
        }
    }
    suspects.check(module);
}

struct Site<'e, 'ctx> {
    e: &'e Emitter<'ctx>,
    layout: Layout<'ctx>,
    call: Value<'ctx>,
    /// The library's result, if it has been computed already.
    known: Option<Value<'ctx>>,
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
    fn signature(&self) -> String {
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

    fn real(&self, stem: &str) -> Option<Value<'ctx>> {
        let (e, args) = (self.e, self.call.arguments());
        let x = self.wrap(args.iter().copied().find(|arg| arg.ty().is_float())?);
        let library = || self.wrap(self.known.unwrap_or_else(|| self.original()));
        let is_intrinsic = self.call.callee().is_some_and(|callee| callee.name().starts_with("llvm."));
        let pair = |a: Value<'ctx>, b| e.insert(e.insert(e.undefined(self.call.ty()), 0, a), 1, b);
        let order = |order: u128| [e.int(32, order)];
        let result = match (stem, self.signature().as_str()) {
            ("lgamma" | "gamma", "ff") | ("lgamma_r" | "lgammaf_r" | "lgammal_r", "ffp") => {
                library().varying_as(log_gamma(x))
            }
            ("tgamma", "ff") => {
                let value = library();
                value.varying_as(value * x.number(0.0).varying_as(log_gamma(x)).map(Math::Exp))
            }
            ("j0", "ff") => x.apply(Math::BesselJ, &order(0)),
            ("j1", "ff") => x.apply(Math::BesselJ, &order(1)),
            ("jn", "fif") => x.apply(Math::BesselJ, &args[..1]),
            ("y0", "ff") => x.apply(Math::BesselY, &order(0)),
            ("y1", "ff") => x.apply(Math::BesselY, &order(1)),
            ("yn", "fif") => x.apply(Math::BesselY, &args[..1]),
            ("nextafter" | "nexttoward", "fff") | ("nextup" | "nextdown", "ff") => library().varying_as(x),
            // The library's functions of these names take pointers.
            ("canonicalize", "ff") | ("frexp" | "modf" | "sincos", "sf") if !is_intrinsic => return None,
            ("canonicalize", "ff") => library().varying_as(x),
            ("drem", "fff") => x.apply(Math::Remainder, &args[1..]),
            (
                "fmaxmag" | "fminmag" | "fmaximum" | "fminimum" | "fmaximum_num" | "fminimum_num" | "fmaximum_mag"
                | "fminimum_mag",
                "fff",
            ) => {
                let value = library();
                value.varying_as(x.if_else(value.is(FloatComparison::EQUAL, x), x.with(args[1])))
            }
            ("remquo", "fffp") => library().varying_as(x.apply(Math::Remainder, &args[1..2])),
            ("scalb", "fff") => library().varying_as(x * x.with(args[1]).stopped().map(Math::Exp2)),
            ("scalbln", "ffl") if self.layout.bits(args[1].ty()) == 64 => {
                let bound = |name, value, limit: i64| {
                    e.call_named(name, &[value, e.int(64, limit as u64 as u128)], args[1].ty(), None)
                };
                let exponent = bound("llvm.smin.i64", bound("llvm.smax.i64", args[1], -(1 << 20)), 1 << 20);
                x.apply(Math::Ldexp, &[e.cast(LLVMTrunc, exponent, e.int_type(32))])
            }
            ("significand", "ff") => library().varying_as(self.split_exponent(x).0 * 2.0),
            ("frexp", "ffp") => {
                let (fraction, exponent) = self.split_exponent(x);
                e.store(args[1], exponent, 4);
                fraction
            }
            ("frexp", "sf") => {
                let (fraction, exponent) = self.split_exponent(x);
                return Some(pair(fraction.value, exponent));
            }
            ("modf", "ffp") => {
                e.store(args[1], x.map(Math::Trunc).value, 1);
                fractional_part(x)
            }
            ("modf", "sf") => return Some(pair(fractional_part(x).value, x.map(Math::Trunc).value)),
            ("sincos", "vfpp") => {
                e.store(args[1], x.map(Math::Sin).value, 1);
                return Some(e.store(args[2], x.map(Math::Cos).value, 1));
            }
            ("sincos", "sf") => return Some(pair(x.map(Math::Sin).value, x.map(Math::Cos).value)),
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

    fn complex(&self, stem: &str, symbol: &str) -> Option<Value<'ctx>> {
        let (e, ty) = (self.e, self.call.ty());
        let is_helper = complex_arithmetic(symbol).is_some();
        if !(is_helper || stem.starts_with('c')) || effect_of(symbol) != Some(Effect::Arithmetic) {
            return None;
        }
        let args = (1..)
            .zip(self.call.arguments())
            .flat_map(|(at, arg)| self.parts(arg, self.call.type_attribute(at, "byval")));
        let formula = match (args.collect::<Vec<_>>().as_slice(), self.layout.floats(ty).len()) {
            (&[x, y], 1) => vec![real_valued(stem, Complex(x, y))?],
            (&[x, y], 2) => complex_valued(stem, Complex(x, y)).map(|Complex(re, im)| vec![re, im])?,
            (&[x, y, u, v], 2) => of_two(stem, Complex(x, y), Complex(u, v)).map(|Complex(re, im)| vec![re, im])?,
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
