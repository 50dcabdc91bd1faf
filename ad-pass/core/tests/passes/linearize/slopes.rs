//! The slopes of each scalar operation, against closed forms. A new operation needs one row of the table.

use crate::harness::*;
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

/// The first two operands. In `f32`, the points that it cannot hold are left out.
type Points = &'static [[f64; 2]];

const ANY: Points = &[[0.7, 1.9], [-2.3, 0.6], [3.4, -1.3], [-0.2, -0.9]];
const POSITIVE: Points = &[[0.7, 1.9], [2.3, 0.6], [1.5, -2.5], [1.0, 1.0]];
const ZERO: Points = &[[0.0, 1.5]];
const ORIGIN: Points = &[[0.0, 0.0]];
const TIE: Points = &[[1.5, 1.5], [-2.0, -2.0]];
const TINY: Points = &[[1e-30, 3e-30], [1e-300, 3e-300]];
const HUGE: Points = &[[1e30, 3e30], [1e300, 3e300]];
/// As far as an exponential can go.
const FAR: Points = &[[25.0, 2.0], [-25.0, 2.0], [300.0, 2.0], [-300.0, 2.0]];
const WITHIN_ONE: Points = &[[0.7, 0.0], [-0.3, 0.0], [0.999_999, 0.0], [-0.999_999, 0.0], [-0.999_999_999_997, 0.0]];
const ABOVE_ONE: Points = &[[1.2, 0.0], [5.0, 0.0], [1.000_001, 0.0]];
/// The second operand is an integer.
const WHOLE: Points = &[[0.7, 3.0], [-2.3, 2.0], [-2.0, 3.0], [1.5, 1.0], [1.5, 0.0], [-1.5, -2.0]];
const POWERS_OF_ZERO: Points = &[[0.0, 0.0], [0.0, 1.0], [0.0, 2.0]];
const NEVER: Points = &[[0.7, 0.0]];
const ALREADY_ONE: Points = &[[1.0, 1.9]];
const ORDERS: Points = &[[0.7, 0.0], [2.3, 1.0], [4.0, 3.0]];

struct Row {
    math: Math,
    points: Vec<[f64; 2]>,
    slopes: fn(&[f64]) -> Vec<f64>,
}

macro_rules! table {
    ($($($math:ident)|+ ($($operand:ident),+) at $($points:ident),+ => $slopes:expr;)+) => {
        fn table() -> Vec<Row> {
            let mut rows = Vec::new();
            $(
                #[allow(unused_variables)]
                let slopes = |operands: &[f64]| {
                    let &[$($operand),+, ..] = operands else { unreachable!() };
                    $slopes.to_vec()
                };
                rows.extend([$(Math::$math),+].map(|math| Row { math, points: [$($points),+].concat(), slopes }));
            )+
            rows
        }
    };
}

table! {
    Add(x, y) at ANY, ORIGIN, HUGE => [1.0, 1.0];
    Sub(x, y) at ANY, TIE, HUGE => [1.0, -1.0];
    Mul | Scale | ScaleEither(x, y) at ANY, ZERO, ORIGIN, TINY => [y, x];
    Div | ScaleDown(x, y) at ANY, ZERO, TINY, HUGE => [1.0 / y, -x / y / y];
    Rem(x, y) at ANY, ZERO, TIE, HUGE => [1.0, -(x / y).trunc()];
    Remainder(x, y) at ANY, ZERO, TIE, HUGE => [1.0, -(x / y).round()];
    Neg(x) at ANY, ZERO => [-1.0];
    Fma | MulAdd(x, y, z) at ANY, ORIGIN => [y, x, 1.0];
    ValueOf(x, y) at ANY, ZERO => [0.0, 1.0];
    Undefined(x, when, lack) at NEVER => [1.0, 0.0, 0.0];
    Activity(known, subject) at ANY => [0.0, 0.0];
    Moves(known, subject) at ALREADY_ONE => [0.0, 0.0];
    Neighbour(x) at ANY, ZERO => [1.0];

    Abs(x) at ANY, ZERO, TINY, HUGE => [zero_at(x, x.signum())];
    CopySign(x, y) at ANY, ZERO, TINY => [x.signum() * y.signum(), 0.0];
    Min | Minimum | MinimumNumber(x, y) at ANY, TIE, ORIGIN, HUGE => [share(y, x), share(x, y)];
    Max | Maximum | MaximumNumber(x, y) at ANY, TIE, ORIGIN, HUGE => [share(x, y), share(y, x)];
    PositiveDifference(x, y) at ANY, TIE, ORIGIN => [share(x, y), -share(x, y)];
    Floor | Ceil | Trunc | Round | RoundEven | Rint | NearbyInt(x) at ANY, ZERO, TIE => [0.0];

    Sqrt(x) at POSITIVE, ZERO, TINY, HUGE => [zero_at(x, 0.5 / x.sqrt())];
    Cbrt(x) at ANY, ZERO, TINY, HUGE => [zero_at(x, x.cbrt() / x / 3.0)];
    Hypot(x, y) at ANY, ZERO, ORIGIN, TIE, TINY, HUGE => [x, y].map(|side| zero_at(side, side / x.hypot(y)));
    Pow(x, y) at POSITIVE, POWERS_OF_ZERO, TINY => [zero_at(y, y * x.powf(y - 1.0)), zero_at(x, x.powf(y) * x.ln())];
    PowInt(x, n) at WHOLE, POWERS_OF_ZERO, FAR => [zero_at(n, n * x.powf(n - 1.0))];
    Ldexp(x, n) at WHOLE, POWERS_OF_ZERO => [n.exp2()];

    Exp | ExpM1(x) at ANY, ZERO, TINY, FAR => [x.exp()];
    Exp2(x) at ANY, ZERO, FAR => [x.exp2() * LN_2];
    Exp10(x) at ANY, ZERO, FAR => [10f64.powf(x) * LN_10];
    Log(x) at POSITIVE, TINY, HUGE => [1.0 / x];
    Log2(x) at POSITIVE, TINY, HUGE => [1.0 / x / LN_2];
    Log10(x) at POSITIVE, TINY, HUGE => [1.0 / x / LN_10];
    Log1p(x) at WITHIN_ONE, ZERO, TINY, HUGE => [1.0 / (1.0 + x)];

    Sin(x) at ANY, ZERO, TINY, HUGE => [x.cos()];
    Cos(x) at ANY, ZERO, TINY, HUGE => [-x.sin()];
    Tan(x) at ANY, ZERO, TINY => [x.cos().powi(-2)];
    Asin(x) at WITHIN_ONE, ZERO, TINY => [((1.0 - x) * (1.0 + x)).powf(-0.5)];
    Acos(x) at WITHIN_ONE, ZERO, TINY => [-((1.0 - x) * (1.0 + x)).powf(-0.5)];
    Atan(x) at ANY, ZERO, TINY, FAR, HUGE => [1.0 / (1.0 + x * x)];
    Atan2(y, x) at ANY, ZERO, TIE, TINY, HUGE => [x, -y].map(|side| side / x.hypot(y) / x.hypot(y));

    Sinh(x) at ANY, ZERO, FAR => [x.cosh()];
    Cosh(x) at ANY, ZERO, TINY, FAR => [x.sinh()];
    Tanh(x) at ANY, ZERO, TINY, FAR, HUGE => [x.cosh().powi(-2)];
    Asinh(x) at ANY, ZERO, TINY, HUGE => [1.0 / x.hypot(1.0)];
    Acosh(x) at ABOVE_ONE, HUGE => [1.0 / (x - 1.0).sqrt() / (x + 1.0).sqrt()];
    Atanh(x) at WITHIN_ONE, ZERO, TINY => [1.0 / (1.0 - x) / (1.0 + x)];

    Erf(x) at ANY, ZERO, FAR => [FRAC_2_SQRT_PI * (-x * x).exp()];
    Erfc(x) at ANY, ZERO, FAR => [-FRAC_2_SQRT_PI * (-x * x).exp()];
    BesselJ(x, n) at ORDERS => [n / x * libm::jn(n as i32, x) - libm::jn(n as i32 + 1, x)];
    BesselY(x, n) at ORDERS => [n / x * libm::yn(n as i32, x) - libm::yn(n as i32 + 1, x)];
}

