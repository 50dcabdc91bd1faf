//! Makes each component of a linear system's solution accurate, however small it is beside the others.
//!
//! GMRES makes the residual's norm small, which says nothing of an equation whose terms are all tiny. So each equation
//! is compared with its own terms, and the system is solved again for the residuals of those that fail.

use super::gmres::{Scaled, add_multiple, largest, power_of_two, term_sizes};
use super::problem::{Failure, Precision};
use crate::values::orientation::Orientation::{self, Plain};

/// A correction may tip a larger equation over its limit, so the worst residual need not fall in every step.
const MOST_SETBACKS: usize = 2;

/// The `z` for which `times(z, Plain)` is `b`.
///
/// `shift` is the multiple of `z` that `times` adds to a product, whose rounding counts even if the two cancel.
pub fn solve(
    times: impl Fn(&[f64], Orientation) -> Vec<f64>,
    b: &[f64],
    shift: f64,
    precision: Precision,
) -> Result<Vec<f64>, Failure> {
    if largest(b) == 0.0 || !largest(b).is_finite() {
        return Ok(vec![if largest(b) == 0.0 { 0.0 } else { f64::NAN }; b.len()]);
    }
    let system = Scaled::new(&times, b.len(), precision.epsilon);
    let z = system.solve(b, 0.0).map_err(|_| Failure::Singular)?;

    // A small system is scaled up, so that no term underflows before its unknown does.
    let unit = power_of_two(largest(b).max(largest(&z))).min(1.0);
    let [b, mut z] = [b, &z].map(|numbers| numbers.iter().map(|number| number / unit).collect::<Vec<_>>());
    let (mut tolerance, mut best, mut setbacks) = (precision.epsilon.powf(0.75), f64::INFINITY, 0);
    loop {
        let (reached, terms) = (times(&z, Plain), term_sizes(|probe| times(probe, Plain), &z));
        let (mut rest, mut allowed) = (vec![0.0; b.len()], vec![f64::INFINITY; b.len()]);
        for row in 0..b.len() {
            let underflow = precision.least * (1.0 + system.row_sizes[row]);
            let rounding = tolerance * (b[row].abs() + terms[row] + shift * z[row].abs()) + underflow;
            // The rounding errors of large equations would drown the small ones again, so they are left out.
            if (b[row] - reached[row]).abs() > rounding {
                (rest[row], allowed[row]) = (b[row] - reached[row], rounding);
            }
        }
        let scaled_rest = system.in_scaled_rows(&rest);
        let worst = largest(&scaled_rest);
        if worst == 0.0 {
            check_conditioning(&system, &b, &z, &reached, precision)?;
            return Ok(z.iter().map(|entry| entry * unit).collect());
        }
        (best, setbacks) = if worst < 0.25 * best { (worst, 0) } else { (best, setbacks + 1) };
        if setbacks <= MOST_SETBACKS {
            let least_allowed = system.in_scaled_rows(&allowed).into_iter().fold(worst, f64::min);
            let enough = 0.1 * least_allowed / worst / (b.len() as f64).sqrt();
            let (Ok(correction) | Err(correction)) = system.solve(&rest, enough);
            if !largest(&correction).is_finite() {
                return Err(Failure::Singular);
            }
            add_multiple(&mut z, 1.0, &correction);
        } else if tolerance < precision.epsilon.sqrt() {
            // The products cancel inside, and so have more noise than their terms show.
            (tolerance, best) = (8.0 * tolerance, f64::INFINITY);
        } else {
            let row = scaled_rest.iter().position(|entry| entry.abs() == worst).unwrap_or(0);
            return Err(Failure::Inaccurate { row, error: tolerance * rest[row].abs() / allowed[row] });
        }
    }
}

/// A residual at rounding level may still hide a large error. Solving for that residual gives a sample of it.
fn check_conditioning<F: Fn(&[f64], Orientation) -> Vec<f64>>(
    system: &Scaled<F>,
    b: &[f64],
    z: &[f64],
    reached: &[f64],
    precision: Precision,
) -> Result<(), Failure> {
    let limit = precision.epsilon.powf(0.25);
    if precision.epsilon * system.condition() < 0.01 * limit {
        return Ok(());
    }
    let rest: Vec<f64> = b.iter().zip(reached).map(|(b, reached)| b - reached).collect();
    if largest(&rest) == 0.0 {
        return Ok(());
    }
    let (Ok(errors) | Err(errors)) = system.solve(&rest, 0.0);
    let error = system.size_of_unknowns(&errors) / system.size_of_unknowns(z);
    if error <= limit { Ok(()) } else { Err(Failure::IllConditioned { error }) }
}
