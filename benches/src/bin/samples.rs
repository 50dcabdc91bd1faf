//! Times sums over samples, each written in another style, and prints the time of each gradient over that of its loss.
//!
//! `cargo ad run --release -p zymase-benches --no-default-features --bin samples -- [NAME...]`

use std::env;
use std::hint::black_box;

use anyhow::{Context, Result};
use zymase::{Differentiable, check_grad, grad_into, zeros_like};
use zymase_benches::timing::{medians, repeating};
use zymase_benches::yardsticks::Random;

const SAMPLES: usize = 4000;
const ROUNDS: usize = 7;

#[derive(Default)]
struct Table {
    wanted: Vec<String>,
    ratios: Vec<f64>,
}

impl Table {
    fn wants(&self, name: &str) -> bool {
        self.wanted.is_empty() || self.wanted.iter().any(|it| it == name)
    }
}

macro_rules! row {
    ($table:ident, $name:literal, $point:expr, $loss:expr) => {
        if $table.wants($name) {
            let (point, loss) = ($point, $loss);
            check_grad(loss, &point).context($name)?;
            let mut gradient = zeros_like(&point);
            let alone = repeating(|| loss(black_box(&point)));
            let both = repeating(|| grad_into(loss, black_box(&point), &mut gradient));
            let [alone, both] = medians([alone, both], ROUNDS)?;
            $table.ratios.push(both.div_duration_f64(alone));
            println!("{:<12} {alone:>10.1?} {both:>10.1?} {:>6.2}", $name, both.div_duration_f64(alone));
        }
    };
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Rows of one flat array.
fn regression(weights: &[f64], features: &[f64], targets: &[f64]) -> f64 {
    let rows = features.chunks_exact(weights.len()).zip(targets);
    rows.map(|(row, target)| (dot(weights, row) - target).powi(2)).sum::<f64>() / targets.len() as f64
}

/// A vector for each row.
fn logistic(weights: &[f64], rows: &[(Vec<f64>, bool)]) -> f64 {
    let mut total = 0.0;
    for (features, label) in rows {
        let chance = 1.0 / (1.0 + (-dot(features, weights)).exp());
        total -= if *label { chance.ln() } else { (1.0 - chance).ln() };
    }
    total
}

#[derive(Clone, Debug, Differentiable)]
struct Oscillation {
    amplitude: f64,
    decay: f64,
    frequency: f64,
    offset: f64,
}

/// A few named parameters, and a root of the sum.
fn curve(model: &Oscillation, points: &[(f64, f64)]) -> f64 {
    let at = |t: f64| model.amplitude * (-model.decay * t).exp() * (model.frequency * t).cos() + model.offset;
    (points.iter().map(|&(t, y)| (at(t) - y).powi(2)).sum::<f64>() / points.len() as f64).sqrt()
}

#[derive(Clone, Debug, Differentiable)]
struct Component {
    log_weight: f64,
    mean: [f64; 3],
    precision: f64,
}

/// A vector of scores for each sample.
fn mixture(components: &[Component], points: &[[f64; 3]]) -> f64 {
    let log_density = |point: &[f64; 3]| {
        let score = |it: &Component| {
            let square: f64 = it.mean.iter().zip(point).map(|(mean, x)| (x - mean) * (x - mean)).sum();
            it.log_weight - 0.5 * it.precision * square
        };
        let scores: Vec<f64> = components.iter().map(score).collect();
        let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        top + scores.iter().map(|score| (score - top).exp()).sum::<f64>().ln()
    };
    -points.iter().map(log_density).sum::<f64>()
}

#[derive(Clone, Debug, Differentiable)]
struct Network {
    first: Vec<f32>,
    bias: Vec<f32>,
    last: Vec<f32>,
}

/// Indices and one buffer, in `f32`.
#[expect(clippy::needless_range_loop)]
fn network(net: &Network, inputs: &[f32], targets: &[f32]) -> f32 {
    let (width, mut total) = (net.first.len() / net.bias.len(), 0.0);
    let mut hidden = vec![0.0; net.bias.len()];
    for sample in 0..targets.len() {
        for unit in 0..hidden.len() {
            let mut sum = net.bias[unit];
            for input in 0..width {
                sum += net.first[unit * width + input] * inputs[sample * width + input];
            }
            hidden[unit] = sum.tanh();
        }
        let miss = hidden.iter().zip(&net.last).map(|(a, b)| a * b).sum::<f32>() - targets[sample];
        total += miss * miss;
    }
    total / targets.len() as f32
}

/// Arrays of fixed sizes, and a class to look up.
fn softmax(weights: &[[f32; 16]; 10], samples: &[([f32; 16], usize)]) -> f32 {
    let surprise = |(features, class): &([f32; 16], usize)| {
        let logits = weights.each_ref().map(|row| row.iter().zip(features).map(|(w, x)| w * x).sum::<f32>());
        logits.iter().map(|logit| logit.exp()).sum::<f32>().ln() - logits[*class]
    };
    samples.iter().map(surprise).sum()
}

/// Horner's rule, and a branch for outliers.
fn robust(coefficients: &[f64], points: &[(f64, f64)]) -> f64 {
    let mut total = 0.0;
    for &(t, y) in points {
        let miss = coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * t + coefficient) - y;
        if miss.abs() < 0.5 {
            total += 0.5 * miss * miss;
        } else {
            total += 0.5 * (miss.abs() - 0.25);
        }
    }
    total
}

