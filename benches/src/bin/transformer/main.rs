//! Times the gradient of a small transformer against the same model in JAX, each on one core.
//!
//! `cargo ad run --release -p zymase-benches --no-default-features --bin transformer`

mod model;

use std::hint::black_box;

use anyhow::{Result, ensure};
use model::{LENGTH, Transformer};
use zymase::{to_flat, value_and_grad};
use zymase_benches::peer::{Data, Installation};
use zymase_benches::target_folder;
use zymase_benches::timing::{medians, repeating, verdict};

const VOCABULARY: usize = 76;
const SEQUENCES: usize = 8;

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "timings need a release build: add --release");
    let text: Vec<usize> = (0..SEQUENCES * (LENGTH + 1)).map(|i| i * i * 31 % VOCABULARY).collect();
    let (batch, model) = (Vec::from_iter(text.chunks(LENGTH + 1)), Transformer::new(VOCABULARY));
    let call = || value_and_grad(|model| model.loss(&batch), black_box(&model));

    let jax = Installation::jax(&target_folder()?.join("compare"))?;
    let mut jax = jax.start("transformer", 1, &model.data(), &[Data::indices(&text)])?;
    let (value, gradient) = call();
    let distance = jax.distance(value.into(), &to_flat(&gradient))?;
    ensure!(distance < 1e-4, "the gradient differs from JAX's by {distance:e}");

    let contenders = [repeating(|| model.loss(black_box(&batch))), repeating(call), Box::new(|| jax.take_turn())];
    let [loss, ours, theirs] = medians(contenders, 21)?;
    let ratio = ours.div_duration_f64(theirs);
    println!("The loss  {loss:>9.2?}\nJAX (jit) {theirs:>9.2?}");
    println!("Zymase    {ours:>9.2?}  {ratio:.2}x JAX's time (at most 1: {})", verdict(ratio <= 1.0));
    Ok(())
}