/// The convention where a slope has no value.
fn share(winner: f64, loser: f64) -> f64 {
    if winner == loser { 0.5 } else { f64::from(winner > loser) }
}

fn zero_at(operand: f64, slope: f64) -> f64 {
    if operand == 0.0 { 0.0 } else { slope }
}

#[test]
fn every_operation_has_a_row() {
    let rows = table();
    for math in Math::ALL {
        assert!(rows.iter().any(|row| row.math == *math), "{math:?} needs a row in the table of slopes");
    }
}

impl Row {
    /// As `float` holds them, with a third operand.
    fn points(&self, float: Type) -> Vec<[f64; 3]> {
        let round = |number: f64| if float == Type::F32 { f64::from(number as f32) } else { number };
        let fits = |&number: &f64| number == 0.0 || round(number).is_normal();
        let points = self.points.iter().filter(|point| point.iter().all(fits)).map(|&[x, y]| [x, y, 0.6].map(round));
        points.filter(|point| (self.slopes)(point).iter().all(fits)).collect()
    }

    fn loss(&self, float: Type, operands: &[String]) -> Loss {
        let name = self.math.name().trim_start_matches("zymase_");
        let loss = Loss::of(&format!("return {name}({}) as f64", operands[..self.math.arity()].join(", ")), float);
        loss.within(if float == Type::F32 { 2e-6 } else { 1e-13 })
    }

    fn check(&self, float: Type) {
        let (points, mut operands) = (self.points(float), ["x[0]", "x[1]", "x[2]"].map(String::from));
        let ways = [Way::REVERSE, Way { width: 3, ..Way::FORWARD }, Way { is_inner: true, ..Way::REVERSE }];
        if !self.math.takes_exponent() {
            self.loss(float, &operands).at(&points).only(&ways).check_against(self.slopes);
            return;
        }
        for point in points {
            for exponent in [format!("{}:i32", point[1]), format!("(count - 3 + {}) as i32", point[1])] {
                operands[1] = exponent;
                self.loss(float, &operands).at(&[point]).only(&ways[..2]).check_against(self.slopes);
            }
        }
    }
}

#[test]
fn each_row_holds_in_f64() {
    table().iter().for_each(|row| row.check(Type::F64));
}

#[test]
fn each_row_holds_in_f32() {
    table().iter().for_each(|row| row.check(Type::F32));
}

/// Some slopes have a shorter form then.
#[test]
fn each_row_holds_if_one_operand_is_a_constant() {
    for row in table().iter().filter(|row| row.math.arity() == 2 && !row.math.takes_exponent()) {
        for point in row.points(Type::F64) {
            for constant in [0, 1] {
                let mut operands = ["x[0]", "x[1]"].map(String::from);
                operands[constant] = format!("{:?}", point[constant]);
                let mut slopes = (row.slopes)(&point);
                slopes[constant] = 0.0;
                row.loss(Type::F64, &operands).at(&[point]).only(&[Way::REVERSE]).check_against(|_| &slopes);
            }
        }
    }
}
