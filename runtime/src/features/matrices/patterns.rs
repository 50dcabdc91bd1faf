//! The patterns that sparse Jacobians and Hessians can share between calls.

use sprs::CsMat;

use super::evaluation::{Coloured, Evaluation};
use super::sets::Trace;
use super::structure::Structure;
use super::sweeps::Numbered;
use super::{colouring, star};
use crate::calls::primitives::__zymase_is_differentiated;
use crate::modes::watch::Watch;
use crate::values::argument::Argument;
use crate::values::differentiable::Owned;
use crate::values::float::{Loss, Width};
use crate::values::widest::Output;

/// Where a Jacobian has entries, and the few directions that give them all.
///
/// ```
/// let laplacian = |x: &[f64]| x.windows(3).map(|w| w[0] - 2.0 * w[1].powi(2) + w[2]).collect::<Vec<_>>();
/// let pattern = zymase::JacobianPattern::new(laplacian, &[0.0; 100]);
/// assert_eq!(pattern.sweeps(), 3);
/// assert_eq!(pattern.jacobian(laplacian, &[2.0; 100]).get(0, 1), Some(&-8.0));
/// ```
///
/// # When a pattern can be reused
/// A pattern records which inputs reached which outputs in one run, whatever the slopes were. It holds at any other
/// point of the same shape where no new input reaches an output. That is everywhere, unless a branch, a trip count
/// or an index changes, with `x` or with what the function captures.
///
/// Each use spends one more run on a check of which inputs reach which outputs. If the pattern has missed an entry,
/// however small, that call colours again and returns a matrix with the entries of both. A pattern that must hold for
/// several branches can be built with [`union`](Self::union) or [`from_matrix`](Self::from_matrix).
#[derive(Clone, Debug)]
pub struct JacobianPattern(Coloured);

impl JacobianPattern {
    /// The pattern of `f` at `x`, from one run.
    ///
    /// ```
    /// let pattern = zymase::JacobianPattern::new(|x: &[f64; 3]| [x[0] * x[1], x[2]], &[0.0; 3]);
    /// assert_eq!((pattern.shape(), pattern.nnz()), ((2, 3), 3));
    /// ```
    #[track_caller]
    pub fn new<X: Argument + ?Sized, Y: Output>(mut f: impl FnMut(&X) -> Y, x: &X) -> Self {
        Self::of_run(&Numbered::new(x).trace(&mut f))
    }

    /// The Jacobian of `f` at `x`, with this pattern's entries.
    ///
    /// ```
    /// let diagonal = zymase::JacobianPattern::from_matrix(&zymase::sprs::CsMat::<f64>::eye(2));
    /// assert_eq!(diagonal.jacobian(|x: &[f64; 2]| [x[0] * x[0], x[1]], &[3.0, 4.0]).data(), [6.0, 1.0]);
    /// ```
    ///
    /// # Panics
    /// If the number of floats in `x` or in the result differs from the pattern's.
    #[track_caller]
    pub fn jacobian<X: Argument + ?Sized, Y: Output>(&self, mut f: impl FnMut(&X) -> Y, x: &X) -> CsMat<Y::Float> {
        self.reuse(&Numbered::new(x), &mut f)
    }

    pub(super) fn colour(structure: Structure) -> Self {
        Self(Coloured::new(colouring::schedule(&structure), structure))
    }

    #[track_caller]
    pub(super) fn evaluate<X: Argument + ?Sized, Y: Owned>(
        &self,
        x: &Numbered<X>,
        f: &mut impl FnMut(&X) -> Y,
    ) -> Evaluation<'_> {
        let watch = Watch::begin();
        let mut evaluation = self.0.forward(x, f);
        evaluation.add_reverse(x, f);
        watch.forbid_collectives();
        evaluation
    }
}

/// Where a Hessian has entries, and the few directions that give them all.
///
/// It can be reused [when a `JacobianPattern` can](JacobianPattern#when-a-pattern-can-be-reused), and is checked in
/// the same way.
///
/// ```
/// let loss = |x: &[f64]| x[1..].iter().map(|v| (x[0] * v).sin()).sum::<f64>();
/// let pattern = zymase::HessianPattern::new(loss, &[1.0; 100]);
/// assert_eq!(pattern.sweeps(), 2);
/// assert_eq!(pattern.hessian(loss, &[0.0; 100]).get(0, 7), Some(&1.0));
/// ```
#[derive(Clone, Debug)]
pub struct HessianPattern(Coloured);

impl HessianPattern {
    /// The pattern of the Hessian of `f` at `x`, from one run.
    ///
    /// ```
    /// let pattern = zymase::HessianPattern::new(|x: &[f64; 3]| x[0] * x[1] + x[2], &[0.0; 3]);
    /// assert_eq!((pattern.shape(), pattern.nnz()), ((3, 3), 2));
    /// ```
    #[track_caller]
    pub fn new<X: Argument + ?Sized, R: Loss>(mut f: impl FnMut(&X) -> R, x: &X) -> Self {
        let x = Numbered::new(x);
        Self::of_run(&x.trace(&mut x.gradient_of(&mut f)))
    }

    /// The Hessian of `f` at `x`, with this pattern's entries.
    ///
    /// ```
    /// let diagonal = zymase::HessianPattern::from_matrix(&zymase::sprs::CsMat::<f64>::eye(1));
    /// assert_eq!(diagonal.hessian(|&x: &f64| x * x * x, &2.0).data(), [12.0]);
    /// ```
    ///
    /// # Panics
    /// If the number of floats in `x` differs from the pattern's.
    #[track_caller]
    pub fn hessian<X: Argument + ?Sized, R: Loss>(&self, mut f: impl FnMut(&X) -> R, x: &X) -> CsMat<R::Value> {
        let x = Numbered::new(x);
        self.reuse(&x, &mut x.gradient_of(&mut f))
    }

