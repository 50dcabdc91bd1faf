//! Checks what a solver calls a root, and finds the way from there to the true one.

use super::gmres::{add_multiple, largest, term_sizes};
use super::problem::{Failure, System};
use super::refinement;
use crate::values::orientation::Orientation::Plain;

/// From near a simple root, Newton's method needs far fewer.
const MOST_STEPS: usize = 12;

/// A solver's tolerance explains an error of this part of the largest unknown.
const NEAR: f64 = 1e-2;
/// It also explains an error of this size, since no relative error is small at a root of zero.
const NEAR_ZERO: f64 = 1e-3;

/// What has to be added to the system's point to reach the root.
pub fn offset<S: System>(system: &S) -> Result<Vec<f64>, Failure> {
    let (start, precision) = (system.point(), system.precision());
    let (mut here, mut x, mut offset) = (system.moved_to(&start), start.clone(), vec![0.0; start.len()]);
    for _ in 0..MOST_STEPS {
        let residual = here.residual();
        if let Some(row) = residual.iter().position(|entry| !entry.is_finite()) {
            return Err(Failure::Unsolved { row, value: start[row], step: f64::NAN });
        }
        if is_within(&residual, 8.0 * precision.epsilon, &term_sizes(|z| here.times(z, Plain), &x)) {
            return Ok(offset);
        }
        let step = refinement::solve(|z, orientation| here.times(z, orientation), &residual, 0.0, precision)?;
        add_multiple(&mut offset, 1.0, &step);
        if largest(&offset) > NEAR * largest(&start) + NEAR_ZERO {
            break;
        }
        x = start.iter().zip(&offset).map(|(start, offset)| start + offset).collect();
        let (there, scales) = (system.moved_to(&x), x.iter().zip(&offset).map(|(x, offset)| x.abs() + offset.abs()));
        if is_within(&step, precision.epsilon.powf(2.0 / 3.0), &scales.collect::<Vec<_>>())
            || is_straight(&here, &there, &step)
        {
            return Ok(offset);
        }
        here = there;
    }
    let row = offset.iter().position(|entry| entry.abs() == largest(&offset)).unwrap_or(0);
    Err(Failure::Unsolved { row, value: start[row], step: offset[row] })
}

fn is_within(errors: &[f64], tolerance: f64, sizes: &[f64]) -> bool {
    errors.iter().zip(sizes).all(|(error, size)| *error == 0.0 || (error.abs() <= tolerance * size && size.is_finite()))
}

/// Whether the Jacobian is the same at both ends of `step`. Then what is left of the residual is noise.
fn is_straight<S: System>(here: &S, there: &S, step: &[f64]) -> bool {
    let changes = term_sizes(
        |z| here.times(z, Plain).iter().zip(there.times(z, Plain)).map(|(before, after)| after - before).collect(),
        step,
    );
    is_within(&changes, here.precision().epsilon.sqrt(), &term_sizes(|z| here.times(z, Plain), step))
}
