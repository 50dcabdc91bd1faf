//! Finds the words whose embeddings point the same way.

use ndarray::{Array2, ArrayView1};

/// The `count` other rows most similar to row `word`, best first, each with its cosine similarity.
pub fn nearest(embeddings: &Array2<f32>, word: usize, count: usize) -> Vec<(usize, f32)> {
    let similarities = embeddings.rows().into_iter().map(|row| cosine(row, embeddings.row(word)));
    let mut others: Vec<_> = similarities.enumerate().filter(|&(other, _)| other != word).collect();
    others.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    others.truncate(count);
    others
}

fn cosine(a: ArrayView1<f32>, b: ArrayView1<f32>) -> f32 {
    a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt().max(f32::MIN_POSITIVE)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranks_by_direction_and_not_by_length() {
        let embeddings = ndarray::array![[1.0, 0.0], [0.0, 1.0], [9.0, 0.0], [-1.0, 0.0]];
        assert_eq!(super::nearest(&embeddings, 0, 2), [(2, 1.0), (1, 0.0)]);
    }
}
