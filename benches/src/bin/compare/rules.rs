//! Gradients that go through the rules of products and factorisations, on one thread.

use std::hint::black_box;

use anyhow::{Result, ensure};
use ndarray::NdFloat;
use zymase::{Float, value_and_grad};
use zymase_benches::peer::{Data, Installation, Peer};
use zymase_benches::timing::{Contender, medians, repeating, verdict};
use zymase_benches::uniform;
use zymase_examples::mlp::{self, Network, Samples};
use zymase_examples::spectral_norm::{self, Batch, Layer, Spelling};

const MOST_OVER_PRODUCT: f64 = 3.3;
const SAMPLES: usize = 1_000_000;

pub fn measure(jax: &Installation, rounds: usize) -> Result<()> {
    println!("\nThe gradient in both operands of a weighted sum of a 512 x 512 product");
    product::<f32>(rounds)?;
    product::<f64>(rounds)?;
    penalised_layer(jax, rounds)?;
    network(jax, rounds)
}

fn product<T: NdFloat + Float + From<f32>>(rounds: usize) -> Result<()> {
    let [a, b, seed] = [0, 1, 2].map(|seed| uniform(seed, (512, 512), -1.0, 1.0).mapv(<T as From<f32>>::from));
    let gradient = || zymase::grad(|(a, b)| (a.dot(*b) * &seed).sum(), black_box(&(&a, &b)));
    let with_seed = || zymase::vjp(|(a, b)| a.dot(*b), black_box(&(&a, &b)), &seed).1;
    for (da, db) in [gradient(), with_seed()] {
        let mut errors = (da - seed.dot(&b.t())).into_iter().chain(db - a.t().dot(&seed));
        ensure!(errors.all(|error| error.abs() < 1e-3.into()), "the gradient of a product is wrong");
    }
    let [alone, times @ ..] =
        medians([repeating(|| black_box(&a).dot(&b)), repeating(gradient), repeating(with_seed)], rounds)?;
    let [ratio, seeded] = times.map(|time| time.div_duration_f64(alone));
    let (bits, verdict) = (8 * size_of::<T>(), verdict(ratio <= MOST_OVER_PRODUCT));
    println!(
        "  f{bits}  {ratio:.2}x the product of {alone:.2?} (at most {MOST_OVER_PRODUCT}: {verdict}); by vjp, {seeded:.2}x"
    );
    Ok(())
}

fn penalised_layer(jax: &Installation, rounds: usize) -> Result<()> {
    let layer =
        Layer { weight: uniform(0, (256, 256), -0.1, 0.1), bias: uniform(1, (1, 256), -0.1, 0.1).row(0).to_owned() };
    let batch = Batch { inputs: uniform(2, (256, 64), -1.0, 1.0), targets: uniform(3, (256, 64), -1.0, 1.0) };
    let parameters = [Data::floats(&layer.weight), Data::floats(&layer.bias)];
    let jax =
        jax.start("spectral_norm", 1, &parameters, &[Data::floats(&batch.inputs), Data::floats(&batch.targets)])?;
    let call = || value_and_grad(|layer| spectral_norm::loss(layer, &batch, Spelling::Maximum), black_box(&layer));
    let (value, gradient) = call();
    jax.check(value.into(), &gradient)?;
    race("spectral_norm: 256 x 256, batch 64, f32", jax, repeating(call), 1.0, rounds)
}

fn network(jax: &Installation, rounds: usize) -> Result<()> {
    let [w1, w2, w3] = [(20, 5), (128, 20), (1, 128)].map(|shape| uniform(shape.0 as u64, shape, -0.3, 0.4));
    let (inputs, targets) = (uniform(2, (SAMPLES, 5), 0.0, 1.0), uniform(3, (1, SAMPLES), 0.0, 1.0));
    let (network, samples) = (Network { w1, w2, w3 }, Samples { inputs: inputs.view(), targets: targets.row(0) });
    let parameters = [&network.w1, &network.w2, &network.w3].map(|weights| Data::floats(weights));
    let jax = jax.start("mlp", 1, &parameters, &[Data::floats(&samples.inputs), Data::floats(&samples.targets)])?;
    let call = || value_and_grad(|network| mlp::block_by_block(network, samples), black_box(&network));
    let (value, gradient) = call();
    jax.check(value, &gradient)?;
    race("mlp by blocks: 1,000,000 samples, f32", jax, repeating(call), 1.5, rounds)
}

fn race(title: &str, mut jax: Peer, ours: Contender<'_>, least: f64, rounds: usize) -> Result<()> {
    let [theirs, ours] = medians([Box::new(|| jax.take_turn()), ours], rounds)?;
    let ratio = theirs.div_duration_f64(ours);
    println!("\n{title}\n  JAX (jit) {theirs:>10.2?}");
    println!("  Zymase    {ours:>10.2?}  {ratio:.2}x as fast (at least {least}: {})", verdict(ratio >= least));
    Ok(())
}
