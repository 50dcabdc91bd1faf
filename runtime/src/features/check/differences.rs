//! Finds the entry of a flat gradient that central differences contradict.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

/// Up to this many floats are checked one by one.
const MOST_SINGLE_ENTRIES: usize = 128;
const RANDOM_DIRECTIONS: u64 = 4;
/// Multiples of the usual step to try when it disagrees, since no one step suits every scale of problem.
const OTHER_STEP_SCALES: [f64; 3] = [1.0 / 16.0, 1.0 / 256.0, 8.0];

pub struct Sample {
    /// As rounded to the argument's widths.
    pub point: Vec<f64>,
    pub loss: f64,
}

pub struct Disagreement {
    pub index: usize,
    pub finite_difference: f64,
}

type Evaluate<'a> = &'a mut dyn FnMut(&[f64]) -> Sample;

pub struct Checker<'a> {
    evaluate: Evaluate<'a>,
    point: Vec<f64>,
    gradient: &'a [f64],
    epsilon: f64,
    steps_are_relative: bool,
}

struct Trial {
    /// The error as a multiple of the tolerance.
    excess: f64,
    /// The error per unit of step.
    error: f64,
    /// The smallest error per unit of step that rounding does not hide.
    resolution: f64,
    /// The central difference, when a single entry was moved.
    slope: f64,
}

impl<'a> Checker<'a> {
    /// `epsilon` is that of the narrowest float in the argument and the loss.
    pub fn new(evaluate: Evaluate<'a>, point: Vec<f64>, gradient: &'a [f64], epsilon: f64) -> Self {
        Self { evaluate, point, gradient, epsilon, steps_are_relative: false }
    }

    /// The entry that disagrees most, if any does.
    pub fn worst_entry(&mut self) -> Option<Disagreement> {
        let count = self.point.len();
        if count <= MOST_SINGLE_ENTRIES {
            let trials = (0..count).map(|index| (index, self.trial(index..index + 1, 0)));
            let (index, worst) = trials.max_by(|(_, a), (_, b)| a.excess.total_cmp(&b.excess))?;
            return (worst.excess > 1.0).then_some(Disagreement { index, finite_difference: worst.slope });
        }
        let direction = (0..RANDOM_DIRECTIONS).find(|&direction| self.trial(0..count, direction).excess > 1.0)?;
        let mut suspects = 0..count;
        while suspects.len() > 1 {
            let middle = suspects.start.midpoint(suspects.end);
            let (low, high) = (suspects.start..middle, middle..suspects.end);
            let low_is_worse = self.trial(low.clone(), direction).excess >= self.trial(high.clone(), direction).excess;
            suspects = if low_is_worse { low } else { high };
        }
        Some(Disagreement { index: suspects.start, finite_difference: self.trial(suspects, direction).slope })
    }

    /// The usual step's outcome, unless it disagrees and another step agrees.
    fn trial(&mut self, entries: Range<usize>, direction: u64) -> Trial {
        let step = self.epsilon.cbrt();
        let usual = self.difference(entries.clone(), direction, step);
        // A tiny parameter may lie closer than a step to the edge of the loss's domain.
        if usual.error.is_infinite() && !std::mem::replace(&mut self.steps_are_relative, true) {
            return self.trial(entries, direction);
        }
        if usual.excess <= 1.0 {
            return usual;
        }
        let others = OTHER_STEP_SCALES.iter().map(|scale| self.difference(entries.clone(), direction, scale * step));
        // A step so short that rounding hides the usual step's error proves nothing.
        others.filter(|other| other.resolution < usual.error).find(|other| other.excess <= 1.0).unwrap_or(usual)
    }

    fn difference(&mut self, entries: Range<usize>, direction: u64, step: f64) -> Trial {
        let [Sample { point: above, loss: high }, Sample { point: below, loss: low }] = [step, -step].map(|step| {
            let mut moved = self.point.clone();
            for index in entries.clone().filter(|&index| self.point[index].is_finite()) {
                let size = self.point[index].abs();
                let scale = if self.steps_are_relative && size > 0.0 { size } else { size.max(1.0) };
                moved[index] += step * random_sign(direction, index) * scale;
            }
            (self.evaluate)(&moved)
        });
        let moved = entries.clone().filter(|&index| self.point[index].is_finite());
        let terms = moved.map(|index| self.gradient[index] * (above[index] - below[index]));
        let (predicted, squares) = terms.fold((0.0, 0.0), |(sum, squares), term| (sum + term, squares + term * term));

        let rounding = 8.0 * self.epsilon * (high.abs() + low.abs());
        let truncation = 30.0 * self.epsilon.sqrt() * squares.sqrt().max((high - low).abs()) + step.powi(3);
        let error = (high - low - predicted).abs();
        let or_infinite = |value: f64| if value.is_nan() { f64::INFINITY } else { value };
        let slope = (high - low) / (above[entries.start] - below[entries.start]);
        let excess = or_infinite(error / (rounding + truncation));
        Trial { excess, error: or_infinite(error / step), resolution: 2.0 * rounding / step, slope }
    }
}

/// ±1 from a hash, so that a check gives the same answer on every run.
fn random_sign(direction: u64, index: usize) -> f64 {
    if BuildHasherDefault::<DefaultHasher>::new().hash_one((direction, index)) & 1 == 0 { 1.0 } else { -1.0 }
}
