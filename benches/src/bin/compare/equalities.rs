//! What it costs to check a loss's equalities, against the same gradient inside `accept_branches`, which checks none.

use std::hint::black_box;

use anyhow::{Result, ensure};
use zymase::{accept_branches, grad};
use zymase_benches::timing::{medians, repeating};
use zymase_benches::uniform;

const POINTS: usize = 200;

/// The energy of springs between all pairs of points, each of which is also paired with itself.
fn springs(coordinates: &[f64], stretch: impl Fn(f64) -> f64) -> f64 {
    let points = || coordinates.chunks_exact(2);
    let square = |a: &[f64], b: &[f64]| (a[0] - b[0]).powi(2) + (a[1] - b[1]).powi(2);
    points().map(|a| points().map(|b| stretch(square(a, b)).powi(2)).sum::<f64>()).sum()
}

fn softened(coordinates: &[f64]) -> f64 {
    springs(coordinates, |square| (square + 1e-6).sqrt() - 1.0)
}

fn guarded(coordinates: &[f64]) -> f64 {
    springs(coordinates, |square| if square == 0.0 { 0.0 } else { square.sqrt() - 1.0 })
}

/// The test follows a recurrence, all of which must be computed again at the point nearby.
fn filtered(signal: &[f64]) -> f64 {
    let states = signal.iter().scan(0.0, |state: &mut f64, sample| {
        *state = (0.9 * *state + sample).tanh();
        Some(*state)
    });
    states.map(|state| if state == 0.0 { 0.0 } else { state * state.abs().ln() }).sum()
}

pub fn measure(rounds: usize) -> Result<()> {
    println!("\nA gradient's time over that of the same gradient with no checks");
    compare("springs, with no equality", softened, rounds)?;
    compare("springs, with a test of each distance", guarded, rounds)?;
    compare("a recurrence, with a test of each state", filtered, rounds)
}

fn compare(title: &str, loss: impl Fn(&[f64]) -> f64 + Copy, rounds: usize) -> Result<()> {
    let point = Vec::from_iter(uniform(0, (POINTS, 2), -1.0, 1.0).into_iter().map(f64::from));
    let checked = || grad(|point: &Vec<f64>| loss(point), black_box(&point));
    let accepted = || grad(|point: &Vec<f64>| accept_branches(|| loss(point)), black_box(&point));
    let is_close = |(a, b): (f64, f64)| (a - b).abs() <= 1e-9 * (1.0 + b.abs());
    ensure!(checked().into_iter().zip(accepted()).all(is_close), "the checks change the gradient of {title}");
    let [checked, accepted] = medians([repeating(checked), repeating(accepted)], rounds)?;
    println!("  {title:<40} {:.2}x of {accepted:.2?}", checked.div_duration_f64(accepted));
    Ok(())
}
