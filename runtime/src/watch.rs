//! Stands in for `mpi::watch` in a build without ranks.

pub struct Watch;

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
