//! The ten losses of `benches/yardsticks`, as one would write them in Rust, on the same inputs.

pub mod clusters;
pub mod determinant;
pub mod logsumexp;
pub mod mixture;
pub mod mlp;
pub mod particles;
pub mod polyfit;
pub mod reaction;
pub mod recurrent;
pub mod word2vec;

use std::ops::Range;

/// A loss with its constant data.
pub trait Yardstick: Sized {
    const NAME: &str;
    type Real: zymase::Float;

    /// The parameters and the data.
    fn setup(random: &mut Random) -> (Vec<Self::Real>, Self);
    fn loss(&self, x: &[Self::Real]) -> Self::Real;
}

/// Calls a function that is generic in the yardstick, with each in turn.
#[macro_export]
macro_rules! for_each_yardstick {
    ($visit:ident($($argument:expr),*)) => {{
        use $crate::yardsticks::*;
        [
            $visit::<clusters::Clusters>($($argument),*),
            $visit::<determinant::Determinant>($($argument),*),
            $visit::<logsumexp::LogSumExp>($($argument),*),
            $visit::<mixture::Mixture>($($argument),*),
            $visit::<mlp::Mlp>($($argument),*),
            $visit::<particles::Particles>($($argument),*),
            $visit::<polyfit::Polyfit>($($argument),*),
            $visit::<reaction::Reaction>($($argument),*),
            $visit::<recurrent::Recurrent>($($argument),*),
            $visit::<word2vec::Word2vec>($($argument),*),
        ]
    }};
}

/// The generator of `common.h`.
pub struct Random(u64);

impl Default for Random {
    fn default() -> Self {
        Random(1)
    }
}

impl Random {
    pub fn uniform(&mut self, range: Range<f64>) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        range.start + (range.end - range.start) * (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn doubles(&mut self, count: usize, range: Range<f64>) -> Vec<f64> {
        (0..count).map(|_| self.uniform(range.clone())).collect()
    }

    pub fn singles(&mut self, count: usize, range: Range<f64>) -> Vec<f32> {
        (0..count).map(|_| self.uniform(range.clone()) as f32).collect()
    }
}
