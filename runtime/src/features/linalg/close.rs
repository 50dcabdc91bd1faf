//! Higher derivatives at values that are close, but not tied.
//!
//! A derivative of order `k` through the vectors divides by the gap `k` times. In a smooth function of the matrix those
//! terms cancel, and leave their rounding errors. Where that would spoil the result, the derivative is refused.

use super::degenerate::{Elsewhere, Undefined};
use super::matrix::Matrix;
use super::spectrum::{Spectrum, largest};
use crate::calls::constants::stop_gradient;
use crate::calls::primitives::__zymase_levels;
use crate::rules::flat::constant_copy;
use crate::rules::irregular::irregular_at;

impl Spectrum {
    /// Rounding spoils a derivative of order `k` where the `k`th power of the relative gap is below this.
    fn least_power(&self) -> f64 {
        if self.epsilon > f64::EPSILON { 2e-5 } else { 1e-9 }
    }

    /// That power, for a rule's own derivative and those that enclose it.
    fn gap_power(&self, i: usize, j: usize, scale: f64) -> f64 {
        power((self.values[j] - self.values[i]) / scale)
    }

    /// Makes it an error for a result to depend on how the tangents of close values' vectors change with `a`.
    pub fn spoil_close_tangents(&self, a: &Matrix, tangents: [&mut Matrix; 2]) {
        if __zymase_levels(0) == 0 {
            return;
        }
        let (scale, mut is_close) = (largest(&self.values), vec![false; self.size()]);
        for index in 1..self.size() {
            if self.groups[index] == index && self.gap_power(index - 1, index, scale) < self.least_power() {
                (is_close[index - 1], is_close[index]) = (true, true);
            }
        }
        if is_close.contains(&true) {
            let zero = self.fixed_at(a, Elsewhere::IsNan);
            tangents.into_iter().for_each(|tangent| add_irregularly(tangent, zero, |column| is_close[column]));
        }
    }

    /// Makes it an error to differentiate `quotients` in `a`, if one has cancelled over a small gap.
    ///
    /// Each is a `numerator` over the gap, and the terms of that are as large as the `size`s of its row and column.
    pub fn spoil_close_quotients(
        &self,
        a: &Matrix,
        quotients: &mut Matrix,
        size: impl Fn(usize) -> f64,
        numerator: impl Fn(usize, usize) -> f64,
    ) {
        if __zymase_levels(0) == 0 {
            return;
        }
        let mut sizes = vec![0.0; self.size()];
        (0..self.size()).for_each(|index| sizes[index] = stop_gradient(size(index)));
        // The error of one pair counts against the whole derivative.
        let whole = sizes.iter().fold(0.0, |norm: f64, &size| norm.hypot(size));
        let (scale, mut is_spoiled) = (largest(&self.values), false);
        for j in 0..self.size() {
            for i in 0..self.groups[j] {
                let terms = sizes[i].max(sizes[j]);
                // If it has not cancelled, the true derivative grows as fast as its error does.
                is_spoiled |= self.gap_power(i, j, scale) * whole < self.least_power() * terms
                    && power(stop_gradient(numerator(i, j)) / terms) < self.least_power();
            }
        }
        if is_spoiled {
            add_irregularly(quotients, self.fixed_at(a, Elsewhere::Panics), |_| true);
        }
    }

    /// Zero, with no derivative in `a`.
    fn fixed_at(&self, a: &Matrix, elsewhere: Elsewhere) -> f64 {
        Undefined { caller: self.caller, elsewhere, is_close: true }.of(&a.plus(-1.0, &constant_copy(a)).entries)
    }
}

fn power(ratio: f64) -> f64 {
    (0..__zymase_levels(0)).fold(ratio.abs(), |power, _| power * ratio.abs())
}

/// With equal weights, the adjoints of `zero` could cancel.
fn add_irregularly(to: &mut Matrix, zero: f64, has_column: impl Fn(usize) -> bool) {
    for index in 0..to.entries.len() {
        if has_column(index % to.columns) {
            to.entries[index] += irregular_at(index) * zero;
        }
    }
}
