//! Explicit time steps of a reaction-diffusion equation; the state is overwritten at every step.

use super::{Random, Yardstick};

pub struct Reaction {
    steps: usize,
}

impl Yardstick for Reaction {
    const NAME: &str = "reaction";
    type Real = f64;

    fn setup(random: &mut Random) -> (Vec<f64>, Self) {
        (random.doubles(10_000, 0.0..1.0), Self { steps: 200 })
    }

    fn loss(&self, x: &[f64]) -> f64 {
        let (mut u, mut rates) = (x.to_vec(), vec![0.0; x.len() - 2]);
        for _ in 0..self.steps {
            for (rate, near) in rates.iter_mut().zip(u.windows(3)) {
                *rate = near[0] - 2.0 * near[1] + near[2] + 0.1 * near[1] * (1.0 - near[1]);
            }
            for (cell, rate) in u[1..].iter_mut().zip(&rates) {
                *cell += 0.1 * rate;
            }
        }
        u.iter().map(|cell| cell * cell).sum()
    }
}
