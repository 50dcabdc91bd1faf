//! A three-layer network, whose loss is the norm of its residuals over very many samples.

#[cfg(feature = "cuda")]
pub mod on_device;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, NdFloat, Slice};
use zymase::par;

use crate::ranks::World;

/// Samples in a block: few enough that its activations stay in cache.
const BLOCK: usize = 64;

#[derive(Clone, zymase::Differentiable)]
pub struct Network<T> {
    pub w1: Array2<T>,
    pub w2: Array2<T>,
    pub w3: Array2<T>,
}

/// One row for each sample.
#[derive(Clone, Copy)]
pub struct Samples<'a, T> {
    pub inputs: ArrayView2<'a, T>,
    pub targets: ArrayView1<'a, T>,
}

fn relu<T: NdFloat>(value: T) -> T {
    value.max(T::zero())
}

/// Millions of terms need more digits than `f32` has.
fn square<T: NdFloat>(residual: T) -> f64 {
    residual.to_f64().unwrap_or(f64::NAN).powi(2)
}

/// The gradient needs the memory of one sample, however many there are.
pub fn sample_by_sample<T: NdFloat>(network: &Network<T>, samples: Samples<'_, T>) -> f64 {
    let layer = |weights: &Array2<T>, input: &[T]| -> Vec<T> {
        let rows = weights.as_slice().expect("the weights are stored row by row").chunks_exact(input.len());
        rows.map(|row| row.iter().zip(input).fold(T::zero(), |sum, (&weight, &value)| sum + weight * value)).collect()
    };
    let inputs = samples.inputs.as_slice().expect("the samples are stored row by row");
    let squares = inputs.chunks_exact(samples.inputs.ncols()).zip(samples.targets).map(|(input, &target)| {
        let mut hidden = layer(&network.w2, &layer(&network.w1, input));
        hidden.iter_mut().for_each(|value| *value = relu(*value));
        square(relu(layer(&network.w3, &hidden)[0]) - target)
    });
    squares.sum::<f64>().sqrt()
}

fn sum_of_squares<T: NdFloat>(network: &Network<T>, samples: Samples<'_, T>) -> f64 {
    let hidden = samples.inputs.dot(&network.w1.t()).dot(&network.w2.t()).mapv_into(relu);
    let outputs = hidden.dot(&network.w3.t()).mapv_into(relu);
    outputs.iter().zip(samples.targets).map(|(&output, &target)| square(output - target)).sum()
}

/// Array operations on one block at a time, which is all the memory that the gradient needs.
pub fn block_by_block<T: NdFloat>(network: &Network<T>, samples: Samples<'_, T>) -> f64 {
    let blocks = samples.inputs.axis_chunks_iter(Axis(0), BLOCK).zip(samples.targets.axis_chunks_iter(Axis(0), BLOCK));
    blocks.map(|(inputs, targets)| sum_of_squares(network, Samples { inputs, targets })).sum::<f64>().sqrt()
}

/// The blocks are shared out among threads, in the gradient too.
fn squares_on_threads<T: NdFloat>(network: &Network<T>, samples: Samples<'_, T>) -> f64 {
    let count = samples.targets.len();
    par::sum(count.div_ceil(BLOCK), |block| {
        let rows = Slice::from(block * BLOCK..count.min((block + 1) * BLOCK));
        let (inputs, targets) = (samples.inputs.slice_axis(Axis(0), rows), samples.targets.slice_axis(Axis(0), rows));
        sum_of_squares(network, Samples { inputs, targets })
    })
}

pub fn on_threads<T: NdFloat>(network: &Network<T>, samples: Samples<'_, T>) -> f64 {
    squares_on_threads(network, samples).sqrt()
}

/// Each rank has its own samples, and all get the same value.
pub fn on_ranks<T: NdFloat>(network: &Network<T>, samples: Samples<'_, T>, world: World) -> f64 {
    world.all_reduce(&squares_on_threads(network, samples)).sqrt()
}

/// The loss alone holds every activation, and its gradient several times that.
pub fn whole_array<T: NdFloat>(network: &Network<T>, samples: Samples<'_, T>) -> f64 {
    sum_of_squares(network, samples).sqrt()
}