    #[track_caller]
    pub(super) fn colour(structure: Structure) -> Self {
        let shape = structure.shape();
        assert!(shape.0 == shape.1, "the pattern of a Hessian must be square, not {shape:?}");
        let structure = structure.union(&structure.transposed());
        Self(Coloured::new(star::schedule(&structure), structure))
    }

    #[track_caller]
    pub(super) fn evaluate<X: Argument + ?Sized, Y: Owned>(
        &self,
        x: &Numbered<X>,
        gradient: &mut impl FnMut(&X) -> Y,
    ) -> Evaluation<'_> {
        let watch = Watch::begin();
        let evaluation = self.0.forward(x, gradient);
        watch.forbid_collectives();
        evaluation
    }
}

macro_rules! pattern {
    ($Pattern:ident) => {
        impl $Pattern {
            /// The pattern of the entries that `matrix` stores, whatever their values are. A Hessian's may be one
            /// triangle.
            ///
            /// ```
            #[doc = concat!("use zymase::{", stringify!($Pattern), " as Pattern, sprs::CsMat};")]
            ///
            /// let entries = CsMat::new((2, 2), vec![0, 1, 2], vec![1, 0], vec![0.0, 7.0]);
            /// assert_eq!(Pattern::from_matrix(&entries).nnz(), 2);
            /// ```
            #[track_caller]
            pub fn from_matrix<T>(matrix: &CsMat<T>) -> Self {
                let mut structure = Structure::new(matrix.inner_dims());
                for line in matrix.outer_iterator() {
                    structure.push_row(&mut line.indices().to_vec());
                }
                Self::colour(if matrix.is_csr() { structure } else { structure.transposed() })
            }

            /// The pattern with the entries of both.
            ///
            /// ```
            #[doc = concat!("use zymase::{", stringify!($Pattern), " as Pattern, sprs::CsMat};")]
            ///
            /// let diagonal = Pattern::from_matrix(&CsMat::<f64>::eye(2));
            /// let corners = Pattern::from_matrix(&CsMat::new((2, 2), vec![0, 1, 2], vec![1, 0], vec![1.0; 2]));
            /// assert_eq!(diagonal.union(&corners).nnz(), 4);
            /// ```
            ///
            /// # Panics
            /// If their shapes differ.
            #[must_use]
            #[track_caller]
            pub fn union(&self, other: &Self) -> Self {
                Self::colour(self.0.structure.union(&other.0.structure))
            }

            /// The number of directions that give every entry: one for each colour. Four share a run of the function.
            ///
            /// ```
            #[doc = concat!("use zymase::{", stringify!($Pattern), " as Pattern, sprs::CsMat};")]
            ///
            /// assert_eq!(Pattern::from_matrix(&CsMat::<f64>::eye(100)).sweeps(), 1);
            /// ```
            pub fn sweeps(&self) -> usize {
                self.0.schedule.forward.count() + self.0.schedule.reverse.count()
            }

            /// The numbers of rows and columns.
            ///
            /// ```
            #[doc = concat!("use zymase::{", stringify!($Pattern), " as Pattern, sprs::CsMat};")]
            ///
            /// assert_eq!(Pattern::from_matrix(&CsMat::<f64>::eye(3)).shape(), (3, 3));
            /// ```
            pub fn shape(&self) -> (usize, usize) {
                self.0.structure.shape()
            }

            /// The number of entries.
            ///
            /// ```
            #[doc = concat!("use zymase::{", stringify!($Pattern), " as Pattern, sprs::CsMat};")]
            ///
            /// assert_eq!(Pattern::from_matrix(&CsMat::<f64>::eye(3)).nnz(), 3);
            /// ```
            pub fn nnz(&self) -> usize {
                self.0.structure.indices.len()
            }

            /// A matrix in compressed rows with `value` at every entry, as for a symbolic factorisation.
            ///
            /// ```
            #[doc = concat!("use zymase::{", stringify!($Pattern), " as Pattern, sprs::CsMat};")]
            ///
            /// assert_eq!(Pattern::from_matrix(&CsMat::<f64>::eye(2)).to_matrix(true).data(), [true, true]);
            /// ```
            pub fn to_matrix<T: Clone>(&self, value: T) -> CsMat<T> {
                self.0.matrix(vec![value; self.nnz()])
            }

            #[track_caller]
            fn of_run(trace: &Trace) -> Self {
                let pattern = Self::colour(trace.structure());
                pattern.0.cover(trace);
                pattern
            }

            #[track_caller]
            fn reuse<X, Y, T>(&self, x: &Numbered<X>, f: &mut impl FnMut(&X) -> Y) -> CsMat<T>
            where
                X: Argument + ?Sized,
                Y: Owned,
                T: Width,
            {
                let columns = self.shape().1;
                assert!(x.inputs == columns, "the pattern has {columns} columns, but `x` holds {} floats", x.inputs);
                let widened = self.0.widened_for(&x.trace(f)).map(Self::colour);
                let evaluation = widened.as_ref().unwrap_or(self).evaluate(x, f);
                // For an enclosing derivative, an entry that is zero may still have a slope.
                let may_narrow = widened.is_some() && !__zymase_is_differentiated();
                may_narrow.then(|| evaluation.within(&self.0)).flatten().unwrap_or(evaluation).into_matrix()
            }
        }
    };
}

pattern!(JacobianPattern);
pattern!(HessianPattern);
