//! One operation, tried over the whole exponent range: `outer * operation(inner[0] * x[0], inner[1] * x[1])`.
//!
//! A slope is checked where every value is a normal float, and so is every true tangent and adjoint. The operation's
//! own slope need not be. The oracle works with logarithms of closed forms, which cannot leave the range.

use super::random::pick;
use crate::failure::Failure;
use fastrand::Rng;
use std::array;
use std::f64::consts::{LN_2, LN_10};

const POINTS: usize = 48;
/// Powers of two kept clear at each end of the range.
const MARGIN: i32 = 6;

/// A number as its sign and the logarithm of its size.
#[derive(Clone, Copy)]
struct Logged(f64, f64);

struct Operation {
    /// In terms of the operands `a` and `b`, and a literal `C`.
    source: &'static str,
    /// The value and the slope in each operand, from `[a, b, C]`.
    closed_form: fn([f64; 3]) -> [Logged; 3],
}

const ZERO: Logged = Logged(0.0, f64::NEG_INFINITY);

fn of(number: f64) -> Logged {
    Logged(number.signum(), number.abs().ln())
}

impl Logged {
    fn times(self, other: Self) -> Self {
        Self(self.0 * other.0, self.1 + other.1)
    }

    /// A fractional power of a negative number has no sign, so it is never in range.
    fn power(self, exponent: f64) -> Self {
        Self(self.0.powf(exponent), self.1 * exponent)
    }

    fn is_within(self, exponent: i32) -> bool {
        self.0.is_finite() && self.1.abs() < f64::from(exponent) * LN_2
    }
}

fn power(factor: f64, a: f64, exponent: f64) -> [Logged; 3] {
    let value = of(factor).times(of(a).power(exponent));
    [value, value.times(of(exponent)).times(of(a).power(-1.0)), ZERO]
}

/// `numerator / hypot(a, b)^exponent`.
fn over_radius(numerator: f64, a: f64, b: f64, exponent: f64) -> Logged {
    of(numerator).times(of(a.hypot(b)).power(-exponent))
}

fn tanh_slope(a: f64) -> Logged {
    Logged(1.0, 2.0 * (LN_2 - a.abs() - (-2.0 * a.abs()).exp().ln_1p()))
}

macro_rules! operations {
    ($($source:literal: |$operands:pat_param| $closed_form:expr,)*) => {
        &[$(Operation { source: $source, closed_form: |$operands| $closed_form }),*]
    };
}

const OPERATIONS: &[Operation] = operations! {
    "1.0 / a": |[a, ..]| power(1.0, a, -1.0),
    "a.recip()": |[a, ..]| power(1.0, a, -1.0),
    "C / a": |[a, _, c]| power(c, a, -1.0),
    "a / b": |[a, b, _]| [power(a, b, -1.0)[0], of(b).power(-1.0), power(a, b, -1.0)[1]],
    "a * b": |[a, b, _]| [of(a).times(of(b)), of(b), of(a)],
    "a.powi(-1)": |[a, ..]| power(1.0, a, -1.0),
    "a.powi(-2)": |[a, ..]| power(1.0, a, -2.0),
    "a.powi(-3)": |[a, ..]| power(1.0, a, -3.0),
    "a.powi(3)": |[a, ..]| power(1.0, a, 3.0),
    "a.powf(-0.5)": |[a, ..]| power(1.0, a, -0.5),
    "a.powf(-1.5)": |[a, ..]| power(1.0, a, -1.5),
    "a.sqrt()": |[a, ..]| power(1.0, a, 0.5),
    "a.cbrt()": |[a, ..]| [of(a.cbrt()), power(1.0, a.abs(), 1.0 / 3.0)[1], ZERO],
    "a.exp()": |[a, ..]| [Logged(1.0, a), Logged(1.0, a), ZERO],
    "a.ln()": |[a, ..]| [of(a.ln()), of(a).power(-1.0), ZERO],
    "a.log10()": |[a, ..]| [of(a.log10()), of(a).times(of(LN_10)).power(-1.0), ZERO],
    "a.tanh()": |[a, ..]| [of(a.tanh()), tanh_slope(a), ZERO],
    "a.atan()": |[a, ..]| [of(a.atan()), over_radius(1.0, a, 1.0, 2.0), ZERO],
    "a.asinh()": |[a, ..]| [of(a.asinh()), over_radius(1.0, a, 1.0, 1.0), ZERO],
    "a.hypot(b)": |[a, b, _]| [of(a.hypot(b)), over_radius(a, a, b, 1.0), over_radius(b, a, b, 1.0)],
    "a.atan2(b)": |[a, b, _]| [of(a.atan2(b)), over_radius(b, a, b, 2.0), over_radius(-a, a, b, 2.0)],
};

#[derive(Clone)]
pub struct Probe {
    operation: &'static Operation,
    is_narrow: bool,
    literal: f64,
    points: Vec<Point>,
}

#[derive(Clone)]
struct Point {
    x: [f64; 2],
    inner: [f64; 2],
    outer: f64,
    /// Nothing for a slope that is not checked.
    slopes: [Option<f64>; 2],
    /// Whether the operation's own slopes are normal. If not, only the order of the factors can keep the range.
    has_normal_factors: [bool; 2],
}

