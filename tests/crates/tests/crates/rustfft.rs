//! rustfft's portable algorithms. Its planners reach hundreds of unrolled kernels, which take minutes to differentiate.

use std::f64::consts::TAU;

use num_complex::Complex64;
use rustfft::algorithm::Dft;
use rustfft::algorithm::butterflies::Butterfly8;
use rustfft::{Fft, FftDirection};
use zymase_tests::assert_close;
use zymase_tests::modes::grad;

fn signal(length: usize) -> Vec<f64> {
    (0..length).map(|index| ((index * index + 1) as f64).sin()).collect()
}

fn spectrum(plan: &impl Fft<f64>, signal: &[f64]) -> Vec<Complex64> {
    let mut buffer: Vec<Complex64> = signal.iter().map(Complex64::from).collect();
    plan.process(&mut buffer);
    buffer
}

#[test]
fn one_bin_with_a_plan_made_outside_the_loss() {
    for length in [8, 60, 37] {
        let plan = Dft::new(length, FftDirection::Forward);
        let gradient = grad(|x: &Vec<f64>| spectrum(&plan, x)[3].re, &signal(length));
        let wave: Vec<f64> = (0..length).map(|index| (TAU * (3 * index) as f64 / length as f64).cos()).collect();
        assert_close(&gradient, &wave);
    }
}

#[test]
fn parsevals_theorem_with_a_plan_made_inside_the_loss() {
    let energy = |x: &Vec<f64>| {
        spectrum(&Butterfly8::new(FftDirection::Forward), x).iter().map(Complex64::norm_sqr).sum::<f64>()
    };
    let x = signal(8);
    assert_close(&grad(energy, &x), &x.iter().map(|x| 16.0 * x).collect::<Vec<_>>());
}
