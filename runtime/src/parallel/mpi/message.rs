//! The floats of a value as ranks exchange them, with a hash of its shape.

use std::fmt::{self, Debug, Write};
use std::hash::{DefaultHasher, Hasher};
use std::mem;

use crate::values::differentiable::Differentiable;
use crate::values::float::Float;
use crate::values::walk::Reader;

/// The most of a shape that an error shows.
const MOST_LABELS: usize = 12;

#[derive(Default)]
pub struct Message {
    /// In the order of `to_flat`.
    pub floats: Vec<f64>,
    /// A sum over the entries of maps, since each rank may have those in another order.
    pub shape: u64,
    /// Of the entry that is being read.
    labels: Text,
    /// A hash of the keys that lead to that entry.
    path: u64,
    /// Each run of floats with one path, after the first.
    runs: Vec<Run>,
}

#[derive(Clone, Copy)]
struct Run {
    path: u64,
    start: usize,
}

#[derive(Default)]
struct Text(DefaultHasher);

impl Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write(text.as_bytes());
        Ok(())
    }
}

impl Reader for Message {
    const READS_SHAPES: bool = true;

    fn read<T: Float>(&mut self, value: T) {
        self.floats.push(value.widen());
    }

    fn label(&mut self, label: &dyn Debug) {
        _ = write!(self.labels, "{label:?},");
    }

    fn entry(&mut self, key: &dyn Debug, read: impl FnOnce(&mut Self)) {
        let (outer_path, outer_labels) = (self.path, mem::take(&mut self.labels));
        self.label(&(outer_path, key));
        self.path = self.labels.0.finish();
        self.runs.push(Run { path: self.path, start: self.floats.len() });
        read(self);
        self.close_entry();
        (self.path, self.labels) = (outer_path, outer_labels);
        self.runs.push(Run { path: self.path, start: self.floats.len() });
    }
}

impl Message {
    /// `room` is only reused.
    pub fn of<X: Differentiable + ?Sized>(x: &X, mut room: Vec<f64>) -> Self {
        room.clear();
        let mut message = Self { floats: room, ..Self::default() };
        x.for_each_float(&mut message);
        message.label(&message.floats.len());
        message.close_entry();
        message
    }

    fn close_entry(&mut self) {
        self.shape = self.shape.wrapping_add(self.labels.0.finish());
    }

    /// Lets `change` see the floats in an order that is the same on every rank.
    pub fn in_common_order(&mut self, change: impl FnOnce(&mut [f64])) {
        if self.runs.is_empty() {
            return change(&mut self.floats);
        }
        let starts = [Run { path: 0, start: 0 }].into_iter().chain(self.runs.iter().copied());
        let ends = self.runs.iter().map(|run| run.start).chain([self.floats.len()]);
        let mut runs: Vec<_> = starts.zip(ends).map(|(Run { path, start }, end)| (path, start..end)).collect();
        runs.sort_by_key(|run| run.0);
        let order = || runs.iter().flat_map(|run| run.1.clone());
        let mut sorted: Vec<f64> = order().map(|index| self.floats[index]).collect();
        change(&mut sorted);
        order().zip(sorted).for_each(|(index, float)| self.floats[index] = float);
    }

    pub fn describe<X: Differentiable + ?Sized>(x: &X) -> String {
        struct Outline {
            floats: usize,
            labels: Vec<String>,
        }
        impl Reader for Outline {
            const READS_SHAPES: bool = true;

            fn read<T: Float>(&mut self, _: T) {
                self.floats += 1;
            }

            fn label(&mut self, label: &dyn Debug) {
                self.labels.extend((self.labels.len() < MOST_LABELS).then(|| format!("{label:?}")));
            }
        }
        let mut outline = Outline { floats: 0, labels: Vec::new() };
        x.for_each_float(&mut outline);
        let more = if outline.labels.len() == MOST_LABELS { ", ..." } else { "" };
        format!(
            "{} floats ({}{more})",
            outline.floats,
            if outline.labels.is_empty() { "no arrays".into() } else { outline.labels.join(", ") }
        )
    }
}
