//! Turns the vectors of exactly equal values away from the axes.
//!
//! A function such as `v diag(ln values) vᵀ` gives the vectors no adjoint at the identity, although its derivative goes
//! through them. It then shows only in unequal adjoints of the values, and along the axes those could all be zero.

use faer::Mat;

use crate::rules::irregular::irregular;

/// The type of the user's matrix. Ours are always of `f64`.
#[derive(Clone, Copy, PartialEq)]
pub enum UserFloat {
    F32,
    F64,
}

/// `values` times `scale`. Those that the user's `f32`s cannot tell apart are made exactly equal.
pub fn as_seen(values: &[f64], scale: f64, float: UserFloat) -> Vec<f64> {
    let mut values: Vec<f64> = values.iter().map(|value| scale * value).collect();
    if float == UserFloat::F32 {
        values.chunk_by_mut(|&a, &b| a as f32 == b as f32).for_each(|tie| tie.fill(tie[0]));
    }
    values
}

/// `long` is `u` in a singular value decomposition, where a zero's vector may be any that the others do not span.
pub fn turn(values: &[f64], v: &mut Mat<f64>, mut long: Option<&mut Mat<f64>>) {
    let mut first = 0;
    for tie in values.chunk_by(|a, b| a == b) {
        let weights = irregular(0, tie.len());
        if tie.len() > 1 {
            reflect(v, first, tie.len(), &combination(v, first, &weights));
        }
        match long.as_deref_mut() {
            Some(u) if tie[0] == 0.0 => reflect(u, first, tie.len(), &outside_first_columns(u, first)),
            Some(u) if tie.len() > 1 => reflect(u, first, tie.len(), &combination(u, first, &weights)),
            _ => {}
        }
        first += tie.len();
    }
}

fn combination(of: &Mat<f64>, first: usize, weights: &[f64]) -> Vec<f64> {
    (0..of.nrows())
        .map(|row| weights.iter().zip(first..).map(|(weight, column)| weight * of[(row, column)]).sum())
        .collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn outside_first_columns(of: &Mat<f64>, count: usize) -> Vec<f64> {
    let mut vector = irregular(1, of.nrows());
    // Once is not enough to be orthogonal.
    for column in (0..count).chain(0..count).map(|column| of.col_as_slice(column)) {
        let part = dot(&vector, column);
        vector.iter_mut().zip(column).for_each(|(entry, basis)| *entry -= part * basis);
    }
    vector
}

fn reflect(matrix: &mut Mat<f64>, first: usize, count: usize, normal: &[f64]) {
    let square = dot(normal, normal);
    for index in first..first + count {
        let column = matrix.col_as_slice_mut(index);
        let factor = 2.0 * dot(column, normal) / square;
        column.iter_mut().zip(normal).for_each(|(entry, normal)| *entry -= factor * normal);
    }
}
