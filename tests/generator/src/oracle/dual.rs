//! A number with its whole gradient and its Hessian along one direction, and bounds on the rounding error that any
//! order of summation can have.

use crate::language::program::LENGTH;
use std::array;

/// No entry is larger than 1, which the bounds rely on.
pub const DIRECTION: [f64; LENGTH] = [0.75, -1.0, 0.5, 0.375];

pub fn along_direction(gradient: &[f64]) -> f64 {
    gradient.iter().zip(DIRECTION).map(|(slope, weight)| slope * weight).sum()
}

#[derive(Clone, Copy)]
pub struct Dual {
    pub value: f64,
    pub gradient: [f64; LENGTH],
    /// The gradient if no terms cancelled. Rounding errors are relative to this.
    pub magnitude: f64,
    /// The Hessian times `DIRECTION`.
    pub product: [f64; LENGTH],
    /// The same as `magnitude`, for `product`.
    pub product_magnitude: f64,
}

impl Dual {
    pub fn constant(value: f64) -> Self {
        Self { value, gradient: [0.0; LENGTH], magnitude: 0.0, product: [0.0; LENGTH], product_magnitude: 0.0 }
    }

    pub fn input(value: f64, axis: usize) -> Self {
        Self { gradient: array::from_fn(|index| f64::from(index == axis)), magnitude: 1.0, ..Self::constant(value) }
    }

    /// To the first or the second order: the square of zero has only a second derivative.
    pub fn varies(self) -> bool {
        self.magnitude > 0.0 || self.product_magnitude > 0.0
    }

    /// The result of an operation, from its operands, its slope in each, and its second derivatives in each pair.
    pub fn chain<const N: usize>(value: f64, operands: [(Self, f64); N], curvatures: [[f64; N]; N]) -> Self {
        let mut result = Self::constant(value);
        for ((of, slope), curvatures) in operands.iter().zip(curvatures) {
            let others = || operands.iter().map(|(other, _)| other).zip(curvatures);
            let change: f64 = others().map(|(other, curvature)| curvature * along_direction(&other.gradient)).sum();
            let change_magnitude: f64 = others().map(|(other, curvature)| curvature.abs() * other.magnitude).sum();
            for axis in 0..LENGTH {
                result.gradient[axis] += slope * of.gradient[axis];
                result.product[axis] += slope * of.product[axis] + change * of.gradient[axis];
            }
            result.magnitude += slope.abs() * of.magnitude;
            result.product_magnitude += slope.abs() * of.product_magnitude + change_magnitude * of.magnitude;
        }
        result
    }

    pub fn plus(self, weight: f64, other: Self) -> Self {
        Self::chain(self.value + weight * other.value, [(self, 1.0), (other, weight)], [[0.0; 2]; 2])
    }
}
