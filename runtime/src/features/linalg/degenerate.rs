//! Derivatives at tied values, where the vectors have none.
//!
//! Along one direction the values still have one: a tie splits along the vectors in which that direction is diagonal.
//! With those vectors, forward mode over reverse mode is right for every symmetric function of the values.

use std::panic::Location;

use super::matrix::Matrix;
use super::spectrum::{Spectrum, Vectors, largest};
use crate::rules::call::{Call, Rule};
use crate::rules::flat::constant_copy;

#[derive(Clone, Copy)]
pub enum Elsewhere {
    IsNan,
    Panics,
}

/// A linear function that is known only at zero.
#[derive(Clone, Copy)]
pub struct Undefined {
    pub caller: &'static Location<'static>,
    pub elsewhere: Elsewhere,
    /// The values are not tied, but too close for this derivative (`close.rs`).
    pub is_close: bool,
}

impl Undefined {
    pub fn of(self, numbers: &[f64]) -> f64 {
        let is_zero = numbers.iter().all(|&number| number == 0.0);
        let panics = matches!(self.elsewhere, Elsewhere::Panics);
        assert!(
            is_zero || !panics || !self.is_close,
            "two singular values or eigenvalues are so nearly tied that rounding would spoil this higher \
             derivative\n  at {}\n  help: in f32, use f64; or write the loss with the values alone, or with \
             products, `solve` and `cholesky` in place of the vectors",
            self.caller
        );
        assert!(
            is_zero || !panics,
            "this derivative needs the vectors of tied or zero singular values, or of tied eigenvalues, which have no \
             derivative\n  at {}\n  help: use a symmetric function of the values alone (from `svdvals`, not `svd`), with `hvp` or \
             `hessian` for second derivatives, or pass the vectors through `stop_gradient`; in f32, try f64",
            self.caller
        );
        Call::begin(numbers).finish(if is_zero { 0.0 } else { f64::NAN }, &self)
    }
}

// SAFETY: nothing in it borrows.
unsafe impl Rule<Vec<f64>, f64> for Undefined {
    fn forward(&self, _: &Vec<f64>, _: &f64, dx: &Vec<f64>, _: usize) -> f64 {
        self.of(dx)
    }

    fn reverse(&self, x: &Vec<f64>, _: &f64, &dy: &f64) -> Vec<f64> {
        if x.is_empty() { Vec::new() } else { vec![Self { elsewhere: Elsewhere::Panics, ..*self }.of(&[dy]); x.len()] }
    }

    fn may_be_undefined(&self) -> bool {
        true
    }
}

/// The vectors of one tie, once it has split.
struct Split {
    u: Matrix,
    /// What turns the old columns of `v` into the new ones.
    turn: Matrix,
}

impl Spectrum {
    /// For a tangent, which may yet turn out not to matter.
    pub fn nan_unless_zero(&self, numbers: &[f64]) -> f64 {
        Undefined { caller: self.caller, elsewhere: Elsewhere::IsNan, is_close: false }.of(numbers)
    }

    /// For an adjoint, which says that it does.
    pub fn panic_unless_zero(&self, numbers: &[f64]) -> f64 {
        Undefined { caller: self.caller, elsewhere: Elsewhere::Panics, is_close: false }.of(numbers)
    }

    /// `u` and `v`, turned within each tie to follow `da`. They have no derivative.
    pub fn vectors_along(&self, a: &Matrix, da: &Matrix) -> Vectors {
        let (direction, mut u, mut v) = (constant_copy(da), self.u.clone(), self.v.clone());
        for first in (0..self.size()).filter(|&index| self.groups[index] == index && self.is_degenerate(index)) {
            let count = self.groups[first..].iter().take_while(|&&group| group == first).count();
            let (old_u, old_v) = (self.u.columns(first, count), self.v.columns(first, count));
            let moved = direction.times(&old_v);
            let Split { u: new_u, turn } = if first < self.rank {
                self.split_tie(&old_u, &moved)
            } else {
                self.split_zeros(&moved, largest(&direction.entries))
            };
            set_columns(&mut u, first, &new_u);
            set_columns(&mut v, first, &old_v.times(&turn));
        }
        let changes = [a.plus(-1.0, &constant_copy(a)), da.plus(-1.0, &direction)];
        let unknown = self.nan_unless_zero(&changes[0].entries) + self.nan_unless_zero(&changes[1].entries);
        u.entries.iter_mut().for_each(|entry| *entry += unknown);
        (u, v)
    }

