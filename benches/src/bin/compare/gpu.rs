//! The examples' losses on a GPU, against themselves and against JAX and PyTorch on the same card.

use std::hint::black_box;
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use ndarray::Axis;
use zymase::gpu::{Device, Matrix};
use zymase::{Differentiable, to_flat, value_and_grad};
use zymase_benches::Workload;
use zymase_examples::spectral_norm::{self, Spelling};
use zymase_examples::{mlp, word2vec};

use crate::peer::{Data, Installation, Platform};
use crate::rules::uniform;
use crate::timing::{Contender, medians, repeating, verdict};

const MOST_OVER_LOSS: f64 = 3.0;
const MOST_BYTES_OVER_INPUT: usize = 1_000_000_000;
const ALL_SAMPLES: usize = 15_728_640;
/// The peers keep every activation.
const PEERS_SAMPLES: usize = 1_000_000;

#[derive(clap::Args)]
pub struct Choices {
    /// Where the part `gpu` runs, with its peers: `gpu`, `gpu:NUMBER`, or `cpu` to try it without a card
    #[arg(long, default_value = "gpu")]
    device: String,
    /// Give mlp a thousandth of its samples and allow any build, which only shows that the part `gpu` runs
    #[arg(long)]
    pub trial: bool,
}

struct Bench {
    device: Device,
    rounds: usize,
}

pub fn measure(options: &Choices, folder: &Path, rounds: usize) -> Result<()> {
    let (device, divisor): (Device, _) = (options.device.parse()?, if options.trial { 1000 } else { 1 });
    println!("On {device}, in f32 without TF32. Each call is timed to its completion.");
    if options.trial || device.number().is_none() {
        println!("This is a rehearsal: the targets are for full sizes on a GPU.");
    }
    let bench = Bench { device, rounds };
    // It goes first, while nothing else of this run is on the card.
    bench.network(ALL_SAMPLES / divisor, None)?;
    let platform = device.number().map_or(Platform::Cpu, Platform::Gpu);
    let peers = [Installation::jax(folder, platform)?, Installation::torch(folder, platform)?];
    bench.network(PEERS_SAMPLES / divisor, Some(&peers))?;
    bench.embeddings(&peers)?;
    bench.penalised_layer(&peers)
}

/// What JAX and PyTorch are given.
struct Task<'a> {
    loss: &'a str,
    parameters: &'a [Data],
    constants: &'a [Data],
    must_lead: bool,
}

impl Bench {
    fn network(&self, count: usize, peers: Option<&[Installation; 2]>) -> Result<()> {
        use mlp::on_device::{Network, Samples, loss};

        println!("\nmlp: {count} samples");
        let [w1, w2, w3] = [(20, 5), (128, 20), (1, 128)].map(|shape| uniform(shape.0 as u64, shape, -0.3, 0.4));
        let parameters = [&w1, &w2, &w3].map(|weights| Data::floats(weights));
        let network = Network::<f32, 5, 20, 128>::upload(self.device, &mlp::Network { w1, w2, w3 })?;
        let (inputs, targets) = (uniform(2, (count, 5), 0.0, 1.0), uniform(3, (1, count), 0.0, 1.0));
        let samples = Samples::upload(self.device, mlp::Samples { inputs: inputs.view(), targets: targets.row(0) })?;
        let (value, both) =
            (|| loss(black_box(&network), &samples), || value_and_grad(|it| loss(it, &samples), &network));
        let Some(peers) = peers else {
            print_own(medians([self.completing(value), self.completing(both)], self.rounds)?);
            return self.print_memory((inputs.len() + targets.len()) * size_of::<f32>());
        };
        let constants = &[Data::floats(&inputs), Data::floats(&targets.row(0))];
        self.race(peers, &Task { loss: "mlp", parameters: &parameters, constants, must_lead: true }, value, both)
    }

    fn embeddings(&self, peers: &[Installation; 2]) -> Result<()> {
        use word2vec::on_device::{Pairs, loss};

        println!("\nword2vec: 20,000 pairs, 100,277 x 64 tables");
        let workload = Workload::large();
        let (parameters, constants) = &Data::of_word2vec(&workload);
        let [mid, ctx] = [&workload.mid, &workload.ctx].map(|table| Matrix::upload(self.device, table));
        let pairs = Pairs::upload(self.device, &workload.pairs);
        let both = || value_and_grad(|mid| loss(mid, &ctx, &pairs), &mid);
        let task = Task { loss: "word2vec", parameters, constants, must_lead: true };
        self.race(peers, &task, || loss(black_box(&mid), &ctx, &pairs), both)
    }

