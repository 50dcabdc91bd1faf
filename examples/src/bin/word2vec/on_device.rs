//! Training with the text, the tables and Adam's moments on a device. Only the loss comes back from a step.

use anyhow::Result;
use rand::RngExt;
use rand::rngs::SmallRng;
use zymase::gpu::{Buffer, Device, Matrix};
use zymase::{par, value_and_grad};
use zymase_examples::word2vec::corpus::{Corpus, draw_pair, is_true_pair};
use zymase_examples::word2vec::on_device::{Pairs, loss};

use crate::{Model, PAIRS_PER_STEP, take_steps};

pub fn train(device: Device, corpus: &Corpus, model: &Model, steps: u32, rng: &mut SmallRng) -> Result<Model> {
    println!("Running on {device}");
    let tokens = device.try_upload(&corpus.tokens)?;
    let label = device.map(PAIRS_PER_STEP, (), |pair, ()| f32::from(is_true_pair(pair)));
    let mut tables = [&model.mid, &model.ctx].map(|table| Matrix::upload(device, table));
    let mut moments = tables.each_ref().map(|table| device.zeros(table.entries().len()));

    take_steps(steps, |rate| {
        let seed = rng.random();
        let words = device
            .map(PAIRS_PER_STEP, &tokens, move |pair, tokens| draw_pair(tokens, pair, &mut par::stream(seed, pair)));
        let pairs = Pairs { words, label: label.clone() };
        let (loss, gradients) = value_and_grad(|[mid, ctx]| loss(mid, ctx, &pairs), &tables);
        for ((table, moments), gradient) in tables.iter_mut().zip(&mut moments).zip(&gradients) {
            adam(table, moments, gradient.entries(), rate as f32);
        }
        loss
    })?;
    let [mid, ctx] = tables.map(|table| table.to_array());
    Ok(Model { mid, ctx })
}

fn adam(table: &mut Matrix<f32>, moments: &mut Buffer<[f32; 2]>, gradient: &Buffer<f32>, rate: f32) {
    let (device, (rows, columns)) = (gradient.device(), table.dim());
    *moments = device.map(gradient.len(), (&*moments, gradient), |at, (moments, gradient)| {
        let ([mean, variance], slope) = (moments[at], gradient[at]);
        [0.9 * mean + 0.1 * slope, 0.999 * variance + 0.001 * slope * slope]
    });
    let entries = device.map(gradient.len(), (table.entries(), &*moments), move |at, (entries, moments)| {
        let [mean, variance] = moments[at];
        entries[at] - rate * mean / (variance.sqrt() + 1e-6)
    });
    *table = Matrix::new(rows, columns, entries);
}
