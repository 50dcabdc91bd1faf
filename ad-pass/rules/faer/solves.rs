//! Solves, inverses and reconstructions, for every factorisation. Sparse ones have the names `Llt`, `Lu` and `Qr` too.
//!
//! None of these needs the derivative of the factors, so all are right at ties, and where a reflection was skipped.

use crate::linalg::solvers::{DenseSolveCore, SolveLstsqCore};
use crate::zymase_rules::dense::Dense;
use crate::zymase_rules::floats::{constant, value_of};
use crate::zymase_rules::held::Held;
use crate::zymase_rules::movements::Product;
use crate::zymase_rules::systems::{Factorisation, Inverse, Kept, solution};
pub use crate::zymase_rules::types::is_float;
use crate::zymase_rules::types::{constants, dense, in_type, lacking, lacking_if, mat, store, wide};
use crate::{Conj, Mat, MatMut};
use faer_traits::ComplexField;

#[field(of = "Llt")]
#[field(of = "Ldlt")]
#[field(of = "Lblt")]
#[field(of = "PartialPivLu")]
#[field(of = "FullPivLu")]
#[field(of = "Qr")]
#[field(of = "ColPivQr")]
#[field(of = "Svd")]
#[field(of = "SelfAdjointEigen")]
#[field(of = "Lu")]
#[derive(Clone, Debug, Default)]
pub struct Extra(pub Kept);

#[rule(of = "Llt::solve_in_place_with_conj", when(rules::is_float::<T>()), also(self.zymase_extra.0.is_hollow), unread(self, rhs))]
#[rule(of = "Ldlt::solve_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "Lblt::solve_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "PartialPivLu::solve_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "FullPivLu::solve_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "Qr::solve_in_place_with_conj", when(rules::is_float::<T>()), also(self.zymase_extra.0.is_hollow), unread(self, rhs))]
#[rule(of = "ColPivQr::solve_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "Svd::solve_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "SelfAdjointEigen::solve_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "Lu::solve_in_place_with_conj", when(rules::is_float::<T>()), also(self.zymase_extra.0.is_hollow), unread(self, rhs))]
pub fn solve<T: ComplexField, D: Factorisation<T>>(factors: &D, sides: MatMut<'_, T>) {
    in_place(factors, false, sides, |held, x| held.solve_in_place_with_conj(Conj::No, x));
}

#[rule(of = "Llt::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), also(self.zymase_extra.0.is_hollow), unread(self, rhs))]
#[rule(of = "Ldlt::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "Lblt::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "PartialPivLu::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "FullPivLu::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "Qr::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), also(self.zymase_extra.0.is_hollow), unread(self, rhs))]
#[rule(of = "ColPivQr::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "Svd::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "SelfAdjointEigen::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "Lu::solve_transpose_in_place_with_conj", when(rules::is_float::<T>()), also(self.zymase_extra.0.is_hollow), unread(self, rhs))]
pub fn solve_transposed<T: ComplexField, D: Factorisation<T>>(factors: &D, sides: MatMut<'_, T>) {
    in_place(factors, true, sides, |held, x| held.solve_transpose_in_place_with_conj(Conj::No, x));
}

#[rule(of = "Qr::solve_lstsq_in_place_with_conj", when(rules::is_float::<T>()), also(self.zymase_extra.0.is_hollow), unread(self, rhs))]
#[rule(of = "ColPivQr::solve_lstsq_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
#[rule(of = "Svd::solve_lstsq_in_place_with_conj", when(rules::is_float::<T>()), unread(self, rhs))]
pub fn fit<T: ComplexField, D: Factorisation<T> + SolveLstsqCore<T>>(factors: &D, sides: MatMut<'_, T>) {
    in_place(factors, false, sides, |held, x| held.solve_lstsq_in_place_with_conj(Conj::No, x));
}

#[rule(of = "Llt::inverse", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "Ldlt::inverse", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "Lblt::inverse", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "PartialPivLu::inverse", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "FullPivLu::inverse", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "Qr::inverse", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "ColPivQr::inverse", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "Svd::inverse", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "SelfAdjointEigen::inverse", when(rules::is_float::<T>()), unread(self))]
pub fn inverse<T: ComplexField, D: Factorisation<T> + DenseSolveCore<T>>(factors: &D) -> Mat<T> {
    let (held, size) = (factors.held(), factors.nrows());
    let identity = Dense::from_fn(size, size, |i, j| f64::from(u8::from(i == j)));
    let x = square(factors, false, &identity, computed(&held, size, size, D::inverse), held);
    mat(size, size, |i, j| x[(i, j)])
}

