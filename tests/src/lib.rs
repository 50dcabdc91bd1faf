//! What the end-to-end tests share: an oracle, assertions, and losses that live in another crate than their tests.

pub mod differences;
pub mod dual;
pub mod elsewhere;
pub mod expected;
pub mod launcher;
pub mod modes;
pub mod pairs;
pub mod plugins;
pub mod sweep;

use std::panic::{AssertUnwindSafe, catch_unwind};

use zymase::ndarray::{Array2, ShapeBuilder, s};
use zymase::{Differentiable, to_flat};

/// The relative tolerance for results in `f64`.
pub const WIDE: f64 = 1e-10;
/// The relative tolerance for results in `f32`.
pub const NARROW: f64 = 1e-4;

/// Whether two numbers agree to a relative `tolerance`, with a little room around zero.
pub fn is_close(found: f64, expected: f64, tolerance: f64) -> bool {
    found == expected || (found - expected).abs() <= tolerance * expected.abs().max(1e-2) && expected.is_finite()
}

/// Compares the floats of `found`, in logical order, with `expected`.
#[track_caller]
pub fn assert_within(found: &(impl Differentiable + ?Sized), expected: &[f64], tolerance: f64) {
    let found = to_flat(found);
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(|(&a, &b)| is_close(a, b, tolerance));
    assert!(agree, "\n   found {found:?}\nexpected {expected:?}");
}

/// [`assert_within`] at the tolerance for `f64`.
#[track_caller]
pub fn assert_close(found: &(impl Differentiable + ?Sized), expected: &[f64]) {
    assert_within(found, expected, WIDE);
}

/// The bits of every float, for showing that a constant was not written.
pub fn bits(value: &(impl Differentiable + ?Sized)) -> Vec<u64> {
    to_flat(value).into_iter().map(f64::to_bits).collect()
}

/// The same logical array by rows, by columns, backwards, and with gaps in its storage.
pub fn layouts(array: &Array2<f64>) -> [Array2<f64>; 4] {
    let (rows, columns) = array.dim();
    let blanks = [
        Array2::zeros((rows, columns)),
        Array2::zeros((rows, columns).f()),
        Array2::zeros((rows, columns)).slice_move(s![..;-1, ..;-1]),
        Array2::from_elem((rows + 2, 2 * columns), f64::NAN).slice_move(s![1..=rows;-1, 1..;2]),
    ];
    blanks.map(|mut blank| {
        blank.assign(array);
        blank
    })
}

/// Asserts that `f` panics with a message that contains `expected`.
#[track_caller]
pub fn assert_panics<R>(expected: &str, f: impl FnOnce() -> R) {
    let Err(payload) = catch_unwind(AssertUnwindSafe(f)) else { panic!("expected a panic with {expected:?}") };
    let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    assert!(message.is_some_and(|text| text.contains(expected)), "expected {expected:?} in {message:?}");
}

/// Checks the value and gradient of `fn loss<T: Real>(x: &[T]) -> T` against dual numbers, at each point.
#[macro_export]
macro_rules! assert_agrees_with_duals {
    ($loss:path, $points:expr) => {
        for point in $points {
            let point: &[f64] = &point[..];
            let (value, gradient) = $crate::modes::value_and_grad(|x: &[f64]| $loss(x), point);
            $crate::assert_close(&value, &[$loss(point)]);
            $crate::assert_close(&gradient, &$crate::dual::gradient(|x| $loss(x), point));
        }
    };
}

/// Runs the Rust blocks of the manual, and the examples of the macros. No page may be left out:
///
/// ```
/// use std::fs::{read_dir, read_to_string};
///
/// let this_file = read_to_string("src/lib.rs").unwrap();
/// for folder in ["", "docs/", "docs/internals/", "docs/manual/", "runtime/macros/docs/"] {
///     let fence = if folder.starts_with("runtime") { "```" } else { "```rust" };
///     for entry in read_dir(format!("../{folder}")).unwrap() {
///         let page = format!("{folder}{}", entry.unwrap().file_name().display());
///         if page.ends_with(".md") && read_to_string(format!("../{page}")).unwrap().contains(fence) {
///             assert!(this_file.contains(&format!("\"../../{page}\"")), "add {page} to `manual` in tests/src/lib.rs");
///         }
///     }
/// }
/// ```
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    mod readme {}

    #[doc = include_str!("../../docs/manual/autodiff.md")]
    mod autodiff {}

    #[cfg(feature = "cuda")]
    #[doc = include_str!("../../docs/manual/gpu.md")]
    mod gpu {}

    #[doc = include_str!("../../docs/manual/guide.md")]
    mod guide {}

    #[doc = include_str!("../../docs/manual/jacobians.md")]
    mod jacobians {}

    #[cfg(feature = "linalg")]
    #[doc = include_str!("../../docs/manual/linalg.md")]
    mod linalg {}

    #[doc = include_str!("../../docs/manual/lanes.md")]
    mod lanes {}

    #[doc = include_str!("../../docs/manual/memory.md")]
    mod memory {}

    #[cfg(feature = "mpi")]
    #[doc = include_str!("../../docs/manual/mpi.md")]
    mod mpi {}

    #[doc = include_str!("../../docs/manual/rules.md")]
    mod rules {}

    #[doc = include_str!("../../docs/manual/threads.md")]
    mod threads {}

    #[doc = include_str!("../../runtime/macros/docs/autodiff_forward.md")]
    mod autodiff_forward {}

    #[doc = include_str!("../../runtime/macros/docs/autodiff_reverse.md")]
    mod autodiff_reverse {}

    #[doc = include_str!("../../runtime/macros/docs/differentiable.md")]
    mod differentiable {}

    #[doc = include_str!("../../runtime/macros/docs/inactive.md")]
    mod inactive {}

    #[doc = include_str!("../../runtime/macros/docs/rule.md")]
    mod rule {}
}
