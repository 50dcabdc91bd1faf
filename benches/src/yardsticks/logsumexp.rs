//! A maximum followed by a sum of exponentials over one long vector.

use super::{Random, Yardstick};

pub struct LogSumExp;

impl Yardstick for LogSumExp {
    const NAME: &str = "logsumexp";
    type Real = f64;

    fn setup(random: &mut Random) -> (Vec<f64>, Self) {
        (random.doubles(640_000, -20.0..20.0), Self)
    }

    fn loss(&self, x: &[f64]) -> f64 {
        let top = x.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        top + x.iter().map(|value| (value - top).exp()).sum::<f64>().ln()
    }
}
