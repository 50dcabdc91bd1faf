//! The implicit function theorem: where `g(x, p) = 0`, `dx = -(∂g/∂x)⁻¹ ∂g/∂p dp`.

use std::panic::Location;

use super::problem::{Precision, Problem, System};
use super::{MISMATCH, gmres};
use crate::calls::primitives::{__zymase_levels, __zymase_may_ignore_argument};
use crate::modes::forward::jvp;
use crate::modes::reverse::vjp;
use crate::rules::call::{Call, Rule};
use crate::rules::flat::{constant_copy, gather, gather_like, require_constant, scatter};
use crate::values::differentiable::Owned;
use crate::values::orientation::Orientation::{self, Plain, Transposed};

/// `g(x, p) = function(x, p) - shift * x`.
#[derive(Clone)]
pub struct Equation<F> {
    pub function: F,
    pub shift: f64,
    pub caller: &'static Location<'static>,
}

impl<F: Clone + 'static> Equation<F> {
    #[inline]
    pub fn solved_by<X: Owned + 'static, P: Owned + 'static>(&self, x: X, p: &P) -> X
    where
        F: Fn(&X, &P) -> X,
    {
        let call = Call::begin(p);
        // An active value that the closure has captured would get no derivative.
        call.keep(|| require_constant(&(self.function)(&x, &constant_copy(p))));
        call.finish(x, self)
    }

    fn at<X, P>(&self, x: &X, p: &P) -> X
    where
        F: Fn(&X, &P) -> X,
    {
        // An equation may well ignore one of the two.
        __zymase_may_ignore_argument();
        (self.function)(x, p)
    }

    /// `-∂g/∂x`, or its transpose, times `z`.
    fn times<X: Owned, P>(&self, x: &X, p: &P, z: &[f64], orientation: Orientation) -> Vec<f64>
    where
        F: Fn(&X, &P) -> X,
    {
        let (in_x, direction) = (|x: &X| self.at(x, p), scatter(x, z));
        let product = if orientation.is_transposed() { vjp(in_x, x, &direction).1 } else { jvp(in_x, x, &direction).1 };
        gather_like(x, &product, MISMATCH).into_iter().zip(z).map(|(product, z)| self.shift * z - product).collect()
    }

    /// `x`, moved by a constant to the true root, unless `seed` leaves nothing to differentiate.
    fn polished<X: Owned + 'static, P: Owned + 'static>(&self, x: &X, p: &P, seed: &[f64]) -> X
    where
        F: Fn(&X, &P) -> X,
    {
        let mut floats = gather(x);
        // A fixed point has passed the user's own test.
        if self.shift == 0.0 && (__zymase_levels(0) > 0 || seed.iter().any(|&entry| entry != 0.0)) {
            let offset = Inverse::new(self, x, p).answer(Problem::Root, floats.len());
            floats.iter_mut().zip(offset).for_each(|(float, offset)| *float += offset);
        }
        scatter(x, &floats)
    }

    /// Undoes [`Self::times`]. The inverse is a constant, so each enclosing derivative needs one correction.
    fn solve<X: Owned + 'static, P: Owned + 'static>(&self, x: &X, p: &P, b: &[f64], orientation: Orientation) -> X
    where
        F: Fn(&X, &P) -> X,
    {
        let inverse = Inverse::new(self, x, p);
        let mut z = inverse.apply(b, orientation);
        for _ in 0..__zymase_levels(0) {
            let rest: Vec<f64> =
                b.iter().zip(self.times(x, p, &z, orientation)).map(|(b, reached)| b - reached).collect();
            z.iter_mut().zip(inverse.apply(&rest, orientation)).for_each(|(z, correction)| *z += correction);
        }
        scatter(x, &z)
    }
}

// SAFETY: nothing in it borrows.
unsafe impl<X: Owned + 'static, P: Owned + 'static, F: Fn(&X, &P) -> X + Clone + 'static> Rule<P, X> for Equation<F> {
    fn forward(&self, p: &P, x: &X, dp: &P, _: usize) -> X {
        let x = &self.polished(x, p, &gather(dp));
        let (_, change) = jvp(|p: &P| self.at(x, p), p, dp);
        self.solve(x, p, &gather_like(x, &change, MISMATCH), Plain)
    }

    fn reverse(&self, p: &P, x: &X, dx: &X) -> P {
        let seed = gather(dx);
        let x = &self.polished(x, p, &seed);
        vjp(|p: &P| self.at(x, p), p, &self.solve(x, p, &seed, Transposed)).1
    }
}

/// The inverse of [`Equation::times`] at one point. It has a rule, since GMRES may stop before its derivative is right.
struct Inverse<F, X, P> {
    equation: Equation<F>,
    x: X,
    p: P,
}

impl<F: Clone, X: Owned, P: Owned> Clone for Inverse<F, X, P> {
    fn clone(&self) -> Self {
        Self { equation: self.equation.clone(), x: constant_copy(&self.x), p: constant_copy(&self.p) }
    }
}

impl<X: Owned + 'static, P: Owned + 'static, F: Fn(&X, &P) -> X + Clone + 'static> Inverse<F, X, P> {
    fn new(equation: &Equation<F>, x: &X, p: &P) -> Self {
        Self { equation: equation.clone(), x: constant_copy(x), p: constant_copy(p) }
    }

    /// It is a constant of `count` floats.
    fn answer(&self, problem: Problem<'_>, count: usize) -> Vec<f64> {
        let mut z = vec![0.0; count];
        if let Err(failure) = gmres::solve(self, problem, &mut z) {
            failure.raise(self.equation.caller);
        }
        constant_copy(&z)
    }

    fn apply(&self, b: &[f64], orientation: Orientation) -> Vec<f64> {
        let z = self.answer(Problem::Linear { b, orientation, shift: self.equation.shift }, b.len());
        Call::begin(&(b, orientation)).finish(z, self)
    }
}

impl<X: Owned + 'static, P: Owned + 'static, F: Fn(&X, &P) -> X + Clone + 'static> System for Inverse<F, X, P> {
    fn point(&self) -> Vec<f64> {
        gather(&self.x)
    }

    fn moved_to(&self, point: &[f64]) -> Self {
        Self { equation: self.equation.clone(), x: scatter(&self.x, point), p: constant_copy(&self.p) }
    }

    fn residual(&self) -> Vec<f64> {
        let values = gather_like(&self.x, &(self.equation.function)(&self.x, &self.p), MISMATCH);
        values.iter().zip(self.point()).map(|(value, x)| value - self.equation.shift * x).collect()
    }

    fn times(&self, z: &[f64], orientation: Orientation) -> Vec<f64> {
        self.equation.times(&self.x, &self.p, z, orientation)
    }

    fn precision(&self) -> Precision {
        Precision::of(&self.x)
    }
}

/// The arguments of [`Inverse::apply`], as its rule gets them.
type Side = (Vec<f64>, Orientation);

// SAFETY: nothing in it borrows.
unsafe impl<X: Owned + 'static, P: Owned + 'static, F: Fn(&X, &P) -> X + Clone + 'static> Rule<Side, Vec<f64>>
    for Inverse<F, X, P>
{
    fn forward(&self, &(_, orientation): &Side, _: &Vec<f64>, (db, _): &Side, _: usize) -> Vec<f64> {
        self.apply(db, orientation)
    }

    fn reverse(&self, &(_, orientation): &Side, _: &Vec<f64>, dz: &Vec<f64>) -> Side {
        (self.apply(dz, orientation.flipped()), orientation)
    }
}
