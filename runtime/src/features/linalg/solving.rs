//! The rules of `solve`, `logdet` and `cholesky`. Each is written with `solve`, so they nest to any depth.

use super::Error;
use super::factor::{self, Task};
use super::matrix::{Matrix, product};
use crate::rules::call::{Call, Rule};
use crate::rules::flat::constant_copy;
use crate::values::orientation::Orientation::{self, Plain, Transposed};

/// The triangles of a square matrix, as constants.
#[derive(Clone)]
pub struct Factors {
    /// The tasks that solve with the matrix, and with its transpose.
    tasks: [Task; 2],
    numbers: Vec<f64>,
}

/// Whether a pivot is lost in the rounding of the terms that it is the difference of, or in that of the input.
fn is_lost(pivot: f64, terms: f64, size: usize, epsilon: f64) -> bool {
    !pivot.is_finite() || pivot.abs() <= 4.0 * epsilon.max(size as f64 * f64::EPSILON) * terms
}

impl Factors {
    pub fn of(a: &Matrix, epsilon: f64) -> Result<Self, Error> {
        let size = a.rows;
        let numbers = factor::run(Task::Lu, size, size, &a.entries, size * size + size).ok_or(Error::Singular)?;
        let at = |row: usize, column: usize| numbers[row * size + column];
        for pivot in 0..size {
            if is_lost(at(pivot, pivot), (0..pivot).map(|k| (at(pivot, k) * at(k, pivot)).abs()).sum(), size, epsilon) {
                return Err(Error::Singular);
            }
        }
        Ok(Self { tasks: [Task::SolveLu, Task::SolveLuTransposed], numbers })
    }

    fn of_lower(l: &Matrix) -> Self {
        Self { tasks: [Task::SolveLower, Task::SolveLowerTransposed], numbers: constant_copy(&l.entries) }
    }

    /// `a⁻¹ b` or `a⁻ᵀ b`, where `a` is what these are the factors of.
    pub fn solve(&self, a: &Matrix, b: &Matrix, orientation: Orientation) -> Matrix {
        let (input, task) =
            ([&self.numbers[..], &constant_copy(&b.entries)].concat(), self.tasks[orientation as usize]);
        let entries = factor::run(task, b.rows, b.columns, &input, b.entries.len()).expect("substitution cannot fail");
        Call::begin(&(a, b, orientation)).finish(Matrix { entries, ..*b }, self)
    }

    pub fn logdet(&self, a: &Matrix) -> f64 {
        let logarithms = (0..a.rows).map(|pivot| self.numbers[pivot * a.rows + pivot].abs().ln());
        Call::begin(a).finish(logarithms.fold(0.0, |sum, term| sum + term), self)
    }

    fn inverse_transposed(&self, a: &Matrix) -> Matrix {
        self.solve(a, &Matrix::from_fn(a.rows, a.rows, |row, column| f64::from(row == column)), Transposed)
    }
}

/// The arguments of [`Factors::solve`], as its rule gets them.
type System = (Matrix, Matrix, Orientation);

// SAFETY: nothing in it borrows.
unsafe impl Rule<System, Matrix> for Factors {
    fn forward(&self, &(ref a, _, orientation): &System, x: &Matrix, (da, db, _): &System, _: usize) -> Matrix {
        self.solve(a, &db.plus(-1.0, &product(da, orientation, x, Plain)), orientation)
    }

    fn reverse(&self, &(ref a, _, orientation): &System, x: &Matrix, dx: &Matrix) -> System {
        let db = self.solve(a, dx, orientation.flipped());
        let (left, right) = if orientation.is_transposed() { (x, &db) } else { (&db, x) };
        (Matrix::zeros(a.rows, a.rows).plus(-1.0, &left.times_transposed(right)), db, orientation)
    }
}

// SAFETY: nothing in it borrows.
unsafe impl Rule<Matrix, f64> for Factors {
    fn forward(&self, a: &Matrix, _: &f64, da: &Matrix, _: usize) -> f64 {
        self.inverse_transposed(a).column_products(da).iter().sum()
    }

    fn reverse(&self, a: &Matrix, _: &f64, &weight: &f64) -> Matrix {
        Matrix::zeros(a.rows, a.rows).plus(weight, &self.inverse_transposed(a))
    }
}

pub fn cholesky(a: &Matrix, epsilon: f64) -> Result<Matrix, Error> {
    let entries = factor::run(Task::Cholesky, a.rows, a.rows, &a.entries, a.entries.len());
    let l = Matrix { entries: entries.ok_or(Error::NotPositiveDefinite)?, ..*a };
    if (0..a.rows).any(|pivot| is_lost(l[(pivot, pivot)].powi(2), a[(pivot, pivot)], a.rows, epsilon)) {
        return Err(Error::NotPositiveDefinite);
    }
    Ok(Call::begin(a).finish(l, &Cholesky))
}

#[derive(Clone)]
struct Cholesky;

/// The lower triangle, with its diagonal halved.
fn lower_half(m: &Matrix) -> Matrix {
    let share = |row: usize, column: usize| if row == column { 0.5 } else { 1.0 };
    Matrix::from_fn(
        m.rows,
        m.rows,
        |row, column| if row < column { 0.0 } else { share(row, column) * m[(row, column)] },
    )
}

/// `l⁻¹ mᵀ l⁻ᵀ`, or the same with `lᵀ`.
fn solve_both_sides(l: &Matrix, m: &Matrix, orientation: Orientation) -> Matrix {
    let factors = Factors::of_lower(l);
    factors.solve(l, &factors.solve(l, m, orientation).transposed(), orientation)
}

// SAFETY: it holds nothing.
unsafe impl Rule<Matrix, Matrix> for Cholesky {
    fn forward(&self, _: &Matrix, l: &Matrix, da: &Matrix, _: usize) -> Matrix {
        l.times(&lower_half(&solve_both_sides(l, da, Plain)))
    }

    fn reverse(&self, _: &Matrix, l: &Matrix, dl: &Matrix) -> Matrix {
        solve_both_sides(l, &lower_half(&l.transposed_times(dl)), Transposed).transposed()
    }
}
