//! Finds a hidden flaw in a plate from its temperatures: a fit of a PDE's coefficient, through a sparse solve.
//!
//! The temperature u solves -div(k grad u) = heat, and is zero at the edge. Each cell has an unknown ln k.

use anyhow::{Context, Result};
use argmin::core::{CostFunction, Executor, Gradient, State};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use ndarray::Array2;
use zymase::linalg::solve_sparse;
use zymase::sprs::TriMat;

/// Each experiment heats one quarter of the plate.
const EXPERIMENTS: usize = 4;
/// The weight of the penalty on jumps between neighbouring cells.
const SMOOTHING: f64 = 1e-7;

/// A square of `side` by `side` cells.
#[derive(Clone, Copy)]
struct Plate {
    side: usize,
}

impl Plate {
    fn cells(self) -> usize {
        self.side * self.side
    }

    /// Of a cell's middle, between 0 and 1.
    fn position(self, cell: usize) -> [f64; 2] {
        [cell % self.side, cell / self.side].map(|index| (index as f64 + 0.5) / self.side as f64)
    }

    /// The cells to the left and above, or `None` at the edge.
    fn neighbours(self, cell: usize) -> [Option<usize>; 2] {
        [(!cell.is_multiple_of(self.side)).then(|| cell - 1), cell.checked_sub(self.side)]
    }

    /// One column for each experiment, by finite volumes.
    fn temperatures(self, log_conductivities: &[f64]) -> Array2<f64> {
        let mut matrix = TriMat::new((self.cells(), self.cells()));
        for (cell, &own) in log_conductivities.iter().enumerate() {
            for other in self.neighbours(cell).into_iter().flatten() {
                let between = ((own + log_conductivities[other]) / 2.0).exp();
                for (from, to) in [(cell, other), (other, cell)] {
                    matrix.add_triplet(from, from, between);
                    matrix.add_triplet(from, to, -between);
                }
            }
            let is_at_edge = |index: usize| f64::from(index == 0 || index + 1 == self.side);
            let edges = is_at_edge(cell % self.side) + is_at_edge(cell / self.side);
            matrix.add_triplet(cell, cell, 2.0 * edges * own.exp());
        }
        let heat = Array2::from_shape_fn((self.cells(), EXPERIMENTS), |(cell, experiment)| {
            let [x, y] = self.position(cell).map(|coordinate| usize::from(coordinate > 0.5));
            f64::from(x + 2 * y == experiment) * 100.0 / self.cells() as f64
        });
        solve_sparse(&matrix, &heat).expect("heat leaves at the edge, so there is one solution")
    }

    /// A patch that conducts badly.
    fn flaw(self) -> Vec<f64> {
        let depth = |[x, y]: [f64; 2]| -(-((x - 0.65).powi(2) + (y - 0.35).powi(2)) / 0.03).exp();
        (0..self.cells()).map(|cell| depth(self.position(cell))).collect()
    }
}

struct Problem {
    plate: Plate,
    measured: Array2<f64>,
}

impl Problem {
    fn loss(&self, log_conductivities: &[f64]) -> f64 {
        let found = self.plate.temperatures(log_conductivities);
        let misfit: f64 = found.iter().zip(&self.measured).map(|(found, measured)| (found - measured).powi(2)).sum();
        let mut jumps = 0.0;
        for (cell, own) in log_conductivities.iter().enumerate() {
            for other in self.plate.neighbours(cell).into_iter().flatten() {
                jumps += (own - log_conductivities[other]).powi(2);
            }
        }
        misfit + SMOOTHING * jumps * self.plate.cells() as f64
    }

    /// It starts from a plate with no flaw.
    fn fit(self, iterations: u64) -> Result<Vec<f64>> {
        let (start, solver) = (vec![0.0; self.plate.cells()], LBFGS::new(MoreThuenteLineSearch::new(), 20));
        let outcome = Executor::new(self, solver).configure(|state| state.param(start).max_iters(iterations)).run()?;
        outcome.state().get_best_param().cloned().context("the solver found no point")
    }
}

impl CostFunction for Problem {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64> {
        Ok(self.loss(point))
    }
}

impl Gradient for Problem {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>> {
        Ok(zymase::grad(|point: &[f64]| self.loss(point), &point[..]))
    }
}

/// The plate's true logarithms, and those that its temperatures lead back to.
fn recover(plate: Plate, iterations: u64) -> Result<[Vec<f64>; 2]> {
    let truth = plate.flaw();
    let found = Problem { plate, measured: plate.temperatures(&truth) }.fit(iterations)?;
    Ok([truth, found])
}

fn largest_error([truth, found]: &[Vec<f64>; 2]) -> f64 {
    truth.iter().zip(found).fold(0.0, |largest, (a, b)| (a - b).abs().max(largest))
}

fn main() -> Result<()> {
    let plate = Plate { side: 32 };
    let both = recover(plate, 150)?;
    println!("{:<width$}  found", "truth", width = plate.side);
    let shade = |logarithm: &f64| [' ', '.', ':', '+', '*', '#'][(-5.0 * logarithm).round().clamp(0.0, 5.0) as usize];
    for row in (0..plate.side).step_by(2) {
        let [truth, found] =
            both.each_ref().map(|it| String::from_iter(it[row * plate.side..][..plate.side].iter().map(shade)));
        println!("{truth} |{found}");
    }
    println!("The largest error among {} logarithms is {:.4}.", plate.cells(), largest_error(&both));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fit_finds_the_flaw() {
        let both = recover(Plate { side: 6 }, 40).unwrap();
        assert!(both[0].iter().any(|&logarithm| logarithm < -0.5) && largest_error(&both) < 0.01, "{both:?}");
    }
}
