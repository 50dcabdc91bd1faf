//! Runs the sweeps of a coloured pattern, and tests whether the pattern still holds.

use sprs::CsMat;

use super::schedule::{Schedule, Sweeps};
use super::structure::Structure;
use super::sweeps::{Numbered, same_outputs, unit};
use crate::float::Width;
use crate::{Argument, Owned};

/// The sweeps that share one run. Three colours and the probe fill it.
const WIDTH: usize = 4;

#[derive(Clone, Debug)]
pub struct Coloured {
    pub structure: Structure,
    pub schedule: Schedule,
}

pub struct Evaluation<'a> {
    pattern: &'a Coloured,
    entries: Vec<f64>,
    /// The true matrix times the probe, a direction in which every input has a different weight.
    probed: Vec<f64>,
}

impl Coloured {
    /// Runs the forward sweeps, and after them the probe if it is asked for.
    #[track_caller]
    pub fn forward<X: Argument + ?Sized, Y: Owned>(
        &self,
        x: &Numbered<X>,
        f: &mut impl FnMut(&X) -> Y,
        with_probe: bool,
    ) -> Evaluation<'_> {
        let (sweeps, (rows, columns)) = (&self.schedule.forward, self.structure.shape());
        assert!(x.inputs == columns, "the pattern has {columns} columns, but `x` holds {} floats", x.inputs);
        let mut evaluation =
            Evaluation { pattern: self, entries: vec![0.0; self.structure.indices.len()], probed: Vec::new() };
        for first in (0..sweeps.count() + usize::from(with_probe)).step_by(WIDTH) {
            let probe_lane = Some(sweeps.count() - first).filter(|&lane| with_probe && lane < WIDTH);
            let results = x.forward(&mut *f, |input| {
                let mut tangents = seeds(sweeps, input, first);
                if let Some(lane) = probe_lane {
                    tangents[lane] = probe(input);
                }
                tangents
            });
            same_outputs(rows, results.len());
            sweeps.gather(first, &results, &mut evaluation.entries);
            if let Some(lane) = probe_lane {
                evaluation.probed = results.iter().map(|tangents| tangents[lane]).collect();
            }
        }
        evaluation
    }

    pub fn matrix<T>(&self, entries: Vec<T>) -> CsMat<T> {
        let Structure { starts, indices, .. } = self.structure.clone();
        CsMat::new(self.structure.shape(), starts, indices, entries)
    }
}

impl Evaluation<'_> {
    /// Runs the reverse sweeps.
    #[track_caller]
    pub fn add_reverse<X: Argument + ?Sized, Y: Owned>(&mut self, x: &Numbered<X>, f: &mut impl FnMut(&X) -> Y) {
        let (sweeps, rows) = (&self.pattern.schedule.reverse, self.pattern.structure.rows());
        for first in (0..sweeps.count()).step_by(WIDTH) {
            let results = x.reverse(&mut *f, rows, |output| seeds(sweeps, output, first));
            sweeps.gather(first, &results, &mut self.entries);
        }
    }

    /// Whether the entries give the probe's result in every row, up to rounding. A NaN counts as a difference.
    pub fn agrees_with_probe(&self, epsilon: f64) -> bool {
        let (structure, tolerance) = (&self.pattern.structure, epsilon.powf(2.0 / 3.0));
        self.probed.iter().enumerate().all(|(row, probed)| {
            let entries = structure.row(row).iter().zip(&self.entries[structure.entries(row)]);
            let terms = entries.map(|(&column, entry)| entry * probe(column));
            let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
            (sum - probed).abs() <= tolerance * size && size.is_finite()
        })
    }

    pub fn into_matrix<T: Width>(self) -> CsMat<T> {
        self.pattern.matrix(self.entries.iter().map(|&entry| T::narrow(entry)).collect())
    }
}

fn seeds(sweeps: &Sweeps, index: usize, first: usize) -> [f64; WIDTH] {
    sweeps.colours[index].map_or([0.0; WIDTH], |colour| unit(colour, first))
}

/// A weight from 1 to 2 that an `f32` holds exactly. It is a hash, so that no stencil cancels it.
fn probe(input: usize) -> f64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let mixed = (input as u64 + 1).wrapping_mul(ODD);
    1.0 + ((mixed ^ mixed >> 32).wrapping_mul(ODD) >> 41) as f64 / f64::from(1 << 23)
}
