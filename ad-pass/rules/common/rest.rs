//! An adaptive solver chooses its steps by the error of the solution. While a component stays at rest it has none, and
//! the steps grow too long for that component's derivative, which feeds those of the others.

use super::floats::{Lack, constant, follow_in, undefined_if, wide};

/// A component that stays within this many tolerances of its start tells the controller nothing.
const AT_REST: f64 = 30.0;

/// Where a component started, and how far it must move.
pub struct Rest {
    start: f64,
    pub reach: f64,
}

impl Rest {
    #[inline]
    pub fn new<T>(start: &T, relative: &T, absolute: &T) -> Self {
        let [start, relative, absolute] = [start, relative, absolute].map(|x| constant(wide(x)));
        Rest { start, reach: AT_REST * (absolute + relative * start.abs()) }
    }

    #[inline]
    pub fn holds<T>(&self, y: &T) -> bool {
        (wide(y) - self.start).abs() <= self.reach
    }
}

#[inline]
pub fn undefine<T>(y: &mut T) {
    follow_in(y, undefined_if(true, wide(y), Lack::AtRest));
}

/// It is an error if a `change` of zero is not zero at the points around.
#[inline]
pub fn forbid_moving(change: f64) {
    _ = core::hint::black_box(change == undefined_if(false, 0.0, Lack::AtRest));
}
