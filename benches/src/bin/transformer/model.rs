//! A character transformer in `f32`, as an ndarray user writes it.

use ndarray::{Array1, Array2, Axis, concatenate, s};
use zymase::Differentiable;
use zymase_benches::peer::Data;
use zymase_benches::uniform;

const WIDTH: usize = 64;
const HEADS: usize = 4;
pub const LENGTH: usize = 64;

#[derive(Clone, Differentiable)]
struct Linear {
    weight: Array2<f32>,
    bias: Array1<f32>,
}

#[derive(Clone, Differentiable)]
struct LayerNorm {
    gain: Array1<f32>,
    bias: Array1<f32>,
}

#[derive(Clone, Differentiable)]
struct Block {
    norms: [LayerNorm; 2],
    qkv: Linear,
    projection: Linear,
    expand: Linear,
    contract: Linear,
    heads: usize,
}

#[derive(Clone, Differentiable)]
pub struct Transformer {
    tokens: Array2<f32>,
    positions: Array2<f32>,
    blocks: Vec<Block>,
    norm: LayerNorm,
    head: Linear,
}

fn weights(seed: u64, shape: (usize, usize)) -> Array2<f32> {
    uniform(seed, shape, -0.035, 0.035)
}

impl Linear {
    fn new(seed: u64, inputs: usize, outputs: usize) -> Self {
        Self { weight: weights(seed, (inputs, outputs)), bias: Array1::zeros(outputs) }
    }

    fn forward(&self, x: &Array2<f32>) -> Array2<f32> {
        x.dot(&self.weight) + &self.bias
    }

    fn data(&self) -> [Data; 2] {
        [Data::floats(&self.weight), Data::floats(&self.bias)]
    }
}

impl LayerNorm {
    fn new() -> Self {
        Self { gain: Array1::ones(WIDTH), bias: Array1::zeros(WIDTH) }
    }

    fn forward(&self, x: &Array2<f32>) -> Array2<f32> {
        let mean = x.mean_axis(Axis(1)).expect("a row is not empty").insert_axis(Axis(1));
        let variance = x.var_axis(Axis(1), 0.0).insert_axis(Axis(1));
        (x - &mean) / variance.mapv(|v| (v + 1e-5).sqrt()) * &self.gain + &self.bias
    }

    fn data(&self) -> [Data; 2] {
        [Data::floats(&self.gain), Data::floats(&self.bias)]
    }
}

fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044715 * x.powi(3))).tanh())
}

fn softmax(mut x: Array2<f32>) -> Array2<f32> {
    for mut row in x.rows_mut() {
        let max = row.fold(f32::NEG_INFINITY, |a, &b| a.max(b));
        row.mapv_inplace(|v| (v - max).exp());
        let sum = row.sum();
        row /= sum;
    }
    x
}

impl Block {
    fn new(seed: u64) -> Self {
        Self {
            norms: [LayerNorm::new(), LayerNorm::new()],
            qkv: Linear::new(seed, WIDTH, 3 * WIDTH),
            projection: Linear::new(seed + 1, WIDTH, WIDTH),
            expand: Linear::new(seed + 2, WIDTH, 4 * WIDTH),
            contract: Linear::new(seed + 3, 4 * WIDTH, WIDTH),
            heads: HEADS,
        }
    }

    fn attention(&self, x: &Array2<f32>) -> Array2<f32> {
        let (qkv, size) = (self.qkv.forward(x), WIDTH / self.heads);
        let head = |head: usize| {
            let [q, k, v] = [0, WIDTH, 2 * WIDTH].map(|at| qkv.slice(s![.., at + head * size..at + (head + 1) * size]));
            let mut scores = q.dot(&k.t()) / (size as f32).sqrt();
            for ((i, j), score) in scores.indexed_iter_mut() {
                if j > i {
                    *score = f32::NEG_INFINITY;
                }
            }
            softmax(scores).dot(&v)
        };
        let heads: Vec<Array2<f32>> = (0..self.heads).map(head).collect();
        let views: Vec<_> = heads.iter().map(|head| head.view()).collect();
        self.projection.forward(&concatenate(Axis(1), &views).expect("the heads have one shape"))
    }

    fn forward(&self, x: Array2<f32>) -> Array2<f32> {
        let x = &x + &self.attention(&self.norms[0].forward(&x));
        let hidden = self.expand.forward(&self.norms[1].forward(&x)).mapv(gelu);
        x + self.contract.forward(&hidden)
    }

    fn data(&self) -> impl Iterator<Item = Data> {
        let layers = [&self.qkv, &self.projection, &self.expand, &self.contract].map(Linear::data);
        self.norms.iter().map(LayerNorm::data).chain(layers).flatten()
    }
}

impl Transformer {
    pub fn new(vocabulary: usize) -> Self {
        Self {
            tokens: weights(0, (vocabulary, WIDTH)),
            positions: weights(1, (LENGTH, WIDTH)),
            blocks: vec![Block::new(10), Block::new(20)],
            norm: LayerNorm::new(),
            head: Linear::new(2, WIDTH, vocabulary),
        }
    }

    fn logits(&self, tokens: &[usize]) -> Array2<f32> {
        let x = self.tokens.select(Axis(0), tokens) + self.positions.slice(s![..tokens.len(), ..]);
        let x = self.blocks.iter().fold(x, |x, block| block.forward(x));
        self.head.forward(&self.norm.forward(&x))
    }

    /// The mean cross-entropy of each next token.
    pub fn loss(&self, batch: &[&[usize]]) -> f32 {
        let mut total = 0.0;
        for sequence in batch {
            let logits = self.logits(&sequence[..LENGTH]);
            for (row, &target) in logits.rows().into_iter().zip(&sequence[1..]) {
                let max = row.fold(f32::NEG_INFINITY, |a, &b| a.max(b));
                total += max + row.mapv(|v| (v - max).exp()).sum().ln() - row[target];
            }
        }
        total / (batch.len() * LENGTH) as f32
    }

    /// In the order of the fields.
    pub fn data(&self) -> Vec<Data> {
        let tables = [&self.tokens, &self.positions].map(|table| Data::floats(table));
        let blocks = self.blocks.iter().flat_map(Block::data);
        tables.into_iter().chain(blocks).chain(self.norm.data()).chain(self.head.data()).collect()
    }
}
