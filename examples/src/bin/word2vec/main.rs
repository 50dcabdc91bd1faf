//! Trains word embeddings on generated gradients, and prints some nearest neighbours.

#[cfg(feature = "cuda")]
mod on_device;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use ndarray::Array2;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use zymase_examples::device::Device;
use zymase_examples::word2vec::corpus::Corpus;
use zymase_examples::word2vec::loss::{Pairs, row_iterator, scalar_loop, whole_array};
use zymase_examples::word2vec::neighbours::nearest;

const DIMENSIONS: usize = 32;
const PAIRS_PER_STEP: usize = 4096;
const LEARNING_RATE: f64 = 0.02;
const WORDS_SHOWN: usize = 8;

/// Trains word embeddings, and prints some nearest neighbours.
#[derive(Parser)]
struct Options {
    /// Learn from this text file (UTF-8, or UTF-16 with a byte-order mark), not from generated sentences
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,
    /// How the loss is written; all give the same gradient
    #[arg(long, value_enum, default_value = "loop")]
    spelling: Spelling,
    /// Keep everything on `cpu`, `gpu` or `gpu:NUMBER`, with one loss for them all; needs the feature `cuda`
    #[arg(long, conflicts_with = "spelling")]
    device: Option<Device>,
    /// How many batches to train on
    #[arg(long, default_value = "1000")]
    steps: NonZero<u32>,
    /// Seeds the random numbers
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Spelling {
    /// Operations on whole arrays
    Array,
    /// An iterator over rows
    Iterator,
    /// A loop over scalars
    Loop,
}

#[derive(zymase::Differentiable)]
struct Model {
    mid: Array2<f32>,
    ctx: Array2<f32>,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let mut rng = SmallRng::seed_from_u64(options.seed);
    let corpus = match &options.text {
        Some(path) => Corpus::read(path)?,
        None => Corpus::generate(&mut rng),
    };
    println!("Training on {} words, {} of them distinct", corpus.tokens.len(), corpus.words.len());
    let mut table = || Array2::from_shape_simple_fn((corpus.words.len(), DIMENSIONS), || rng.random_range(-0.1..0.1));
    let model = Model { mid: table(), ctx: table() };
    let model = match options.device {
        None => train(&corpus, model, options, &mut rng)?,
        #[cfg(not(feature = "cuda"))]
        Some(device) => match device {},
        #[cfg(feature = "cuda")]
        Some(device) => on_device::train(device, &corpus, &model, options.steps.get(), &mut rng)?,
    };
    print_neighbours(&corpus, &model);
    Ok(())
}

fn train(corpus: &Corpus, mut model: Model, options: &Options, rng: &mut SmallRng) -> Result<Model> {
    let [mut gradient, mut mean, mut variance] = std::array::from_fn(|_| zymase::zeros_like(&model));
    take_steps(options.steps.get(), |rate| {
        zymase::set_zero(&mut gradient);
        let loss = add_gradient(options.spelling, &model, &corpus.sample(PAIRS_PER_STEP, rng), &mut gradient);
        zymase::zip_mut([&mut model, &mut mean, &mut variance], [&gradient], |[p, m, v], [g]| {
            *m = 0.9 * *m + 0.1 * g;
            *v = 0.999 * *v + 0.001 * g * g;
            *p -= rate * *m / (v.sqrt() + 1e-6);
        });
        loss
    })?;
    Ok(model)
}

/// `adam_step` is given a rate that falls to zero, and returns the loss.
fn take_steps(steps: u32, mut adam_step: impl FnMut(f64) -> f32) -> Result<()> {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} steps, {msg}")?;
    let progress = ProgressBar::new(steps.into()).with_style(style);
    let start = Instant::now();
    let (mut first_loss, mut loss) = (None, 0.0);
    for step in 1..=steps {
        let rate = LEARNING_RATE * (1.0 - f64::from(step - 1) / f64::from(steps));
        loss = adam_step(rate * (1.0 - 0.999_f64.powf(step.into())).sqrt() / (1.0 - 0.9_f64.powf(step.into())));
        ensure!(loss.is_finite(), "training diverged at step {step}; try fewer --steps");
        first_loss.get_or_insert(loss);
        progress.set_message(format!("loss {loss:.4}"));
        progress.inc(1);
    }
    progress.finish();
    println!("Loss {:.4} -> {loss:.4} in {steps} steps, {:.1?}", first_loss.unwrap_or(loss), start.elapsed());
    Ok(())
}

fn add_gradient(spelling: Spelling, model: &Model, pairs: &Pairs<f32>, gradient: &mut Model) -> f32 {
    match spelling {
        Spelling::Array => zymase::grad_into(|m| whole_array(&m.mid, &m.ctx, pairs), model, gradient),
        Spelling::Iterator => zymase::grad_into(|m| row_iterator(&m.mid, &m.ctx, pairs), model, gradient),
        Spelling::Loop => zymase::grad_into(|m| scalar_loop(&m.mid, &m.ctx, pairs), model, gradient),
    }
}

/// Shows words spread over the frequent end of the vocabulary, whose embeddings have had the most training.
fn print_neighbours(corpus: &Corpus, model: &Model) {
    println!("\nNearest neighbours");
    let frequent = corpus.words.len().min(400);
    for word in (0..frequent).step_by(frequent.div_ceil(WORDS_SHOWN)) {
        let describe = |(other, similarity): (usize, f32)| format!("{} ({similarity:.2})", corpus.words[other]);
        let neighbours: Vec<_> = nearest(&model.mid, word, 4).into_iter().map(describe).collect();
        println!("{:>12}: {}", corpus.words[word], neighbours.join(", "));
    }
}
