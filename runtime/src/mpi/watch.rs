//! Finds out whether a function made a collective, which changes what its derivative means.

use super::transport;
use crate::primitives::__zymase_has_anchors;

/// The count of collectives before the loss.
pub struct Watch(u64);

impl Watch {
    #[inline]
    pub fn begin() -> Self {
        Self(transport::collectives())
    }

    /// One over the number of ranks, or else one.
    ///
    /// It is a constant for a loss with no collective in its code, whose loops can then be reversed at once.
    #[inline]
    pub fn seed(self) -> f64 {
        let is_shared = transport::collectives() != self.0;
        if __zymase_has_anchors() {
            return if is_shared { 1.0 / transport::size() as f64 } else { 1.0 };
        }
        assert!(
            !is_shared,
            "the loss made a collective through a function pointer that takes nothing active, so the derivative cannot \
             see it; call it directly, or before the derivative"
        );
        1.0
    }

    /// Forward mode moves every rank's argument, and reverse mode seeds every rank's result: two different matrices.
    #[cfg(feature = "ndarray")]
    #[inline]
    #[track_caller]
    pub fn forbid_collectives(self) {
        assert!(
            transport::collectives() == self.0 || transport::size() == 1,
            "a Jacobian or sparse matrix cannot span MPI ranks; use `jvp`, `vjp` or `hessian`"
        );
    }
}
