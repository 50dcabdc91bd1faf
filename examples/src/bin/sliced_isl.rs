//! Trains a 2-32-32-32-2 generator to match a horseshoe, and draws both as an SVG picture.
//!
//! With the feature `mpi` it runs under `mpirun`, and the ranks share out the directions.

use std::f32::consts::{PI, TAU};
use std::fmt::Write;
use std::fs;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Parser;
use ndarray::{Array1, Array2};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use zymase::par::Rng;
use zymase::{value_and_grad, zeros_like, zip_mut};
use zymase_examples::ranks::world;
use zymase_examples::sliced_isl::{Batch, Generator, Layer, loss_on_ranks};

const WIDTHS: [usize; 5] = [2, 32, 32, 32, 2];
const DIRECTIONS: usize = 10;
const POINTS: usize = 1000;
const RIVALS: usize = 10;
/// Narrower bins count only the ranks that are nearly whole, which makes the gradient noisy.
const BIN_WIDTH: f32 = 0.4;
const LEARNING_RATE: f64 = 0.01;

/// Trains a generator with the sliced invariant statistical loss, on one thread for each core or RAYON_NUM_THREADS.
#[derive(Parser)]
struct Options {
    /// How many steps of Adam to take
    #[arg(long, default_value = "300")]
    steps: NonZero<u16>,
    /// Where to write the picture
    #[arg(long, default_value = "sliced_isl.svg")]
    picture: PathBuf,
    /// The same seed gives the same picture on any number of threads
    #[arg(long, default_value = "0")]
    seed: u64,
}

fn main() -> Result<()> {
    let (options, world) = (Options::parse(), world());
    let (mut random, steps) = (Rng::seed_from_u64(options.seed), i32::from(options.steps.get()));
    let layer = |pair: &[usize]| Layer {
        weight: normal(pair[1], pair[0], &mut random) / (pair[0] as f32).sqrt(),
        bias: Array1::zeros(pair[1]),
    };
    let mut generator = Generator { layers: WIDTHS.windows(2).map(layer).collect() };
    let (mut mean, mut square, start) = (zeros_like(&generator), zeros_like(&generator), Instant::now());
    for step in 1..=steps {
        let (data, directions) = (horseshoe(POINTS, &mut random), directions(&mut random));
        let batch = Batch {
            data: data.view(),
            directions: directions.view(),
            rivals: RIVALS,
            bin_width: BIN_WIDTH,
            seed: random.random(),
        };
        let draw = |_, rng: &mut Rng| normal(POINTS * RIVALS, WIDTHS[0], rng);
        let (value, mut gradient) =
            value_and_grad(|generator| loss_on_ranks(generator, batch, draw, world), &generator);
        world.sum_gradient(&mut gradient);

        let rate = LEARNING_RATE * f64::from(steps + 1 - step) / f64::from(steps);
        let rate = rate * (1.0 - 0.99_f64.powi(step)).sqrt() / (1.0 - 0.9_f64.powi(step));
        zip_mut([&mut generator, &mut mean, &mut square], [&gradient], |[p, m, v], [g]| {
            (*m, *v) = (0.9 * *m + 0.1 * g, 0.99 * *v + 0.01 * g * g);
            *p -= rate * *m / (v.sqrt() + 1e-8);
        });
        if world.rank() == 0 && (step == 1 || step == steps || step % 100 == 0) {
            println!("step {step:>4}: loss {value:.5}, {:.1?} a step", start.elapsed() / step as u32);
        }
    }

    if world.rank() > 0 {
        return Ok(());
    }
    let generated = generator.generate(normal(3 * POINTS, WIDTHS[0], &mut random).view());
    let picture = scatter([("true", &horseshoe(3 * POINTS, &mut random)), ("generated", &generated)])?;
    fs::write(&options.picture, picture).with_context(|| format!("cannot write {}", options.picture.display()))?;
    println!("wrote {}", options.picture.display());
    Ok(())
}

fn normal(rows: usize, columns: usize, random: &mut Rng) -> Array2<f32> {
    Array2::from_shape_simple_fn((rows, columns), || random.sample(StandardNormal))
}

fn horseshoe(count: usize, random: &mut Rng) -> Array2<f32> {
    let mut points = normal(count, 2, random) * 0.8;
    for mut point in points.rows_mut() {
        let angle = random.random_range(-2.0..2.0_f32);
        point[0] += 8.0 * angle.sin();
        point[1] += 8.0 * angle.cos() - 2.0;
    }
    points
}

/// Evenly spaced, from a random angle.
fn directions(random: &mut Rng) -> Array2<f32> {
    let first = random.random_range(0.0..TAU);
    let angles = (0..DIRECTIONS).map(|index| first + PI * index as f32 / DIRECTIONS as f32);
    Array2::from(angles.map(|angle| [angle.cos(), angle.sin()]).collect::<Vec<_>>())
}

/// Two panels side by side, each from -12 to 12.
fn scatter(panels: [(&str, &Array2<f32>); 2]) -> Result<String> {
    let mut svg = String::from(r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 960 400">"#);
    svg += r#"<rect width="960" height="400" fill="white"/>"#;
    for ((title, points), (left, colour)) in panels.into_iter().zip([(0, "#1f77b4"), (480, "#d62728")]) {
        writeln!(svg, r#"<svg x="{left}" width="480" height="400" fill="{colour}" font-family="sans-serif">"#)?;
        writeln!(svg, r#"<text x="240" y="30" text-anchor="middle">{title}</text><g fill-opacity="0.4">"#)?;
        for point in points.rows() {
            let (x, y) = (240.0 + 20.0 * point[0], 210.0 - 20.0 * point[1]);
            writeln!(svg, r#"<circle cx="{x:.1}" cy="{y:.1}" r="1.5"/>"#)?;
        }
        svg += "</g></svg>\n";
    }
    Ok(svg + "</svg>\n")
}
