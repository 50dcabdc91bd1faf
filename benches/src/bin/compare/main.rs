//! Times Zymase, JAX and a hand-written gradient in one run, and prints the ratios beside their targets.
//!
//! `cargo ad run --release -p zymase-benches`

mod calls;
mod edits;
mod equalities;
mod modes;
mod project;
mod ranks;
mod rules;
mod simulation;
mod sizes;
mod threads;

use std::num::NonZero;
use std::path::Path;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use zymase_benches::{peer, target_folder};

/// Times Zymase, JAX and a hand-written gradient in one run.
#[derive(Parser)]
struct Options {
    /// Which comparisons to run
    #[arg(value_enum, default_values = ["small", "large", "edit"])]
    parts: Vec<Part>,
    /// How many turns each contender takes at calls; the median is reported
    #[arg(long, default_value = "21")]
    rounds: NonZero<usize>,
    /// How many times each loss is edited; the median is reported
    #[arg(long, default_value = "5")]
    edits: NonZero<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// value_and_grad of 100 pairs, against JAX
    Small,
    /// A warm grad_into of 20,000 pairs, against hand-written code
    Large,
    /// From an edit of the loss to the first gradient, against plain cargo
    Edit,
    /// Forward mode, batches, Hessian products and a sparse Jacobian
    Modes,
    /// Gradients that check their equalities, against the same with no checks
    Equalities,
    /// A product, spectral_norm and mlp by blocks, against JAX on one core
    Rules,
    /// sliced_isl and mlp on one thread and on two, against JAX on two cores
    Threads,
    /// mlp and sliced_isl on one MPI rank and on two
    Ranks,
    /// A long simulation with checkpoints, against hand-written ones
    Simulation,
    /// Build time and memory at 3,000 and 30,000 statements, which takes minutes
    Size,
}

fn main() -> Result<()> {
    let options = Options::parse();
    ensure!(!cfg!(debug_assertions), "timings need a release build: add --release");
    let target = &target_folder()?;
    let jax = || peer::Installation::jax(&target.join("compare"));
    for part in options.parts {
        match part {
            Part::Small => calls::small(&jax()?, options.rounds.get())?,
            Part::Large => calls::large(&jax()?, options.rounds.get())?,
            Part::Modes => modes::measure(options.rounds.get())?,
            Part::Equalities => equalities::measure(options.rounds.get())?,
            Part::Rules => rules::measure(&jax()?, options.rounds.get())?,
            Part::Threads => threads::measure(&jax()?, options.rounds.get())?,
            Part::Ranks => ranks::measure(target, options.rounds.get())?,
            Part::Simulation => simulation::measure(options.rounds.get())?,
            Part::Size => sizes::measure(target)?,
            Part::Edit => edits::compare(&jax()?, target, options.edits.get())?,
        }
    }
    Ok(())
}

fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this package is in the workspace")
}
