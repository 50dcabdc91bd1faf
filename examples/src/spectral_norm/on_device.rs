//! The loss for the CPU's threads or a GPU.

use zymase::gpu::{Buffer, Device, Matrix, Real};

use super::Spelling;

#[derive(Clone, zymase::Differentiable)]
pub struct Layer<T: Real> {
    pub weight: Matrix<T>,
    pub bias: Buffer<T>,
}

/// One column for each sample.
pub struct Batch<T: Real> {
    pub inputs: Matrix<T>,
    pub targets: Matrix<T>,
}

impl<T: Real> Layer<T> {
    pub fn upload(device: Device, layer: &super::Layer<T>) -> Self {
        Self { weight: Matrix::upload(device, &layer.weight), bias: device.upload(&layer.bias.to_vec()) }
    }
}

impl<T: Real> Batch<T> {
    pub fn upload(device: Device, batch: &super::Batch<T>) -> Self {
        Self { inputs: Matrix::upload(device, &batch.inputs), targets: Matrix::upload(device, &batch.targets) }
    }
}

pub fn mean_squared_error<T: Real>(layer: &Layer<T>, batch: &Batch<T>) -> T {
    let (products, (outputs, samples)) = (layer.weight.dot(&batch.inputs), batch.targets.dim());
    let operands = (products.entries(), &layer.bias, batch.targets.entries());
    let squares = layer.bias.device().sum(outputs * samples, operands, move |at, (products, bias, targets)| {
        let error = products[at] + bias[at / samples] - targets[at];
        error * error
    });
    squares / T::from(outputs * samples).unwrap_or(T::nan())
}

pub fn loss<T: Real>(layer: &Layer<T>, batch: &Batch<T>, spelling: Spelling) -> T {
    let values = layer.weight.svdvals();
    let largest = match spelling {
        Spelling::Maximum => values.to_vec().into_iter().fold(T::zero(), T::max),
        Spelling::First => values.get(0),
        Spelling::View => values.slice(0..1).sum(),
    };
    mean_squared_error(layer, batch) + largest
}
