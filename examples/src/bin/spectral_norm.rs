//! Trains a dense layer whose largest singular value is a penalty, and shows that value fall.

use std::num::NonZero;

use clap::Parser;
use ndarray::{Array1, Array2};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use zymase::linalg::opnorm;
use zymase::{grad, zip_mut};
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
    let mut layer = Layer { weight: draw(teacher.dim(), size), bias: Array1::zeros(outputs) };
    // The error's curvature grows as the outputs get fewer.
    let rate = (outputs as f64 / (2.0 * (f64::from(opnorm(&batch.inputs)).powi(2) / samples as f64 + 1.0))).min(1.0);

    println!("step     error  spectral norm");
    for step in 0..=options.steps {
        if step % options.steps.div_ceil(REPORTS).max(1) == 0 || step == options.steps {
            println!("{step:4} {:9.4} {:14.4}", mean_squared_error(&layer, &batch), opnorm(&layer.weight));
        }
        let gradient = grad(|layer| loss(layer, &batch, options.spelling), &layer);
        let rate = rate * (1.0 - step as f64 / options.steps.max(1) as f64);
        zip_mut([&mut layer], [&gradient], |[parameter], [slope]| *parameter -= rate * slope);
    }
}
