//! The examples' losses on a GPU, against themselves and against JAX and PyTorch on the same card.

use std::hint::black_box;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, thread};

use anyhow::{Result, ensure};
use clap::Parser;
use ndarray::Axis;
use zymase::gpu::{Device, Matrix};
use zymase::{Differentiable, to_flat, value_and_grad};
use zymase_benches::peer::{Data, Installation};
use zymase_benches::timing::{Contender, medians, medians_of, repeating, verdict};
use zymase_benches::{Workload, uniform};
use zymase_examples::spectral_norm::{self, Spelling};
use zymase_examples::{mlp, word2vec};

const MOST_OVER_LOSS: f64 = 3.0;
const MOST_MB_OVER_INPUT: usize = 500;
const MOST_ERROR: f64 = 1e-4;
const ALL_SAMPLES: usize = 15_728_640;
/// The peers keep every activation.
const PEERS_SAMPLES: usize = 1_000_000;

/// Times the examples' losses on a GPU, and beside JAX and PyTorch if Python has them.
#[derive(Parser)]
struct Options {
    /// `gpu`, `gpu:NUMBER`, or `cpu` to try it without a card
    #[arg(long, default_value = "gpu")]
    device: Device,
    /// How many turns each contender takes; the median is reported
    #[arg(long, default_value = "21")]
    rounds: NonZero<usize>,
    /// The interpreter that has the peers
    #[arg(long, default_value = "python3")]
    python: PathBuf,
}

struct Bench {
    device: Device,
    rounds: usize,
    peers: Vec<Installation>,
}

fn main() -> Result<()> {
    let Options { device, rounds, python } = Options::parse();
    ensure!(!cfg!(debug_assertions), "timings need a release build: add --release");
    println!("On {device}, in f32 without TF32. Each call is timed to its completion.");
    let peers = Installation::found(&python, device.number(), &env::current_exe()?.with_file_name("peer"));
    if peers.is_empty() {
        println!("{} has neither JAX nor PyTorch.", python.display());
    }
    let bench = Bench { device, rounds: rounds.get(), peers };
    // It goes first, while nothing else of this run is on the card.
    bench.network(ALL_SAMPLES)?;
    bench.network(PEERS_SAMPLES)?;
    bench.embeddings()?;
    bench.penalised_layer()
}

/// What JAX and PyTorch are given.
struct Task<'a> {
    loss: &'a str,
    parameters: &'a [Data],
    constants: &'a [Data],
}

impl Bench {
    fn network(&self, count: usize) -> Result<()> {
        use mlp::on_device::{Network, Samples, loss};

        println!("\nmlp: {count} samples");
        let [w1, w2, w3] = [(20, 5), (128, 20), (1, 128)].map(|shape| uniform(shape.0 as u64, shape, -0.3, 0.4));
        let parameters = [&w1, &w2, &w3].map(|weights| Data::floats(weights));
        let (inputs, targets) = (uniform(2, (count, 5), 0.0, 1.0), uniform(3, (1, count), 0.0, 1.0));
        let (weights, idle) = (mlp::Network { w1, w2, w3 }, self.megabytes_in_use()?);
        let upload = |device| -> Result<_> {
            let samples = Samples::upload(device, mlp::Samples { inputs: inputs.view(), targets: targets.row(0) })?;
            Ok((Network::<f32, 5, 20, 128>::upload(device, &weights)?, samples))
        };
        let with_gradient = |(network, samples): &(_, _)| value_and_grad(|it| loss(it, samples), network);
        let on_device = upload(self.device)?;
        let (value, both) = (|| loss(black_box(&on_device.0), &on_device.1), || with_gradient(&on_device));
        if count == PEERS_SAMPLES {
            let constants = &[Data::floats(&inputs), Data::floats(&targets.row(0))];
            return self.race(&Task { loss: "mlp", parameters: &parameters, constants }, value, both);
        }
        print_own(medians([self.completing(value), self.completing(both)], self.rounds)?);
        let (used, input) = (self.megabytes_in_use()? - idle, (inputs.len() + targets.len()) * 4 / 1_000_000);
        let is_met = verdict(used <= input + MOST_MB_OVER_INPUT);
        println!("  {used} MB of the card, for {input} MB of input (at most {MOST_MB_OVER_INPUT} more: {is_met})");
        println!("  {idle} MB were in use before, by the driver's context and any other program");

        let (ours, on_cpu) = (to_flat(&both()), to_flat(&with_gradient(&upload(Device::cpu())?)));
        let error = |(ours, theirs): (&f64, &f64)| if ours == theirs { 0.0 } else { (ours / theirs - 1.0).abs() };
        let worst = ours.iter().zip(&on_cpu).map(error).max_by(f64::total_cmp).unwrap_or_default();
        println!("  the worst entry differs from the CPU's by {worst:.0e}");
        ensure!(worst <= MOST_ERROR, "the GPU and the CPU must agree to {MOST_ERROR}");
        ensure!(ours == to_flat(&both()), "two calls give different gradients");
        Ok(())
    }

