//! Trains a dense layer whose largest singular value is a penalty, and shows that value fall.

use std::num::NonZero;

use clap::Parser;
use ndarray::{Array1, Array2};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use zymase::linalg::opnorm;
use zymase::{grad, zip_mut};
use zymase_examples::device::Device;
use zymase_examples::spectral_norm::{Batch, Layer, Spelling, loss, mean_squared_error};

const REPORTS: usize = 10;

/// Trains a dense layer with its spectral norm as a penalty.
#[derive(Parser)]
struct Options {
    /// The layer's number of outputs
    #[arg(long, default_value = "256")]
    outputs: NonZero<u16>,
    /// The layer's number of inputs
    #[arg(long, default_value = "256")]
    inputs: NonZero<u16>,
    /// The number of samples
    #[arg(long, default_value = "64")]
    batch: NonZero<u16>,
    /// The number of gradient steps
    #[arg(long, default_value = "300")]
    steps: usize,
    /// How the largest singular value is picked
    #[arg(long, value_enum, default_value = "maximum")]
    spelling: Spelling,
    /// Keep everything on `cpu`, `gpu` or `gpu:NUMBER`, with one loss for them all; needs the feature `cuda`
    #[arg(long)]
    device: Option<Device>,
}

fn main() {
    let options = Options::parse();
    let [outputs, inputs, samples] =
        [options.outputs, options.inputs, options.batch].map(|size| usize::from(size.get()));
    let mut random = SmallRng::seed_from_u64(0);
    let mut draw =
        |shape: (usize, usize), size: f32| Array2::from_shape_simple_fn(shape, || random.random_range(-size..size));

    let size = (3.0 / inputs as f32).sqrt();
    let (teacher, inputs) = (draw((outputs, inputs), size), draw((inputs, samples), 3.0));
    let batch = Batch { targets: teacher.dot(&inputs), inputs };
    let layer = Layer { weight: draw(teacher.dim(), size), bias: Array1::zeros(outputs) };
    // The error's curvature grows as the outputs get fewer.
    let rate = (outputs as f64 / (2.0 * (f64::from(opnorm(&batch.inputs)).powi(2) / samples as f64 + 1.0))).min(1.0);

    match options.device {
        None => train(layer, &batch, rate, &options),
        #[cfg(not(feature = "cuda"))]
        Some(device) => match device {},
        #[cfg(feature = "cuda")]
        Some(device) => train_on(device, &layer, &batch, rate, &options),
    }
}

fn train(layer: Layer<f32>, batch: &Batch<f32>, rate: f64, options: &Options) {
    let measure = |layer: &Layer<f32>| (mean_squared_error(layer, batch), opnorm(&layer.weight));
    descend(layer, rate, options.steps, measure, |layer, rate| {
        let gradient = grad(|layer| loss(layer, batch, options.spelling), &*layer);
        zip_mut([layer], [&gradient], |[parameter], [slope]| *parameter -= rate * slope);
    });
}

#[cfg(feature = "cuda")]
fn train_on(device: Device, layer: &Layer<f32>, batch: &Batch<f32>, rate: f64, options: &Options) {
    use zymase::gpu::{Buffer, Matrix};
    use zymase_examples::spectral_norm::on_device::{Batch, Layer, loss, mean_squared_error};

    println!("Running on {device}");
    let ((rows, columns), batch) = (layer.weight.dim(), Batch::upload(device, batch));
    let measure = |layer: &Layer<f32>| (mean_squared_error(layer, &batch), layer.weight.svdvals().get(0));
    descend(Layer::upload(device, layer), rate, options.steps, measure, |layer, rate| {
        let (gradient, rate) = (grad(|layer| loss(layer, &batch, options.spelling), &*layer), rate as f32);
        let moved = |old: &Buffer<f32>, slopes: &Buffer<f32>| {
            device.map(old.len(), (old, slopes), move |at, (old, slopes)| old[at] - rate * slopes[at])
        };
        layer.weight = Matrix::new(rows, columns, moved(layer.weight.entries(), gradient.weight.entries()));
        layer.bias = moved(&layer.bias, &gradient.bias);
    });
}

/// Updates the layer at a rate that falls to zero, and now and then prints its error and its spectral norm.
fn descend<L>(mut layer: L, rate: f64, steps: usize, measure: impl Fn(&L) -> (f32, f32), update: impl Fn(&mut L, f64)) {
    println!("step     error  spectral norm");
    for step in 0..=steps {
        if step % steps.div_ceil(REPORTS).max(1) == 0 || step == steps {
            let (error, norm) = measure(&layer);
            println!("{step:4} {error:9.4} {norm:14.4}");
        }
        update(&mut layer, rate * (1.0 - step as f64 / steps.max(1) as f64));
    }
}
