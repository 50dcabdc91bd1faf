//! The derivative of a solution takes another solve with the same factors, and nothing of how they were found.
//!
//! The solution of (A + M) x = b is that of A x = b - M x. Each repetition of that step makes one more order right.

use super::arrays::{Linearization, Vec, apply};
use super::dense::Dense;
use super::floats::levels;
use super::held::{Held, Slot};
use super::movements::{Movements, Storage};
use super::types::{constants, wide};
use crate::linalg::solvers::SolveCore;
use crate::{Conj, MatMut};
use alloc::sync::Arc;
use faer_traits::ComplexField;

/// What each of faer's factorisations has besides its own fields.
#[derive(Clone, Debug, Default)]
pub struct Kept {
    pub slot: Slot,
    pub movements: Movements,
    /// Only the held twin has the factors, so that they are not copied.
    pub is_hollow: bool,
}

impl Kept {
    pub fn new<D>(held: Held<D>, movements: Movements) -> Self {
        Kept { slot: held.into_slot(), movements, is_hollow: false }
    }
}

/// All but [`kept`](Self::kept) and [`can_transpose`](Self::can_transpose) run unread.
pub trait Factorisation<T: ComplexField>: SolveCore<T> + Clone {
    const STORAGE: Storage;
    const HAS_LEAST_SQUARES: bool = false;

    fn kept(&self) -> &Kept;

    fn can_transpose(&self) -> bool {
        true
    }

    fn solve_transposed(&self, x: MatMut<'_, T>) {
        self.solve_transpose_in_place_with_conj(Conj::No, x);
    }

    /// Overwrites `u` and `v` with the `r` and `x` for which r + A x = u, and Aᵀ r = v.
    fn solve_augmented(&self, _u: MatMut<'_, T>, _v: MatMut<'_, T>) {
        unreachable!("faer's own solve has accepted only a square matrix");
    }

    fn held(&self) -> Held<Self> {
        // SAFETY: the slot is this value's, and only its twins are put there.
        unsafe { self.kept().slot.held(self) }
    }
}

/// What faer's own `solve` makes of `sides`, as constants. It runs in place, since the rounding depends on the layout.
pub fn solution<T: ComplexField>(mut sides: MatMut<'_, T>, solve: impl FnOnce(MatMut<'_, T>)) -> Dense {
    let found = Held::new(|| {
        let before = sides.to_owned();
        solve(sides.as_mut());
        let after = sides.to_owned();
        sides.copy_from(before);
        after
    });
    found.fetch(sides.nrows(), sides.ncols(), |found, i, j| wide(&found[(i, j)]))
}

/// A⁻¹, as a linear map that is the same at every point.
pub struct Inverse<D, F> {
    /// The pass sees that a rule shares this, and so replays none of the code that made it.
    held: Arc<Held<D>>,
    /// Overwrites right sides with their solutions, for A or else for its transpose.
    solve: F,
    is_transposed: bool,
    shape: [usize; 2],
}

impl<D, F: Copy> Clone for Inverse<D, F> {
    fn clone(&self) -> Self {
        Inverse { held: self.held.clone(), ..*self }
    }
}

impl<D, F: Fn(&D, bool, &mut Dense) + Copy> Inverse<D, F> {
    /// Gives the constant `x` its derivative as the solution for `b`. `subtract(x, rest)` takes M x from `rest`.
    #[inline]
    pub fn follow(held: Held<D>, solve: F, b: &Dense, x: Dense, subtract: impl Fn(&Dense, &mut Dense)) -> Dense {
        let inverse = Inverse { held: Arc::new(held), solve, is_transposed: false, shape: [x.rows, x.columns] };
        let step = |x: &Dense| {
            let (mut rest, mut next) = (b.clone(), constants(x));
            subtract(x, &mut rest);
            apply(&rest.entries, &mut next.entries, |_, _| inverse.clone());
            next
        };
        // The first step stands apart, so that the pass sees that its `x` is a constant.
        let mut x = step(&x);
        for _ in 1..levels() {
            x = step(&x);
        }
        x
    }

    /// An outer derivative finds that this is the same map again.
    fn image(&self, is_transposed: bool, side: Vec<f64>) -> Vec<f64> {
        let (side, solve) = (Dense { rows: self.shape[0], columns: self.shape[1], entries: side }, self.solve);
        let mut x = constants(&side);
        self.held.with(|held| {
            // Zeros stay zeros, even if the matrix is singular.
            if x.entries.iter().any(|&entry| entry != 0.0) {
                solve(held, is_transposed, &mut x);
            }
        });
        apply(&side.entries, &mut x.entries, |_, _| Inverse { is_transposed, ..self.clone() });
        x.entries
    }
}

impl<D, F: Fn(&D, bool, &mut Dense) + Copy> Linearization for Inverse<D, F> {
    fn forward(&self, tangent: Vec<f64>) -> Vec<f64> {
        self.image(self.is_transposed, tangent)
    }

    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64> {
        self.image(!self.is_transposed, adjoint)
    }
}