#[rule(of = "Llt::reconstruct", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "Ldlt::reconstruct", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "PartialPivLu::reconstruct", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "FullPivLu::reconstruct", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "Qr::reconstruct", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "ColPivQr::reconstruct", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "Svd::reconstruct", when(rules::is_float::<T>()), unread(self))]
#[rule(of = "SelfAdjointEigen::reconstruct", when(rules::is_float::<T>()), unread(self))]
pub fn reconstruct<T: ComplexField, D: Factorisation<T> + DenseSolveCore<T>>(factors: &D) -> Mat<T> {
    let (a, m) =
        (computed(&factors.held(), factors.nrows(), factors.ncols(), D::reconstruct), &factors.kept().movements);
    mat(a.rows, a.columns, |i, j| value_of(a[(i, j)], m.at(D::STORAGE, a.rows, i, j)))
}

/// faer takes L's diagonal for B's, so its result is not the matrix.
#[rule(of = "Lblt::reconstruct", when(rules::is_float::<T>()), unread(self))]
pub fn misconstruct<T: ComplexField, D: Factorisation<T> + DenseSolveCore<T>>(factors: &D) -> Mat<T> {
    let a = computed(&factors.held(), factors.nrows(), factors.ncols(), D::reconstruct);
    mat(a.rows, a.columns, |i, j| lacking(a[(i, j)], factors.kept().movements.any()))
}

/// A matrix that faer's own code makes from the factors.
pub fn computed<T: ComplexField, D>(held: &Held<D>, rows: usize, columns: usize, f: impl Fn(&D) -> Mat<T>) -> Dense {
    let mut found = Dense::from_fn(rows, columns, |_, _| 0.0);
    held.with(|held| {
        let made = f(held);
        found.update(|i, j, _| wide(&made[(i, j)]));
    });
    found
}

/// `value` is faer's own solve, which also checks the shapes.
fn in_place<T: ComplexField, D: Factorisation<T>>(
    factors: &D,
    is_transposed: bool,
    mut sides: MatMut<'_, T>,
    value: impl FnOnce(&D, MatMut<'_, T>),
) {
    let (held, b) = (factors.held(), dense(sides.as_ref()));
    let x = solution(sides.as_mut(), |x| value(held.get(), x));
    let x = if D::HAS_LEAST_SQUARES && factors.nrows() > factors.ncols() {
        least_squares(factors, &b, &x, held)
    } else {
        square(factors, is_transposed, &b, x, held)
    };
    store(sides, |i, j| if D::HAS_LEAST_SQUARES { lacking_if(!factors.can_transpose(), x[(i, j)]) } else { x[(i, j)] });
}

fn square<T: ComplexField, D: Factorisation<T>>(
    factors: &D,
    is_transposed: bool,
    b: &Dense,
    x: Dense,
    held: Held<D>,
) -> Dense {
    let solve = move |held: &D, is_reverse: bool, x: &mut Dense| {
        in_type(x, |x| match is_reverse == is_transposed {
            true => held.solve_in_place_with_conj(Conj::No, x),
            false => held.solve_transposed(x),
        });
    };
    let product = Product { storage: D::STORAGE, shape: [b.rows; 2], is_transposed, starts: [0; 2] };
    Inverse::follow(held, solve, b, x, |x, rest| factors.kept().movements.subtract_product(product, x, rest))
}

/// The residual r and the solution x together solve a symmetric system: r + A x = b, and Aᵀ r = 0.
fn least_squares<T: ComplexField, D: Factorisation<T>>(factors: &D, b: &Dense, x: &Dense, held: Held<D>) -> Dense {
    let (rows, columns, m) = (factors.nrows(), factors.ncols(), &factors.kept().movements);
    let solve = move |held: &D, _: bool, both: &mut Dense| {
        in_type(both, |both| {
            let (u, v) = both.split_at_row_mut(rows);
            held.solve_augmented(u, v);
        });
    };
    let sides = Dense::from_fn(rows + columns, b.columns, |i, j| if i < rows { b[(i, j)] } else { 0.0 });
    let mut both = constants(&sides);
    held.with(|held| solve(held, false, &mut both));
    let both = Inverse::follow(held, solve, &sides, both, |both, rest| {
        for (is_transposed, starts) in [(false, [rows, 0]), (true, [0, rows])] {
            m.subtract_product(
                Product { storage: D::STORAGE, shape: [rows, columns], is_transposed, starts },
                both,
                rest,
            );
        }
    });
    // Below the solution, faer leaves what its steps happen to have made.
    Dense::from_fn(rows, b.columns, |i, j| match i < columns {
        true => value_of(x[(i, j)], both[(rows + i, j)]),
        false => lacking(constant(x[(i, j)]), both[(i, j)]),
    })
}
