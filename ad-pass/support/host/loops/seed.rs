//! The provisional seed of a sum that is reversed before its adjoint is known: its choice, its check and its scaling.
//!
//! The true adjoint is often near the sum's reciprocal, as under a logarithm, so a seed of one may leave the range of
//! floats where the true one does not.
//!
//! The two kinds of loop differ only in when they can choose. A strip follows the sum so far. The iterations of a
//! parallel loop have no such sum that is the same for any number of threads, so they try one first.

use crate::base::errors::Errors;
use crate::context::Context;
use core::ffi::c_char;
use zymase_abi::support::loop_traits::IS_NARROW;

/// A seed brings a sum to between one and two to this power.
const HIGHEST: i64 = 40;

const fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The floats whose range matters.
#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    pub fn of(traits: usize) -> Self {
        if traits & IS_NARROW != 0 { Precision::Single } else { Precision::Double }
    }

    fn least(self) -> f64 {
        if self == Precision::Single { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
    }

    fn largest_exponent(self) -> i64 {
        if self == Precision::Single { 126 } else { 1022 }
    }
}

/// A power of two, which changes no digit.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Seed(f64);

impl Seed {
    pub const ONE: Seed = Seed(1.0);

    pub fn value(self) -> f64 {
        self.0
    }

    /// `None` if the sum says nothing of the scale.
    fn for_sum(sum: f64, precision: Precision) -> Option<Seed> {
        let (exponent, limit) = ((sum.abs().to_bits() >> 52) as i64 - 1023, precision.largest_exponent());
        let change = exponent.clamp(0, HIGHEST) - exponent;
        (sum != 0.0 && sum.is_finite()).then(|| Seed(two_to(change.min(limit).max(-limit))))
    }

    /// A better seed, if one has done badly for this sum. `size` adds up the sizes of the adjoints that came of it.
    pub fn better_than_one(sum: f64, precision: Precision, size: impl FnOnce() -> f64) -> Option<Seed> {
        let (sum, floor) = (sum.abs(), precision.least());
        let scale = if sum > two_to(HIGHEST) {
            Some(sum).filter(|_| !size().is_finite())?
        } else {
            let size = (sum > 0.0 && sum < two_to(-20)).then(size)?;
            // The largest adjoints may hide small ones that have vanished, and must not overflow for their sake.
            Some(sum.max(size * floor * two_to(24))).filter(|_| sum < two_to(-64) || size < floor * two_to(80))?
        };
        Seed::for_sum(scale, Precision::Double).filter(|&seed| seed != Seed::ONE)
    }

    /// The factor that makes the adjoints of this seed those of the true `adjoint`.
    ///
    /// It fails with `text` if their `size` shows that they have left the range, where the true ones would not have.
    pub fn factor_for(
        self,
        adjoint: f64,
        precision: Precision,
        errors: &Errors,
        text: *const c_char,
        size: impl FnOnce() -> f64,
    ) -> f64 {
        let factor = adjoint / self.0;
        let is_lost = match factor.abs() {
            0.0 | f64::INFINITY => false,
            large if large > two_to(64) => size() < precision.least() * two_to(64),
            small => small < two_to(-64) && !size().is_finite(),
        };
        if is_lost {
            errors.fail_later(text);
        }
        factor
    }
}

/// The seed of the next strip, given the sum so far and the seed of the last. `traits` are those of the sum's own type.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_seed_for(_: &Context, traits: usize, sum: f64, last: Seed) -> Seed {
    Seed::for_sum(sum, Precision::of(traits)).unwrap_or(last)
}
