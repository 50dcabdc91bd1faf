//! Takes implicit steps of a stiff reaction-diffusion equation, by Newton's method with a sparse Jacobian.
//!
//! The equation is ∂u/∂t = ∇·((1 + u²) ∇u) + k (u − u³) on the unit square, with no flow through its edges.

use anyhow::{Result, anyhow, bail};
use ndarray::{Array2, Zip};
use zymase::sprs::linalg::bicgstab::BiCGSTAB;
use zymase::sprs::{CsMat, CsVec};
use zymase::{JacobianPattern, to_flat};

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
        let error = to_flat(&residual(&u, before));
        let size = error.iter().map(|error| error * error).sum::<f64>().sqrt();
        sizes.push(size);
        if size < TOLERANCE {
            return Ok((u, sizes));
        }
        let jacobian = pattern.jacobian(|u| residual(u, before), &u);
        u -= &Array2::from_shape_vec(u.dim(), solve(&jacobian, error, 1e-8 * size)?)?;
    }
    bail!("Newton's method did not converge: the residuals were {sizes:?}")
}

fn solve(matrix: &CsMat<f64>, right: Vec<f64>, tolerance: f64) -> Result<Vec<f64>> {
    let count = right.len();
    let [start, right] = [vec![0.0; count], right].map(|values| CsVec::new(count, (0..count).collect(), values));
    let solved = BiCGSTAB::<f64, _, _>::solve(matrix.view(), start.view(), right.view(), tolerance, 10 * count)
        .map_err(|_| anyhow!("the linear solver did not converge"))?;
    Ok(solved.x().to_dense().to_vec())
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
