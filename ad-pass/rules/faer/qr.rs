//! Dense QR. faer skips a reflection where a column is zero below the diagonal, so the reflections have no derivative.
//!
//! Q and R get that of the factorisation which keeps their signs. The signs jump at such a matrix, so a loss that is
//! smooth there does not depend on them.

use super::zymase_factorisations::permutation;
use super::zymase_solves::{Extra, computed};
use super::{ColPivQr, Qr};
use crate::linalg::householder::{
    apply_block_householder_sequence_on_the_left_in_place_scratch as scratch,
    apply_block_householder_sequence_on_the_left_in_place_with_conj as times_q,
    apply_block_householder_sequence_transpose_on_the_left_in_place_with_conj as times_q_transposed,
};
use crate::zymase_rules::dense::{Dense, product};
use crate::zymase_rules::floats::constant;
use crate::zymase_rules::held::Held;
use crate::zymase_rules::movements::{Movements, Storage};
use crate::zymase_rules::systems::{Factorisation, Kept};
pub use crate::zymase_rules::types::is_float;
use crate::zymase_rules::types::{epsilon, lacking, lacking_if, mat, wide};
use crate::zymase_rules::{factors, orthogonal};
use crate::{Conj, Mat, MatMut, MatRef};
use dyn_stack::{MemBuffer, MemStack};
use faer_traits::ComplexField;
use reborrow::{Reborrow, ReborrowMut};

pub trait Reflections<T: ComplexField>: Factorisation<T> {
    /// The reflections, their coefficients, and R.
    fn parts(&self) -> [&Mat<T>; 3];
    /// The column of the matrix that this column of R is for.
    fn column(&self, j: usize) -> usize;
}

macro_rules! reflections {
    ($type:ident, $column:expr) => {
        impl<T: ComplexField> Reflections<T> for $type<T> {
            fn parts(&self) -> [&Mat<T>; 3] {
                [&self.Q_basis, &self.Q_coeff, &self.R]
            }

            fn column(&self, j: usize) -> usize {
                $column(self, j)
            }
        }

        impl<T: ComplexField> Factorisation<T> for $type<T> {
            const STORAGE: Storage = Storage::Full;
            const HAS_LEAST_SQUARES: bool = true;

            fn kept(&self) -> &Kept {
                &self.zymase_extra.0
            }

            fn solve_augmented(&self, u: MatMut<'_, T>, v: MatMut<'_, T>) {
                augmented(self, u, v);
            }
        }
    };
}

reflections!(Qr, |_, j| j);
reflections!(ColPivQr, |qr: &Self, j: usize| qr.P.arrays().0[j]);

/// With h = R⁻ᵀ v, and Qᵀ u cut into c and d: x = R⁻¹ (c - h), and r = Q (h, d).
fn augmented<T: ComplexField>(qr: &impl Reflections<T>, mut u: MatMut<'_, T>, mut v: MatMut<'_, T>) {
    let ([basis, coefficients, r], (size, sides), par) = (qr.parts(), v.shape(), crate::get_global_parallelism());
    let mut room = MemBuffer::new(scratch::<T>(u.nrows(), coefficients.nrows(), sides));
    let mut h = Mat::from_fn(size, sides, |i, j| v[(qr.column(i), j)].clone());
    r.transpose().solve_lower_triangular_in_place(h.as_mut());
    times_q_transposed(basis.rb(), coefficients.rb(), Conj::No, u.rb_mut(), par, MemStack::new(&mut room));
    let mut x = mat::<T>(size, sides, |i, j| wide(&u[(i, j)]) - wide(&h[(i, j)]));
    r.solve_upper_triangular_in_place(x.as_mut());
    (0..size).for_each(|i| v.rb_mut().row_mut(qr.column(i)).copy_from(x.row(i)));
    u.rb_mut().subrows_mut(0, size).copy_from(&h);
    times_q(basis.rb(), coefficients.rb(), Conj::No, u, par, MemStack::new(&mut room));
}

/// Whether faer has found a column to depend on those before it.
fn is_deficient<T: ComplexField>(rows: usize, r: impl Fn(usize, usize) -> f64, size: usize) -> bool {
    (0..size).any(|j| {
        let length: f64 = (0..=j).map(|i| constant(r(i, j)).abs()).sum();
        !length.is_finite() || constant(r(j, j)).abs() <= 16.0 * rows as f64 * epsilon::<T>() * length
    })
}

/// Gives `x` its derivative as R⁻ᵀ b.
fn follow_quotient(r: impl Fn(usize, usize) -> f64, b: impl Fn(usize, usize) -> f64, x: &mut Dense) {
    let size = x.rows;
    let system = Dense::from_fn(size, size + x.columns, |i, j| match () {
        _ if j >= size => b(i, j - size),
        _ if i < j => 0.0,
        _ => r(j, i),
    });
    factors::solve(&system, x);
}

