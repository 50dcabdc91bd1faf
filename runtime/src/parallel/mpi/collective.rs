//! The rule of a collective. Each is linear, so its derivatives are collectives too, to any depth.

use std::fmt;
use std::panic::Location;

use super::transport;
use crate::calls::primitives::__zymase_anchor;
use crate::rules::call::{Call, Rule};
use crate::rules::flat::from_fn;
use crate::values::argument::Argument;
use crate::values::differentiable::Owned;

#[derive(Clone, Copy, Hash)]
pub enum Kind {
    AllReduce,
    Broadcast {
        root: usize,
    },
    /// The other ranks get zeros.
    Reduce {
        root: usize,
    },
}

/// Ranks compare this too, in case one is in a derivative and another is not.
#[derive(Clone, Copy, Hash)]
pub enum Sweep {
    Values,
    Tangents,
    Adjoints,
}

#[derive(Clone, Copy)]
pub struct Collective {
    pub kind: Kind,
    pub sweep: Sweep,
    pub caller: &'static Location<'static>,
}

impl Collective {
    /// The anchors keep the rule even where this rank's value is constant or unused, since another rank's may not be.
    #[inline]
    pub fn apply<X: Argument<Gradient: 'static> + ?Sized>(&self, x: &X) -> X::Gradient {
        const { assert!(!X::CONTENT.is_inert(), "a collective moves only floats, and this type has none") };
        let call = Call::begin(&(x, __zymase_anchor(0.0)));
        transport::exchange(self, x);
        #[allow(clippy::redundant_closure, reason = "the pass must see the call by name, not through a shim")]
        let (y, anchor) = call.finish((from_fn(&x.zeros_like(), |index| transport::received(index)), 0.0), self);
        __zymase_anchor(anchor);
        y
    }
}

// SAFETY: nothing in it borrows.
unsafe impl<X: Owned + 'static> Rule<(X, f64), (X, f64)> for Collective {
    fn forward(&self, _: &(X, f64), _: &(X, f64), (dx, _): &(X, f64), _: usize) -> (X, f64) {
        (Self { sweep: Sweep::Tangents, ..*self }.apply(dx), 0.0)
    }

    fn reverse(&self, _: &(X, f64), _: &(X, f64), (dy, _): &(X, f64)) -> (X, f64) {
        let kind = match self.kind {
            Kind::AllReduce => Kind::AllReduce,
            Kind::Broadcast { root } => Kind::Reduce { root },
            Kind::Reduce { root } => Kind::Broadcast { root },
        };
        (Self { kind, sweep: Sweep::Adjoints, ..*self }.apply(dy), 0.0)
    }

    #[inline]
    fn has_other_inputs(&self) -> bool {
        true
    }
}

impl fmt::Display for Collective {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            Kind::AllReduce => write!(f, "an all-reduce")?,
            Kind::Broadcast { root } => write!(f, "a broadcast from rank {root}")?,
            Kind::Reduce { root } => write!(f, "a reduction to rank {root}")?,
        }
        let sweep = match self.sweep {
            Sweep::Values => "",
            Sweep::Tangents => " of tangents",
            Sweep::Adjoints => " of adjoints",
        };
        write!(f, "{sweep} at {}", self.caller)
    }
}