impl Probe {
    pub fn random(rng: &mut Rng) -> Self {
        let (operation, is_narrow) = (&OPERATIONS[rng.usize(..OPERATIONS.len())], rng.bool());
        let mut probe = Self { operation, is_narrow, literal: 0.0, points: Vec::new() };
        probe.literal = probe.number(rng);
        probe.points = std::iter::repeat_with(|| probe.point(rng)).flatten().take(POINTS).collect();
        probe
    }

    fn largest_exponent(&self) -> i32 {
        (if self.is_narrow { 126 } else { 1022 }) - MARGIN
    }

    /// Half are of moderate size, which is where `exp` and `tanh` cross the range.
    fn power_of_two(&self, rng: &mut Rng) -> f64 {
        let largest = pick(rng, &[9, self.largest_exponent()]);
        2f64.powi(rng.i32(-largest..=largest))
    }

    /// It has few digits, so it is exact in either width.
    fn number(&self, rng: &mut Rng) -> f64 {
        pick(rng, &[-1.0, 1.0]) * f64::from(rng.u16(1024..2048)) / 1024.0 * self.power_of_two(rng)
    }

    /// Nothing if the point that was drawn has no slope to check.
    fn point(&self, rng: &mut Rng) -> Option<Point> {
        let operands: [f64; 2] = array::from_fn(|_| self.number(rng));
        let [value, slopes @ ..] = (self.operation.closed_form)([operands[0], operands[1], self.literal]);
        // Half the points are a change of units: the argument and the result are near one, whatever lies between.
        let [inner @ .., outer] = if rng.bool() {
            [of(operands[0]).1, of(operands[1]).1, -value.1].map(|logarithm| 2f64.powi((logarithm / LN_2) as i32))
        } else {
            array::from_fn(|_| self.power_of_two(rng))
        };
        let x = array::from_fn(|axis| operands[axis] / inner[axis]);
        let fit = |numbers: &[Logged]| numbers.iter().all(|number| number.is_within(self.largest_exponent()));
        let has_normal_factors = slopes.map(|slope| fit(&[slope]));
        let slopes = array::from_fn(|axis| {
            let (tangent, adjoint) = (slopes[axis].times(of(inner[axis])), slopes[axis].times(of(outer)));
            let whole = tangent.times(of(outer));
            fit(&[tangent, adjoint, whole]).then(|| whole.0 * whole.1.exp())
        });
        let has_normal_values = fit(&[of(x[0]), of(x[1]), value, value.times(of(outer))]);
        (has_normal_values && slopes != [None; 2]).then_some(Point { x, inner, outer, slopes, has_normal_factors })
    }

    fn width(&self) -> &'static str {
        if self.is_narrow { "f32" } else { "f64" }
    }

    /// `fn probe()`, which prints a line for each point: both slopes in reverse mode, then in forward mode.
    pub fn source(&self) -> String {
        let (width, literal, operation) = (self.width(), self.literal, self.operation.source);
        let row = |Point { x, inner, outer, .. }: &Point| format!("    ({x:?}, {inner:?}, {outer:?}),\n");
        let points: String = self.points.iter().map(row).collect();
        format!(
            "
fn probe() {{
    const C: {width} = {literal:?};
    for &(x, inner, outer) in std::hint::black_box(POINTS) {{
        let f = |x: &[{width}; 2]| {{ let (a, b) = (inner[0] * x[0], inner[1] * x[1]); outer * ({operation}) }};
        let forward = [[1.0, 0.0], [0.0, 1.0]].map(|axis| zymase::jvp(f, &x, &axis).1);
        print_line([zymase::grad(f, &x), forward].as_flattened());
    }}
}}

const POINTS: &[([{width}; 2], [{width}; 2], {width})] = &[
{points}];
"
        )
    }

    /// Judges the printed lines. A fault with a normal factor is the plainer kind, so it is reported first.
    pub fn failure(&self, lines: &[Vec<f64>]) -> Option<Failure> {
        let (operation, width) = (self.operation.source, self.width());
        let tolerance = if self.is_narrow { 1e-5 } else { 1e-11 };
        let entries = (0..POINTS).flat_map(|row| (0..4).map(move |column| (row, column)));
        let failures = entries.filter_map(|(row, column)| {
            let (Point { x, inner, outer, slopes, has_normal_factors }, axis) = (&self.points[row], column % 2);
            let expected = slopes[axis]?;
            let found = lines.get(row).and_then(|line| line.get(column)).unwrap_or(&f64::NAN);
            let (mode, is_near) = (["Reverse", "Forward"][column / 2], (found / expected - 1.0).abs() <= tolerance);
            let detail = format!(
                "{mode}, `{operation}` in {width}, entry {axis} at x {x:?}, inner {inner:?}, outer {outer:?}\n   \
                 found {found:?}\nexpected {expected:?}"
            );
            (!is_near).then_some((has_normal_factors[axis], detail))
        });
        let (has_normal_factor, detail) = failures.min_by_key(|&(has_normal_factor, _)| !has_normal_factor)?;
        let kind =
            if has_normal_factor { "an operation's slope is wrong" } else { "an operation's slope left the range" };
        Some(Failure { kind, detail })
    }
}
