//! Solves a linear system that is known only by its products.
//!
//! The pass knows [`solve`] by name and reads nothing below it, since it would hold many copies of the equation.

use std::cell::Cell;

use super::problem::{Failure, Problem, System};
use super::{newton, refinement};
use crate::rules::irregular::irregular;
use crate::values::orientation::Orientation::{self, Plain, Transposed};

/// The basis is started again once it holds this many numbers, but not before it has `SHORTEST_BASIS` vectors.
const MOST_NUMBERS: usize = 1 << 24;
const SHORTEST_BASIS: usize = 30;

/// The residual that counts as zero, in rounding errors of its terms.
const ROUNDINGS: f64 = 8.0;

/// Rows and columns are scaled by powers of this. Finer steps would follow the noise of the estimates.
const SCALE_STEP: f64 = 64.0;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// The largest magnitude, or NaN if there is one.
pub fn largest(a: &[f64]) -> f64 {
    a.iter().map(|entry| entry.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// A power of two near `size`, by which numbers can be scaled with no rounding.
pub fn power_of_two(size: f64) -> f64 {
    size.log2().floor().clamp(-1022.0, 1022.0).exp2()
}

pub fn add_multiple(to: &mut [f64], factor: f64, from: &[f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += factor * from);
}

/// Sets `z` to the answer.
#[inline(never)]
pub fn solve(system: &impl System, problem: Problem<'_>, z: &mut [f64]) -> Result<(), Failure> {
    z.copy_from_slice(&match problem {
        Problem::Linear { b, orientation, shift } => {
            let oriented = |asked: Orientation| if asked.is_transposed() { orientation.flipped() } else { orientation };
            refinement::solve(|z, asked| system.times(z, oriented(asked)), b, shift, system.precision())?
        }
        Problem::Root => newton::offset(system)?,
    });
    Ok(())
}

fn scaled(a: &[f64], factors: &[f64]) -> Vec<f64> {
    a.iter().zip(factors).map(|(a, factor)| a * factor).collect()
}

/// About the size of the terms in each row of `times(z)`. With irregular signs they are unlikely to cancel twice.
pub fn term_sizes(times: impl Fn(&[f64]) -> Vec<f64>, z: &[f64]) -> Vec<f64> {
    let [first, second] = [1, 2].map(|seed| times(&scaled(z, &irregular(seed, z.len()))));
    first.iter().zip(second).map(|(first, second)| first.hypot(second)).collect()
}

/// Factors that bring rows of these sizes to about one.
fn row_scales(sizes: &[f64]) -> Vec<f64> {
    let largest = sizes.iter().copied().fold(0.0, f64::max);
    let factor = |size: f64| SCALE_STEP.powf((largest.log(SCALE_STEP) - size.log(SCALE_STEP)).floor());
    let factors = sizes.iter().map(|&size| factor(size) / power_of_two(largest));
    factors.map(|factor| if factor.is_normal() { factor } else { 1.0 }).collect()
}

/// A matrix with factors for its rows and columns. A residual says nothing of those whose units make them tiny.
pub struct Scaled<F> {
    times: F,
    pub row_sizes: Vec<f64>,
    rows: Vec<f64>,
    columns: Vec<f64>,
    epsilon: f64,
    condition: Cell<f64>,
}

impl<F: Fn(&[f64], Orientation) -> Vec<f64>> Scaled<F> {
    /// `times` multiplies by the matrix, or by its transpose, to the precision `epsilon`.
    pub fn new(times: F, count: usize, epsilon: f64) -> Self {
        let row_sizes = term_sizes(|probe| times(probe, Plain), &vec![1.0; count]);
        let rows = row_scales(&row_sizes);
        let columns = row_scales(&term_sizes(|probe| times(probe, Transposed), &rows));
        Self { times, row_sizes, rows, columns, epsilon, condition: Cell::new(1.0) }
    }

    /// A lower bound on the scaled matrix's condition number, from the solves so far.
    pub fn condition(&self) -> f64 {
        self.condition.get()
    }

    /// The largest entry of `z`, in the units of the scaled columns.
    pub fn size_of_unknowns(&self, z: &[f64]) -> f64 {
        largest(&z.iter().zip(&self.columns).map(|(entry, factor)| entry / factor).collect::<Vec<_>>())
    }

    pub fn in_scaled_rows(&self, b: &[f64]) -> Vec<f64> {
        scaled(b, &self.rows)
    }

    /// The inverse times `b`, with a residual whose norm is rounding, or the part `enough` of `b`'s.
    ///
    /// If the matrix is singular or the residual stops falling, the error holds the last iterate.
    pub fn solve(&self, b: &[f64], enough: f64) -> Result<Vec<f64>, Vec<f64>> {
        let times = |y: &[f64]| self.in_scaled_rows(&(self.times)(&scaled(y, &self.columns), Plain));
        let (b, epsilon) = (self.in_scaled_rows(b), self.epsilon);
        let scale = power_of_two(largest(&b));
        let b: Vec<f64> = b.iter().map(|entry| entry / scale).collect();
        let unscaled = |y: &[f64]| scaled(y, &self.columns).iter().map(|entry| entry * scale).collect();
        let (mut y, mut rest, mut matrix_norm) = (vec![0.0; b.len()], b.clone(), 0.0);
        loop {
            let before = norm(&rest);
            let inverse_norm = improve(times, &mut y, &rest, epsilon.max(enough) * norm(&b), epsilon, &mut matrix_norm);
            self.condition.set(self.condition().max(matrix_norm * inverse_norm));
            rest = b.iter().zip(times(&y)).map(|(b, reached)| b - reached).collect();
            let (after, rounding) = (norm(&rest), ROUNDINGS * epsilon * (norm(&b) + matrix_norm * norm(&y)));
            // Rounding that is as large as `b` would excuse anything.
            if after <= rounding.max(enough * norm(&b)) && rounding < 0.1 * norm(&b) {
                return Ok(unscaled(&y));
            }
            if after.is_nan() || after >= 0.99 * before {
                return Err(unscaled(&y));
            }
        }
    }
}

/// Adds to `z` the step in the Krylov space of `rest` that leaves the least residual.
///
/// Returns a lower bound on the norm of the matrix's inverse.
fn improve(
    times: impl Fn(&[f64]) -> Vec<f64>,
    z: &mut [f64],
    rest: &[f64],
    goal: f64,
    epsilon: f64,
    matrix_norm: &mut f64,
) -> f64 {
    let (mut next, mut length) = (rest.to_vec(), norm(rest));
    // The least-squares problem, kept triangular by rotations.
    let (mut basis, mut columns, mut rotations) = (Vec::<Vec<f64>>::new(), Vec::new(), Vec::<(f64, f64)>::new());
    let mut side = vec![length];
    for step in 0..z.len().min((MOST_NUMBERS / z.len()).max(SHORTEST_BASIS)) {
        basis.push(next.iter().map(|entry| entry / length).collect());
        next = times(&basis[step]);
        *matrix_norm = matrix_norm.max(norm(&next));
        let mut column = vec![0.0; step + 1];
        // Once is not enough to keep the basis orthogonal.
        for index in (0..=step).chain(0..=step) {
            let part = dot(&next, &basis[index]);
            column[index] += part;
            add_multiple(&mut next, -part, &basis[index]);
        }
        for (index, &(cos, sin)) in rotations.iter().enumerate() {
            let (upper, lower) = (column[index], column[index + 1]);
            (column[index], column[index + 1]) = (cos * upper + sin * lower, cos * lower - sin * upper);
        }
        length = norm(&next);
        let radius = column[step].hypot(length);
        let (cos, sin) = (column[step] / radius, length / radius);
        column[step] = radius;
        rotations.push((cos, sin));
        columns.push(column);
        side.push(-sin * side[step]);
        side[step] *= cos;
        if radius.is_nan() || side[step + 1].abs() <= goal || length <= epsilon * radius {
            break;
        }
    }
    back_substitute(&columns, side).iter().zip(&basis).for_each(|(&weight, vector)| add_multiple(z, weight, vector));
    let probe = irregular(3, columns.len());
    norm(&back_substitute(&columns, probe.clone())) / norm(&probe)
}

/// Solves the triangular system with these columns.
fn back_substitute(columns: &[Vec<f64>], mut side: Vec<f64>) -> Vec<f64> {
    side.truncate(columns.len());
    for (step, column) in columns.iter().enumerate().rev() {
        side[step] /= column[step];
        let weight = side[step];
        add_multiple(&mut side[..step], -weight, column);
    }
    side
}
