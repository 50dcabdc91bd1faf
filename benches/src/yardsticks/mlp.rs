//! A 5-20-128-1 network over many samples; the loss is the norm of the residuals.

use super::{Random, Yardstick};

pub struct Mlp {
    inputs: Vec<f32>,
    targets: Vec<f32>,
}

const IN: usize = 5;
const H1: usize = 20;
const H2: usize = 128;

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Yardstick for Mlp {
    const NAME: &str = "mlp";
    type Real = f32;

    fn setup(random: &mut Random) -> (Vec<f32>, Self) {
        let x = random.singles(H1 * IN + H2 * H1 + H2, -0.3..0.4);
        (x, Self { inputs: random.singles(20_000 * IN, 0.0..1.0), targets: random.singles(20_000, 0.0..1.0) })
    }

    fn loss(&self, x: &[f32]) -> f32 {
        let (w1, rest) = x.split_at(H1 * IN);
        let (w2, w3) = rest.split_at(H2 * H1);
        let square = |(input, target): (&[f32], &f32)| {
            let a: [f32; H1] = std::array::from_fn(|i| dot(&w1[i * IN..][..IN], input));
            let b: [f32; H2] = std::array::from_fn(|i| dot(&w2[i * H1..][..H1], &a).max(0.0));
            f64::from((dot(w3, &b).max(0.0) - target).powi(2))
        };
        self.inputs.chunks_exact(IN).zip(&self.targets).map(square).sum::<f64>().sqrt() as f32
    }
}
