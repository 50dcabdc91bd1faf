//! The seed of a loss: one over the number of ranks if it made a collective, and otherwise one.

use super::transport;
use crate::primitives::__zymase_has_anchors;

/// The count of collectives before the loss.
pub struct Weight(u64);

impl Weight {
    #[inline]
    pub fn before_loss() -> Self {
        Self(transport::collectives())
    }

    /// It is a constant for a loss with no collective in its code, whose loops can then be reversed at once.
    #[inline]
    pub fn after_loss(self) -> f64 {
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
}
