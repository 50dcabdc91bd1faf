//! Tells the vectors of close values apart.
//!
//! A decomposition finds the space that such vectors span, but mixes them by its rounding error over the gap. The
//! slope of one value alone would be off by as much.

use faer::{Mat, MatRef, Side};

/// Values that differ by less than this part of themselves form a cluster.
const CLOSE: f64 = 1e-7;

/// Whether singular values that were found in `f32` are too close for their vectors. Few large matrices have the gaps
/// that can be asked of a small one.
pub fn need_f64(values: &[f64]) -> bool {
    let close = (0.1 / (values.len() as f64).powi(2)).max(1e-4);
    values.windows(2).any(|pair| pair[0] - pair[1] < close * pair[0] && pair[0] > 1e-5 * values[0])
}

/// Decomposes each cluster again, less its first value. `long` is `u` in a singular value decomposition.
pub fn separate(
    a: MatRef<'_, f64>,
    values: &mut [f64],
    v: &mut Mat<f64>,
    mut long: Option<&mut Mat<f64>>,
) -> Option<()> {
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let (noise, mut end) = (4.0 * f64::EPSILON * values.len() as f64 * largest, 0);
    for cluster in values.chunk_by_mut(|a, b| (a - b).abs() <= CLOSE * a.abs()) {
        let (first, count, shift) = (end, cluster.len(), cluster[0]);
        end += count;
        // These are tied as far as the matrix's own entries can tell.
        if (cluster[count - 1] - shift).abs() <= noise {
            continue;
        }
        let (left, right) = (long.as_deref().unwrap_or(v).subcols(first, count), v.subcols(first, count));
        let block = projected_rest(a, shift, left, right) + projected_rest(a.transpose(), shift, right, left);
        // Eigenvalues ascend, and singular values descend.
        let order = if long.is_some() { -1.0 } else { 1.0 };
        let block = Mat::from_fn(count, count, |i, j| order * (block[(i, j)] + block[(j, i)]) / 4.0 / noise);
        let eigen = block.self_adjoint_eigen(Side::Lower).ok()?;
        (0..count).for_each(|index| cluster[index] = shift + order * noise * eigen.S()[index]);
        for vectors in long.as_deref_mut().into_iter().chain([&mut *v]) {
            let turned = vectors.subcols(first, count) * eigen.U();
            vectors.subcols_mut(first, count).copy_from(turned);
        }
    }
    Some(())
}

/// `leftᵀ (a right - shift left)`. The bracket nearly cancels, so it is summed in twice the precision.
fn projected_rest(a: MatRef<'_, f64>, shift: f64, left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let rest = Mat::from_fn(left.nrows(), left.ncols(), |row, column| {
        let terms = (0..a.ncols()).map(|index| (a[(row, index)], right[(index, column)]));
        exact_dot(terms.chain([(-shift, left[(row, column)])]))
    });
    left.transpose() * rest
}

fn exact_dot(terms: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (mut sum, mut errors) = (0.0, 0.0);
    for (a, b) in terms {
        let product = a * b;
        let next = sum + product;
        let added = next - sum;
        errors += a.mul_add(b, -product) + ((sum - (next - added)) + (product - added));
        sum = next;
    }
    sum + errors
}
