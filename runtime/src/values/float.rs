//! The two float widths, and what a loss may return.

use std::mem::MaybeUninit;

use super::content::Content;
use super::differentiable::{Differentiable, Owned};
use super::pairing::{Pairing, Shadows, pair, pair_direction};
use super::referents::Referents;
use super::walk::{Reader, Visitor, Walk};
use super::widest::Widest;
use crate::calls::primitives;

mod sealed {
    pub trait Width: Copy + 'static {
        const EPSILON_AS_F64: f64;
        fn widen(self) -> f64;
        fn narrow(value: f64) -> Self;
        fn with_bits(bits: u32) -> Self;
        fn seed(self, weight: f64);

        /// # Safety
        /// `shadow` holds a number for each direction, and outlives the request.
        unsafe fn output(self, shadow: *mut Self);
    }
}

pub(crate) use sealed::Width;

/// `f32` or `f64`: the bound for code that takes derivatives in either width.
///
/// ```
/// fn slope_of_square<T: zymase::Float + std::ops::Mul<Output = T>>(x: T) -> T {
///     zymase::grad(|&x: &T| x * x, &x)
/// }
///
/// assert_eq!(slope_of_square(3.0_f32), 6.0);
/// ```
pub trait Float: Width + Owned + Loss<Value = Self> + Widest<f32, After = Self> + Widest<Self, After = Self> {}

/// What a loss may return: `f32`, `f64`, or `(loss, aux)` where `aux` has any type and is not differentiated.
///
/// ```
/// let ((value, is_large), slope) = zymase::value_and_grad(|&x: &f64| (x * x, x > 1.0), &3.0);
/// assert_eq!((value, is_large, slope), (9.0, true, 6.0));
/// ```
#[diagnostic::on_unimplemented(
    message = "a loss returns `f32`, `f64` or `(loss, aux)`, not `{Self}`",
    note = "use `try_value_and_grad` for a `Result`, and `vjp` for several results"
)]
pub trait Loss {
    /// The type of the number that is differentiated.
    type Value: Float;

    /// The number that is differentiated.
    ///
    /// ```
    /// use zymase::Loss;
    ///
    /// assert_eq!((2.5_f64, "converged").loss_value(), 2.5);
    /// ```
    fn loss_value(&self) -> Self::Value;
}

impl<T: Float, Aux> Loss for (T, Aux) {
    type Value = T;

    #[inline]
    fn loss_value(&self) -> T {
        self.0
    }
}

/// The largest machine epsilon among the floats of `value`.
pub(crate) fn coarsest_epsilon<X: Differentiable + ?Sized>(value: &X) -> f64 {
    struct Coarsest(f64);
    impl Reader for Coarsest {
        fn read<T: Float>(&mut self, _: T) {
            self.0 = self.0.max(T::EPSILON_AS_F64);
        }
    }
    let mut coarsest = Coarsest(f64::EPSILON);
    value.for_each_float(&mut coarsest);
    coarsest.0
}

macro_rules! float {
    ($float:ident, $content:ident, $input:ident, $seed:ident, $output:ident) => {
        impl Float for $float {}

        impl Width for $float {
            const EPSILON_AS_F64: f64 = $float::EPSILON as f64;

            #[inline]
            fn widen(self) -> f64 {
                self.into()
            }

            #[inline]
            fn narrow(value: f64) -> Self {
                value as $float
            }

            #[inline]
            #[allow(clippy::useless_conversion, reason = "it is needed for one width")]
            fn with_bits(bits: u32) -> Self {
                Self::from_bits(bits.into())
            }

            #[inline]
            fn seed(self, weight: f64) {
                primitives::$seed(self, Self::narrow(weight));
            }

            #[inline]
            unsafe fn output(self, shadow: *mut Self) {
                unsafe { primitives::$output(self, shadow) }
            }
        }

        impl Loss for $float {
            type Value = Self;

            #[inline]
            fn loss_value(&self) -> Self {
                *self
            }
        }

        // SAFETY: one entry, which points to one float of this width.
        unsafe impl Differentiable for $float {
            type Gradient = Self;
            const CONTENT: Content = Content::$content;
            const WITNESS_ALLOCATES: bool = false;

            #[inline]
            fn zeros_like(&self) -> Self {
                0.0
            }

            fn from_owned(owned: Self, _: &mut Referents) -> Self {
                owned
            }

            #[inline]
            fn for_each_float<R: Reader>(&self, reader: &mut R) {
                reader.read(*self);
            }

            #[inline]
            fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
                targets: [&mut Self; M],
                sources: [&Self; N],
                visitor: &mut V,
            ) -> Walk {
                visitor.visit(targets, sources)
            }

            #[inline]
            fn pair(&self, gradient: &mut Self, pairing: &mut Pairing) -> Walk {
                pair(self, gradient, pairing)
            }

            #[inline]
            fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
                pair_direction(self, direction, pairing)
            }

            #[inline]
            unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
                MaybeUninit::new(unsafe { primitives::$input(*self, shadows.take().shadow::<Self>().cast()) })
            }
        }
    };
}

float!(f32, F32, __zymase_input_f32, __zymase_seed_f32, __zymase_output_f32);
float!(f64, F64, __zymase_input_f64, __zymase_seed_f64, __zymase_output_f64);
