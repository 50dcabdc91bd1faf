//! Finds out whether a function made an MPI collective, which changes what its derivative means.

#[cfg(feature = "mpi")]
use crate::calls::{primitives::__zymase_has_anchors, ranks};

/// Without ranks there is nothing to watch.
#[cfg(not(feature = "mpi"))]
pub struct Watch;

#[cfg(not(feature = "mpi"))]
impl Watch {
    #[inline]
    pub fn begin() -> Self {
        Self
    }

    #[inline]
    pub fn seed(self) -> f64 {
        1.0
    }

    #[cfg(feature = "ndarray")]
    #[inline]
    pub fn forbid_collectives(self) {}
}

/// The count of collectives before the loss.
#[cfg(feature = "mpi")]
pub struct Watch(u64);

#[cfg(feature = "mpi")]
impl Watch {
    #[inline]
    pub fn begin() -> Self {
        Self(ranks::collectives())
    }

    /// One over the number of ranks, or else one.
    ///
    /// It is a constant for a loss with no collective in its code, whose loops can then be reversed at once.
    #[inline]
    pub fn seed(self) -> f64 {
        let is_shared = ranks::collectives() != self.0;
        if __zymase_has_anchors() {
            return if is_shared { 1.0 / ranks::size() as f64 } else { 1.0 };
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
            ranks::collectives() == self.0 || ranks::size() == 1,
            "a Jacobian or sparse matrix cannot span MPI ranks; use `jvp`, `vjp` or `hessian`"
        );
    }
}
