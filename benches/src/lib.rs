//! What the benchmarks share: inputs, a hand-written gradient to compare against, peers and timing.

pub mod memory;
pub mod peer;
pub mod timing;
pub mod yardsticks;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ndarray::{Array1, Array2};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use zymase_examples::word2vec::loss::Pairs;

const VOCABULARY: usize = 100_277;

pub fn uniform(seed: u64, shape: (usize, usize), low: f32, high: f32) -> Array2<f32> {
    let mut random = SmallRng::seed_from_u64(seed);
    Array2::from_shape_simple_fn(shape, || random.random_range(low..high))
}

/// The one that this program was built in.
pub fn target_folder() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).context("this program is not in a target folder")?.into())
}

/// Runs a command to its end, and returns what it printed.
pub fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// One input to the word2vec loss. Only `mid` varies.
pub struct Workload {
    pub mid: Array2<f32>,
    pub ctx: Array2<f32>,
    pub pairs: Pairs<f32>,
}

impl Workload {
    /// 100 pairs and 2 columns, where the cost of a call and of a zero gradient dominate.
    pub fn small() -> Self {
        Self::random(VOCABULARY, 2, 100)
    }

    /// 20,000 pairs and 64 columns, where the loops dominate.
    pub fn large() -> Self {
        Self::random(VOCABULARY, 64, 20_000)
    }

    fn random(words: usize, columns: usize, pairs: usize) -> Self {
        let mut rng = SmallRng::seed_from_u64(0);
        let mut table = || Array2::from_shape_simple_fn((words, columns), || rng.random_range(-0.5..0.5));
        let (mid, ctx) = (table(), table());
        let mut tokens = || (0..pairs).map(|_| rng.random_range(0..words)).collect();
        let label = Array1::from_shape_fn(pairs, |pair| f32::from(2 * pair < pairs));
        Self { mid, ctx, pairs: Pairs { mid: tokens(), ctx: tokens(), label } }
    }

    /// Returns the loss and adds its gradient to `gradient`, in one pass, as a careful person would write it.
    ///
    /// It finishes each pair while its rows are in cache, has no bounds checks in its inner loops, takes one logarithm
    /// for a pair where the loss takes two, and uses the simplified slope of the cross-entropy.
    #[inline(never)]
    pub fn by_hand(&self, gradient: &mut Array2<f32>) -> f32 {
        let columns = self.mid.ncols();
        let [mid, ctx] = [&self.mid, &self.ctx].map(|table| table.as_slice().expect("the tables are row-major"));
        let gradient = gradient.as_slice_mut().expect("the gradient is row-major");
        let weight = 1.0 / self.pairs.label.len() as f32;
        let mut total = 0.0;
        for ((m, c), &label) in self.pairs.mid.iter().zip(&self.pairs.ctx).zip(&self.pairs.label) {
            let context = &ctx[c * columns..][..columns];
            let score: f32 = mid[m * columns..][..columns].iter().zip(context).map(|(a, b)| a * b).sum();
            let together = 1.0 / (1.0 + (-score).exp());
            total -= (label * together + (1.0 - label) * (1.0 - together)).ln();
            let slope = (together - label) * weight;
            for (entry, context) in gradient[m * columns..][..columns].iter_mut().zip(context) {
                *entry += slope * context;
            }
        }
        total * weight
    }
}

/// Runs `$body` once for each spelling, with `$name` its name and `$loss` its function, so that each has its own type.
#[macro_export]
macro_rules! for_each_spelling {
    (|$name:pat_param, $loss:ident| $body:expr) => {
        $crate::for_each_spelling!(|$name, $loss| $body, scalar_loop, row_iterator, whole_array)
    };
    (|$name:pat_param, $loss:ident| $body:expr, $($spelling:ident),+) => {
        [$({
            let ($name, $loss) = (stringify!($spelling), zymase_examples::word2vec::loss::$spelling::<f32>);
            $body
        }),+]
    };
}

#[cfg(test)]
mod tests {
    use zymase_examples::word2vec::loss::scalar_loop;

    use super::*;

    #[test]
    fn the_hand_written_gradient_matches_finite_differences() {
        let workload = Workload::random(6, 3, 10);
        let mut gradient = zymase::zeros_like(&workload.mid);
        let value = workload.by_hand(&mut gradient);
        let moved = |index, step| {
            let mut mid = workload.mid.clone();
            mid[index] += step;
            scalar_loop(&mid, &workload.ctx, &workload.pairs)
        };
        assert!((value - moved((0, 0), 0.0)).abs() < 1e-6);
        for (index, slope) in gradient.indexed_iter() {
            assert!((slope - (moved(index, 0.01) - moved(index, -0.01)) / 0.02).abs() < 1e-4, "at {index:?}");
        }
    }
}
