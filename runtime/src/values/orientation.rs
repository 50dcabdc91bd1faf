//! Whether a product or a solve uses a matrix or its transpose.

/// It is `Differentiable`, with no floats, so that a rule can take it among its arguments.
#[derive(Clone, Copy)]
pub enum Orientation {
    Plain,
    Transposed,
}

impl Orientation {
    #[inline]
    pub fn is_transposed(self) -> bool {
        matches!(self, Self::Transposed)
    }

    #[inline]
    pub fn flipped(self) -> Self {
        if self.is_transposed() { Self::Plain } else { Self::Transposed }
    }
}