    fn split_tie(&self, u: &Matrix, moved: &Matrix) -> Split {
        // Eigenvalues ascend, and singular values descend.
        let order = if self.is_symmetric { 1.0 } else { -1.0 };
        let block = Matrix::zeros(u.columns, u.columns).plus(order, &u.transposed_times(moved).symmetric_part());
        let turn = Spectrum::of_symmetric(&block, f64::EPSILON, self.caller).v;
        Split { u: u.times(&turn), turn }
    }

    /// A value that stays zero gets no vector in `u`, since the one at hand need not be orthogonal to the others.
    fn split_zeros(&self, moved: &Matrix, scale: f64) -> Split {
        let range = self.u.columns(0, self.rank);
        let outside = moved.plus(-1.0, &range.times(&range.transposed_times(moved)));
        let split = Spectrum::of_tall(&outside, f64::EPSILON, self.caller);
        let grows: Vec<f64> = split.values.iter().map(|&value| f64::from(value > self.tolerance * scale)).collect();
        Split { u: split.u.with_columns_scaled(&grows), turn: split.v }
    }

    /// Whether `slopes` may be those of a smooth symmetric function: equal at ties, and zero at zero.
    /// `curvature` is the scale on which they change with the values.
    pub fn is_smooth(&self, slopes: &[f64], curvature: f64) -> bool {
        let room = self.tolerance.sqrt() * (largest(slopes) + curvature * largest(&self.values));
        let expected = |index: usize| if index < self.rank { slopes[self.groups[index]] } else { 0.0 };
        (0..self.size()).all(|index| (slopes[index] - expected(index)).abs() <= room)
    }

    /// Whether the slopes differ within each tie as they change when the values move. If not, the tied values are far
    /// apart on the loss's own scale, as small ones are for a logarithm.
    pub fn is_linear(&self, slopes: &[f64], changes: &[f64], moves: &[f64]) -> bool {
        let noise = 4.0 * self.epsilon * largest(&self.values);
        let at = |index: usize| [self.values[index], slopes[index], moves[index], changes[index]];
        (0..self.size()).all(|index| {
            let (a, b) = (at(index), if index < self.rank { at(self.groups[index]) } else { [0.0; 4] });
            let [value, slope, moved, change] = [0, 1, 2, 3].map(|part| a[part] - b[part]);
            let terms = (slope * moved).abs() + (a[3].abs() + b[3].abs()) * value.abs();
            // Slopes that differ by more than rounding explains are a kink, whose curvature grows as the gap closes.
            let rounding = 32.0 * self.epsilon * (a[1].abs() + b[1].abs()) * moved.abs() + noise * largest(changes);
            (slope * moved - change * value).abs() <= self.tolerance.sqrt() * terms + rounding
        })
    }

    /// Whether the values' adjoints can only come from a function of the vectors too (`ties.rs`). A function of the
    /// values alone gives equal values one adjoint, or none to those that a maximum passes over.
    pub fn betray_vectors(&self, adjoints: &[f64]) -> bool {
        let (room, mut last) = (self.tolerance.sqrt() * largest(adjoints), (f64::NAN, 0.0));
        let mut used = self.values.iter().zip(adjoints).filter(|(_, adjoint)| **adjoint != 0.0);
        self.shows_vectors
            && used.any(|(&value, &adjoint)| {
                let before = std::mem::replace(&mut last, (value, adjoint));
                (value == 0.0 && !self.is_symmetric) || (value == before.0 && (adjoint - before.1).abs() > room)
            })
    }
}

fn set_columns(of: &mut Matrix, first: usize, to: &Matrix) {
    for row in 0..to.rows {
        (0..to.columns).for_each(|column| of[(row, first + column)] = to[(row, column)]);
    }
}
