//! Gradients of ordinary Rust code, generated from its LLVM IR, on stable Rust.
//!
//! A loss is plain code over `f32` and `f64`, in any crate, with no annotation. Its argument is what varies, and
//! whatever a closure captures is constant. Build and run with `cargo ad` in place of `cargo`; `cargo check`, `clippy`
//! and `doc` need no set-up.
//!
//! ```
//! #[derive(zymase::Differentiable)]
//! struct Line {
//!     slope: f64,
//!     intercept: f64,
//! }
//!
//! let points = [(0.0, 1.0), (1.0, 3.0), (2.0, 5.0)];
//! let loss = |line: &Line| points.iter().map(|(x, y)| (line.slope * x + line.intercept - y).powi(2)).sum::<f64>();
//!
//! let mut line = Line { slope: 0.0, intercept: 0.0 };
//! for _ in 0..500 {
//!     let gradient = zymase::grad(loss, &line);
//!     zymase::zip_mut([&mut line], [&gradient], |[p], [g]| *p -= 0.05 * g);
//! }
//! assert!((line.slope - 2.0).abs() < 1e-9 && (line.intercept - 1.0).abs() < 1e-9);
//! ```
//!
//! | To | Use |
//! |---|---|
//! | take a gradient | [`grad`], [`value_and_grad`], [`try_value_and_grad`], [`grad_into`] |
//! | differentiate a function with many results | [`jvp`], [`jvp_into`], [`vjp`], [`vjp_with`] |
//! | take several directions in one run | [`jvp_batch`], [`vjp_batch`] |
//! | take second derivatives | [`hvp`], [`hessian`], or any of these functions inside another |
//! | get a whole matrix | [`jacobian`], [`sparse_jacobian`], [`sparse_hessian`], [`JacobianPattern`], [`HessianPattern`] |
//! | move over from nightly's `std::autodiff` | [`autodiff_forward`], [`autodiff_reverse`] |
//! | hold a value constant | [`stop_gradient`], [`macro@inactive`] |
//! | write a derivative yourself | [`macro@rule`], [`with_rules`], [`lend`] |
//! | differentiate a solution or a factorisation | [`implicit`], and `linalg` with the feature of that name |
//! | bound the memory of a long computation | [`checkpoint`], [`steps`], [`steps_while`], [`release_memory`] |
//! | use threads inside a loss | [`par`] |
//! | run a loss on a GPU | `gpu`, with the feature `cuda` |
//! | span MPI ranks | `mpi`, with the feature of that name |
//! | update parameters | [`zip_mut`], [`zeros_like`], [`set_zero`], [`to_flat`], [`set_flat`] |
//! | test a gradient | [`check_grad`], [`check_jvp`] |
//! | use your own types | [`Differentiable`](trait@Differentiable), [`Wrapper`] |

#![warn(missing_docs)]

// The derive names this crate, and is used inside it.
extern crate self as zymase;

// The layers, lowest first. Each may use only those above it in this list.

/// The calls that the pass understands.
mod calls;

/// Differentiable values and their shadows.
mod values;

/// Forward and reverse mode.
mod modes;

/// Derivatives that are written by hand.
mod rules;

/// Checkpoints, whole matrices, solvers, checks and attributes.
mod features;

/// Threads, MPI ranks and GPUs.
mod parallel;

#[cfg(feature = "nalgebra")]
pub use nalgebra;
#[cfg(feature = "ndarray")]
pub use ndarray;
pub use num_complex::{self, Complex};
#[cfg(feature = "ndarray")]
pub use sprs;
pub use zymase_macros::{Differentiable, autodiff_forward, autodiff_reverse, inactive, rule};

pub use calls::constants::{accept_branches, inactive, stop_gradient};
pub use features::check::{CheckError, check_grad, check_jvp};
pub use features::checkpoint::{checkpoint, release_memory};
pub use features::implicit;
#[cfg(feature = "linalg")]
pub use features::linalg;
#[cfg(feature = "ndarray")]
pub use features::matrices::{HessianPattern, JacobianPattern, hessian, jacobian, sparse_hessian, sparse_jacobian};
pub use features::steps::{steps, steps_while};
pub use modes::forward::{hvp, jvp, jvp_batch, jvp_into};
pub use modes::reverse::{grad, grad_into, try_value_and_grad, value_and_grad, vjp, vjp_batch, vjp_with};
#[cfg(feature = "cuda")]
pub use parallel::gpu;
#[cfg(feature = "mpi")]
pub use parallel::mpi;
#[cfg(feature = "par")]
pub use parallel::par;
pub use rules::kept::lend;
pub use rules::returned::Returned;
pub use rules::{with_forward_rule, with_reverse_rule, with_rules};
pub use values::argument::{Accumulator, Argument};
pub use values::differentiable::{Differentiable, Owned};
pub use values::float::{Float, Loss};
pub use values::parameters::{set_flat, set_zero, to_flat, zeros_like, zip_mut};
pub use values::widest::Output;
pub use values::wrapper::Wrapper;

/// The attributes under the path that nightly has, so that `use std::autodiff::*` becomes `use zymase::autodiff::*`.
///
/// ```
/// #[derive(zymase::Differentiable)]
/// struct Line(Vec<f64>);
///
/// #[zymase::autodiff_reverse(d_at, Duplicated, Active, Active)]
/// fn at(line: &Line, x: f64) -> f64 {
///     line.0[0] + line.0[1] * x
/// }
///
/// let mut shadow = Line(vec![0.0; 2]);
/// assert_eq!(d_at(&Line(vec![1.0, 2.0]), &mut shadow, 3.0, 1.0), (7.0, 2.0));
/// assert_eq!(shadow.0, [1.0, 3.0]);
/// ```
///
/// Unlike on nightly, a type that varies needs the derive, so that its shadow can be checked:
///
/// ```compile_fail
/// struct Line(Vec<f64>);
///
/// #[zymase::autodiff_reverse(d_at, Duplicated, Active, Active)]
/// fn at(line: &Line, x: f64) -> f64 {
///     line.0[0] + line.0[1] * x
/// }
/// ```
///
/// And in a trait, a function whose signature has no `self` or `Self` needs the name `Self::d_cost`:
///
/// ```compile_fail
/// trait Model {
///     #[zymase::autodiff_reverse(d_cost, Active, Active)]
///     fn cost(x: f64) -> f64 {
///         x
///     }
/// }
/// ```
pub mod autodiff {
    pub use zymase_macros::{autodiff_forward, autodiff_reverse};
}

/// What the macros' expansions refer to. It changes with the version.
#[doc(hidden)]
pub mod __private {
    pub use crate::calls::primitives::{__zymase_is_differentiated as is_differentiated, __zymase_replace as replace};
    pub use crate::calls::stack::{lacks_room, on_large_stack};
    pub use crate::rules::call::Call;
    pub use crate::rules::kept::{Borrowed, Copied};
    pub use crate::rules::state::Stateful;
    pub use crate::values::content::{Content, Field};
    pub use crate::values::each::{each, each_mut};
    pub use crate::values::pairing::{Pairing, Shadows, pair, pair_direction};
    pub use crate::values::referents::Referents;
    pub use crate::values::walk::{Reader, Visitor, Walk, all_equal, equal};
    pub use crate::values::widest::{Then, Widest};
    pub use crate::values::witness::{copy_bits, release, witness};

    pub mod attributes {
        pub use crate::features::attributes::*;
    }

    pub mod wrapper {
        pub use crate::values::wrapper::{pair, pair_direction, witness, zeros_like};
    }
}
