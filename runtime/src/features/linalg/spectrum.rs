//! A decomposition `a = u * diag(values) * vᵀ` as constants, and which of its values are tied.

use std::panic::Location;

use super::factor::{self, Task};
use super::matrix::Matrix;

/// Of a tall matrix by singular values, or of a symmetric one by eigenvalues, where `u` is `v`.
#[derive(Clone)]
pub struct Spectrum {
    pub u: Matrix,
    pub values: Vec<f64>,
    pub v: Matrix,
    pub is_symmetric: bool,
    /// The caller has the vectors too, so the values' adjoints may stand for a derivative through those.
    pub shows_vectors: bool,
    /// For each value, the first of those that it is tied with.
    pub groups: Vec<usize>,
    /// How many values come before the singular values that count as zero.
    pub rank: usize,
    /// The gap that counts as a tie, relative to the largest value.
    pub tolerance: f64,
    /// That of the user's floats.
    pub epsilon: f64,
    pub caller: &'static Location<'static>,
}

/// `u` and `v`, as a rule takes and gives them.
pub type Vectors = (Matrix, Matrix);

/// Which values a spectrum has.
enum Kind {
    Singular,
    Eigen,
}

pub fn largest(numbers: &[f64]) -> f64 {
    numbers.iter().fold(0.0, |largest, number| number.abs().max(largest))
}

impl Spectrum {
    /// `epsilon` is that of the user's floats.
    pub fn of_tall(a: &Matrix, epsilon: f64, caller: &'static Location<'static>) -> Self {
        let (task, size) = (if epsilon > f64::EPSILON { Task::NarrowSvd } else { Task::Svd }, a.columns);
        let mut numbers = decompose(task, a, (a.rows + size + 1) * size, caller);
        let values = numbers.split_off((a.rows + size) * size);
        let v = Matrix { rows: size, columns: size, entries: numbers.split_off(a.rows * size) };
        Self::new(Matrix { entries: numbers, ..*a }, values, v, Kind::Singular, epsilon, caller)
    }

    pub fn of_symmetric(a: &Matrix, epsilon: f64, caller: &'static Location<'static>) -> Self {
        let task = if epsilon > f64::EPSILON { Task::NarrowEigh } else { Task::Eigh };
        let mut numbers = decompose(task, a, (a.rows + 1) * a.rows, caller);
        let (values, v) = (numbers.split_off(a.rows * a.rows), Matrix { entries: numbers, ..*a });
        Self::new(v.clone(), values, v, Kind::Eigen, epsilon, caller)
    }

    fn new(
        u: Matrix,
        values: Vec<f64>,
        v: Matrix,
        kind: Kind,
        epsilon: f64,
        caller: &'static Location<'static>,
    ) -> Self {
        let is_symmetric = matches!(kind, Kind::Eigen);
        // A derivative divides by the gaps, and so keeps a third of its digits at this one.
        let tolerance = epsilon.cbrt().powi(2);
        let (gap, mut groups) = (tolerance * largest(&values), vec![0; values.len()]);
        // Values that agree to this part of themselves are better served by the limit than by a quotient.
        let agreement = if epsilon > f64::EPSILON { 1e-4 } else { 1e-8 };
        for index in 1..values.len() {
            let is_tied = (values[index] - values[index - 1]).abs() <= gap.max(agreement * values[index].abs());
            groups[index] = if is_tied { groups[index - 1] } else { index };
        }
        let rank = match (values.last(), groups.last()) {
            (Some(&least), Some(&first)) if !is_symmetric && least <= gap => first,
            _ => values.len(),
        };
        Self { u, values, v, is_symmetric, shows_vectors: is_symmetric, groups, rank, tolerance, epsilon, caller }
    }

    pub fn size(&self) -> usize {
        self.values.len()
    }

    pub fn is_tied(&self, index: usize) -> bool {
        self.groups[index] != index || self.groups.get(index + 1) == Some(&index)
    }

    /// Whether this column of `u` has no derivative. That of `v` has one unless it is tied.
    pub fn is_degenerate(&self, index: usize) -> bool {
        self.is_tied(index) || index >= self.rank
    }

    pub fn has_degenerate(&self) -> bool {
        (0..self.size()).any(|index| self.is_degenerate(index))
    }

    /// A singular value is a norm, whose slope at zero is zero.
    pub fn without_zeros(&self, weights: &[f64]) -> Vec<f64> {
        let has_slope = |value: f64| self.is_symmetric || value != 0.0;
        weights.iter().zip(&self.values).map(|(&weight, &value)| if has_slope(value) { weight } else { 0.0 }).collect()
    }
}

fn decompose(task: Task, a: &Matrix, count: usize, caller: &Location<'_>) -> Vec<f64> {
    factor::run(task, a.rows, a.columns, &a.entries, count)
        .unwrap_or_else(|| panic!("the decomposition at {caller} did not converge"))
}
