//! Takes the gradient of a 5-20-128-1 network over millions of samples, and reports its time and memory.

use std::fs;
use std::num::NonZero;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use ndarray::{Array1, Array2, NdFloat};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use zymase::{Float, to_flat, value_and_grad};
use zymase_examples::mlp::{Network, Samples, block_by_block, on_threads, sample_by_sample, whole_array};

const WIDTHS: [usize; 4] = [5, 20, 128, 1];

/// Takes the gradient of a small network over very many samples.
#[derive(Parser)]
struct Options {
    /// How many samples to generate
    #[arg(long, default_value = "15728640")]
    samples: NonZero<usize>,
    /// How the loss is written; all give the same gradient
    #[arg(long, value_enum, default_value = "threads")]
    spelling: Spelling,
    /// Then take the gradient in f64 too, and report how far the f32 one is from it
    #[arg(long)]
    compare: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Spelling {
    /// A sum over samples
    Samples,
    /// A sum over blocks, with array operations on each
    Blocks,
    /// The sum over blocks on threads: one for each core, or RAYON_NUM_THREADS
    Threads,
    /// Operations on whole arrays, which need gigabytes for a million samples
    Array,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let narrow = gradient::<f32>(&options)?;
    if let Some(peak) = peak_kilobytes() {
        let input = options.samples.get() * (WIDTHS[0] + 1) * size_of::<f32>();
        println!("peak memory {:.0} MB, of which the input is {:.0} MB", peak * 1024e-6, input as f64 * 1e-6);
    }
    if options.compare {
        let wide = gradient::<f64>(&options)?;
        let error = norm(narrow.iter().zip(&wide).map(|(narrow, wide)| narrow - wide));
        println!("relative error of the f32 gradient {:.1e}", error / norm(wide.into_iter()));
    }
    Ok(())
}

/// The numbers are the same at either width.
fn gradient<T: NdFloat + Float + From<f32>>(options: &Options) -> Result<Vec<f64>> {
    let (mut random, count) = (SmallRng::seed_from_u64(0), options.samples.get());
    let mut draw = |rows: usize, columns: usize, low: f32, high: f32| -> Result<Array2<T>> {
        let (mut numbers, length) = (Vec::new(), rows.saturating_mul(columns));
        numbers.try_reserve_exact(length).context("the samples do not fit in memory")?;
        numbers.extend((0..length).map(|_| <T as From<f32>>::from(random.random_range(low..high))));
        Ok(Array2::from_shape_vec((rows, columns), numbers)?)
    };
    let [w1, w2, w3] = [0, 1, 2].map(|layer| draw(WIDTHS[layer + 1], WIDTHS[layer], -0.3, 0.4));
    let network = Network { w1: w1?, w2: w2?, w3: w3? };
    let inputs = draw(count, WIDTHS[0], 0.0, 1.0)?;
    let targets: Array1<T> = draw(count, 1, 0.0, 1.0)?.into_shape_with_order(count)?;
    let samples = Samples { inputs: inputs.view(), targets: targets.view() };

    let start = Instant::now();
    let (loss, gradient) = match options.spelling {
        Spelling::Samples => value_and_grad(|network| sample_by_sample(network, samples), &network),
        Spelling::Blocks => value_and_grad(|network| block_by_block(network, samples), &network),
        Spelling::Threads => value_and_grad(|network| on_threads(network, samples), &network),
        Spelling::Array => value_and_grad(|network| whole_array(network, samples), &network),
    };
    let (time, gradient) = (start.elapsed(), to_flat(&gradient));
    let (bits, length) = (8 * size_of::<T>(), norm(gradient.iter().copied()));
    println!("f{bits}: loss {loss:.6}, gradient of norm {length:.6}, {count} samples in {time:.1?}");
    Ok(gradient)
}

fn norm(entries: impl Iterator<Item = f64>) -> f64 {
    entries.map(|entry| entry * entry).sum::<f64>().sqrt()
}

fn peak_kilobytes() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()
}
