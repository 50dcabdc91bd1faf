//! Takes the gradient of a 5-20-128-1 network over millions of samples, and reports its time and memory.
//!
//! With the feature `mpi` it runs under `mpirun`, and each rank holds only its share of the samples. There
//! `--device gpu` gives each rank a card of its own.

use std::fs;
use std::num::NonZero;
use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use ndarray::{Array1, Array2};
use rand::RngExt;
#[cfg(feature = "cuda")]
use zymase::gpu::Real;
use zymase::{Owned, par, to_flat, value_and_grad};
use zymase_examples::device::Device;
use zymase_examples::mlp::{Network, Samples, block_by_block, on_ranks, sample_by_sample, whole_array};
use zymase_examples::ranks::{World, world};

const WIDTHS: [usize; 4] = [5, 20, 128, 1];

#[cfg(not(feature = "cuda"))]
trait Real: ndarray::NdFloat + zymase::Float {}
#[cfg(not(feature = "cuda"))]
impl<T: ndarray::NdFloat + zymase::Float> Real for T {}

/// Takes the gradient of a small network over very many samples.
#[derive(Parser)]
struct Options {
    /// How many samples to generate
    #[arg(long, default_value = "15728640")]
    samples: NonZero<usize>,
    /// How the loss is written; all give the same gradient
    #[arg(long, value_enum, default_value = "threads")]
    spelling: Spelling,
    /// Keep everything on `cpu`, `gpu` or `gpu:NUMBER`, with one loss for them all; needs the feature `cuda`
    #[arg(long, conflicts_with = "spelling")]
    device: Option<Device>,
    /// Then take the gradient in f64 too, and report how far the f32 one is from it
    #[arg(long)]
    compare: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Spelling {
    /// A sum over samples
    Samples,
    /// A sum over blocks, with array operations on each
    Blocks,
    /// The sum over blocks on every rank's threads: one for each core, or RAYON_NUM_THREADS
    Threads,
    /// Operations on whole arrays, which need gigabytes for a million samples
    Array,
}

fn main() -> Result<()> {
    let (options, world) = (Options::parse(), world());
    ensure!(world.size() == 1 || options.spelling == Spelling::Threads, "only `--spelling threads` spans ranks");
    let narrow = gradient::<f32>(&options, world)?;
    if let Some(peak) = peak_kilobytes() {
        let input = (world.share(options.samples.get()).len() * (WIDTHS[0] + 1) * size_of::<f32>()) as f64;
        let (rank, peak, input) = (world.rank(), peak * 1024e-6, input * 1e-6);
        println!("rank {rank}: peak memory {peak:.0} MB, of which the input is {input:.0} MB");
    }
    if options.compare {
        let wide = gradient::<f64>(&options, world)?;
        let error = norm(narrow.iter().zip(&wide).map(|(narrow, wide)| narrow - wide));
        if world.rank() == 0 {
            println!("relative error of the f32 gradient {:.1e}", error / norm(wide.into_iter()));
        }
    }
    Ok(())
}

/// Each row has a stream of its own, so the numbers are the same at either width and on any number of ranks.
fn draw<T: From<f32>>(seed: u64, rows: Range<usize>, columns: usize, range: Range<f32>) -> Result<Array2<T>> {
    let (mut numbers, shape) = (Vec::new(), (rows.len(), columns));
    numbers.try_reserve_exact(rows.len().saturating_mul(columns)).context("the samples do not fit in memory")?;
    for mut random in rows.map(|row| par::stream(seed, row)) {
        numbers.extend((0..columns).map(|_| T::from(random.random_range(range.clone()))));
    }
    Ok(Array2::from_shape_vec(shape, numbers)?)
}

fn gradient<T: Real + From<f32>>(options: &Options, world: World) -> Result<Vec<f64>> {
    let share = world.share(options.samples.get());
    let [w1, w2, w3] = [0, 1, 2].map(|layer| draw(layer as u64, 0..WIDTHS[layer + 1], WIDTHS[layer], -0.3..0.4));
    let network = Network { w1: w1?, w2: w2?, w3: w3? };
    let inputs = draw(3, share.clone(), WIDTHS[0], 0.0..1.0)?;
    let targets: Array1<T> = draw(4, share.clone(), 1, 0.0..1.0)?.into_shape_with_order(share.len())?;
    let samples = Samples { inputs: inputs.view(), targets: targets.view() };

    match options.device {
        None => Ok(report::<T, _>(options, world, || match options.spelling {
            Spelling::Samples => value_and_grad(|network| sample_by_sample(network, samples), &network),
            Spelling::Blocks => value_and_grad(|network| block_by_block(network, samples), &network),
            Spelling::Threads => value_and_grad(|network| on_ranks(network, samples, world), &network),
            Spelling::Array => value_and_grad(|network| whole_array(network, samples), &network),
        })),
        #[cfg(not(feature = "cuda"))]
        Some(device) => match device {},
        #[cfg(feature = "cuda")]
        Some(device) => {
            use zymase_examples::mlp::on_device::{Network, Samples, on_ranks};

            println!("rank {}: running on {device}", world.rank());
            let network = Network::<T, { WIDTHS[0] }, { WIDTHS[1] }, { WIDTHS[2] }>::upload(device, &network)?;
            let samples = Samples::upload(device, samples)?;
            Ok(report::<T, _>(options, world, || value_and_grad(|it| on_ranks(it, &samples, world), &network)))
        }
    }
}

/// Times this rank's gradient and its sum over the ranks, and returns that sum.
fn report<T, G: Owned + 'static>(options: &Options, world: World, evaluate: impl FnOnce() -> (f64, G)) -> Vec<f64> {
    let start = Instant::now();
    let (loss, mut gradient) = evaluate();
    world.sum_gradient(&mut gradient);
    // Reading it waits for a GPU.
    let (gradient, time) = (to_flat(&gradient), start.elapsed());
    let (bits, length, count) = (8 * size_of::<T>(), norm(gradient.iter().copied()), options.samples);
    if world.rank() == 0 {
        println!("f{bits}: loss {loss:.6}, gradient of norm {length:.6}, {count} samples in {time:.1?}");
    }
    gradient
}

fn norm(entries: impl Iterator<Item = f64>) -> f64 {
    entries.map(|entry| entry * entry).sum::<f64>().sqrt()
}

fn peak_kilobytes() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?.parse().ok()
}
