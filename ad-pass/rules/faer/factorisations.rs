//! Dense factorisations into triangles. The factors get their derivatives, which cost nothing unless the loss reads them.

use super::zymase_solves::Extra;
use super::{FullPivLu, Lblt, Ldlt, LdltError, Llt, LltError, PartialPivLu};
use crate::diag::Diag;
use crate::perm::{Perm, PermRef};
use crate::zymase_rules::arrays::vec;
use crate::zymase_rules::dense::Dense;
use crate::zymase_rules::factors;
use crate::zymase_rules::held::Held;
use crate::zymase_rules::movements::{Movements, Storage};
use crate::zymase_rules::symmetric::{self, is_in_block};
use crate::zymase_rules::systems::{Factorisation, Kept};
pub use crate::zymase_rules::types::is_float;
use crate::zymase_rules::types::{is_pivot, lacking_if, mat, narrow, pack, packed_at, wide};
use crate::{Col, Mat, MatRef, Side};
use faer_traits::ComplexField;

macro_rules! stored {
    ($($type:ident: $storage:ident),*) => {$(
        impl<T: ComplexField> Factorisation<T> for $type<T> {
            const STORAGE: Storage = Storage::$storage;

            fn kept(&self) -> &Kept {
                &self.zymase_extra.0
            }
        }
    )*};
}

stored!(Llt: Symmetric, Ldlt: Symmetric, Lblt: Symmetric, PartialPivLu: Full, FullPivLu: Full);

pub fn diagonal<T: ComplexField>(size: usize, entry: impl Fn(usize) -> f64) -> Diag<T> {
    Col::from_fn(size, |i| narrow(entry(i))).into_diagonal()
}

pub fn permutation<D>(held: &Held<D>, size: usize, of: impl Fn(&D) -> PermRef<'_, usize> + Copy) -> Perm<usize> {
    let forward = held.fetch_indices(size, |held| of(held).arrays().0);
    // SAFETY: these are copies of a permutation's arrays.
    unsafe { Perm::new_unchecked(forward, held.fetch_indices(size, |held| of(held).arrays().1)) }
}

#[rule(of = "Llt::new", when(rules::is_float::<T>()), unread(A.canonical(), side))]
pub fn llt<T: ComplexField>(a: MatRef<'_, T>, side: Side) -> Result<Llt<T>, LltError> {
    let (held, size) = (Held::try_new(|| Llt::new(a, side))?, a.nrows());
    // The rule works in the factor's own memory, since each copy that varies would have a shadow too.
    let (movements, mut l) = (Movements::triangle(a, side), Mat::<f64>::zeros(size, size));
    let stride = l.col_stride().unsigned_abs().max(size);
    // SAFETY: an owned matrix has room for whole columns, and the padding is written before it is read.
    let entries = unsafe {
        (0..size).for_each(|j| l.as_ptr_mut().add(size + j * stride).write_bytes(0, stride - size));
        core::slice::from_raw_parts_mut(l.as_ptr_mut(), size * stride)
    };
    held.with(|it| (0..size).for_each(|j| (j..size).for_each(|i| entries[i + j * stride] = wide(&it.L[(i, j)]))));
    symmetric::cholesky(size, &movements.entries, entries, stride);
    // SAFETY: `T` is `f64` there.
    let l = if T::IS_NATIVE_F64 { unsafe { crate::hacks::transmute(l) } } else { mat(size, size, |i, j| l[(i, j)]) };
    Ok(Llt { L: l, zymase_extra: Extra(Kept::new(held, movements)) })
}

/// L, from what [`symmetric::blocks`] gives.
fn unit_lower<T: ComplexField>(size: usize, pairs: &[f64], both: impl Fn(usize, usize) -> f64) -> Mat<T> {
    mat(size, size, |i, j| if i < j || is_in_block(pairs, i, j) { f64::from(u8::from(i == j)) } else { both(i, j) })
}

#[rule(of = "Ldlt::new", when(rules::is_float::<T>()), unread(A.canonical(), side))]
pub fn ldlt<T: ComplexField>(a: MatRef<'_, T>, side: Side) -> Result<Ldlt<T>, LdltError> {
    let (held, size) = (Held::try_new(|| Ldlt::new(a, side))?, a.nrows());
    let (movements, pairs) = (Movements::triangle(a, side), vec![0.0; size]);
    let mut both = held.fetch_packed(size, |it, i, j| wide(if i == j { &it.D[i] } else { &it.L[(i, j)] }));
    symmetric::blocks(size, &movements.entries, &mut both, &pairs);
    let both = |i: usize, j: usize| both[packed_at(size, i, j)];
    let (l, d) = (unit_lower(size, &pairs, both), diagonal(size, |i| both(i, i)));
    Ok(Ldlt { L: l, D: d, zymase_extra: Extra(Kept::new(held, movements)) })
}

