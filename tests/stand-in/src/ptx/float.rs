//! Arithmetic on floats. The approximate instructions are as accurate as the host's functions.

use super::lanewise::{binary, ternary, unary};
use super::opcode::Opcode;
use super::tokens::Parsed;
use super::{Lanes, Lanewise, Type};
use std::cmp::Ordering;

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Nearest,
    TowardZero,
    Down,
    Up,
}

/// A float type, with an instruction's modifiers. Both widths are computed in `f64`.
#[derive(Clone, Copy)]
pub struct Format {
    pub is_single: bool,
    pub flushes: bool,
    pub saturates: bool,
    pub rounding: Rounding,
}

impl Format {
    pub fn plain(of: Type) -> Self {
        Self { is_single: of.bits == 32, flushes: false, saturates: false, rounding: Rounding::Nearest }
    }

    pub fn decode(opcode: &mut Opcode, of: Type) -> Self {
        let rounding = match opcode.any_of(&["rn", "rz", "rm", "rp"]) {
            Some("rz") => Rounding::TowardZero,
            Some("rm") => Rounding::Down,
            Some("rp") => Rounding::Up,
            _ => Rounding::Nearest,
        };
        Self { is_single: of.bits == 32, flushes: opcode.has("ftz"), saturates: opcode.has("sat"), rounding }
    }

    fn is_subnormal(self, value: f64) -> bool {
        value != 0.0 && value.abs() < if self.is_single { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
    }

    #[inline]
    fn flush(self, value: f64) -> f64 {
        if self.flushes && self.is_subnormal(value) { 0f64.copysign(value) } else { value }
    }

    #[inline]
    pub fn read(self, bits: u64) -> f64 {
        self.flush(if self.is_single { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) })
    }

    /// Rounds `value + error`, where `value` is the nearest `f64` to that sum.
    #[inline]
    pub fn write(self, value: f64, error: impl FnOnce() -> f64) -> u64 {
        let mut rounded = if self.is_single { f64::from(value as f32) } else { value };
        if self.rounding != Rounding::Nearest {
            rounded = self.direct(rounded, if rounded == value { error() } else { value - rounded });
        }
        if self.saturates {
            rounded = if rounded > 0.0 { rounded.min(1.0) } else { 0.0 };
        }
        match self.flush(rounded) {
            rounded if !self.is_single => rounded.to_bits(),
            rounded if rounded.is_nan() => 0x7fff_ffff,
            rounded => (rounded as f32).to_bits().into(),
        }
    }

    #[inline]
    pub fn write_exact(self, value: f64) -> u64 {
        self.write(value, || 0.0)
    }

    /// Moves `nearest` to its neighbour if the exact result, `nearest + excess`, asks for that.
    fn direct(self, nearest: f64, excess: f64) -> f64 {
        let toward_zero = self.rounding == Rounding::TowardZero;
        if excess > 0.0 && (self.rounding == Rounding::Up || toward_zero && nearest < 0.0) {
            if self.is_single { (nearest as f32).next_up().into() } else { nearest.next_up() }
        } else if excess < 0.0 && (self.rounding == Rounding::Down || toward_zero && nearest > 0.0) {
            if self.is_single { (nearest as f32).next_down().into() } else { nearest.next_down() }
        } else {
            nearest
        }
    }

    #[inline]
    pub fn add(self, a: f64, b: f64) -> u64 {
        let sum = a + b;
        self.write(sum, || if a.abs() > b.abs() { b - (sum - a) } else { a - (sum - b) })
    }

    fn divide(self, a: f64, b: f64) -> u64 {
        self.write(a / b, || (a / b).mul_add(-b, a) * b.signum())
    }
}

