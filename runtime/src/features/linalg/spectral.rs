//! The rules of the values and the vectors of a [`Spectrum`].
//!
//! They are written in terms of `p = uᵀ da v`. Its diagonal moves the values, and the rest turns the vectors: its
//! symmetric part over the values' differences, and its antisymmetric part over their sums. Each rule takes the values
//! and vectors from these same functions, so they nest to any depth.

use super::matrix::Matrix;
use super::spectrum::{Spectrum, Vectors, largest};
use crate::calls::primitives::__zymase_levels;
use crate::rules::call::{Call, Rule};
use crate::rules::flat::constant_copy;

/// The arguments of [`Spectrum::gradient`], as its rule gets them.
type Weighted = (Matrix, Vec<f64>);

struct Parts {
    symmetric: f64,
    antisymmetric: f64,
}

/// Those of `p` at one place.
fn parts(p: &Matrix, i: usize, j: usize) -> Parts {
    Parts { symmetric: 0.5 * (p[(i, j)] + p[(j, i)]), antisymmetric: 0.5 * (p[(i, j)] - p[(j, i)]) }
}

/// In each of these, `a` is the matrix that was decomposed.
impl Spectrum {
    pub fn values_of(&self, a: &Matrix) -> Vec<f64> {
        Call::begin(a).finish(self.values.clone(), self)
    }

    pub fn vectors_of(&self, a: &Matrix) -> Vectors {
        Call::begin(a).finish((self.u.clone(), self.v.clone()), self)
    }

    /// `u diag(weights) vᵀ`: the gradient of a function of the values. It has a derivative where `u` and `v` may not.
    fn gradient(&self, a: &Matrix, weights: &[f64]) -> Matrix {
        let fixed = self.without_zeros(&constant_copy(&weights.to_vec()));
        // Often only the largest values count.
        let used = fixed.iter().rposition(|&weight| weight != 0.0).map_or(0, |last| last + 1);
        let (u, v) = (self.u.columns(0, used).with_columns_scaled(&fixed), self.v.columns(0, used));
        Call::begin(&(a, weights)).finish(u.times_transposed(&v), self)
    }

    /// `numerator / (values[j] - values[i])`, or zero at a tie.
    fn over_gap(&self, numerator: f64, values: &[f64], i: usize, j: usize) -> f64 {
        if self.groups[i] == self.groups[j] { 0.0 } else { numerator / (values[j] - values[i]) }
    }

    /// `numerator / (values[j] + values[i])`, or zero where there is no such term.
    fn over_sum(&self, numerator: f64, values: &[f64], i: usize, j: usize) -> f64 {
        if self.is_symmetric || i.min(j) >= self.rank { 0.0 } else { numerator / (values[j] + values[i]) }
    }

    /// The part of `m` that `u` does not span, with each column times `weight` over its value.
    fn beyond(&self, u: &Matrix, m: &Matrix, values: &[f64], weight: impl Fn(usize) -> f64) -> Matrix {
        let factor = |index| if self.is_symmetric || index >= self.rank { 0.0 } else { weight(index) / values[index] };
        let factors: Vec<f64> = (0..self.size()).map(factor).collect();
        m.plus(-1.0, &u.times(&u.transposed_times(m))).with_columns_scaled(&factors)
    }

    /// How [`Self::gradient`] changes. In `da` this map is its own transpose, being part of a Hessian.
    fn gradient_change(
        &self,
        (u, v): &Vectors,
        (a, weights): &Weighted,
        da: &Matrix,
        weight_changes: &[f64],
    ) -> Matrix {
        let (values, moved) = (self.values_of(a), da.times(v));
        let p = u.transposed_times(&moved);
        let mut inner = Matrix::from_fn(self.size(), self.size(), |i, j| {
            let Parts { symmetric, antisymmetric } = parts(&p, i, j);
            let turn = self.over_gap(symmetric * (weights[j] - weights[i]), &values, i, j)
                + self.over_sum(antisymmetric * (weights[j] + weights[i]), &values, i, j);
            if i == j { weight_changes[i] } else { turn }
        });
        self.spoil_close_quotients(a, &mut inner, |index| weights[index].abs(), |i, j| weights[j] - weights[i]);
        u.times(&inner).plus(1.0, &self.beyond(u, &moved, &values, |index| weights[index])).times_transposed(v)
    }

    /// The entries of `numbers` whose values are degenerate.
    fn at_degenerate(&self, numbers: &[f64]) -> Vec<f64> {
        (0..self.size()).filter(|&index| self.is_degenerate(index)).map(|index| numbers[index]).collect()
    }
}

// SAFETY: nothing in it borrows.
unsafe impl Rule<Matrix, Vec<f64>> for Spectrum {
    fn forward(&self, a: &Matrix, _: &Vec<f64>, da: &Matrix, depth: usize) -> Vec<f64> {
        // For a first derivative any vectors will do, and fixed ones keep it linear.
        let splits_ties = depth > 0 && self.has_degenerate();
        let (u, v) = if splits_ties { self.vectors_along(a, da) } else { self.vectors_of(a) };
        let changes = u.column_products(&da.times(&v));
        // An enclosing derivative must see that the slope at a zero depends on the vectors.
        if splits_ties || __zymase_levels(0) > 0 { changes } else { self.without_zeros(&changes) }
    }

