//! Times losses that go through other crates' factorisations, and prints the ratios beside their targets.
//!
//! `cargo ad run --release -p zymase-benches --no-default-features --features libraries --bin libraries`
//!
//! With a word after that, it runs only the losses whose titles have the word.

use std::hint::black_box;

use anyhow::{Result, ensure};
use faer::linalg::solvers::Solve;
use faer::{Col, Mat, Side};
use nalgebra::{DMatrix, DVector};
use ndarray::Array1;
use sprs::{CsMat, SymmetryCheck, TriMat};
use zymase::linalg::solve_sparse;
use zymase::{grad, to_flat};
use zymase_benches::memory::peak_of;
use zymase_benches::timing::{medians, repeating, verdict};

const POINTS: usize = 1000;
const SIDE: usize = 500;
const CELLS: usize = SIDE * SIDE;

fn kernel(parameters: &[f64]) -> impl Fn(usize, usize) -> f64 {
    let (height, width, noise) = (parameters[0], parameters[1], parameters[2]);
    move |i, j| {
        let distance = (i as f64 - j as f64) / POINTS as f64 / width;
        height * (-distance * distance).exp() + if i == j { noise } else { 0.0 }
    }
}

fn datum(index: usize) -> f64 {
    (index as f64 / 50.0).sin()
}

/// The negative logarithm of a Gaussian process's likelihood.
fn likelihood(parameters: &[f64]) -> f64 {
    let factor = DMatrix::from_fn(POINTS, POINTS, kernel(parameters)).cholesky().expect("it is positive definite");
    let data = DVector::from_fn(POINTS, |i, _| datum(i));
    (data.dot(&factor.solve(&data)) + factor.ln_determinant()) / 2.0
}

fn likelihood_in_faer(parameters: &[f64]) -> f64 {
    let factor = Mat::from_fn(POINTS, POINTS, kernel(parameters)).llt(Side::Lower).expect("it is positive definite");
    let data = Col::from_fn(POINTS, datum);
    data.transpose() * factor.solve(&data) / 2.0 + (0..POINTS).map(|i| factor.L()[(i, i)].ln()).sum::<f64>()
}

/// The equations of a square plate, which loses heat everywhere.
fn plate(conductivities: &[f64]) -> TriMat<f64> {
    let mut entries = TriMat::with_capacity((CELLS, CELLS), 9 * CELLS);
    for (cell, &conductivity) in conductivities.iter().enumerate() {
        entries.add_triplet(cell, cell, 0.01);
        for other in [(cell % SIDE > 0).then(|| cell - 1), cell.checked_sub(SIDE)].into_iter().flatten() {
            for (from, to) in [(cell, other), (other, cell)] {
                entries.add_triplet(from, from, conductivity);
                entries.add_triplet(from, to, -conductivity);
            }
        }
    }
    entries
}

fn heat() -> Vec<f64> {
    (0..CELLS).map(|cell| (cell % 7) as f64).collect()
}

/// The mean of the plate's squared temperature.
fn temperature(conductivities: &[f64]) -> f64 {
    let entries = plate(conductivities);
    let matrix: CsMat<f64> = entries.to_csc();
    let solver = sprs_ldl::Ldl::new().check_symmetry(SymmetryCheck::DontCheckSymmetry);
    let solution: Vec<f64> = solver.numeric(matrix.view()).expect("the matrix is regular").solve(&heat());
    solution.iter().map(|value| value * value).sum::<f64>() / CELLS as f64
}

fn temperature_in_linalg(conductivities: &[f64]) -> f64 {
    let solution = solve_sparse(&plate(conductivities), &Array1::from(heat())).expect("the matrix is regular");
    solution.iter().map(|value| value * value).sum::<f64>() / CELLS as f64
}

/// Prints the ratio of the times, and returns the peak memory of the loss and of its gradient.
fn measure(loss: impl Fn(&[f64]) -> f64 + Copy, point: &[f64], most: f64, rounds: usize) -> Result<[f64; 2]> {
    let (mut slopes, step) = (Vec::new(), 1e-3);
    let peaks = [peak_of(|| _ = black_box(loss(point)))?, peak_of(|| slopes = to_flat(&grad(loss, point)))?];
    let [above, below] = [step, -step].map(|step| loss(&Vec::from_iter(point.iter().map(|entry| entry + step))));
    let (found, expected) = (slopes.iter().sum::<f64>(), (above - below) / (2.0 * step));
    ensure!((found - expected).abs() <= 1e-3 * expected.abs(), "the slopes add up to {found}, and not {expected}");

    let contenders = [repeating(|| loss(black_box(point))), repeating(|| grad(loss, black_box(point)))];
    let [alone, gradient] = medians(contenders, rounds)?;
    let ratio = gradient.div_duration_f64(alone);
    println!("  gradient  {ratio:.2}x the loss of {alone:.2?} (at most {most}: {})", verdict(ratio <= most));
    Ok(peaks)
}

fn print_memory(peak: f64, unit: f64, name: &str, most: f64) {
    let ratio = peak / unit;
    println!("  memory    {ratio:.2}x {name} of {unit:.0} MB (at most {most}: {})", verdict(ratio <= most));
}

fn is_chosen(title: &str) -> bool {
    let is_chosen = std::env::args().nth(1).is_none_or(|word| title.contains(&word));
    if is_chosen {
        println!("{title}");
    }
    is_chosen
}

fn process(library: &str, loss: impl Fn(&[f64]) -> f64 + Copy) -> Result<()> {
    if is_chosen(&format!("A Gaussian process of {POINTS} points, through {library}")) {
        let [_, peak] = measure(loss, &[1.2, 0.15, 0.1], 4.0, 11)?;
        print_memory(peak, 8e-6 * (POINTS * POINTS) as f64, "the matrix", 8.0);
    }
    Ok(())
}

fn sparse_solve(library: &str, loss: impl Fn(&[f64]) -> f64 + Copy, rounds: usize) -> Result<()> {
    if is_chosen(&format!("A sparse solve with {CELLS} unknowns, through {library}")) {
        let [plain, peak] = measure(loss, &vec![1.0; CELLS], 1.5, rounds)?;
        print_memory(peak, plain, "the loss's", 1.5);
    }
    Ok(())
}

fn main() -> Result<()> {
    ensure!(!cfg!(debug_assertions), "timings need a release build: add --release");
    process("nalgebra", likelihood)?;
    process("faer", likelihood_in_faer)?;
    sparse_solve("sprs-ldl", temperature, 1)?;
    sparse_solve("zymase::linalg", temperature_in_linalg, 5)
}
