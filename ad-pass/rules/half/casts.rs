//! Casts have slope one. All of the crate's arithmetic goes through them.
//!
//! The pass follows a float of 16 bits by way of a *carrier*: an `f64` that has its derivative, and its bits on top.

use crate::zymase_rules::attach::Finish;
use crate::zymase_rules::floats::{constant, set, value_of, wide};
use crate::{bf16, f16};

unsafe extern "C" {
    #[link_name = "zymase.handle.shorten"]
    safe fn shorten(bits: u64, carrier: u64) -> u64;
    #[link_name = "zymase.handle.lengthen"]
    safe fn lengthen(carrier: u64, bits: u64) -> u64;
}

pub trait Short: Copy {
    /// The carrier's last bits. They make it an error to read one format's bits as the other's.
    const FORMAT: u64;

    fn bits(self) -> u16;
    fn with(bits: u16) -> Self;

    #[inline(always)]
    fn carrier(self) -> f64 {
        constant(f64::from_bits(u64::from(self.bits()) << 48 | Self::FORMAT))
    }

    #[inline(always)]
    fn following(self, formula: f64) -> Self {
        Self::with(shorten(self.bits().into(), value_of(self.carrier(), formula).to_bits()) as u16)
    }

    /// `to`, which has this value, gets this derivative too.
    #[inline(always)]
    fn lead<T>(self, to: &mut T) {
        let carrier = f64::from_bits(lengthen(self.carrier().to_bits(), self.bits().into()));
        set(to, value_of(wide(to), carrier));
    }
}

macro_rules! short {
    ($type:ty, $format:literal, $bits:expr, $with:expr) => {
        impl Short for $type {
            const FORMAT: u64 = $format;

            #[inline(always)]
            fn bits(self) -> u16 {
                $bits(self)
            }

            #[inline(always)]
            fn with(bits: u16) -> Self {
                $with(bits)
            }
        }
    };
}

// Each file that this one is for has a trait of its own. In `arch`, an `f16` is a `u16`.
short!(u16, 1, u16::from, u16::from);
short!(f16, 1, f16::to_bits, f16::from_bits);
short!(bf16, 2, bf16::to_bits, bf16::from_bits);

/// The body gets a constant.
#[rule(of = "arch::f32_to_f16", beside(&mut f))]
#[rule(of = "arch::f64_to_f16", beside(&mut f))]
#[rule(of = "bf16::from_f32", beside(&mut value))]
#[rule(of = "bf16::from_f64", beside(&mut value))]
#[inline(always)]
pub fn narrow<T, S: Short>(operand: &mut T) -> Option<impl FnOnce(S) -> S + use<T, S>> {
    let x = wide(operand);
    set(operand, constant(x));
    Some(move |value: S| value.following(x))
}

#[rule(of = "arch::f16_to_f32", beside(i))]
#[rule(of = "arch::f16_to_f64", beside(i))]
#[rule(of = "bf16::to_f32", beside(self))]
#[rule(of = "bf16::to_f64", beside(self))]
#[inline(always)]
pub fn widen<S: Short, T>(x: S) -> Option<impl FnOnce(T) -> T> {
    Some(move |mut value: T| {
        x.lead(&mut value);
        value
    })
}

/// The crate compares, and so gives a tie to one side.
#[rule(of = "f16::max", beside(self, other, f64::max))]
#[rule(of = "f16::min", beside(self, other, f64::min))]
#[rule(of = "bf16::max", beside(self, other, f64::max))]
#[rule(of = "bf16::min", beside(self, other, f64::min))]
#[inline(always)]
pub fn extreme<S: Short + Into<f64>>(a: S, b: S, choose: impl Fn(f64, f64) -> f64) -> Option<impl FnOnce(S) -> S> {
    Some(move |value: S| value.following(choose(a.into(), b.into())))
}

pub struct Narrow<'a, T>(&'a [T]);

#[rule(of = "arch::f32_to_f16_slice", given(src), then(dst))]
#[rule(of = "arch::f64_to_f16_slice", given(src), then(dst))]
pub fn narrow_each<T>(from: &[T]) -> Option<Narrow<'_, T>> {
    Some(Narrow(from))
}

impl<T> Finish<(), &mut [u16]> for Narrow<'_, T> {
    fn finish(self, (): (), to: &mut [u16]) {
        to.iter_mut().zip(self.0).for_each(|(to, from)| *to = to.following(wide(from)));
    }
}

pub struct Widen<'a>(&'a [u16]);

#[rule(of = "arch::f16_to_f32_slice", given(src), then(dst))]
#[rule(of = "arch::f16_to_f64_slice", given(src), then(dst))]
#[inline]
pub fn widen_each(from: &[u16]) -> Option<Widen<'_>> {
    Some(Widen(from))
}

impl<T> Finish<(), &mut [T]> for Widen<'_> {
    fn finish(self, (): (), to: &mut [T]) {
        to.iter_mut().zip(self.0).for_each(|(to, from)| from.lead(to));
    }
}
