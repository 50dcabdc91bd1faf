//! Skip-gram loss: gathers rows of two embedding tables, one of them constant.

use super::{Random, Yardstick};

pub struct Word2vec {
    dim: usize,
    context: Vec<f32>,
    pairs: Vec<(u32, u32)>,
}

impl Yardstick for Word2vec {
    const NAME: &str = "word2vec";
    type Real = f32;

    fn setup(random: &mut Random) -> (Vec<f32>, Self) {
        let (words, dim) = (100_277, 64);
        let (x, context) = (random.singles(words * dim, -1.0..1.0), random.singles(words * dim, -0.5..0.5));
        let [mid, ctx] = [(); 2].map(|()| random.doubles(20_000, 0.0..words as f64));
        let pairs = mid.into_iter().zip(ctx).map(|(mid, ctx)| (mid as u32, ctx as u32)).collect();
        (x, Self { dim, context, pairs })
    }

    fn loss(&self, x: &[f32]) -> f32 {
        let log_likelihood = |(index, &(mid, ctx)): (usize, &(u32, u32))| {
            let u = &x[mid as usize * self.dim..][..self.dim];
            let v = &self.context[ctx as usize * self.dim..][..self.dim];
            let p = 1.0 / (1.0 + (-u.iter().zip(v).map(|(u, v)| u * v).sum::<f32>()).exp());
            f64::from((2.0 * if 2 * index < self.pairs.len() { p } else { 1.0 - p }).ln())
        };
        -self.pairs.iter().enumerate().map(log_likelihood).sum::<f64>() as f32
    }
}
