//! The singular value decomposition of a tall matrix, by one-sided Jacobi rotations.

const MAX_SWEEPS: usize = 100;

/// `A = U diag(values) Vᵀ`, column-major, with the values in descending order.
#[derive(Default)]
pub struct Factors {
    pub u: Vec<f64>,
    pub values: Vec<f64>,
    pub v: Vec<f64>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn unit(length: usize, index: usize) -> Vec<f64> {
    (0..length).map(|i| f64::from(i == index)).collect()
}

/// Gives `u_columns` columns of U. Fails on a matrix that is not finite.
pub fn decompose(a: &[f64], rows: usize, u_columns: usize) -> Option<Factors> {
    if !a.iter().all(|element| element.is_finite()) {
        return None;
    }
    // Scaled, the squares neither overflow nor vanish.
    let scale = a.iter().fold(f64::MIN_POSITIVE, |largest, element| largest.max(element.abs()));
    let count = a.len() / rows.max(1);
    // Each column of A carries its column of V, so that one rotation serves both.
    let columns = a.chunks(rows.max(1)).enumerate();
    let mut columns: Vec<Vec<f64>> =
        columns.map(|(j, column)| column.iter().map(|x| x / scale).chain(unit(count, j)).collect()).collect();
    let square = |column: &[f64]| dot(&column[..rows], &column[..rows]);
    let negligible = columns.iter().map(|column| square(column)).sum::<f64>() * (f64::EPSILON / 16.0).powi(2);
    (0..MAX_SWEEPS).find(|_| !sweep(&mut columns, rows, negligible))?;
    columns.sort_by(|a, b| square(b).total_cmp(&square(a)));

    let significant = columns.iter().take(u_columns).filter(|column| square(column) > negligible);
    let mut u: Vec<_> = significant.map(|column| normalised(&column[..rows])).collect();
    while u.len() < u_columns {
        u.push(orthogonal_to(&u, rows));
    }
    Some(Factors {
        u: u.concat(),
        values: columns.iter().map(|column| square(column).sqrt() * scale).collect(),
        v: columns.iter().flat_map(|column| &column[rows..]).copied().collect(),
    })
}

/// Makes each pair of columns orthogonal in turn. Returns whether any pair needed it.
fn sweep(columns: &mut [Vec<f64>], rows: usize, negligible: f64) -> bool {
    let tolerance = 2.0 * f64::EPSILON * (rows as f64).sqrt();
    let mut has_rotated = false;
    for index in 1..columns.len() {
        let (earlier, later) = columns.split_at_mut(index);
        let q = &mut later[0];
        for p in earlier {
            let (pp, qq, pq) = (dot(&p[..rows], p), dot(&q[..rows], q), dot(&p[..rows], q));
            if pp.min(qq) <= negligible || pq.abs() <= tolerance * (pp * qq).sqrt() {
                continue;
            }
            let cotangent_of_twice = (qq - pp) / (2.0 * pq);
            let tangent = cotangent_of_twice.signum() / (cotangent_of_twice.abs() + cotangent_of_twice.hypot(1.0));
            let cosine = tangent.hypot(1.0).recip();
            for (p, q) in p.iter_mut().zip(&mut *q) {
                (*p, *q) = (cosine * (*p - tangent * *q), cosine * (*q + tangent * *p));
            }
            has_rotated = true;
        }
    }
    has_rotated
}

fn normalised(vector: &[f64]) -> Vec<f64> {
    let length = dot(vector, vector).sqrt();
    vector.iter().map(|element| element / length).collect()
}

/// A unit vector orthogonal to `basis`, from the axis that is farthest from its span.
fn orthogonal_to(basis: &[Vec<f64>], rows: usize) -> Vec<f64> {
    let covered = |row: usize| basis.iter().map(|vector| vector[row].powi(2)).sum::<f64>();
    let axis = (0..rows).min_by(|&a, &b| covered(a).total_cmp(&covered(b))).unwrap_or(0);
    let mut vector = unit(rows, axis);
    // The second pass removes the rounding errors of the first.
    for other in basis.iter().chain(basis) {
        let overlap = dot(&vector, other);
        vector.iter_mut().zip(other).for_each(|(element, other)| *element -= overlap * other);
    }
    normalised(&vector)
}
