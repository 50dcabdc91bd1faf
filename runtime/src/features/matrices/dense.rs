//! Dense Jacobians and Hessians.

use ndarray::Array2;

use super::sweeps::{Numbered, same_outputs, unit};
use crate::modes::watch::Watch;
use crate::values::argument::Argument;
use crate::values::differentiable::Owned;
use crate::values::float::{Float, Loss};
use crate::values::widest::Output;
use crate::values::witness::floats_in;

/// The rows or columns that one run of the function gives.
const WIDTH: usize = 8;

/// The Jacobian of `f` at `x`: a row for each float of the result and a column for each float of `x`, both in the
/// order of [`to_flat`](crate::to_flat). Its entries are `f64` unless the result holds only `f32`s.
///
/// Each run of `f` gives eight columns in forward mode or eight rows in reverse mode, and the mode that needs fewer
/// runs is used. Every run must compute the same function, so seed any random numbers inside `f`.
///
/// ```
/// let jacobian = zymase::jacobian(|x: &[f64; 2]| vec![x[0] * x[1], x[1], 7.0], &[2.0, 5.0]);
/// assert_eq!(jacobian, zymase::ndarray::array![[5.0, 2.0], [0.0, 1.0], [0.0, 0.0]]);
/// ```
///
/// # Panics
/// If two runs give different numbers of floats.
#[track_caller]
pub fn jacobian<X: Argument + ?Sized, Y: Output>(mut f: impl FnMut(&X) -> Y, x: &X) -> Array2<Y::Float> {
    let (x, watch) = (Numbered::new(x), Watch::begin());
    let runs = |count: usize| count.div_ceil(WIDTH);
    let mut matrix = Matrix::new(x.inputs);
    if const { Y::CONTENT.is_flat() } {
        matrix.set_rows(const { floats_in::<Y>() });
    } else {
        // Only a run shows how large the result is.
        matrix.add_columns(&x, &mut f);
    }
    if runs(matrix.rows.unwrap_or(0)) < runs(matrix.columns - matrix.filled) {
        matrix.fill_by_rows(&x, &mut f);
    }
    let jacobian = matrix.fill_by_columns(&x, &mut f);
    watch.forbid_collectives();
    jacobian
}

/// The Hessian of `f` at `x`, with rows and columns in the order of [`to_flat`](crate::to_flat), in the width of the
/// loss. It is symmetric up to rounding.
///
/// Each run of `f` gives eight columns, in forward mode over reverse mode. Every run must compute the same function.
///
/// ```
/// let hessian = zymase::hessian(|x: &[f64; 2]| x[0] * x[0] * x[1], &[1.0, 2.0]);
/// assert_eq!(hessian, zymase::ndarray::array![[4.0, 2.0], [2.0, 0.0]]);
/// ```
#[track_caller]
pub fn hessian<X: Argument + ?Sized, R: Loss>(mut f: impl FnMut(&X) -> R, x: &X) -> Array2<R::Value> {
    let x = Numbered::new(x);
    let mut matrix = Matrix::new(x.inputs);
    matrix.set_rows(x.inputs);
    matrix.fill_by_columns(&x, &mut x.gradient_of(&mut f))
}

/// A row-major matrix that is being filled.
struct Matrix<T> {
    entries: Vec<T>,
    rows: Option<usize>,
    columns: usize,
    /// How many columns are complete.
    filled: usize,
}

impl<T: Float> Matrix<T> {
    fn new(columns: usize) -> Self {
        Self { entries: Vec::new(), rows: None, columns, filled: 0 }
    }

    #[track_caller]
    fn set_rows(&mut self, rows: usize) {
        match self.rows.replace(rows) {
            Some(before) => same_outputs(before, rows),
            None => self.entries = vec![T::narrow(0.0); rows.saturating_mul(self.columns)],
        }
    }

    #[track_caller]
    fn add_columns<X: Argument + ?Sized, Y: Owned>(&mut self, x: &Numbered<X>, f: &mut impl FnMut(&X) -> Y) {
        let (first, count) = (self.filled, WIDTH.min(self.columns - self.filled));
        let tangents = x.forward(f, |input| unit::<WIDTH>(input, first));
        self.set_rows(tangents.len());
        for (row, tangents) in tangents.iter().enumerate() {
            for (direction, &tangent) in tangents[..count].iter().enumerate() {
                self.entries[row * self.columns + first + direction] = T::narrow(tangent);
            }
        }
        self.filled += count;
    }

    #[track_caller]
    fn fill_by_rows<X: Argument + ?Sized, Y: Owned>(&mut self, x: &Numbered<X>, f: &mut impl FnMut(&X) -> Y) {
        let rows = self.rows.unwrap_or(0);
        for first in (0..rows).step_by(WIDTH) {
            let adjoints = x.reverse(&mut *f, rows, |output| unit::<WIDTH>(output, first));
            for (column, adjoints) in adjoints.iter().enumerate() {
                for (row, &adjoint) in (first..rows).zip(adjoints) {
                    self.entries[row * self.columns + column] = T::narrow(adjoint);
                }
            }
        }
        self.filled = self.columns;
    }

    #[track_caller]
    fn fill_by_columns<X: Argument + ?Sized, Y: Owned>(
        mut self,
        x: &Numbered<X>,
        f: &mut impl FnMut(&X) -> Y,
    ) -> Array2<T> {
        while self.filled < self.columns {
            self.add_columns(x, f);
        }
        let shape = (self.rows.unwrap_or(0), self.columns);
        Array2::from_shape_vec(shape, self.entries).expect("the entries were made for this shape")
    }
}
