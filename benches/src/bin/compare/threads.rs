//! The examples that use `zymase::par`, on one thread and on two, and against JAX on two cores.

use std::hint::black_box;
use std::thread;

use anyhow::{Result, ensure};
use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use zymase::par::rayon::ThreadPoolBuilder;
use zymase::par::{self, Rng};
use zymase::{Differentiable, to_flat, value_and_grad};
use zymase_benches::peer::{Data, Installation, Peer};
use zymase_benches::timing::{medians, repeating, verdict};
use zymase_benches::uniform;
use zymase_examples::mlp::{self, Network, Samples};
use zymase_examples::sliced_isl::{self, Batch, Generator, Layer};

const LEAST_SPEED_UP: f64 = 1.7;

pub fn measure(jax: &Installation, rounds: usize) -> Result<()> {
    ensure!(thread::available_parallelism()?.get() >= 2, "the comparison of threads needs two cores");
    generator(jax, rounds)?;
    network(jax, rounds)
}

fn generator(jax: &Installation, rounds: usize) -> Result<()> {
    const DIRECTIONS: usize = 10;
    const POINTS: usize = 1000;
    const RIVALS: usize = 10;
    let layer = |(seed, shape): (u64, (usize, usize))| Layer {
        weight: uniform(seed, shape, -1.7, 1.7) / (shape.1 as f32).sqrt(),
        bias: uniform(seed + 4, (1, shape.0), -0.1, 0.1).remove_axis(Axis(0)),
    };
    let generator = Generator { layers: (0..).zip([(32, 2), (32, 32), (32, 32), (2, 32)]).map(layer).collect() };
    let (data, directions) = (uniform(8, (POINTS, 2), -1.0, 1.0), uniform(9, (DIRECTIONS, 2), -1.0, 1.0));
    let batch = Batch { data: data.view(), directions: directions.view(), rivals: RIVALS, bin_width: 0.1, seed: 0 };
    let draw = |_, rng: &mut Rng| Array2::from_shape_simple_fn((POINTS * RIVALS, 2), || rng.random_range(-2.0..2.0));

    // JAX gets the same noise, drawn beforehand.
    let noise: Array1<f32> = (0..DIRECTIONS).flat_map(|index| draw(index, &mut par::stream(0, index))).collect();
    let noise = noise.into_shape_with_order((DIRECTIONS, POINTS, RIVALS, 2))?;
    let parameters: Vec<Data> =
        generator.layers.iter().flat_map(|layer| [Data::floats(&layer.weight), Data::floats(&layer.bias)]).collect();
    let constants = [Data::floats(&noise), Data::floats(&data), Data::floats(&directions)];
    let call = || value_and_grad(|generator| sliced_isl::loss(generator, batch, draw), black_box(&generator));
    let title = "sliced_isl: 10 directions, 1,000 points, K = 10, f32";
    race(title, jax.start("sliced_isl", 2, &parameters, &constants)?, call, rounds)
}

fn network(jax: &Installation, rounds: usize) -> Result<()> {
    const SAMPLES: usize = 1_000_000;
    let [w1, w2, w3] = [(20, 5), (128, 20), (1, 128)].map(|shape| uniform(shape.0 as u64, shape, -0.3, 0.4));
    let (inputs, targets) = (uniform(2, (SAMPLES, 5), 0.0, 1.0), uniform(3, (1, SAMPLES), 0.0, 1.0));
    let (network, samples) = (Network { w1, w2, w3 }, Samples { inputs: inputs.view(), targets: targets.row(0) });
    let parameters = [&network.w1, &network.w2, &network.w3].map(|weights| Data::floats(weights));
    let jax = jax.start("mlp", 2, &parameters, &[Data::floats(&samples.inputs), Data::floats(&samples.targets)])?;
    let call = || value_and_grad(|network| mlp::on_threads(network, samples), black_box(&network));
    race("mlp: 1,000,000 samples, f32", jax, call, rounds)
}

fn race<T: Differentiable + Send>(
    title: &str,
    mut jax: Peer,
    call: impl Fn() -> T + Sync,
    rounds: usize,
) -> Result<()> {
    let [one, two] = [1, 2].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build());
    let pools = [one?, two?];
    let [alone, shared] = pools.each_ref().map(|pool| to_flat(&pool.install(&call)));
    ensure!(alone == shared, "one thread and two give different results");
    jax.check(alone[0], &alone[1..].to_vec())?;

    let [one, two] = pools.each_ref().map(|pool| repeating(|| pool.install(&call)));
    let [theirs, one, two] = medians([Box::new(|| jax.take_turn()), one, two], rounds)?;
    let [speed_up, lead] = [one, theirs].map(|other| other.div_duration_f64(two));
    let verdicts = [speed_up >= LEAST_SPEED_UP, lead > 1.0].map(verdict);
    println!("\n{title}\n  JAX (jit), 2 cores {theirs:>10.2?}\n  Zymase, 1 thread   {one:>10.2?}");
    println!(
        "  Zymase, 2 threads  {two:>10.2?}  {speed_up:.2}x one thread (at least {LEAST_SPEED_UP}: {})",
        verdicts[0]
    );
    println!("{:31}  {lead:.2}x as fast as JAX (over 1: {})", "", verdicts[1]);
    Ok(())
}