/// Rows that are looked up.
fn ratings(factors: &[f64], known: &[(usize, usize, f64)]) -> f64 {
    let row = |index: usize| &factors[8 * index..][..8];
    known.iter().map(|&(user, item, stars)| (dot(row(user), row(item)) - stars).powi(2)).sum()
}

/// A short simulation for each sample.
fn pendulums(rates: &[f64; 2], trials: &[(f64, f64)]) -> f64 {
    let miss = |&(mut angle, seen): &(f64, f64)| {
        let mut speed = 0.0;
        for _ in 0..30 {
            speed -= 0.05 * (rates[0] * (angle - angle * angle * angle / 6.0) + rates[1] * speed);
            angle += 0.05 * speed;
        }
        (angle - seen).powi(2)
    };
    trials.iter().map(miss).sum()
}

/// A pinhole camera with distortion, and no inner loop.
fn camera(pose: &[f64; 14], seen: &[([f64; 3], [f64; 2])]) -> f64 {
    let error = |([x, y, z], pixel): &([f64; 3], [f64; 2])| {
        let [u, v, depth] = [0, 4, 8].map(|row| pose[row] * x + pose[row + 1] * y + pose[row + 2] * z + pose[row + 3]);
        let (u, v) = (u / (depth + 5.0), v / (depth + 5.0));
        let zoom = pose[12] * (1.0 + pose[13] * (u * u + v * v));
        ((zoom * u - pixel[0]).powi(2) + (zoom * v - pixel[1]).powi(2) + 1.0).sqrt()
    };
    seen.iter().map(error).sum()
}

/// A sum of bumps, with a cut-off.
fn bumps(bumps: &[[f64; 3]], points: &[(f64, f64)]) -> f64 {
    let at = |t: f64| {
        let near = bumps.iter().map(|[centre, width, height]| (((t - centre) / width).powi(2), height));
        near.filter(|bump| bump.0 < 1.0).map(|(square, height)| height * (1.0 - square).powi(3)).sum::<f64>()
    };
    points.iter().map(|&(t, y)| (at(t) - y).powi(2)).sum()
}

/// The distance to the nearest centre.
fn nearest(centres: &[f64], points: &[f64], dimensions: usize) -> f64 {
    let square = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
    let least = |point| centres.chunks(dimensions).map(|centre| square(centre, point)).fold(f64::INFINITY, f64::min);
    points.chunks_exact(dimensions).map(least).sum()
}

