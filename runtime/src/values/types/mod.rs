//! `Differentiable` for the types of std and of the supported crates.

/// The constants in which a container follows its elements.
macro_rules! as_deep_as {
    ($($T:ty),+) => {
        const HOLDS_NODES: bool = $(<$T>::HOLDS_NODES)||+;
        const MAY_BE_DEEP: bool = $(<$T>::MAY_BE_DEEP)||+;
    };
}

mod inert;
mod maps;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "ndarray")]
mod ndarray;
mod pointers;
mod sequences;
mod tuples;

use num_complex::Complex;
use zymase_macros::derive_for_foreign;

#[cfg(feature = "ndarray")]
pub use self::ndarray::Scratch;

derive_for_foreign!(
    struct Complex<T> {
        re: T,
        im: T,
    }
);

derive_for_foreign!(
    enum Option<T> {
        None,
        Some(T),
    }
);
