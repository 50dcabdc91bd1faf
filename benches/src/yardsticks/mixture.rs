//! Log-likelihood of a Gaussian mixture with triangular precision factors; scratch arrays are reused.

use super::{Random, Yardstick};

pub struct Mixture {
    dim: usize,
    points: Vec<f64>,
}

impl Yardstick for Mixture {
    const NAME: &str = "mixture";
    type Real = f64;

    fn setup(random: &mut Random) -> (Vec<f64>, Self) {
        let (dim, parts) = (20, 25);
        let x = random.doubles(parts * (1 + dim + dim * (dim + 1) / 2), 0.1..0.5);
        (x, Self { dim, points: random.doubles(1000 * dim, -1.0..1.0) })
    }

    fn loss(&self, x: &[f64]) -> f64 {
        let dim = self.dim;
        let parts = x.chunks_exact(1 + dim + dim * (dim + 1) / 2);
        let log_diagonal = |factor: &[f64]| (0..dim).map(|i| factor[i * (i + 1) / 2 + i].ln()).sum::<f64>();
        let offsets: Vec<f64> = parts.clone().map(|part| part[0] + log_diagonal(&part[1 + dim..])).collect();
        let (mut scores, mut centred, mut total) = (vec![0.0; offsets.len()], vec![0.0; dim], 0.0);
        for point in self.points.chunks_exact(dim) {
            for ((part, offset), score) in parts.clone().zip(&offsets).zip(&mut scores) {
                let (mean, factor) = part[1..].split_at(dim);
                for ((centred, coordinate), mean) in centred.iter_mut().zip(point).zip(mean) {
                    *centred = coordinate - mean;
                }
                let row =
                    |i: usize| factor[i * (i + 1) / 2..][..=i].iter().zip(&centred).map(|(f, c)| f * c).sum::<f64>();
                *score = offset - (0..dim).map(|i| row(i).powi(2)).sum::<f64>() / 2.0;
            }
            let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            total += top + scores.iter().map(|score| (score - top).exp()).sum::<f64>().ln();
        }
        total
    }
}
