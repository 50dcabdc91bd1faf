//! Which float width a Jacobian has: the widest that its function returns.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use super::differentiable::Owned;
use super::float::Float;

/// What a function may return when its Jacobian is taken: any [`Owned`] type, except one that holds a `HashMap`,
/// whose order would change from run to run.
///
/// ```
/// fn entry_size<Y: zymase::Output>() -> usize {
///     size_of::<Y::Float>()
/// }
///
/// assert_eq!((entry_size::<Vec<f32>>(), entry_size::<(f32, f64)>()), (4, 8));
/// ```
///
/// A `HashMap` is a compile error:
///
/// ```compile_fail
/// zymase::jacobian(|&x: &f64| std::collections::HashMap::from([(1, x)]), &1.0);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot give the rows of a Jacobian",
    note = "the result must be differentiable and have a fixed order: use a `BTreeMap` in place of a `HashMap`"
)]
pub trait Output: Owned {
    /// The Jacobian's entries: `f64`, unless the type holds only `f32`s.
    type Float: Float;
}

impl<Y: Owned + Widest<f32, After: Float>> Output for Y {
    type Float = Y::After;
}

/// One step of a fold over a type's floats. `Before` is the widest so far.
///
/// It stands apart from `Differentiable` so that a type which is never returned need not resolve it.
pub trait Widest<Before> {
    /// The wider of `Before` and this type's floats.
    type After;
}

/// [`Widest`] with its two types swapped. The compiler takes a bound on a type parameter as given, where it would
/// follow one on a field for ever through two types that hold each other.
pub trait Then<Part: ?Sized> {
    /// The wider of this and `Part`'s floats.
    type After;
}

// The first bound keeps this from applying to the derive's own type parameters.
impl<Before: Float, Part: Widest<Before> + ?Sized> Then<Part> for Before {
    type After = Part::After;
}

impl<Before> Widest<Before> for f32 {
    type After = Before;
}

impl<Before> Widest<Before> for f64 {
    type After = f64;
}

/// Implements [`Widest`] for a container of `T`s.
macro_rules! widest_of_elements {
    ([$($parameters:tt)*] $ty:ty) => {
        impl<Before, T: Widest<Before>, $($parameters)*> Widest<Before> for $ty {
            type After = T::After;
        }
    };
}

widest_of_elements!([const N: usize] [T; N]);
widest_of_elements!([][T]);
widest_of_elements!([] Vec<T>);
widest_of_elements!([K] BTreeMap<K, T>);
#[cfg(feature = "ndarray")]
widest_of_elements!([S: ndarray::RawData<Elem = T>, D] ndarray::ArrayBase<S, D, T>);
#[cfg(feature = "nalgebra")]
widest_of_elements!([R, C, S] nalgebra::Matrix<T, R, C, S>);

macro_rules! widest_of_pointee {
    ($($Pointer:ident),+) => {$(
        impl<Before, T: Widest<Before> + ?Sized> Widest<Before> for $Pointer<T> {
            type After = T::After;
        }
    )+};
}

widest_of_pointee!(Box, Rc, Arc);

macro_rules! widest_of_tuples {
    () => {};
    ($First:ident $($Rest:ident)*) => {
        impl<Before, $First: Widest<Before>, $($Rest),*> Widest<Before> for ($First, $($Rest),*)
        where
            ($($Rest,)*): Widest<$First::After>,
        {
            type After = <($($Rest,)*) as Widest<$First::After>>::After;
        }

        widest_of_tuples!($($Rest)*);
    };
}

widest_of_tuples!(A B C D E F G H I J K L);
