//! Runs the sweeps of a coloured pattern, and tests whether the pattern still holds.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use sprs::CsMat;

use super::schedule::{Schedule, Sweeps};
use super::sets::Trace;
use super::structure::Structure;
use super::sweeps::{Numbered, same_outputs, unit};
use crate::values::argument::Argument;
use crate::values::differentiable::Owned;
use crate::values::float::Width;

/// The sweeps that share one run.
const WIDTH: usize = 4;

#[derive(Clone, Debug)]
pub struct Coloured {
    pub structure: Structure,
    pub schedule: Schedule,
    covered: Fingerprint,
}

/// That of the last run whose entries were all in the pattern, or zero.
#[derive(Debug, Default)]
struct Fingerprint(AtomicU64);

impl Clone for Fingerprint {
    fn clone(&self) -> Self {
        Self(self.0.load(Relaxed).into())
    }
}

pub struct Evaluation<'a> {
    pattern: &'a Coloured,
    entries: Vec<f64>,
}

impl Coloured {
    pub fn new(schedule: Schedule, structure: Structure) -> Self {
        Self { structure, schedule, covered: Fingerprint::default() }
    }

    /// Records that the pattern has every entry of this run.
    pub fn cover(&self, trace: &Trace) {
        self.covered.0.store(trace.fingerprint(), Relaxed);
    }

    /// The structure with the entries of the pattern and of this run, unless the pattern has them all.
    #[track_caller]
    pub fn widened_for(&self, trace: &Trace) -> Option<Structure> {
        same_outputs(self.structure.rows(), trace.outputs.len());
        let fingerprint = trace.fingerprint();
        if self.covered.0.load(Relaxed) == fingerprint {
            return None;
        }
        let found = trace.structure();
        if !self.structure.contains(&found) {
            return Some(self.structure.union(&found));
        }
        self.covered.0.store(fingerprint, Relaxed);
        None
    }

    /// Runs the forward sweeps.
    #[track_caller]
    pub fn forward<X: Argument + ?Sized, Y: Owned>(
        &self,
        x: &Numbered<X>,
        f: &mut impl FnMut(&X) -> Y,
    ) -> Evaluation<'_> {
        let sweeps = &self.schedule.forward;
        let mut evaluation = Evaluation { pattern: self, entries: vec![0.0; self.structure.indices.len()] };
        for first in (0..sweeps.count()).step_by(WIDTH) {
            let results = x.forward(&mut *f, |input| seeds(sweeps, input, first));
            same_outputs(self.structure.rows(), results.len());
            sweeps.gather(first, &results, &mut evaluation.entries);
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

    /// The same matrix with the entries of `narrower` alone, if all the others are zero.
    pub fn within<'a>(&self, narrower: &'a Coloured) -> Option<Evaluation<'a>> {
        let (structure, mut entries) = (&self.pattern.structure, Vec::new());
        for row in 0..structure.rows() {
            let mut kept = narrower.structure.row(row).iter().peekable();
            for (column, &entry) in structure.row(row).iter().zip(&self.entries[structure.entries(row)]) {
                if kept.next_if_eq(&column).is_some() {
                    entries.push(entry);
                } else if entry != 0.0 {
                    return None;
                }
            }
        }
        Some(Evaluation { pattern: narrower, entries })
    }

    pub fn into_matrix<T: Width>(self) -> CsMat<T> {
        self.pattern.matrix(self.entries.iter().map(|&entry| T::narrow(entry)).collect())
    }
}

fn seeds(sweeps: &Sweeps, index: usize, first: usize) -> [f64; WIDTH] {
    sweeps.colours[index].map_or([0.0; WIDTH], |colour| unit(colour, first))
}