pub fn decode(opcode: &mut Opcode, of: Type) -> Parsed<Lanewise> {
    let f = Format::decode(opcode, of);
    let is_plain = !f.flushes && !f.saturates && f.rounding == Rounding::Nearest;
    let is_approximate = opcode.any_of(&["approx", "full"]).is_some();
    let function = |apply: fn(f64) -> f64| unary(move |a| f.write_exact(apply(f.read(a))));
    let sign = 1 << (of.bits - 1);
    Ok(match opcode.name {
        "add" if is_plain => plain(f, |a, b| a + b, |a, b| a + b),
        "sub" if is_plain => plain(f, |a, b| a - b, |a, b| a - b),
        "mul" if is_plain => plain(f, |a, b| a * b, |a, b| a * b),
        "div" if is_plain => plain(f, |a, b| a / b, |a, b| a / b),
        "add" => binary(move |a, b| f.add(f.read(a), f.read(b))),
        "sub" => binary(move |a, b| f.add(f.read(a), -f.read(b))),
        "mul" => binary(move |a, b| {
            let (a, b) = (f.read(a), f.read(b));
            f.write(a * b, || a.mul_add(b, -(a * b)))
        }),
        "div" => binary(move |a, b| f.divide(f.read(a), f.read(b))),
        "fma" | "mad" if is_plain => fused(f),
        "fma" | "mad" if f.is_single && f.rounding == Rounding::Nearest => {
            ternary(move |a, b, c| f.write_exact((f.read(a) as f32).mul_add(f.read(b) as f32, f.read(c) as f32).into()))
        }
        // The product of two `f32` is exact in `f64`.
        "fma" | "mad" if f.is_single => ternary(move |a, b, c| f.add(f.read(a) * f.read(b), f.read(c))),
        // This one sees and gives only the upper word.
        "rcp" if is_approximate && !f.is_single => unary(move |a| f.divide(1.0, f.read(a >> 32 << 32)) >> 32 << 32),
        "rcp" => unary(move |a| f.divide(1.0, f.read(a))),
        "sqrt" => unary(move |a| {
            let root = f.read(a).sqrt();
            f.write(root, || root.mul_add(-root, f.read(a)))
        }),
        "rsqrt" if is_approximate => function(|a| a.sqrt().recip()),
        "ex2" if is_approximate && f.is_single => function(f64::exp2),
        "lg2" if is_approximate && f.is_single => function(f64::log2),
        "sin" if is_approximate && f.is_single => function(f64::sin),
        "cos" if is_approximate && f.is_single => function(f64::cos),
        "tanh" if is_approximate && f.is_single => function(f64::tanh),
        "neg" if is_plain => unary(move |a| a ^ sign),
        "abs" if is_plain => unary(move |a| a & !sign),
        "neg" => function(|a| -a),
        "abs" => function(f64::abs),
        "copysign" => binary(move |a, b| a & sign | b & !sign),
        "min" => extreme(f, Ordering::Less, opcode.has("NaN")),
        "max" => extreme(f, Ordering::Greater, opcode.has("NaN")),
        "setp" => comparison(opcode, f)?,
        "testp" => {
            let test: fn(Format, f64) -> bool =
                match opcode.one_of(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])? {
                    "finite" => |_, a| a.is_finite(),
                    "infinite" => |_, a| a.is_infinite(),
                    "number" => |_, a| !a.is_nan(),
                    "notanumber" => |_, a| a.is_nan(),
                    // PTX counts zero as normal.
                    "normal" => |f, a| a.is_finite() && !f.is_subnormal(a),
                    _ => Format::is_subnormal,
                };
            unary(move |a| test(f, f.read(a)).into())
        }
        _ => return Err(opcode.unknown()),
    })
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// The common case, in a form that vectorises.
fn plain(
    format: Format,
    narrow: impl Fn(f32, f32) -> f32 + Send + Sync + 'static,
    wide: impl Fn(f64, f64) -> f64 + Send + Sync + 'static,
) -> Lanewise {
    match format.is_single {
        true => binary(move |a, b| narrow(single(a), single(b)).to_bits().into()),
        false => binary(move |a, b| wide(f64::from_bits(a), f64::from_bits(b)).to_bits()),
    }
}

fn fused(format: Format) -> Lanewise {
    #[inline(always)]
    fn portable(is_single: bool, [a, b, c, _]: &[&Lanes; 4]) -> Lanes {
        let mut result = [0; 32];
        for i in 0..32 {
            result[i] = match is_single {
                true => single(a[i]).mul_add(single(b[i]), single(c[i])).to_bits().into(),
                false => f64::from_bits(a[i]).mul_add(f64::from_bits(b[i]), f64::from_bits(c[i])).to_bits(),
            };
        }
        result
    }
    // Without the processor's instruction, each lane is a call.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn native(is_single: bool, operands: &[&Lanes; 4]) -> Lanes {
            portable(is_single, operands)
        }
        return Box::new(move |operands| unsafe { native(format.is_single, operands) });
    }
    Box::new(move |operands| portable(format.is_single, operands))
}

fn extreme(f: Format, wanted: Ordering, keeps_nan: bool) -> Lanewise {
    binary(move |a, b| {
        f.write_exact(match (f.read(a), f.read(b)) {
            (a, b) if keeps_nan && (a.is_nan() || b.is_nan()) => f64::NAN,
            (a, b) if b.is_nan() || !a.is_nan() && a.total_cmp(&b) == wanted => a,
            (_, b) => b,
        })
    })
}

fn comparison(opcode: &mut Opcode, f: Format) -> Parsed<Lanewise> {
    let names = ["eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"];
    let name = opcode.one_of(&names)?;
    let ordered = name.trim_end_matches('u');
    let less = ["ne", "lt", "le", "num"].contains(&ordered);
    let equal = ["eq", "le", "ge", "num"].contains(&ordered);
    let greater = ["ne", "gt", "ge", "num"].contains(&ordered);
    let unordered = name != ordered || name == "nan";
    Ok(binary(move |a, b| {
        let (a, b) = (f.read(a), f.read(b));
        u64::from(less & (a < b) | equal & (a == b) | greater & (a > b) | unordered & (a.is_nan() | b.is_nan()))
    }))
}
