//! Makes a rule serve the mode that it was not written for. That takes a linear rule, so each use checks it.

use std::panic::Location;

use super::flat::{for_each_in_order, from_fn, gather, gather_like};
use super::irregular::irregular_at;
use crate::calls::constants::{run_inactive, stop_gradient};
use crate::values::differentiable::Owned;
use crate::values::float::coarsest_epsilon;

/// The one rule that a function has.
#[derive(Clone, Copy)]
pub struct Written {
    pub is_reverse: bool,
    pub at: &'static Location<'static>,
}

/// Applies the transpose of `map` to `given`, by applying `map` to each unit vector shaped like `wanted`.
#[inline]
pub fn transpose<A: Owned, B: Owned>(map: impl Fn(&A) -> B, wanted: &A, given: &B, mismatch: &str, rule: Written) -> A {
    let weights = gather(given);
    let mut expected = vec![Sum { value: 0.0, size: 0.0 }; weights.len()];
    let transposed = from_fn(wanted, |axis| {
        let (slopes, mut sum) = (map(&from_fn(wanted, |index| f64::from(index == axis))), 0.0);
        let probe = irregular_at(axis);
        for_each_in_order(given, &slopes, mismatch, |index, slope| {
            sum += weights[index] * if (weights[index] == 0.0) & !slope.is_finite() { 0.0 } else { slope };
            let (term, expected) = (probe * stop_gradient(slope), &mut expected[index]);
            *expected = Sum { value: expected.value + term, size: expected.size + term.abs() };
        });
        sum
    });
    run_inactive(|| {
        let mut check = Check::new(expected, coarsest_epsilon(wanted).max(coarsest_epsilon(given)));
        for scale in check.scales() {
            let found = gather_like(given, &map(&from_fn(wanted, |axis| scale * irregular_at(axis))), mismatch);
            if !check.accepts(scale, &found) {
                refuse(rule, scale);
            }
        }
    });
    transposed
}

/// One float of what a linear rule gives for the probe, and the sum of its terms' magnitudes.
#[derive(Clone, Copy)]
struct Sum {
    value: f64,
    size: f64,
}

struct Check {
    expected: Vec<Sum>,
    is_narrow: bool,
}

impl Check {
    fn new(expected: Vec<Sum>, epsilon: f64) -> Self {
        Self { expected, is_narrow: epsilon > f64::EPSILON }
    }

    /// The plain probe shows offsets and kinks, the large ones clipping on either side, and the small one a dead zone.
    /// They are powers of two, so that a linear rule rounds them all alike, however much it cancels.
    fn scales(&self) -> [f64; 4] {
        let large = (1_u64 << if self.is_narrow { 40 } else { 60 }) as f64;
        [1.0, large, -large, -1.0 / (1_u64 << 33) as f64]
    }

    /// Compares the plain probe's result with the unit vectors', and each later one with the plain probe's.
    fn accepts(&mut self, scale: f64, found: &[f64]) -> bool {
        let (tolerance, noise, least) = if self.is_narrow { (1e-3, 2e-5, 1e-25) } else { (1e-4, 4e-11, 1e-280) };
        // A rule may call a solver with an absolute tolerance, which the small probe comes close to.
        let tolerance = if scale.abs() < 1.0 { 0.1 } else { tolerance };
        let mut largest = 0.0;
        for sum in &self.expected {
            largest = if sum.size.is_finite() { sum.size.max(largest) } else { largest };
        }
        // Slopes may be what is left of terms near one, as those of a saturated softmax are.
        let floor = noise * largest + if scale == 1.0 { noise } else { least };
        let mut accepts = true;
        for (sum, &found) in self.expected.iter_mut().zip(found) {
            let may_overflow = scale.abs() > 1.0 || sum.size * least > 1.0;
            let says_nothing = !sum.size.is_finite() || (may_overflow && !found.is_finite());
            accepts &= says_nothing || (found / scale - sum.value).abs() <= tolerance * sum.size + floor;
            if scale == 1.0 {
                *sum = Sum { value: found, size: sum.size + found.abs() };
            }
        }
        accepts
    }
}

#[cold]
#[inline(never)]
fn refuse(Written { is_reverse, at }: Written, scale: f64) -> ! {
    let (written, missing, input) =
        if is_reverse { ("reverse", "forward", "adjoint") } else { ("forward", "reverse", "tangent") };
    panic!(
        "this derivative needs a {missing} rule, and the {written} rule cannot stand in for one: it is not linear in \
         its {input}, at a size of about {:.0e}\n  at {at}\n  help: write the {missing} rule too, with `{missing} = \
         ...` in `#[rule]` or with `with_rules`, or take the derivative in {written} mode alone",
        scale.abs()
    )
}
