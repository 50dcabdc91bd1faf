//! A dense layer, with its largest singular value as a penalty.

#[cfg(feature = "cuda")]
pub mod on_device;

use clap::ValueEnum;
use ndarray::{Array1, Array2, Axis, NdFloat, s};
use zymase::Float;
use zymase::linalg::svdvals;

#[derive(Clone, zymase::Differentiable)]
pub struct Layer<T> {
    pub weight: Array2<T>,
    pub bias: Array1<T>,
}

/// One column for each sample.
pub struct Batch<T> {
    pub inputs: Array2<T>,
    pub targets: Array2<T>,
}

/// Ways to pick the largest singular value. All have the same gradient.
#[derive(Clone, Copy, ValueEnum)]
pub enum Spelling {
    /// The maximum of all
    Maximum,
    /// Element 0
    First,
    /// The sum of a view with one element
    View,
}

pub fn mean_squared_error<T: NdFloat>(layer: &Layer<T>, batch: &Batch<T>) -> T {
    let errors = layer.weight.dot(&batch.inputs) + layer.bias.view().insert_axis(Axis(1)) - &batch.targets;
    errors.fold(T::zero(), |sum, &error| sum + error * error) / T::from(errors.len()).unwrap_or(T::nan())
}

pub fn loss<T: NdFloat + Float>(layer: &Layer<T>, batch: &Batch<T>, spelling: Spelling) -> T {
    let values = svdvals(&layer.weight);
    let largest = match spelling {
        Spelling::Maximum => values.fold(T::zero(), |largest, &value| largest.max(value)),
        Spelling::First => values[0],
        Spelling::View => values.slice(s![..1]).sum(),
    };
    mean_squared_error(layer, batch) + largest
}