fn many<T>(random: &mut Random, count: usize, one: impl Fn(&mut Random) -> T) -> Vec<T> {
    (0..count).map(|_| one(random)).collect()
}

fn array<const N: usize>(random: &mut Random) -> [f64; N] {
    [(); N].map(|()| random.uniform(-1.0..1.0))
}

fn index(random: &mut Random, end: usize) -> usize {
    random.uniform(0.0..end as f64) as usize
}

fn main() -> Result<()> {
    let (mut table, r) = (Table { wanted: env::args().skip(1).collect(), ..Table::default() }, &mut Random::default());
    let (flat, targets) = (&r.doubles(20 * SAMPLES, -1.0..1.0), &r.doubles(SAMPLES, -1.0..1.0));
    let (narrow, narrow_targets) = (&r.singles(12 * SAMPLES, -1.0..1.0), &r.singles(SAMPLES, -1.0..1.0));
    let pairs = &many(r, SAMPLES, |r| array::<2>(r).into());
    let labelled = &many(r, SAMPLES, |r| (r.doubles(12, -1.0..1.0), index(r, 2) == 0));
    let classified = &many(r, SAMPLES, |r| (array(r).map(|it| it as f32), index(r, 10)));
    let known = &many(r, SAMPLES, |r| (index(r, 100), 100 + index(r, 100), r.uniform(1.0..5.0)));
    let (points, seen) = (&many(r, SAMPLES, array), &many(r, SAMPLES, |r| (array(r), array(r))));
    let components = many(r, 10, |r| Component { log_weight: -2.0, mean: array(r), precision: r.uniform(1.0..3.0) });
    let [first, bias, last] = [12 * 32, 32, 32].map(|count| r.singles(count, -0.5..0.5));
    let wave = Oscillation { amplitude: 1.0, decay: 0.5, frequency: 3.0, offset: 0.1 };
    let hills = many(r, 20, |r| [r.uniform(-1.0..1.0), r.uniform(0.3..0.8), r.uniform(0.0..1.0)]);
    let classes = [(); 10].map(|()| array(r).map(|it| it as f32));

    println!("{:<12} {:>10} {:>10} {:>6}", "", "loss", "gradient", "ratio");
    row!(table, "regression", r.doubles(20, -1.0..1.0), |it: &Vec<f64>| regression(it, flat, targets));
    row!(table, "logistic", r.doubles(12, -1.0..1.0), |it: &Vec<f64>| logistic(it, labelled));
    row!(table, "curve", wave, |it: &Oscillation| curve(it, pairs));
    row!(table, "mixture", components, |it: &Vec<Component>| mixture(it, points));
    row!(table, "network", Network { first, bias, last }, |it: &Network| network(it, narrow, narrow_targets));
    row!(table, "softmax", classes, |it: &[[f32; 16]; 10]| softmax(it, classified));
    row!(table, "robust", r.doubles(16, -1.0..1.0), |it: &Vec<f64>| robust(it, pairs));
    row!(table, "ratings", r.doubles(1600, -1.0..1.0), |it: &Vec<f64>| ratings(it, known));
    row!(table, "pendulums", [2.0, 0.3], |it: &[f64; 2]| pendulums(it, pairs));
    row!(table, "camera", array::<14>(r), |it: &[f64; 14]| camera(it, seen));
    row!(table, "bumps", hills, |it: &Vec<[f64; 3]>| bumps(it, pairs));
    row!(table, "nearest", r.doubles(20 * 30, -1.0..1.0), |it: &Vec<f64>| nearest(it, flat, black_box(20)));
    let mean = table.ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / table.ratios.len() as f64;
    println!("{:<34} {:>6.2}", "geometric mean", mean.exp());
    Ok(())
}
