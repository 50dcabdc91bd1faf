//! Finds where a camera was, from noisy measurements of its moves between views: a pose graph.
//!
//! Every pose starts at the identity, where nalgebra's rotations take shortcuts. The residuals are plain nalgebra, and
//! Gauss-Newton gets their Jacobian from `zymase::jacobian`.
//!
//! `cargo ad run --release --example pose_graph`

use anyhow::{Context, Result};
use nalgebra::{DMatrix, DVector, Isometry3, Vector3};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

const VIEWS: usize = 12;
const NOISE: f64 = 0.01;
const MOST_STEPS: usize = 50;

/// The pose of view `to`, as it was measured from view `from`.
struct Edge {
    from: usize,
    to: usize,
    measured: Isometry3<f64>,
}

/// From a shift, and then an axis times an angle.
fn pose(numbers: &[f64]) -> Isometry3<f64> {
    Isometry3::new(Vector3::from_column_slice(&numbers[..3]), Vector3::from_column_slice(&numbers[3..]))
}

/// The first view stays at the identity, and each other has six numbers.
fn poses(numbers: &[f64]) -> Vec<Isometry3<f64>> {
    [Isometry3::identity()].into_iter().chain(numbers.chunks(6).map(pose)).collect()
}

fn residuals(edges: &[Edge], numbers: &[f64]) -> Vec<f64> {
    let (poses, mut all) = (poses(numbers), Vec::new());
    for edge in edges {
        let error = edge.measured.inv_mul(&poses[edge.from].inv_mul(&poses[edge.to]));
        all.extend_from_slice(error.translation.vector.as_slice());
        all.extend_from_slice(error.rotation.scaled_axis().as_slice());
    }
    all
}

/// The camera climbs along an arc, and tilts as it goes.
fn true_path(views: usize) -> Vec<f64> {
    let view = |index: usize| {
        let turn = 2.0 * index as f64 / views as f64;
        [turn.sin(), 1.0 - turn.cos(), 0.2 * turn, 0.1 * turn, -0.2 * turn, turn]
    };
    (1..views).flat_map(view).collect()
}

/// Each view is measured from the two before it.
fn measure(truth: &[Isometry3<f64>], noise: f64) -> Vec<Edge> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let pairs = (1..truth.len()).flat_map(|to| (to.saturating_sub(2)..to).map(move |from| (from, to)));
    let edge = |(from, to): (usize, usize)| {
        let error = [(); 6].map(|()| noise * random.random_range(-1.0..1.0));
        Edge { from, to, measured: truth[from].inv_mul(&truth[to]) * pose(&error) }
    };
    pairs.map(edge).collect()
}

/// Returns the numbers of the poses, and the size of the residuals before each step.
fn fit(edges: &[Edge], views: usize) -> Result<(Vec<f64>, Vec<f64>)> {
    let (mut numbers, mut sizes) = (DVector::zeros(6 * (views - 1)), Vec::new());
    for _ in 0..MOST_STEPS {
        let errors = DVector::from_vec(residuals(edges, numbers.as_slice()));
        let jacobian = zymase::jacobian(|numbers: &[f64]| residuals(edges, numbers), numbers.as_slice());
        let jacobian = DMatrix::from_row_iterator(jacobian.nrows(), jacobian.ncols(), jacobian);
        let normal = jacobian.tr_mul(&jacobian).cholesky().context("the measurements do not fix every pose")?;
        let step = normal.solve(&jacobian.tr_mul(&errors));
        sizes.push(errors.norm());
        numbers -= &step;
        if step.norm() < 1e-10 {
            break;
        }
    }
    Ok((numbers.data.into(), sizes))
}

fn main() -> Result<()> {
    let truth = poses(&true_path(VIEWS));
    let (found, sizes) = fit(&measure(&truth, NOISE), VIEWS)?;
    for (step, size) in sizes.iter().enumerate() {
        println!("step {step:2}: residual {size:.3e}");
    }
    let errors = poses(&found).into_iter().zip(&truth).map(|(found, truth)| truth.inv_mul(&found));
    let worst = errors.map(|error| error.translation.vector.norm()).fold(0.0, f64::max);
    println!("with noise of up to {NOISE}, no view is further than {worst:.3} from where it was");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_measurements_give_the_true_path_in_a_few_steps() {
        let truth = true_path(6);
        let (found, sizes) = fit(&measure(&poses(&truth), 0.0), 6).unwrap();
        assert!(found.iter().zip(&truth).all(|(found, truth)| (found - truth).abs() < 1e-9), "{found:?}");
        assert!(sizes.len() < 10, "{sizes:?}");
    }
}
