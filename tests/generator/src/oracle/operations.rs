//! The oracle's arithmetic: the value and the derivatives of each operation, rounded as the printed program rounds.

use super::dual::Dual;
use crate::language::program::{Binary, Element, LENGTH, Unary, Variant};

const KINK_WIDTH: f64 = 1e-6;

#[derive(Default)]
pub struct Arithmetic {
    pub has_narrowed: bool,
    /// The run met a kink or a huge value, so that two right answers could differ.
    pub is_doubtful: bool,
}

pub fn index_from(value: f64) -> usize {
    (value * 7.0) as i64 as usize % LENGTH
}

pub fn weighted_sum(items: impl IntoIterator<Item = Dual>) -> Dual {
    items.into_iter().fold(Dual::constant(0.0), |total, item| item.plus(-0.75, total))
}

impl Arithmetic {
    /// What a load of the stored value gives.
    pub fn encode(&mut self, element: Element, variant: Variant, value: Dual) -> Dual {
        match (element, variant) {
            (Element::Narrow, _) | (Element::Slot, Variant::Narrow) => self.narrow(value),
            (Element::Slot, Variant::Count) => Dual::constant(value.value as i64 as f64),
            (Element::Record, _) => value.plus(0.5, self.narrow(value)),
            (Element::Cached { .. }, _) => self.unary(Unary::Sin, value),
            _ => value,
        }
    }

    pub fn doubt_tie(&mut self, a: Dual, b: Dual) {
        self.is_doubtful |= (a.value - b.value).abs() < KINK_WIDTH && (a.varies() || b.varies());
    }

    fn narrow(&mut self, a: Dual) -> Dual {
        self.has_narrowed = true;
        Dual { value: f64::from(a.value as f32), ..a }
    }

    pub fn unary(&mut self, operation: Unary, a: Dual) -> Dual {
        let x = a.value;
        let (value, slope) = match operation {
            Unary::Sin => (x.sin(), x.cos()),
            Unary::Tanh => (x.tanh(), x.cosh().powi(-2)),
            Unary::Negate | Unary::FlipSignBit => (-x, -1.0),
            Unary::Abs | Unary::ClearSignBit => {
                self.is_doubtful |= x.abs() < KINK_WIDTH && a.varies();
                (x.abs(), x.signum())
            }
            Unary::Floor => (x.floor(), 0.0),
            Unary::NarrowSquare => (f64::from(x as f32 * x as f32), 2.0 * self.narrow(a).value),
            Unary::ThroughBytes(..) => (x, 1.0),
            Unary::ThroughTable => return self.unary([Unary::Sin, Unary::Tanh][index_from(x) % 2], a),
        };
        let curvature = match operation {
            Unary::Sin => -value,
            Unary::Tanh => -2.0 * value * slope,
            Unary::NarrowSquare => 2.0,
            _ => 0.0,
        };
        Dual::chain(value, [(a, slope)], [[curvature]])
    }

    pub fn binary(&mut self, operation: Binary, a: Dual, b: Dual) -> Dual {
        let (x, y) = (a.value, b.value);
        let (value, slope_a, slope_b) = match operation {
            Binary::Add => (x + y, 1.0, 1.0),
            Binary::Subtract => (x - y, 1.0, -1.0),
            Binary::Multiply => (x * y, y, x),
            Binary::Damp => {
                let divisor = 1.0 + y * y;
                (x / divisor, 1.0 / divisor, -2.0 * x * y / (divisor * divisor))
            }
            Binary::Max => {
                self.doubt_tie(a, b);
                (x.max(y), f64::from(x > y), f64::from(x <= y))
            }
            Binary::CopySign => {
                self.is_doubtful |= x.abs().min(y.abs()) < KINK_WIDTH;
                (x.copysign(y), x.signum() * y.signum(), 0.0)
            }
            Binary::ThroughPair => (self.narrow(a).value - self.narrow(b).value, 1.0, -1.0),
        };
        let (mixed, twice_in_b) = match operation {
            Binary::Multiply => (1.0, 0.0),
            Binary::Damp => (-2.0 * y * slope_a.powi(2), x * (6.0 * y * y - 2.0) * slope_a.powi(3)),
            _ => (0.0, 0.0),
        };
        Dual::chain(value, [(a, slope_a), (b, slope_b)], [[0.0, mixed], [mixed, twice_in_b]])
    }
}
