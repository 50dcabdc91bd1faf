//! The factor of one term in a tangent or an adjoint.

use super::*;

/// A linear map from one float to another. Each sends zero to zero, whatever its operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Slope {
    /// Also converts between widths.
    One,
    MinusOne,
    Times(Value),
    /// A factor that is itself a tangent or an adjoint, so that its zero wins too.
    Weight(Value),
    Over(Value),
    /// One if the condition has this value, and otherwise zero.
    When(Value, bool),
}

impl Slope {
    pub fn operand(self) -> Option<Value> {
        match self {
            Slope::One | Slope::MinusOne => None,
            Slope::Times(value) | Slope::Weight(value) | Slope::Over(value) | Slope::When(value, _) => Some(value),
        }
    }

    /// The same map on another copy of its operand.
    pub fn try_map(self, copy: impl FnOnce(Value) -> Option<Value>) -> Option<Self> {
        Some(match self {
            Slope::One | Slope::MinusOne => self,
            Slope::Times(factor) => Slope::Times(copy(factor)?),
            Slope::Weight(factor) => Slope::Weight(copy(factor)?),
            Slope::Over(divisor) => Slope::Over(copy(divisor)?),
            Slope::When(condition, wanted) => Slope::When(copy(condition)?, wanted),
        })
    }

    /// Applies the map to a tangent or an adjoint, leaving its width as it is.
    pub fn apply(self, b: &mut Builder<'_>, amount: Value) -> Value {
        let (operand, guarded, plain) = match self {
            Slope::One => return amount,
            Slope::MinusOne => return b.math(Math::Neg, &[amount]),
            Slope::When(condition, wanted) => {
                let zero = b.function.zero(b.ty(amount));
                return if wanted { b.select(condition, amount, zero) } else { b.select(condition, zero, amount) };
            }
            Slope::Times(factor) => (factor, Math::Scale, Math::Mul),
            Slope::Weight(factor) => (factor, Math::ScaleEither, Math::Mul),
            Slope::Over(divisor) => (divisor, Math::ScaleDown, Math::Div),
        };
        // Zero times the other is zero anyway if one of them is a plain number.
        let is_plain = |value: Value| b.function.as_float(value).is_some_and(f64::is_normal);
        let math = if is_plain(operand) || is_plain(amount) { plain } else { guarded };
        b.value(Op::Math(math, FastMath::CONTRACT), &[amount, operand], b.ty(amount))
    }
}
