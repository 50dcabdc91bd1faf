//! Dual numbers: an oracle that shares nothing with the pass.

use std::cmp::Ordering;
use std::iter::{Product, Sum};
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Neg, Sub};

/// `f64` or [`Dual`], so that one loss can run on both.
pub trait Real:
    Copy
    + 'static
    + From<f64>
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + MulAssign
    + Sum
    + Product
{
    /// The plain number, for branching on.
    fn value(self) -> f64;
    fn sin(self) -> Self;
    fn cos(self) -> Self;
    fn exp(self) -> Self;
    fn sqrt(self) -> Self;
}

impl Real for f64 {
    fn value(self) -> f64 {
        self
    }

    fn sin(self) -> Self {
        f64::sin(self)
    }

    fn cos(self) -> Self {
        f64::cos(self)
    }

    fn exp(self) -> Self {
        f64::exp(self)
    }

    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }
}

/// A value and its derivative in one direction. A dual of duals carries a second derivative.
#[derive(Clone, Copy, Debug)]
pub struct Dual<T = f64> {
    value: T,
    tangent: T,
}

/// The gradient of `f`, one entry for each evaluation.
pub fn gradient<T: Real>(f: impl Fn(&[Dual<T>]) -> Dual<T>, point: &[T]) -> Vec<T> {
    (0..point.len()).map(|axis| f(&along(axis, point)).tangent).collect()
}

/// The rows of the Hessian of `f`.
pub fn hessian(f: impl Fn(&[Dual<Dual>]) -> Dual<Dual>, point: &[f64]) -> Vec<Vec<f64>> {
    let row = |axis| gradient(&f, &along(axis, point)).iter().map(|slope| slope.tangent).collect();
    (0..point.len()).map(row).collect()
}

fn along<T: Real>(axis: usize, point: &[T]) -> Vec<Dual<T>> {
    point.iter().enumerate().map(|(index, &value)| Dual { value, tangent: f64::from(index == axis).into() }).collect()
}

impl<T: Real> Dual<T> {
    fn chain(self, value: T, slope: T) -> Self {
        Self { value, tangent: slope * self.tangent }
    }
}

impl<T: Real> Real for Dual<T> {
    fn value(self) -> f64 {
        self.value.value()
    }

    fn sin(self) -> Self {
        self.chain(self.value.sin(), self.value.cos())
    }

    fn cos(self) -> Self {
        self.chain(self.value.cos(), -self.value.sin())
    }

    fn exp(self) -> Self {
        self.chain(self.value.exp(), self.value.exp())
    }

    fn sqrt(self) -> Self {
        self.chain(self.value.sqrt(), T::from(0.5) / self.value.sqrt())
    }
}

impl<T: Real> From<f64> for Dual<T> {
    fn from(value: f64) -> Self {
        Self { value: value.into(), tangent: 0.0.into() }
    }
}

impl<T: Real> PartialEq for Dual<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<T: Real> PartialOrd for Dual<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

macro_rules! operator {
    ($Trait:ident::$method:ident, |$a:ident, $b:ident| $tangent:expr) => {
        impl<T: Real, Other: Into<Self>> $Trait<Other> for Dual<T> {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                let ($a, $b): (Self, Self) = (self, other.into());
                Self { value: $a.value.$method($b.value), tangent: $tangent }
            }
        }
    };
}

operator!(Add::add, |a, b| a.tangent + b.tangent);
operator!(Sub::sub, |a, b| a.tangent - b.tangent);
operator!(Mul::mul, |a, b| a.tangent * b.value + a.value * b.tangent);
operator!(Div::div, |a, b| (a.tangent - a.value / b.value * b.tangent) / b.value);

impl<T: Real> Neg for Dual<T> {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

impl<T: Real> AddAssign for Dual<T> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<T: Real> MulAssign for Dual<T> {
    fn mul_assign(&mut self, other: Self) {
        *self = *self * other;
    }
}

impl<T: Real> Sum for Dual<T> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(0.0.into(), Add::add)
    }
}

impl<T: Real> Product for Dual<T> {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.fold(1.0.into(), Mul::mul)
    }
}
