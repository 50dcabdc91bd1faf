//! A number with its whole gradient, and a bound on the rounding error that any order of summation can have.

use crate::program::LENGTH;
use std::array;

#[derive(Clone, Copy)]
pub struct Dual {
    pub value: f64,
    pub gradient: [f64; LENGTH],
    /// The gradient if no terms cancelled. Rounding errors are relative to this.
    pub magnitude: f64,
}

impl Dual {
    pub fn constant(value: f64) -> Self {
        Self { value, gradient: [0.0; LENGTH], magnitude: 0.0 }
    }

    pub fn input(value: f64, axis: usize) -> Self {
        Self { value, gradient: array::from_fn(|index| f64::from(index == axis)), magnitude: 1.0 }
    }

    pub fn varies(self) -> bool {
        self.magnitude > 0.0
    }

    /// The result of an operation, from its operands and its slope in each.
    pub fn chain<const N: usize>(value: f64, operands: [(Self, f64); N]) -> Self {
        Self {
            value,
            gradient: array::from_fn(|axis| operands.iter().map(|(of, slope)| slope * of.gradient[axis]).sum()),
            magnitude: operands.iter().map(|(of, slope)| slope.abs() * of.magnitude).sum(),
        }
    }

    pub fn plus(self, weight: f64, other: Self) -> Self {
        Self::chain(self.value + weight * other.value, [(self, 1.0), (other, weight)])
    }
}
