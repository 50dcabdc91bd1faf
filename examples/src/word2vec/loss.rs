//! One loss in three spellings: the mean cross-entropy of guessing whether two words were seen together.
//!
//! `mid` and `ctx` hold one row for each word: its embedding in the middle of a window, and as context.

use ndarray::{Array1, Array2, Axis, NdFloat};

/// Pairs of words, by row number.
#[derive(Clone, Debug)]
pub struct Pairs<T> {
    pub mid: Vec<usize>,
    pub ctx: Vec<usize>,
    /// One for a pair from the text, and zero for a pair drawn at random.
    pub label: Array1<T>,
}

impl<T: NdFloat> Pairs<T> {
    fn count(&self) -> T {
        T::from(self.label.len()).expect("a count converts to a float")
    }
}

/// With operations on whole arrays.
pub fn whole_array<T: NdFloat>(mid: &Array2<T>, ctx: &Array2<T>, pairs: &Pairs<T>) -> T {
    let scores = (mid.select(Axis(0), &pairs.mid) * ctx.select(Axis(0), &pairs.ctx)).sum_axis(Axis(1));
    let together = scores.mapv(sigmoid);
    let not_label = pairs.label.mapv(|label| T::one() - label);
    let likelihood = together.mapv(T::ln) * &pairs.label + together.mapv(|p| (T::one() - p).ln()) * not_label;
    -likelihood.sum() / pairs.count()
}

/// With an iterator over rows.
pub fn row_iterator<T: NdFloat>(mid: &Array2<T>, ctx: &Array2<T>, pairs: &Pairs<T>) -> T {
    let scores = pairs.mid.iter().zip(&pairs.ctx).map(|(&m, &c)| mid.row(m).dot(&ctx.row(c)));
    let terms = scores.zip(&pairs.label).map(|(score, &label)| log_likelihood(score, label));
    -terms.fold(T::zero(), |sum, term| sum + term) / pairs.count()
}

/// With a loop over scalars.
pub fn scalar_loop<T: NdFloat>(mid: &Array2<T>, ctx: &Array2<T>, pairs: &Pairs<T>) -> T {
    let mut total = T::zero();
    for pair in 0..pairs.label.len() {
        let (m, c) = (pairs.mid[pair], pairs.ctx[pair]);
        let mut score = T::zero();
        for column in 0..mid.ncols() {
            score += mid[[m, column]] * ctx[[c, column]];
        }
        total += log_likelihood(score, pairs.label[pair]);
    }
    -total / pairs.count()
}

fn sigmoid<T: NdFloat>(score: T) -> T {
    T::one() / (T::one() + (-score).exp())
}

pub(super) fn log_likelihood<T: NdFloat>(score: T, label: T) -> T {
    let together = sigmoid(score);
    label * together.ln() + (T::one() - label) * (T::one() - together).ln()
}
