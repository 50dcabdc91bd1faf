//! Fits a damped oscillation to noisy samples with argmin: L-BFGS on `grad`, and Newton-CG on `hvp`.

use anyhow::{Context, Result};
use argmin::core::{CostFunction, Executor, Gradient, Hessian, State};
use argmin::solver::linesearch::condition::ArmijoCondition;
use argmin::solver::linesearch::{BacktrackingLineSearch, MoreThuenteLineSearch};
use argmin::solver::newton::NewtonCG;
use argmin::solver::quasinewton::LBFGS;
use argmin_math::ArgminDot;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use zymase::{set_flat, to_flat};

#[derive(Clone, Debug, Default, zymase::Differentiable)]
struct Oscillation {
    amplitude: f64,
    decay: f64,
    frequency: f64,
    phase: f64,
}

const TRUTH: Oscillation = Oscillation { amplitude: 2.0, decay: 0.3, frequency: 3.0, phase: 0.5 };
const GUESS: Oscillation = Oscillation { amplitude: 1.5, decay: 0.5, frequency: 2.8, phase: 0.3 };
/// The standard deviation of a measurement.
const NOISE: f64 = 0.01;
const MOST_ITERATIONS: u64 = 200;

impl Oscillation {
    fn at(&self, time: f64) -> f64 {
        self.amplitude * (-self.decay * time).exp() * (self.frequency * time + self.phase).cos()
    }

    /// argmin works on a flat `Vec`.
    fn from_flat(flat: &[f64]) -> Self {
        let mut model = Self::default();
        set_flat(&mut model, flat);
        model
    }
}

/// Pairs of a time and a measurement.
#[derive(Clone, Copy)]
struct Samples<'a>(&'a [(f64, f64)]);

impl Samples<'_> {
    /// χ².
    fn loss(self, model: &Oscillation) -> f64 {
        self.0.iter().map(|&(time, measured)| ((model.at(time) - measured) / NOISE).powi(2)).sum()
    }
}

impl CostFunction for Samples<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, flat: &Vec<f64>) -> Result<f64> {
        Ok(self.loss(&Oscillation::from_flat(flat)))
    }
}

impl Gradient for Samples<'_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, flat: &Vec<f64>) -> Result<Vec<f64>> {
        Ok(to_flat(&zymase::grad(|model| self.loss(model), &Oscillation::from_flat(flat))))
    }
}

/// The Hessian at one point. Newton-CG only multiplies by it, so it is never formed.
#[derive(Clone)]
struct Curvature<'a> {
    samples: Samples<'a>,
    at: Oscillation,
}

impl<'a> Hessian for Samples<'a> {
    type Param = Vec<f64>;
    type Hessian = Curvature<'a>;

    fn hessian(&self, flat: &Vec<f64>) -> Result<Curvature<'a>> {
        Ok(Curvature { samples: *self, at: Oscillation::from_flat(flat) })
    }
}

impl ArgminDot<Vec<f64>, Vec<f64>> for Curvature<'_> {
    fn dot(&self, v: &Vec<f64>) -> Vec<f64> {
        to_flat(&zymase::hvp(|model| self.samples.loss(model), &self.at, &Oscillation::from_flat(v)))
    }
}

struct Fit {
    model: Oscillation,
    iterations: u64,
}

impl Fit {
    fn of(state: &impl State<Param = Vec<f64>>) -> Result<Self> {
        let best = state.get_best_param().context("the solver found no point")?;
        Ok(Self { model: Oscillation::from_flat(best), iterations: state.get_iter() })
    }
}

fn lbfgs(samples: Samples) -> Result<Fit> {
    // The first gradient is huge, and only a backtracking search recovers from a step that overflows the loss.
    let search = BacktrackingLineSearch::new(ArmijoCondition::new(1e-4)?).rho(0.5)?;
    let solver = LBFGS::new(search, 7).with_tolerance_grad(1e-4)?;
    let executor = Executor::new(samples, solver);
    Fit::of(executor.configure(|state| state.param(to_flat(&GUESS)).max_iters(MOST_ITERATIONS)).run()?.state())
}

fn newton_cg(samples: Samples) -> Result<Fit> {
    let solver = NewtonCG::new(MoreThuenteLineSearch::new()).with_tolerance(1e-10)?;
    let executor = Executor::new(samples, solver);
    Fit::of(executor.configure(|state| state.param(to_flat(&GUESS)).max_iters(MOST_ITERATIONS)).run()?.state())
}

fn measure(noise: f64) -> Vec<(f64, f64)> {
    let mut random = SmallRng::seed_from_u64(0);
    let times = (0..200).map(|step| f64::from(step) * 0.025);
    times.map(|time| (time, TRUTH.at(time) + noise * 3.0_f64.sqrt() * random.random_range(-1.0..1.0))).collect()
}

fn main() -> Result<()> {
    let measured = measure(NOISE);
    let samples = Samples(&measured);
    println!("{:<36} {TRUTH:.4?}", "truth");
    for (name, fit) in [("L-BFGS", lbfgs(samples)?), ("Newton-CG", newton_cg(samples)?)] {
        let Fit { model, iterations } = fit;
        println!("{name:<9} {iterations:>3} iterations, loss {:.4} {model:.4?}", samples.loss(&model));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distance(a: &Oscillation, b: &Oscillation) -> f64 {
        to_flat(a).iter().zip(to_flat(b)).map(|(a, b)| (a - b).abs()).sum()
    }

    #[test]
    fn both_solvers_recover_the_truth_from_exact_samples() {
        let measured = measure(0.0);
        for fit in [lbfgs(Samples(&measured)), newton_cg(Samples(&measured))] {
            assert!(distance(&fit.unwrap().model, &TRUTH) < 1e-6);
        }
    }

    #[test]
    fn on_noisy_samples_they_agree_and_newtons_method_needs_fewer_iterations() {
        let measured = measure(NOISE);
        let (first, second) = (lbfgs(Samples(&measured)).unwrap(), newton_cg(Samples(&measured)).unwrap());
        assert!(distance(&first.model, &second.model) < 1e-5 && distance(&first.model, &TRUTH) < 0.1);
        assert!(second.iterations < first.iterations, "{} against {}", second.iterations, first.iterations);
    }

    #[test]
    fn the_curvature_is_the_change_in_the_gradient() {
        let (measured, point, v, step) = (measure(NOISE), to_flat(&GUESS), vec![1.0, -0.5, 0.25, 2.0], 1e-6);
        let samples = Samples(&measured);
        let moved = |by: f64| samples.gradient(&point.iter().zip(&v).map(|(x, v)| x + by * v).collect()).unwrap();
        let product = samples.hessian(&point).unwrap().dot(&v);
        for ((above, below), found) in moved(step).iter().zip(moved(-step)).zip(product) {
            assert!(((above - below) / (2.0 * step) - found).abs() < 1e-6 * found.abs());
        }
    }
}
