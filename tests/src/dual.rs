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

    fn exp(self) -> Self {
        f64::exp(self)
    }

    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }
}

/// A value and its derivative in one direction.
#[derive(Clone, Copy, Debug)]
pub struct Dual {
    value: f64,
    tangent: f64,
}

/// The gradient of `f`, one entry for each evaluation.
pub fn gradient(f: impl Fn(&[Dual]) -> Dual, point: &[f64]) -> Vec<f64> {
    let along = |axis: usize| -> Vec<Dual> {
        point.iter().enumerate().map(|(index, &value)| Dual { value, tangent: f64::from(index == axis) }).collect()
    };
    (0..point.len()).map(|axis| f(&along(axis)).tangent).collect()
}

impl Dual {
    fn chain(self, value: f64, slope: f64) -> Self {
        Self { value, tangent: slope * self.tangent }
    }
}

impl Real for Dual {
    fn value(self) -> f64 {
        self.value
    }

    fn sin(self) -> Self {
        self.chain(self.value.sin(), self.value.cos())
    }

    fn exp(self) -> Self {
        self.chain(self.value.exp(), self.value.exp())
    }

    fn sqrt(self) -> Self {
        self.chain(self.value.sqrt(), 0.5 / self.value.sqrt())
    }
}

impl From<f64> for Dual {
    fn from(value: f64) -> Self {
        Self { value, tangent: 0.0 }
    }
}

impl PartialEq for Dual {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialOrd for Dual {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

macro_rules! operator {
    ($Trait:ident::$method:ident, |$a:ident, $b:ident| $tangent:expr) => {
        impl<T: Into<Dual>> $Trait<T> for Dual {
            type Output = Self;

            fn $method(self, other: T) -> Self {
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

impl Neg for Dual {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

impl AddAssign for Dual {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl MulAssign for Dual {
    fn mul_assign(&mut self, other: Self) {
        *self = *self * other;
    }
}

impl Sum for Dual {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(0.0.into(), Add::add)
    }
}

impl Product for Dual {
    fn product<I: Iterator<Item = Self>>(factors: I) -> Self {
        factors.fold(1.0.into(), Mul::mul)
    }
}
