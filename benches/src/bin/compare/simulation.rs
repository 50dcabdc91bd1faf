//! The time and memory of a long simulation's gradient: 100,000 steps of `u *= a` on 10,000 cells.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use zymase::{checkpoint, grad, steps};
use zymase_benches::memory::peak_of;
use zymase_benches::timing::{Contender, medians, verdict};

const STEPS: usize = 100_000;
const CELLS: usize = 10_000;
const RATE: f64 = 1.0 - 1e-5;
const BUDGET: usize = 90_000_000;
/// About the square root of the steps.
const STRETCH: usize = 320;
const MOST_OVER_HAND_WRITTEN: f64 = 1.3;

type Gradient = fn(f64) -> f64;

fn step(cells: &mut [f64], rate: f64) {
    cells.iter_mut().for_each(|cell| *cell *= rate);
}

fn stretches() -> impl DoubleEndedIterator<Item = usize> {
    (0..black_box(STEPS)).step_by(STRETCH).map(|first| STRETCH.min(STEPS - first))
}

fn with_budget(&rate: &f64) -> f64 {
    let mut cells = vec![1.0; black_box(CELLS)];
    steps(black_box(STEPS), BUDGET, |_| step(&mut cells, rate));
    cells.iter().sum()
}

fn with_checkpoints(&rate: &f64) -> f64 {
    let mut cells = vec![1.0; black_box(CELLS)];
    for length in stretches() {
        cells = checkpoint(|| {
            let mut next = cells.clone();
            (0..length).for_each(|_| step(&mut next, rate));
            next
        });
    }
    cells.iter().sum()
}

/// Keeps the state before each stretch, and every state of the stretch that is being reversed.
fn by_hand(rate: f64) -> f64 {
    let (count, mut kept) = (black_box(CELLS), Vec::new());
    let mut cells = vec![1.0; count];
    for length in stretches() {
        kept.push(cells.clone());
        (0..length).for_each(|_| step(&mut cells, rate));
    }
    let (mut history, mut adjoints, mut sums) = (vec![0.0; STRETCH * count], vec![1.0; count], [0.0; 8]);
    for (length, mut cells) in stretches().rev().zip(kept.into_iter().rev()) {
        for before in history.chunks_exact_mut(count).take(length) {
            for (before, cell) in before.iter_mut().zip(&mut cells) {
                (*before, *cell) = (*cell, *cell * rate);
            }
        }
        for before in history.chunks_exact(count).take(length).rev() {
            // Eight sums, so that the loop vectorises.
            for (before, adjoints) in before.as_chunks::<8>().0.iter().zip(adjoints.as_chunks_mut::<8>().0) {
                for lane in 0..8 {
                    sums[lane] += adjoints[lane] * before[lane];
                    adjoints[lane] *= rate;
                }
            }
        }
    }
    sums.iter().sum()
}

pub fn measure(rounds: usize) -> Result<()> {
    let gradients: [(&str, Gradient); 3] = [
        ("by hand", by_hand),
        ("steps", |rate| grad(with_budget, &rate)),
        ("checkpoint", |rate| grad(with_checkpoints, &rate)),
    ];
    let expected = (STEPS * CELLS) as f64 * RATE.powi(STEPS as i32 - 1);
    let mut peaks = Vec::new();
    for (name, gradient) in gradients {
        let mut slope = 0.0;
        peaks.push(peak_of(|| slope = gradient(black_box(RATE)))?);
        ensure!((slope - expected).abs() <= 1e-7 * expected, "{name} gives {slope}, not {expected}");
    }
    let once = |(_, gradient): (&str, Gradient)| -> Contender<'static> {
        Box::new(move || {
            let start = Instant::now();
            black_box(gradient(black_box(RATE)));
            Ok(start.elapsed())
        })
    };
    let times = medians(gradients.map(once), rounds.min(5))?;
    println!("\nThe gradient of {STEPS} steps on {CELLS} cells");
    for (((name, _), time), peak) in gradients.into_iter().zip(times).zip(peaks) {
        let ratio = time.div_duration_f64(times[0]);
        let verdict = verdict(ratio <= MOST_OVER_HAND_WRITTEN);
        println!(
            "  {name:12}{time:>8.2?}  {peak:4.0} MB  {ratio:.2}x by hand (at most {MOST_OVER_HAND_WRITTEN}: {verdict})"
        );
    }
    Ok(())
}
