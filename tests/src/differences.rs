//! Central differences: the oracle for code that cannot run on dual numbers.

/// The relative tolerance against [`gradient`], for smooth functions of numbers near 1.
pub const TOLERANCE: f64 = 1e-7;

/// Large enough to keep rounding near 1e-12, which the fourth-order stencil can afford.
const STEP: f64 = 1.0 / 4096.0;

/// The gradient of `f`, from four evaluations for each entry.
pub fn gradient(f: impl Fn(&[f64]) -> f64, point: &[f64]) -> Vec<f64> {
    with_step(f, point, STEP)
}

pub fn with_step(f: impl Fn(&[f64]) -> f64, point: &[f64], step: f64) -> Vec<f64> {
    let moved = |axis: usize, steps: f64| {
        let mut point = point.to_vec();
        point[axis] += steps * step;
        f(&point)
    };
    let across = |axis, steps: f64| moved(axis, steps) - moved(axis, -steps);
    (0..point.len()).map(|axis| (8.0 * across(axis, 1.0) - across(axis, 2.0)) / (12.0 * step)).collect()
}

/// Checks the value and gradient of a loss over `&[f64]` against central differences, at one point.
#[macro_export]
macro_rules! assert_agrees_with_differences {
    ($loss:expr, $point:expr) => {{
        let (loss, point): (_, &[f64]) = ($loss, &$point[..]);
        let (value, gradient) = $crate::modes::value_and_grad(|x: &[f64]| loss(x), point);
        $crate::assert_close(&value, &[loss(point)]);
        $crate::assert_within(&gradient, &$crate::differences::gradient(loss, point), $crate::differences::TOLERANCE);
    }};
}
