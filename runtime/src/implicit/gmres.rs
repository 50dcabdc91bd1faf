//! Solves a linear system that is known only by its products.
//!
//! The pass knows this module by name and reads none of it, since it would hold many copies of the equation.

use crate::irregular::irregular;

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

fn add_multiple(to: &mut [f64], factor: f64, from: &[f64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += factor * from);
}

/// Sets `z` to the inverse times `b`. `times` multiplies by the matrix, or with `true` by its transpose.
///
/// Returns false if the matrix is singular to the precision `epsilon` of its products, or the residual stops falling.
#[inline(never)]
pub fn solve(times: impl Fn(&[f64], bool) -> Vec<f64>, b: &[f64], epsilon: f64, z: &mut [f64]) -> bool {
    // A residual says nothing of equations or unknowns whose units make them tiny.
    let rows = row_scales(b.len(), |probe| times(probe, false));
    let columns = row_scales(b.len(), |probe| times(&scaled(probe, &rows), true));
    let solved = iterate(|y| scaled(&times(&scaled(y, &columns), false), &rows), &scaled(b, &rows), epsilon);
    solved.map(|y| z.copy_from_slice(&scaled(&y, &columns))).is_some()
}

fn scaled(a: &[f64], factors: &[f64]) -> Vec<f64> {
    a.iter().zip(factors).map(|(a, factor)| a * factor).collect()
}

/// Factors that bring the rows to about one size, as their products with two irregular vectors show it.
fn row_scales(count: usize, times: impl Fn(&[f64]) -> Vec<f64>) -> Vec<f64> {
    let [first, second] = [1, 2].map(|seed| times(&irregular(seed, count)));
    let sizes: Vec<f64> = first.iter().zip(second).map(|(first, second)| first.hypot(second)).collect();
    let largest = sizes.iter().copied().fold(0.0, f64::max);
    let factor = |size: f64| SCALE_STEP.powf((largest / size).log(SCALE_STEP).floor());
    sizes.into_iter().map(factor).map(|factor| if factor.is_normal() { factor } else { 1.0 }).collect()
}

fn iterate(times: impl Fn(&[f64]) -> Vec<f64>, b: &[f64], epsilon: f64) -> Option<Vec<f64>> {
    let scale = b.iter().map(|entry| entry.abs()).max_by(f64::total_cmp).unwrap_or(0.0);
    if scale == 0.0 || !scale.is_finite() {
        return Some(vec![if scale == 0.0 { 0.0 } else { f64::NAN }; b.len()]);
    }
    let b: Vec<f64> = b.iter().map(|entry| entry / scale).collect();
    let (mut z, mut rest, mut matrix_norm) = (vec![0.0; b.len()], b.clone(), 0.0);
    loop {
        let before = norm(&rest);
        improve(&times, &mut z, &rest, epsilon * norm(&b), epsilon, &mut matrix_norm);
        rest = b.iter().zip(times(&z)).map(|(b, reached)| b - reached).collect();
        let (after, rounding) = (norm(&rest), ROUNDINGS * epsilon * (norm(&b) + matrix_norm * norm(&z)));
        // Rounding that is as large as `b` would excuse anything.
        if after <= rounding && rounding < 0.1 * norm(&b) {
            return Some(z.into_iter().map(|entry| entry * scale).collect());
        }
        if after.is_nan() || after > 0.99 * before {
            return None;
        }
    }
}

/// Adds to `z` the step in the Krylov space of `rest` that leaves the least residual.
fn improve(
    times: impl Fn(&[f64]) -> Vec<f64>,
    z: &mut [f64],
    rest: &[f64],
    goal: f64,
    epsilon: f64,
    matrix_norm: &mut f64,
) {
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
    for (step, column) in columns.iter().enumerate().rev() {
        let weight = side[step] / column[step];
        add_multiple(&mut side[..step], -weight, column);
        add_multiple(z, weight, &basis[step]);
    }
}
