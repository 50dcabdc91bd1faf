//! Between faer's types and the floats of our formulas.

use super::arrays::{Vec, vec};
use super::dense::{Dense, View};
use super::floats::{constant, value_of};
use crate::{Mat, MatMut, MatRef};
use core::ops::Range;
use faer_traits::ComplexField;

unsafe extern "C" {
    #[link_name = "zymase.math.zymase_undefined.f64"]
    safe fn undefined(value: f64, when: f64, lack: f64) -> f64;
}

/// It is the number of no `Lack`, and so chooses the message that gives no particular reason.
const NO_DERIVATIVE: f64 = 255.0;

/// Complex numbers and longer floats get no rules.
pub const fn is_float<T: ComplexField>() -> bool {
    T::IS_NATIVE_F32 || T::IS_NATIVE_F64
}

pub const fn epsilon<T: ComplexField>() -> f64 {
    if T::IS_NATIVE_F32 { f32::EPSILON as f64 } else { f64::EPSILON }
}

/// `T` [is a float](is_float).
#[inline(always)]
pub fn wide<T: ComplexField>(x: &T) -> f64 {
    let x = &raw const *x;
    // SAFETY: the cast is to the type that `x` has.
    unsafe { if T::IS_NATIVE_F32 { f64::from(*x.cast::<f32>()) } else { *x.cast() } }
}

#[inline(always)]
pub fn narrow<T: ComplexField>(x: f64) -> T {
    T::from_f64_impl(x)
}

/// `x`. If the condition holds and `x` varies, it is an error for a result to depend on it.
#[inline(always)]
pub fn lacking_if(condition: bool, x: f64) -> f64 {
    undefined(x, f64::from(u8::from(condition)), NO_DERIVATIVE)
}

/// The constant `value`, on which no result may depend if `cause` varies.
#[inline(always)]
pub fn lacking(value: f64, cause: f64) -> f64 {
    lacking_if(true, value_of(value, cause))
}

/// Whether one can divide by it.
#[inline(always)]
pub fn is_pivot(x: f64) -> bool {
    constant(x).is_normal()
}

#[inline]
pub fn dense<T: ComplexField>(m: MatRef<'_, T>) -> Dense {
    Dense::from_fn(m.nrows(), m.ncols(), |i, j| wide(&m[(i, j)]))
}

#[inline]
pub fn constants(m: &Dense) -> Dense {
    Dense::from_fn(m.rows, m.columns, |i, j| constant(m[(i, j)]))
}

#[inline]
pub fn mat<T: ComplexField>(rows: usize, columns: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Mat<T> {
    Mat::from_fn(rows, columns, |i, j| narrow(entry(i, j)))
}

#[inline]
pub fn store<T: ComplexField>(mut to: MatMut<'_, T>, entry: impl Fn(usize, usize) -> f64) {
    for j in 0..to.ncols() {
        for i in 0..to.nrows() {
            to[(i, j)] = narrow(entry(i, j));
        }
    }
}

/// Lets faer's own code change a matrix of constants, in the user's type.
pub fn in_type<T: ComplexField>(m: &mut Dense, change: impl FnOnce(MatMut<'_, T>)) {
    let mut copy = mat(m.rows, m.columns, |i, j| m[(i, j)]);
    change(copy.as_mut());
    m.update(|i, j, _| wide(&copy[(i, j)]));
}

#[inline]
pub fn part(of: View, rows: Range<usize>, columns: Range<usize>) -> View {
    assert!(rows.end <= of.rows && columns.end <= of.columns);
    let offset = rows.start as isize * of.down + columns.start as isize * of.across;
    View { start: of.start.wrapping_offset(offset), rows: rows.len(), columns: columns.len(), ..of }
}

/// The place of an entry in a *packed* lower triangle, which has its columns from their diagonals on.
#[inline(always)]
pub fn packed_at(size: usize, i: usize, j: usize) -> usize {
    i.wrapping_add(j.wrapping_mul(size.wrapping_mul(2).wrapping_sub(j).wrapping_sub(1)) / 2)
}

#[inline]
pub fn fill_packed(size: usize, packed: &mut [f64], entry: impl Fn(usize, usize) -> f64) {
    for j in 0..size {
        for i in j..size {
            packed[packed_at(size, i, j)] = entry(i, j);
        }
    }
}

#[inline]
pub fn pack(size: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let mut packed = vec![0.0; size * (size + 1) / 2];
    fill_packed(size, &mut packed, entry);
    packed
}

/// It is zero above its diagonal.
#[inline]
pub fn unpack(size: usize, packed: &[f64]) -> Dense {
    let mut lower = Dense { rows: size, columns: size, entries: vec![0.0; size * size] };
    for j in 0..size {
        for i in j..size {
            lower[(i, j)] = packed[packed_at(size, i, j)];
        }
    }
    lower
}

#[inline]
pub fn mirror(size: usize, packed: &[f64]) -> Dense {
    Dense::from_fn(size, size, |i, j| packed[packed_at(size, i.max(j), i.min(j))])
}
