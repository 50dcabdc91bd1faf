//! The sliced invariant statistical loss, which trains a generator with no discriminator.
//!
//! Along any direction, the rank of a true point among `K` generated ones is uniform if the two distributions agree.
//! The loss is how far a smooth histogram of those ranks is from uniform, in the mean over some directions.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, NdFloat};
use zymase::Float;
use zymase::par::{self, Rng};

use crate::ranks::World;

/// True points in a block: few enough that the activations of their generated ones stay in cache.
const BLOCK: usize = 25;
const SHARPNESS: f64 = 10.0;

#[derive(Clone, zymase::Differentiable)]
pub struct Layer<T> {
    /// One row for each output.
    pub weight: Array2<T>,
    pub bias: Array1<T>,
}

/// Dense layers, with ELU between them.
#[derive(Clone, zymase::Differentiable)]
pub struct Generator<T> {
    pub layers: Vec<Layer<T>>,
}

/// The constants of one step. Each array has a row for each point or direction.
#[derive(Clone, Copy)]
pub struct Batch<'a, T> {
    pub data: ArrayView2<'a, T>,
    pub directions: ArrayView2<'a, T>,
    /// `K`: how many generated points each true one is ranked among.
    pub rivals: usize,
    /// The standard deviation of the kernel that puts a rank into bins.
    pub bin_width: T,
    pub seed: u64,
}

fn number<T: NdFloat>(value: f64) -> T {
    T::from(value).expect("any number fits a float")
}

/// A branch around `exp` would be mispredicted half of the time.
fn elu<T: NdFloat>(value: T) -> T {
    let below = if value > T::zero() { T::zero() } else { value };
    (value - below) + (below.exp() - T::one())
}

impl<T: NdFloat> Layer<T> {
    fn apply(&self, inputs: ArrayView2<'_, T>) -> Array2<T> {
        inputs.dot(&self.weight.t()) + &self.bias
    }
}

impl<T: NdFloat> Generator<T> {
    /// A point for each row of noise.
    pub fn generate(&self, noise: ArrayView2<'_, T>) -> Array2<T> {
        let (first, rest) = self.layers.split_first().expect("a generator has a layer");
        rest.iter().fold(first.apply(noise), |hidden, layer| layer.apply(hidden.mapv_into(elu).view()))
    }
}

/// `draw(direction, rng)` gives `K` rows of noise for each true point.
pub fn loss<T: NdFloat + Float>(
    generator: &Generator<T>,
    batch: Batch<'_, T>,
    draw: impl Fn(usize, &mut Rng) -> Array2<T> + Sync,
) -> T {
    let count = batch.directions.nrows();
    total(generator, batch, 0..count, draw) / number(count as f64)
}

/// The same, with each rank taking its share of the directions and drawing only their noise.
pub fn loss_on_ranks<T: NdFloat + Float>(
    generator: &Generator<T>,
    batch: Batch<'_, T>,
    draw: impl Fn(usize, &mut Rng) -> Array2<T> + Sync,
    world: World,
) -> T {
    let count = batch.directions.nrows();
    world.all_reduce(&total(generator, batch, world.share(count), draw)) / number(count as f64)
}

fn total<T: NdFloat + Float>(
    generator: &Generator<T>,
    batch: Batch<'_, T>,
    directions: Range<usize>,
    draw: impl Fn(usize, &mut Rng) -> Array2<T> + Sync,
) -> T {
    par::sum(directions.len(), |offset| {
        let index = directions.start + offset;
        along(generator, batch, batch.directions.row(index), draw(index, &mut par::stream(batch.seed, index)).view())
    })
}

fn along<T: NdFloat>(
    generator: &Generator<T>,
    batch: Batch<'_, T>,
    direction: ArrayView1<'_, T>,
    noise: ArrayView2<'_, T>,
) -> T {
    let (observed, mut histogram) = (batch.data.dot(&direction), vec![T::zero(); batch.rivals + 1]);
    let blocks = observed.axis_chunks_iter(Axis(0), BLOCK).zip(noise.axis_chunks_iter(Axis(0), BLOCK * batch.rivals));
    for (observed, noise) in blocks {
        let generated = generator.generate(noise).dot(&direction).to_vec();
        for (&point, rivals) in observed.iter().zip(generated.chunks_exact(batch.rivals)) {
            let is_below = |&rival: &T| (T::one() + ((rival - point) * number(SHARPNESS)).exp()).recip();
            let rank = rivals.iter().map(is_below).fold(T::zero(), |rank, step| rank + step);
            for (bin, height) in histogram.iter_mut().enumerate() {
                *height += (((rank - number(bin as f64)) / batch.bin_width).powi(2) * number(-0.5)).exp();
            }
        }
    }
    let (area, uniform) = (histogram.iter().fold(T::zero(), |sum, &it| sum + it), number(1.0 / histogram.len() as f64));
    histogram.iter().fold(T::zero(), |sum, &height| sum + (height / area - uniform).powi(2))
}
