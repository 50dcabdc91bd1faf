//! What a type's own bytes hold.

/// Decides at compile time how a value is paired with its gradient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// Nothing that varies.
    Inert,
    /// Only `f32`s, with no padding. Such a type is *flat*, and is its own gradient type.
    F32,
    /// Only `f64`s, likewise.
    F64,
    /// Anything else.
    Mixed,
}

/// One field of a struct, or of an enum's variant.
pub struct Field {
    /// What its bytes hold.
    pub content: Content,
    /// In bytes.
    pub size: usize,
}

impl Content {
    /// The content of a struct of `size` bytes.
    pub const fn of_struct(mut fields: &[Field], size: usize) -> Self {
        let (mut whole, mut float_bytes) = (Self::Inert, 0);
        while let [Field { content, size: bytes }, rest @ ..] = fields {
            whole = match (whole, *content) {
                (whole, Self::Inert) => whole,
                (Self::Inert, content) | (Self::F32, content @ Self::F32) | (Self::F64, content @ Self::F64) => {
                    float_bytes += *bytes;
                    content
                }
                _ => Self::Mixed,
            };
            fields = rest;
        }
        if whole.is_flat() && float_bytes != size { Self::Mixed } else { whole }
    }

    /// The content of an enum, from the fields of all its variants.
    pub const fn of_enum(fields: &[Field]) -> Self {
        if Self::of_struct(fields, 0).is_inert() { Self::Inert } else { Self::Mixed }
    }

    /// Whether nothing varies.
    #[inline]
    pub const fn is_inert(self) -> bool {
        matches!(self, Self::Inert)
    }

    /// Whether the bytes are floats of one width.
    #[inline]
    pub const fn is_flat(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether the value has to be taken apart to find its floats.
    #[inline]
    pub const fn is_mixed(self) -> bool {
        matches!(self, Self::Mixed)
    }

    /// Whether the bytes are all `f32`s.
    #[inline]
    pub const fn is_f32(self) -> bool {
        matches!(self, Self::F32)
    }
}

#[cfg(test)]
mod tests {
    use super::Content::{self, F32, F64, Inert, Mixed};
    use super::Field;

    fn field(content: Content, size: usize) -> Field {
        Field { content, size }
    }

    #[test]
    fn a_struct_is_flat_only_when_floats_of_one_width_fill_it() {
        assert_eq!(Content::of_struct(&[field(F64, 8), field(Inert, 0), field(F64, 16)], 24), F64);
        assert_eq!(Content::of_struct(&[field(F32, 4), field(F32, 8)], 16), Mixed);
        assert_eq!(Content::of_struct(&[field(F32, 8), field(F64, 8)], 16), Mixed);
        assert_eq!(Content::of_struct(&[field(F64, 8), field(Inert, 8)], 16), Mixed);
        assert_eq!(Content::of_struct(&[field(Mixed, 24), field(F64, 8)], 32), Mixed);
        assert_eq!(Content::of_struct(&[field(Inert, 8)], 8), Inert);
    }
}