    fn embeddings(&self) -> Result<()> {
        use word2vec::on_device::{Pairs, loss};

        println!("\nword2vec: 20,000 pairs, 100,277 x 64 tables");
        let workload = Workload::large();
        let (parameters, constants) = &Data::of_word2vec(&workload);
        let [mid, ctx] = [&workload.mid, &workload.ctx].map(|table| Matrix::upload(self.device, table));
        let pairs = Pairs::upload(self.device, &workload.pairs);
        let both = || value_and_grad(|mid| loss(mid, &ctx, &pairs), &mid);
        let task = Task { loss: "word2vec", parameters, constants };
        self.race(&task, || loss(black_box(&mid), &ctx, &pairs), both)
    }

    fn penalised_layer(&self) -> Result<()> {
        use spectral_norm::on_device::{Batch, Layer, loss};

        println!("\nspectral_norm: 256 x 256, batch 64");
        let (weight, bias) = (uniform(0, (256, 256), -0.1, 0.1), uniform(1, (1, 256), -0.1, 0.1).remove_axis(Axis(0)));
        let [inputs, targets] = [2, 3].map(|seed| uniform(seed, (256, 64), -1.0, 1.0));
        let parameters = &[Data::floats(&weight), Data::floats(&bias)];
        let constants = &[Data::floats(&inputs), Data::floats(&targets)];
        let layer = Layer::upload(self.device, &spectral_norm::Layer { weight, bias });
        let batch = Batch::upload(self.device, &spectral_norm::Batch { inputs, targets });
        let both = || value_and_grad(|layer| loss(layer, &batch, Spelling::Maximum), &layer);
        let task = Task { loss: "spectral_norm", parameters, constants };
        self.race(&task, || loss(black_box(&layer), &batch, Spelling::Maximum), both)
    }

    fn race<V, B: Differentiable>(&self, task: &Task<'_>, value: impl Fn() -> V, both: impl Fn() -> B) -> Result<()> {
        let (ours, threads) = (to_flat(&both()), thread::available_parallelism()?.get());
        let (mut contenders, mut errors) = (vec![self.completing(value), self.completing(both)], Vec::new());
        for installation in &self.peers {
            let mut peer = installation.start(task.loss, threads, task.parameters, task.constants)?;
            let error = peer.distance(ours[0], &ours[1..])?;
            ensure!(error <= 1e-3, "{}'s loss or gradient differs from ours by {error:.1e}", installation.name);
            contenders.push(Box::new(move || peer.take_turn()));
            errors.push(error);
        }
        let times = medians_of(&mut contenders, self.rounds)?;
        print_own([times[0], times[1]]);
        for ((peer, time), error) in self.peers.iter().zip(&times[2..]).zip(errors) {
            let lead = time.div_duration_f64(times[1]);
            let is_met = verdict(lead >= 1.0);
            println!(
                "  {:22}{time:>10.2?}  {lead:.2}x our gradient (at least 1: {is_met}); agrees to {error:.0e}",
                peer.name
            );
        }
        Ok(())
    }

    fn completing<'a, R>(&self, call: impl Fn() -> R + 'a) -> Contender<'a> {
        let device = self.device;
        repeating(move || (call(), device.synchronize().expect("no kernel fails")))
    }

    /// The driver keeps what it has set aside for kernels, and the pool what it has lent, so this is the peak.
    fn megabytes_in_use(&self) -> Result<usize> {
        if self.device.number().is_none() {
            return Ok(0);
        }
        // It makes the card current on this thread.
        self.device.synchronize()?;
        let (free, total) = cudarc::driver::result::mem_get_info()?;
        Ok((total - free) / 1_000_000)
    }
}

fn print_own([loss, gradient]: [Duration; 2]) {
    let ratio = gradient.div_duration_f64(loss);
    let verdict = verdict(ratio <= MOST_OVER_LOSS);
    println!("  {:22}{loss:>10.2?}", "Zymase's loss");
    println!(
        "  {:22}{gradient:>10.2?}  {ratio:.2}x its loss (at most {MOST_OVER_LOSS}: {verdict})",
        "Zymase's gradient"
    );
}
