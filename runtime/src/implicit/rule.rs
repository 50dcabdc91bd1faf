//! The implicit function theorem: where `g(x, p) = 0`, `dx = -(∂g/∂x)⁻¹ ∂g/∂p dp`.

use std::panic::Location;

use super::{MISMATCH, gmres};
use crate::float::coarsest_epsilon;
use crate::primitives::__zymase_levels;
use crate::rules::call::{Call, Rule};
use crate::rules::flat::{constant_copy, gather, gather_like, require_constant, scatter};
use crate::{Owned, jvp, stop_gradient, vjp};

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
        // An equation may well ignore one of the two, and this silences the warning.
        stop_gradient(0.0);
        (self.function)(x, p)
    }

    /// `-∂g/∂x`, or its transpose, times `z`.
    fn times<X: Owned, P>(&self, x: &X, p: &P, z: &[f64], is_transposed: bool) -> Vec<f64>
    where
        F: Fn(&X, &P) -> X,
    {
        let (in_x, direction) = (|x: &X| self.at(x, p), scatter(x, z));
        let product = if is_transposed { vjp(in_x, x, &direction).1 } else { jvp(in_x, x, &direction).1 };
        gather_like(x, &product, MISMATCH).into_iter().zip(z).map(|(product, z)| self.shift * z - product).collect()
    }

    /// Undoes [`Self::times`]. The inverse is a constant, so each enclosing derivative needs one correction.
    fn solve<X: Owned + 'static, P: Owned + 'static>(&self, x: &X, p: &P, b: &[f64], is_transposed: bool) -> X
    where
        F: Fn(&X, &P) -> X,
    {
        let inverse = Inverse { equation: self.clone(), x: constant_copy(x), p: constant_copy(p) };
        let mut z = inverse.apply(b, is_transposed);
        for _ in 0..__zymase_levels(0) {
            let rest: Vec<f64> =
                b.iter().zip(self.times(x, p, &z, is_transposed)).map(|(b, reached)| b - reached).collect();
            z.iter_mut().zip(inverse.apply(&rest, is_transposed)).for_each(|(z, correction)| *z += correction);
        }
        scatter(x, &z)
    }
}

// SAFETY: nothing in it borrows.
unsafe impl<X: Owned + 'static, P: Owned + 'static, F: Fn(&X, &P) -> X + Clone + 'static> Rule<P, X> for Equation<F> {
    fn forward(&self, p: &P, x: &X, dp: &P, _: usize) -> X {
        let (_, change) = jvp(|p: &P| self.at(x, p), p, dp);
        self.solve(x, p, &gather_like(x, &change, MISMATCH), false)
    }

    fn reverse(&self, p: &P, x: &X, dx: &X) -> P {
        vjp(|p: &P| self.at(x, p), p, &self.solve(x, p, &gather(dx), true)).1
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
    fn apply(&self, b: &[f64], is_transposed: bool) -> Vec<f64> {
        let Self { equation, x, p } = self;
        let (times, mut z) =
            (|z: &[f64], flips: bool| equation.times(x, p, z, is_transposed != flips), vec![0.0; b.len()]);
        assert!(
            gmres::solve(times, b, coarsest_epsilon(x), &mut z),
            "the solution at {} has no derivative: its equation's Jacobian is singular, not finite, or too \
             ill-conditioned for GMRES\n  help: if the solutions form a family, as multiples of one do, make the \
             equation pick one, for instance by normalising in each step",
            equation.caller
        );
        Call::begin(&(b, is_transposed)).finish(constant_copy(&z), self)
    }
}

type Side = (Vec<f64>, bool);

// SAFETY: nothing in it borrows.
unsafe impl<X: Owned + 'static, P: Owned + 'static, F: Fn(&X, &P) -> X + Clone + 'static> Rule<Side, Vec<f64>>
    for Inverse<F, X, P>
{
    fn forward(&self, &(_, is_transposed): &Side, _: &Vec<f64>, (db, _): &Side, _: usize) -> Vec<f64> {
        self.apply(db, is_transposed)
    }

    fn reverse(&self, &(_, is_transposed): &Side, _: &Vec<f64>, dz: &Vec<f64>) -> Side {
        (self.apply(dz, !is_transposed), is_transposed)
    }
}
