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
    /// A factor times itself. It is applied twice, since its square may be out of range where the result is not.
    Square(Value),
    /// The first over the second, likewise. A numerator of zero wins.
    Ratio(Value, Value),
    /// One if the condition has this value, and otherwise zero.
    When(Value, bool),
    /// Zero unless the first condition holds. Then a half if the second does too, and otherwise one.
    Share(Value, Value),
}

impl Slope {
    /// The condition under which a choice hands anything on, and the value that it must have.
    pub fn choice(self) -> Option<(Value, bool)> {
        match self {
            Slope::When(condition, wanted) => Some((condition, wanted)),
            Slope::Share(is_chosen, _) => Some((is_chosen, true)),
            _ => None,
        }
    }

    pub fn operands(self) -> Values {
        let mut operands = Values::new();
        self.try_map(|value| {
            operands.push(value);
            Some(value)
        });
        operands
    }

    /// The same map on other copies of its operands.
    pub fn try_map(self, mut copy: impl FnMut(Value) -> Option<Value>) -> Option<Self> {
        Some(match self {
            Slope::One | Slope::MinusOne => self,
            Slope::Times(factor) => Slope::Times(copy(factor)?),
            Slope::Weight(factor) => Slope::Weight(copy(factor)?),
            Slope::Over(divisor) => Slope::Over(copy(divisor)?),
            Slope::Square(factor) => Slope::Square(copy(factor)?),
            Slope::Ratio(numerator, divisor) => Slope::Ratio(copy(numerator)?, copy(divisor)?),
            Slope::When(condition, wanted) => Slope::When(copy(condition)?, wanted),
            Slope::Share(is_chosen, is_tie) => Slope::Share(copy(is_chosen)?, copy(is_tie)?),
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
            Slope::Share(is_chosen, is_tie) => {
                let [half, one] = [0.5, 1.0].map(|share| b.function.float(b.ty(amount), share));
                let share = b.select(is_tie, half, one);
                let part = b.value(Op::Math(Math::Mul, FastMath::CONTRACT), &[amount, share], b.ty(amount));
                return Slope::When(is_chosen, true).apply(b, part);
            }
            Slope::Square(factor) => return apply_both(b, amount, [factor; 2]),
            Slope::Ratio(numerator, divisor) => {
                let factors = factors_of_ratio(b, numerator, divisor);
                return apply_both(b, amount, factors);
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

fn apply_both(b: &mut Builder<'_>, amount: Value, [first, second]: [Value; 2]) -> Value {
    let half_way = Slope::Times(first).apply(b, amount);
    Slope::Weight(second).apply(b, half_way)
}

/// The quotient and one, or if that is out of range, the divisor's reciprocal and the numerator. Those are then both
/// large or both small, so a product leaves the range half way only if it does in the end.
pub fn factors_of_ratio(b: &mut Builder<'_>, numerator: Value, divisor: Value) -> [Value; 2] {
    let ty = b.ty(divisor);
    let one = b.function.float(ty, 1.0);
    let range = b.function.float(ty, if ty == Type::F32 { 2f64.powi(125) } else { 2f64.powi(1021) });
    let [above, below] = [numerator, divisor].map(|value| b.math(Math::Abs, &[value]));
    let [is_tiny, is_huge] = [(above, below), (below, above)].map(|(small, large)| {
        let reach = b.math(Math::Mul, &[small, range]);
        // Zero over zero counts, so that the numerator wins.
        b.value(Op::CompareFloats(FloatComparison::AT_MOST), &[reach, large], Type::BOOL)
    });
    let is_extreme = b.arithmetic(IntOp::Or, is_tiny, is_huge);
    let first = b.select(is_extreme, one, numerator);
    [b.math(Math::Div, &[first, divisor]), b.select(is_extreme, numerator, one)]
}

pub fn least_normal(ty: Type) -> f64 {
    if ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }
}
