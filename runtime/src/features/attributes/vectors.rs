//! `Dualv`, whose one shadow holds each direction's tangents in turn.

use std::array;

use super::shadows::mismatch;
use crate::values::walk::equal;

#[inline]
#[track_caller]
fn check(name: &str, expected: usize, found: usize) {
    if let Err(stop) = equal("length", expected, found) {
        mismatch(name, stop);
    }
}

/// Cuts `dx` into `N` shadows as long as `x`, which errors call `name`.
#[inline]
#[track_caller]
pub fn blocks<'a, T, const N: usize>(name: &str, x: &[T], dx: &'a [T]) -> [&'a [T]; N] {
    check(name, x.len().saturating_mul(N), dx.len());
    array::from_fn(|direction| &dx[direction * x.len()..][..x.len()])
}

/// The same as [`blocks`], for a mutable shadow.
#[inline]
#[track_caller]
pub fn blocks_mut<'a, T, const N: usize>(name: &str, x: &[T], mut dx: &'a mut [T]) -> [&'a mut [T]; N] {
    check(name, x.len().saturating_mul(N), dx.len());
    array::from_fn(|_| dx.split_off_mut(..x.len()).expect("the length was checked"))
}

/// Joins the tangents of a result.
#[inline]
pub fn concatenate<T, const N: usize>(tangents: [Vec<T>; N]) -> Vec<T> {
    tangents.into_iter().flatten().collect()
}