#[rule(of = "Lblt::new", when(rules::is_float::<T>()), unread(A.canonical(), side))]
pub fn lblt<T: ComplexField>(a: MatRef<'_, T>, side: Side) -> Lblt<T> {
    let (held, size) = (Held::new(|| Lblt::new(a, side)), a.nrows());
    let (movements, order) = (Movements::triangle(a, side), permutation(&held, size, Lblt::P));
    let is_pair = |it: &Lblt<T>, j: usize| wide(&it.B_subdiag[j]) != 0.0;
    let pairs = held.fetch(size, 1, |it, j, _| f64::from(u8::from(is_pair(it, j)))).entries;
    let mut both = held.fetch_packed(size, |it, i, j| match i - j {
        0 => wide(&it.B_diag[j]),
        1 if is_pair(it, j) => wide(&it.B_subdiag[j]),
        _ => wide(&it.L[(i, j)]),
    });
    let is_single = |j: usize| pairs[j] == 0.0 && (j == 0 || pairs[j - 1] == 0.0);
    let is_singular = (0..size).any(|j| is_single(j) && !is_pivot(both[packed_at(size, j, j)]));
    if !is_singular {
        let from = order.arrays().0;
        let ordered = pack(size, |i, j| movements.at(Storage::Symmetric, size, from[i], from[j]));
        symmetric::blocks(size, &ordered, &mut both, &pairs);
    }
    let both = |i: usize, j: usize| lacking_if(is_singular, both[packed_at(size, i, j)]);
    Lblt {
        L: unit_lower(size, &pairs, both),
        B_diag: diagonal(size, |i| both(i, i)),
        B_subdiag: diagonal(size, |j| if pairs[j] > 0.0 { both(j + 1, j) } else { 0.0 }),
        P: order,
        zymase_extra: Extra(Kept::new(held, movements)),
    }
}

/// L and U of the matrix that moves as `a` does, with its rows and columns in the order of the pivots.
fn triangles<T: ComplexField, D>(
    held: &Held<D>,
    of: impl Fn(&D) -> [&Mat<T>; 2] + Copy,
    (rows, columns): (usize, usize),
    a: impl Fn(usize, usize) -> f64,
) -> [Mat<T>; 2] {
    let (size, is_tall) = (rows.min(columns), rows > columns);
    let entry = move |held: &D, i: usize, j: usize| wide(&of(held)[usize::from(i <= j)][(i, j)]);
    // The rest of U, or the transposed rest of L, solves a system with the other triangle.
    let turned = move |i: usize, j: usize| if is_tall { (j, i) } else { (i, j) };
    let mut both = held.fetch(size, size, entry);
    let mut rest = held.fetch(size, rows.max(columns) - size, |held, i, j| {
        let (i, j) = turned(i, size + j);
        entry(held, i, j)
    });
    let is_singular = (0..size).any(|i| !is_pivot(both[(i, i)]));
    if !is_singular {
        factors::lu(&Dense::from_fn(size, size, &a), &mut both);
    }
    if !is_singular && rest.columns > 0 {
        let system = Dense::from_fn(size, size + rest.columns, |i, j| match turned(i, j) {
            (row, column) if j >= size => a(row, column),
            _ if i < j => 0.0,
            _ if i == j && !is_tall => 1.0,
            place => both[place],
        });
        factors::solve(&system, &mut rest);
    }
    let at = |i: usize, j: usize| {
        lacking_if(is_singular, if i.max(j) < size { both[(i, j)] } else { rest[(i.min(j), i.max(j) - size)] })
    };
    [
        mat(rows, size, |i, j| if i > j { at(i, j) } else { f64::from(u8::from(i == j)) }),
        mat(size, columns, |i, j| if i > j { 0.0 } else { at(i, j) }),
    ]
}

#[rule(of = "PartialPivLu::new", when(rules::is_float::<T>()), unread(A.canonical()))]
pub fn partial_lu<T: ComplexField>(a: MatRef<'_, T>) -> PartialPivLu<T> {
    let (held, movements) = (Held::new(|| PartialPivLu::new(a)), Movements::full(a));
    let p = permutation(&held, a.nrows(), PartialPivLu::P);
    let ordered = |i: usize, j: usize| wide(&a[(p.arrays().0[i], j)]);
    let [l, u] = triangles(&held, |it| [&it.L, &it.U], a.shape(), ordered);
    PartialPivLu { L: l, U: u, P: p, zymase_extra: Extra(Kept::new(held, movements)) }
}

#[rule(of = "FullPivLu::new", when(rules::is_float::<T>()), unread(A.canonical()))]
pub fn full_lu<T: ComplexField>(a: MatRef<'_, T>) -> FullPivLu<T> {
    let (held, movements) = (Held::new(|| FullPivLu::new(a)), Movements::full(a));
    let (p, q) = (permutation(&held, a.nrows(), FullPivLu::P), permutation(&held, a.ncols(), FullPivLu::Q));
    let ordered = |i: usize, j: usize| wide(&a[(p.arrays().0[i], q.arrays().0[j])]);
    let [l, u] = triangles(&held, |it| [&it.L, &it.U], a.shape(), ordered);
    FullPivLu { L: l, U: u, P: p, Q: q, zymase_extra: Extra(Kept::new(held, movements)) }
}
