//! The loss as one kernel, for the CPU's threads or a GPU. No activation leaves the thread that computed it.

use std::array;

use ndarray::ArrayRef2;
use zymase::gpu::{Buffer, Device, Error, Real};
use zymase::stop_gradient;

use super::{relu, square};
use crate::ranks::World;

/// Samples in a term. They share each read of a weight, and in the gradient each addition to its slope. More
/// would not fit a thread's registers.
const TILE: usize = 4;

/// The widths are constants, so a term's activations fit in arrays and need no heap.
#[derive(Clone, zymase::Differentiable)]
pub struct Network<T: Real, const INPUTS: usize, const FIRST: usize, const SECOND: usize> {
    pub w1: Buffer<[T; INPUTS]>,
    pub w2: Buffer<[T; FIRST]>,
    pub w3: Buffer<[T; SECOND]>,
}

pub struct Samples<T: Real, const INPUTS: usize> {
    pub inputs: Buffer<[T; INPUTS]>,
    pub targets: Buffer<T>,
}

impl<T: Real, const INPUTS: usize, const FIRST: usize, const SECOND: usize> Network<T, INPUTS, FIRST, SECOND> {
    pub fn upload(device: Device, super::Network { w1, w2, w3 }: &super::Network<T>) -> Result<Self, Error> {
        Ok(Self { w1: upload_rows(device, w1)?, w2: upload_rows(device, w2)?, w3: upload_rows(device, w3)? })
    }
}

impl<T: Real, const INPUTS: usize> Samples<T, INPUTS> {
    pub fn upload(device: Device, samples: super::Samples<'_, T>) -> Result<Self, Error> {
        let targets = samples.targets.as_slice().expect("the targets are stored in order");
        Ok(Self { inputs: upload_rows(device, &samples.inputs)?, targets: device.try_upload(targets)? })
    }
}

fn upload_rows<T: Real, const N: usize>(device: Device, array: &ArrayRef2<T>) -> Result<Buffer<[T; N]>, Error> {
    assert_eq!(array.ncols(), N, "the array's width is not the network's");
    device.try_upload(array.as_slice().expect("the array is stored row by row").as_chunks().0)
}

/// With this form the gradient saves one float for a unit. With `max` it would save a flag too.
fn rectify<T: Real>(value: T) -> T {
    (value + value.abs()) / (T::one() + T::one())
}

/// Adds one unit's weighted inputs to its sums, of which there is one for each sample of a tile.
fn add_inputs<T: Real, const N: usize>(sums: &mut [T; TILE], weights: &[T; N], below: &[[T; TILE]; N]) {
    for (&weight, values) in weights.iter().zip(below) {
        sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += weight * value);
    }
}

fn sum_of_squares<T: Real, const INPUTS: usize, const FIRST: usize, const SECOND: usize>(
    Network { w1, w2, w3 }: &Network<T, INPUTS, FIRST, SECOND>,
    Samples { inputs, targets }: &Samples<T, INPUTS>,
) -> f64 {
    let (count, tiles) = (targets.len(), targets.len().div_ceil(TILE));
    targets.device().sum(tiles, (w1, w2, w3, inputs, targets), move |tile, (w1, w2, w3, inputs, targets)| {
        // Neighbouring threads read neighbouring samples. One past the end is computed like the last, and left out.
        let places: [usize; TILE] = array::from_fn(|sample| tile + sample * tiles);
        let rows = places.map(|place| place.min(count - 1));
        let mut input = [[T::zero(); TILE]; INPUTS];
        for (column, values) in input.iter_mut().enumerate() {
            values.iter_mut().zip(rows).for_each(|(value, row)| *value = stop_gradient(inputs[row][column]));
        }
        let (w1, w2) = (&w1[..FIRST], &w2[..SECOND]);
        let (mut first, mut outputs) = ([[T::zero(); TILE]; FIRST], [T::zero(); TILE]);
        first.iter_mut().zip(w1).for_each(|(sums, weights)| add_inputs(sums, weights, &input));
        for unit in 0..SECOND {
            let mut second = [T::zero(); TILE];
            add_inputs(&mut second, &w2[unit], &first);
            outputs.iter_mut().zip(&second).for_each(|(sum, &value)| *sum += w3[0][unit] * rectify(value));
        }
        let error = |sample: usize| square(relu(outputs[sample]) - targets[rows[sample]]);
        (0..TILE).map(|sample| if places[sample] < count { error(sample) } else { 0.0 }).sum::<f64>()
    })
}

pub fn loss<T: Real, const INPUTS: usize, const FIRST: usize, const SECOND: usize>(
    network: &Network<T, INPUTS, FIRST, SECOND>,
    samples: &Samples<T, INPUTS>,
) -> f64 {
    sum_of_squares(network, samples).sqrt()
}

/// Each rank has its own samples on its own device, and all get the same value.
pub fn on_ranks<T: Real, const INPUTS: usize, const FIRST: usize, const SECOND: usize>(
    network: &Network<T, INPUTS, FIRST, SECOND>,
    samples: &Samples<T, INPUTS>,
    world: World,
) -> f64 {
    world.all_reduce(&sum_of_squares(network, samples)).sqrt()
}