/// `a` has the columns in the order of R's.
fn parts<T: ComplexField, D: Reflections<T>>(
    held: &Held<D>,
    (rows, columns): (usize, usize),
    a: impl Fn(usize, usize) -> f64,
    any: f64,
) -> [Mat<T>; 3] {
    let size = rows.min(columns);
    let fetch = |part: usize, rows: usize, columns: usize, first: usize| {
        held.fetch(rows, columns, move |held, i, j| wide(&held.parts()[part][(i, first + j)]))
    };
    let block = held.fetch(1, 1, |held, _, _| held.parts()[1].nrows() as f64)[(0, 0)] as usize;
    let reflections = |found: Dense| mat(found.rows, found.columns, |i, j| lacking(found[(i, j)], any));
    let (mut r, mut rest) = (fetch(2, size, size, 0), fetch(2, size, columns - size, size));
    let is_deficient = is_deficient::<T>(rows, |i, j| r[(i, j)], size);
    let square = Dense::from_fn(rows, size, &a);
    if !is_deficient {
        orthogonal::triangle(&square, &mut r);
    }
    if !is_deficient && columns > size {
        let b = product(square.t(), Dense::from_fn(rows, rest.columns, |i, j| a(i, size + j)).view());
        follow_quotient(|i, j| r[(i, j)], |i, j| b[(i, j)], &mut rest);
    }
    let r = mat(size, columns, |i, j| match () {
        _ if i > j => 0.0,
        _ => lacking_if(is_deficient, if j < size { r[(i, j)] } else { rest[(i, j - size)] }),
    });
    [reflections(fetch(0, rows, size, 0)), reflections(fetch(1, block, size, 0)), r]
}

#[rule(of = "Qr::new", when(rules::is_float::<T>()), unread(A.canonical()))]
pub fn qr<T: ComplexField>(a: MatRef<'_, T>) -> Qr<T> {
    let (held, movements) = (Held::new(|| Qr::new(a)), Movements::full(a));
    let [basis, coefficients, r] = parts(&held, a.shape(), |i, j| wide(&a[(i, j)]), movements.any());
    Qr { Q_basis: basis, Q_coeff: coefficients, R: r, zymase_extra: Extra(Kept::new(held, movements)) }
}

#[rule(of = "ColPivQr::new", when(rules::is_float::<T>()), unread(A.canonical()))]
pub fn pivoted_qr<T: ComplexField>(a: MatRef<'_, T>) -> ColPivQr<T> {
    let (held, movements) = (Held::new(|| ColPivQr::new(a)), Movements::full(a));
    let p = permutation(&held, a.ncols(), ColPivQr::P);
    let ordered = |i: usize, j: usize| wide(&a[(i, p.arrays().0[j])]);
    let [basis, coefficients, r] = parts(&held, a.shape(), ordered, movements.any());
    ColPivQr { Q_basis: basis, Q_coeff: coefficients, R: r, P: p, zymase_extra: Extra(Kept::new(held, movements)) }
}

/// Q's first columns are A R⁻¹. The others are one basis among many of what is left.
#[rule(of = "Qr::compute_Q", when(rules::is_float::<T>()), unread(self, self.nrows(), Self::compute_Q))]
#[rule(of = "ColPivQr::compute_Q", when(rules::is_float::<T>()), unread(self, self.nrows(), Self::compute_Q))]
#[rule(of = "Qr::compute_thin_Q", when(rules::is_float::<T>()), unread(self, self.R.nrows(), Self::compute_thin_Q))]
#[rule(
    of = "ColPivQr::compute_thin_Q",
    when(rules::is_float::<T>()),
    unread(self, self.R.nrows(), Self::compute_thin_Q)
)]
pub fn q<T: ComplexField, D: Reflections<T>>(qr: &D, columns: usize, compute: impl Fn(&D) -> Mat<T>) -> Mat<T> {
    let (r, rows, m) = (qr.parts()[2], qr.nrows(), &qr.kept().movements);
    let (size, r, q) = (r.nrows(), |i: usize, j: usize| wide(&r[(i, j)]), computed(&qr.held(), rows, columns, compute));
    let (mut transposed, is_deficient) =
        (Dense::from_fn(size, rows, |i, j| q[(j, i)]), is_deficient::<T>(rows, r, size));
    if !is_deficient {
        follow_quotient(r, |i, j| m.at(Storage::Full, rows, j, qr.column(i)), &mut transposed);
    }
    mat(rows, columns, |i, j| match j < size {
        true => lacking_if(is_deficient, transposed[(j, i)]),
        false => lacking(q[(i, j)], m.any()),
    })
}