    fn penalised_layer(&self, peers: &[Installation; 2]) -> Result<()> {
        use spectral_norm::on_device::{Batch, Layer, loss};

        println!("\nspectral_norm: 256 x 256, batch 64");
        let (weight, bias) = (uniform(0, (256, 256), -0.1, 0.1), uniform(1, (1, 256), -0.1, 0.1).remove_axis(Axis(0)));
        let [inputs, targets] = [2, 3].map(|seed| uniform(seed, (256, 64), -1.0, 1.0));
        let parameters = &[Data::floats(&weight), Data::floats(&bias)];
        let constants = &[Data::floats(&inputs), Data::floats(&targets)];
        let layer = Layer::upload(self.device, &spectral_norm::Layer { weight, bias });
        let batch = Batch::upload(self.device, &spectral_norm::Batch { inputs, targets });
        let both = || value_and_grad(|layer| loss(layer, &batch, Spelling::Maximum), &layer);
        let task = Task { loss: "spectral_norm", parameters, constants, must_lead: false };
        self.race(peers, &task, || loss(black_box(&layer), &batch, Spelling::Maximum), both)
    }

    fn race<V, B: Differentiable>(
        &self,
        peers: &[Installation; 2],
        task: &Task<'_>,
        value: impl Fn() -> V,
        both: impl Fn() -> B,
    ) -> Result<()> {
        let (ours, threads) = (to_flat(&both()), thread::available_parallelism()?.get());
        let start = |installation: &Installation| {
            let mut peer = installation.start(task.loss, threads, task.parameters, task.constants)?;
            let error = peer.distance(ours[0], &ours[1..])?;
            ensure!(error <= 1e-3, "{}'s loss or gradient differs from ours by {error:.1e}", installation.name);
            Ok((peer, error))
        };
        let ((mut jax, jax_error), (mut torch, torch_error)) = (start(&peers[0])?, start(&peers[1])?);
        let contenders: [Contender<'_>; 4] = [
            self.completing(value),
            self.completing(both),
            Box::new(|| jax.take_turn()),
            Box::new(|| torch.take_turn()),
        ];
        let [loss, gradient, theirs @ ..] = medians(contenders, self.rounds)?;
        print_own([loss, gradient]);
        for ((peer, time), error) in peers.iter().zip(theirs).zip([jax_error, torch_error]) {
            let lead = time.div_duration_f64(gradient);
            let target = if task.must_lead { format!(" (over 1: {})", verdict(lead > 1.0)) } else { String::new() };
            println!("  {:18}{time:>10.2?}  {lead:.2}x our gradient{target}; agrees to {error:.0e}", peer.name);
        }
        Ok(())
    }

    fn completing<'a, R>(&self, call: impl Fn() -> R + 'a) -> Contender<'a> {
        let device = self.device;
        repeating(move || (call(), device.synchronize().expect("no kernel fails")))
    }

    /// The driver keeps what it has set aside for kernels, and the pool what it has lent, so this is the peak.
    fn print_memory(&self, input: usize) -> Result<()> {
        if self.device.number().is_some() {
            // It makes the card current on this thread.
            self.device.synchronize()?;
            let (free, total) = cudarc::driver::result::mem_get_info()?;
            let [used_mb, input_mb] = [total - free, input].map(|bytes| bytes / 1_000_000);
            let verdict = verdict(total - free <= input + MOST_BYTES_OVER_INPUT);
            println!(
                "  {used_mb} MB of the card in use, by any program (at most 1 GB over {input_mb} MB of input: {verdict})"
            );
        }
        Ok(())
    }
}

fn print_own([loss, gradient]: [Duration; 2]) {
    let ratio = gradient.div_duration_f64(loss);
    let verdict = verdict(ratio <= MOST_OVER_LOSS);
    println!("  {:18}{loss:>10.2?}", "Zymase's loss");
    println!(
        "  {:18}{gradient:>10.2?}  {ratio:.2}x its loss (at most {MOST_OVER_LOSS}: {verdict})",
        "Zymase's gradient"
    );
}
