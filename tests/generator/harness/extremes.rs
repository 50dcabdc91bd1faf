//! What the extreme sums use, and their oracle.

use crate::dual::{self, Dual, Real};

/// Exact in `f32`.
pub const POINT: [f64; 3] = [0.375, 0.875, -0.5];

#[derive(Clone, Copy)]
pub struct Call {
    pub count: usize,
    /// The logarithm of the largest terms.
    pub level: f64,
    /// How much that logarithm rises along the loop.
    pub drift: f64,
    /// A power of two. The parameters are this much smaller than `POINT`, and the loss scales them back.
    pub gain: f64,
}

impl Call {
    /// How far a term lies below the level.
    pub fn offset(self, i: usize) -> f64 {
        self.drift * (i as f64 / (self.count - 1) as f64) - self.drift.max(0.0)
    }

    /// Prints the gradient in units of the gain, beside that of dual numbers. The true one does not depend on the level,
    /// so they work at level zero, where nothing can overflow. `slope` is that of the loss in the sum.
    pub fn report(self, found: [f64; 3], exponent: fn(&[Dual], usize) -> Dual, slope: fn(f64) -> f64) {
        let sum = |x: &[Dual]| (0..self.count).map(|i| (exponent(x, i) + self.offset(i)).exp()).sum::<Dual>();
        let slope = slope(sum(&POINT.map(Dual::from)).value());
        for (found, expected) in found.into_iter().zip(dual::gradient(sum, &POINT)) {
            println!("{:e} {:e}", found / self.gain, expected * slope);
        }
    }
}
