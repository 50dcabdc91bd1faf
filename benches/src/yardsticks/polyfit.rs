//! Least-squares fit of a polynomial to the sign function.

use super::{Random, Yardstick};

pub struct Polyfit {
    points: u32,
}

impl Yardstick for Polyfit {
    const NAME: &str = "polyfit";
    type Real = f64;

    fn setup(random: &mut Random) -> (Vec<f64>, Self) {
        (random.doubles(128, 0.0..1.0), Self { points: 8192 })
    }

    fn loss(&self, x: &[f64]) -> f64 {
        let residual = |i: u32| {
            let t = 2.0 * f64::from(i) / f64::from(self.points - 1) - 1.0;
            let (mut residual, mut power) = (t.signum(), 1.0);
            for coefficient in x {
                residual -= coefficient * power;
                power *= t;
            }
            residual
        };
        (0..self.points).map(|i| residual(i).powi(2)).sum::<f64>() / 2.0
    }
}
