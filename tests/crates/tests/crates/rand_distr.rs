//! Samples as functions of their distribution's parameters, with the random stream held fixed.

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, Exp, Gamma, LogNormal, Normal, StandardNormal, Uniform};
use zymase_tests::modes::Mode;
use zymase_tests::{assert_agrees_with_differences, assert_close};

#[test]
fn normal_samples_move_with_their_mean_and_deviation() {
    for mode in Mode::BOTH {
        let mut generator = SmallRng::seed_from_u64(1);
        let noise: f64 = Distribution::<f64>::sample_iter(StandardNormal, generator.clone()).take(1000).sum();
        let loss = |x: &[f64; 2]| Normal::new(x[0], x[1]).unwrap().sample_iter(&mut generator).take(1000).sum::<f64>();
        assert_close(&mode.grad(loss, &[1.0, 2.0]), &[1000.0, noise]);
    }
}

#[test]
fn transformed_and_rejection_samplers() {
    fn loss(x: &[f64]) -> f64 {
        let generator = &mut SmallRng::seed_from_u64(2);
        LogNormal::new(x[0], x[1]).unwrap().sample(generator)
            + Exp::new(x[2]).unwrap().sample(generator)
            + Gamma::new(x[3], x[4]).unwrap().sample(generator)
    }
    assert_agrees_with_differences!(loss, [0.2, 0.5, 1.5, 2.5, 0.7]);
}

#[test]
fn a_uniform_sample_moves_with_its_bounds() {
    fn loss(x: &[f64]) -> f64 {
        Uniform::new(x[0], x[1]).unwrap().sample(&mut SmallRng::seed_from_u64(3))
    }
    assert_agrees_with_differences!(loss, [0.2, 1.5]);
}