    fn reverse(&self, a: &Matrix, _: &Vec<f64>, weights: &Vec<f64>) -> Matrix {
        // The reverse of `gradient` leaves NaN where it cannot tell how a tie splits.
        if self.at_degenerate(weights).iter().any(|weight| weight.is_nan()) || self.betray_vectors(weights) {
            self.panic_unless_zero(&[1.0]);
        }
        self.gradient(a, weights)
    }

    /// The inner derivative's slopes at a tie came from the vectors, whatever the adjoints of those slopes are.
    fn check_outer_adjoint(&self, weights: &Vec<f64>) {
        self.panic_unless_zero(&constant_copy(&self.at_degenerate(weights)));
    }
}

// SAFETY: nothing in it borrows.
unsafe impl Rule<Weighted, Matrix> for Spectrum {
    fn forward(&self, at: &Weighted, _: &Matrix, (da, weight_changes): &Weighted, _: usize) -> Matrix {
        let (a, weights) = at;
        let vectors = if self.has_degenerate() { self.vectors_along(a, da) } else { self.vectors_of(a) };
        let mut change = self.gradient_change(&vectors, at, da, weight_changes);
        let curvature = largest(weight_changes) / largest(&da.entries).max(f64::MIN_POSITIVE);
        let is_linear = || self.is_linear(weights, weight_changes, &vectors.0.column_products(&da.times(&vectors.1)));
        if self.has_degenerate() && !(self.is_smooth(weights, curvature) && is_linear()) {
            let unknown = self.nan_unless_zero(&da.entries);
            change.entries.iter_mut().for_each(|entry| *entry += unknown);
        }
        change
    }

    fn reverse(&self, at: &Weighted, _: &Matrix, adjoint: &Matrix) -> Weighted {
        let ((a, weights), vectors) = (at, self.vectors_of(&at.0));
        let mut weight_adjoints = vectors.0.column_products(&adjoint.times(&vectors.1));
        if self.has_degenerate() {
            let are_used = self.at_degenerate(weights).iter().any(|&weight| weight != 0.0);
            let unknown = if are_used {
                self.panic_unless_zero(&adjoint.entries)
            } else {
                self.nan_unless_zero(&adjoint.entries)
            };
            (0..a.columns)
                .filter(|&index| self.is_degenerate(index))
                .for_each(|index| weight_adjoints[index] = unknown);
        }
        (self.gradient_change(&vectors, at, adjoint, &vec![0.0; self.size()]), weight_adjoints)
    }

    fn may_be_undefined(&self) -> bool {
        self.has_degenerate()
    }
}

// SAFETY: nothing in it borrows.
unsafe impl Rule<Matrix, Vectors> for Spectrum {
    fn forward(&self, a: &Matrix, (u, v): &Vectors, da: &Matrix, _: usize) -> Vectors {
        let (values, moved) = (self.values_of(a), da.times(v));
        let p = u.transposed_times(&moved);
        let turn = |sign: f64| {
            Matrix::from_fn(self.size(), self.size(), |i, j| {
                let Parts { symmetric, antisymmetric } = parts(&p, i, j);
                self.over_gap(symmetric, &values, i, j) + sign * self.over_sum(antisymmetric, &values, i, j)
            })
        };
        let mut du = u.times(&turn(1.0)).plus(1.0, &self.beyond(u, &moved, &values, |_| 1.0));
        let mut dv = v.times(&turn(-1.0));
        if self.has_degenerate() {
            let unknown = self.nan_unless_zero(&da.entries);
            for column in (0..self.size()).filter(|&column| self.is_degenerate(column)) {
                (0..du.rows).for_each(|row| du[(row, column)] = unknown);
                (0..dv.rows).filter(|_| self.is_tied(column)).for_each(|row| dv[(row, column)] = unknown);
            }
        }
        self.spoil_close_tangents(a, [&mut du, &mut dv]);
        (du, dv)
    }

    fn reverse(&self, a: &Matrix, (u, v): &Vectors, (du, dv): &Vectors) -> Matrix {
        let mut forbidden = Vec::new();
        for column in (0..self.size()).filter(|&column| self.is_degenerate(column)) {
            forbidden.extend((0..du.rows).map(|row| du[(row, column)]));
            forbidden.extend((0..dv.rows).filter(|_| self.is_tied(column)).map(|row| dv[(row, column)]));
        }
        let nothing = self.panic_unless_zero(&forbidden);
        let (values, left, right) = (self.values_of(a), u.transposed_times(du), v.transposed_times(dv));
        let mut p = Matrix::from_fn(self.size(), self.size(), |i, j| {
            let (left, right) = (parts(&left, i, j).antisymmetric, parts(&right, i, j).antisymmetric);
            self.over_gap(left + right, &values, i, j) + self.over_sum(left - right, &values, i, j) + nothing
        });
        let size = |column| {
            let of = |adjoint: &Matrix| (0..adjoint.rows).fold(0.0, |most, row| adjoint[(row, column)].abs().max(most));
            of(du) + of(dv)
        };
        self.spoil_close_quotients(a, &mut p, size, |i, j| {
            parts(&left, i, j).antisymmetric + parts(&right, i, j).antisymmetric
        });
        u.times(&p).plus(1.0, &self.beyond(u, du, &values, |_| 1.0)).times_transposed(v)
    }

    fn may_be_undefined(&self) -> bool {
        self.has_degenerate()
    }
}
