//! Takes implicit steps of a stiff reaction-diffusion equation, by Newton's method with a sparse Jacobian.
//!
//! The equation is ∂u/∂t = ∇·((1 + u²) ∇u) + k (u − u³) on the unit square, with no flow through its edges.

use anyhow::{Result, bail};
use ndarray::{Array1, Array2, Zip};
use zymase::JacobianPattern;
use zymase::sprs::CsMat;

const REACTION: f64 = 20.0;
/// An explicit method on the grid in `main` would need steps some hundreds of times shorter.
const STEP: f64 = 0.01;
const TOLERANCE: f64 = 1e-10;
const MOST_ITERATIONS: usize = 20;

/// ∂u/∂t in each cell.
fn rate(u: &Array2<f64>) -> Array2<f64> {
    let (rows, columns) = u.dim();
    let mut rate = u.mapv(|u| REACTION * (u - u.powi(3)));
    let mut exchange = |a: [usize; 2], b: [usize; 2], cells: usize| {
        let flow = (1.0 + u[a].midpoint(u[b]).powi(2)) * (u[b] - u[a]) * (cells * cells) as f64;
        rate[a] += flow;
        rate[b] -= flow;
    };
    for (row, column) in ndarray::indices((rows, columns)) {
        if row + 1 < rows {
            exchange([row, column], [row + 1, column], rows);
        }
        if column + 1 < columns {
            exchange([row, column], [row, column + 1], columns);
        }
    }
    rate
}

/// Backward Euler: zero where `u` is the state one step after `before`.
fn residual(u: &Array2<f64>, before: &Array2<f64>) -> Array2<f64> {
    Zip::from(u).and(before).and(&rate(u)).map_collect(|u, before, rate| u - before - STEP * rate)
}

/// The stencil does not depend on `u`, so one pattern serves every iteration of every step.
fn pattern(u: &Array2<f64>) -> JacobianPattern {
    JacobianPattern::new(|x| residual(x, &Array2::zeros(x.dim())), u)
}

/// The next state, and the size of the residual at each iteration.
fn step(before: &Array2<f64>, pattern: &JacobianPattern) -> Result<(Array2<f64>, Vec<f64>)> {
    let (mut u, mut sizes) = (before.clone(), Vec::new());
    for _ in 0..MOST_ITERATIONS {
        let error = Array1::from_iter(residual(&u, before));
        let size = norm(&error);
        sizes.push(size);
        if size < TOLERANCE {
            return Ok((u, sizes));
        }
        let jacobian = pattern.jacobian(|u| residual(u, before), &u);
        u -= &solve(&jacobian, &error)?.into_shape_with_order(u.dim())?;
    }
    bail!("Newton's method did not converge: the residuals were {sizes:?}")
}

/// BiCGSTAB. The one in sprs works on sparse vectors, which makes each product quadratic.
fn solve(matrix: &CsMat<f64>, right: &Array1<f64>) -> Result<Array1<f64>> {
    let (mut x, mut residual, mut direction) = (Array1::zeros(right.len()), right.clone(), right.clone());
    for _ in 0..right.len() {
        let (along, overlap) = (matrix * &direction, right.dot(&residual));
        let length = overlap / right.dot(&along);
        residual.scaled_add(-length, &along);
        let across = matrix * &residual;
        let weight = across.dot(&residual) / across.dot(&across);
        x = x + length * &direction + weight * &residual;
        residual.scaled_add(-weight, &across);
        if norm(&residual) < 1e-8 * norm(right) {
            return Ok(x);
        }
        direction = &residual + right.dot(&residual) / overlap * length / weight * (direction - weight * along);
    }
    bail!("the linear solver did not converge")
}

fn norm(vector: &Array1<f64>) -> f64 {
    vector.dot(vector).sqrt()
}

/// A hot spot in a cold square.
fn initial(cells: usize) -> Array2<f64> {
    let offset = |index: usize, centre: f64| (index as f64 + 0.5) / cells as f64 - centre;
    let at = |(row, column)| (8.0 * (0.35 - offset(row, 0.4).hypot(offset(column, 0.5)))).tanh();
    Array2::from_shape_fn((cells, cells), at)
}

fn main() -> Result<()> {
    let mut u = initial(64);
    let pattern = pattern(&u);
    println!("{} unknowns, {} entries, {} sweeps for each Jacobian", u.len(), pattern.nnz(), pattern.sweeps());
    for number in 1..=5 {
        let sizes;
        (u, sizes) = step(&u, &pattern)?;
        let sizes: Vec<_> = sizes.iter().map(|size| format!("{size:.0e}")).collect();
        println!("step {number}: mean {:+.4}, residuals {}", u.sum() / u.len() as f64, sizes.join(" "));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_recovers_a_manufactured_state_and_converges_quadratically() {
        let after = initial(12).mapv(|u| 0.5 * u);
        let before = &after - STEP * rate(&after);
        let (found, sizes) = step(&before, &pattern(&before)).unwrap();
        assert!(found.iter().zip(&after).all(|(a, b)| (a - b).abs() < 1e-10));
        assert!(sizes.len() > 2 && sizes.windows(2).all(|pair| pair[1] < pair[0].powi(2).max(TOLERANCE)), "{sizes:?}");
    }

    #[test]
    fn the_jacobian_is_the_five_point_stencil_where_the_state_is_uniform() {
        let (cells, level) = (10, 0.5);
        let pattern = pattern(&initial(cells));
        assert!(pattern.sweeps() <= 7 && pattern.nnz() == 5 * cells * cells - 4 * cells);

        let uniform = Array2::from_elem((cells, cells), level);
        let before = uniform.clone();
        let jacobian = pattern.jacobian(|u| residual(u, &before), &uniform);
        let coupling = STEP * (1.0 + level * level) * (cells * cells) as f64;
        for (&entry, (row, column)) in &jacobian {
            let neighbours = (jacobian.outer_view(row).unwrap().nnz() - 1) as f64;
            let diagonal = 1.0 - STEP * REACTION * (1.0 - 3.0 * level * level) + neighbours * coupling;
            assert!((entry - if row == column { diagonal } else { -coupling }).abs() < 1e-12);
        }
    }
}
