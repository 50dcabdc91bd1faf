//! The k-means cost: of all the distances computed, only each point's smallest has a derivative.

use super::{Random, Yardstick};

pub struct Clusters {
    dim: usize,
    points: Vec<f64>,
}

impl Yardstick for Clusters {
    const NAME: &str = "clusters";
    type Real = f64;

    fn setup(random: &mut Random) -> (Vec<f64>, Self) {
        (random.doubles(100 * 16, 0.0..1.0), Self { dim: 16, points: random.doubles(5000 * 16, 0.0..1.0) })
    }

    fn loss(&self, x: &[f64]) -> f64 {
        let distance =
            |point: &[f64], centre: &[f64]| point.iter().zip(centre).map(|(p, c)| (p - c).powi(2)).sum::<f64>();
        let nearest =
            |point| x.chunks_exact(self.dim).map(|centre| distance(point, centre)).fold(f64::INFINITY, f64::min);
        self.points.chunks_exact(self.dim).map(nearest).sum()
    }
}
