//! The formulas that are too long for a row of the table.

use crate::spelling::formulas::Real;
use zymase_core::ir::{FloatComparison, Math};

pub fn fractional_part<'e, 'ctx>(x: Real<'e, 'ctx>) -> Real<'e, 'ctx> {
    let whole = x.map(Math::Trunc);
    let size = x.number(0.0).if_else(x.is(FloatComparison::EQUAL, whole), x - whole);
    size.apply(Math::CopySign, &[x.value]).varying_as(x)
}

/// `log |Γ(x)|` up to a constant: Stirling's series far enough out for `long double`, brought back by recurrence and
/// reflection.
pub fn log_gamma<'e, 'ctx>(x: Real<'e, 'ctx>) -> Real<'e, 'ctx> {
    const SHIFT: u8 = 14;
    const SERIES: [(f64, f64); 7] =
        [(1.0, 12.0), (-1.0, 360.0), (1.0, 1260.0), (-1.0, 1680.0), (1.0, 1188.0), (-691.0, 360360.0), (1.0, 156.0)];
    let is_reflected = x.is(FloatComparison::LESS, x.number(0.5));
    let near = (-x + 1.0).if_else(is_reflected, x);
    let far = near + f64::from(SHIFT);
    let inverse = x.number(1.0) / far;
    let series =
        SERIES.iter().rfold(x.number(0.0), |sum, &(above, below)| sum * inverse * inverse + x.number(above) / below);
    let stirling = (far - 0.5) * far.map(Math::Log) - far + series * inverse;
    let direct = (0..SHIFT).fold(stirling, |sum, step| sum - (near + f64::from(step)).map(Math::Log));
    let pi = x.number(std::f64::consts::PI) + 1.2246467991473532e-16;
    let sine = ((x - x.map(Math::Round)) * pi).map(Math::Sin);
    (-sine.map(Math::Abs).map(Math::Log) - direct).if_else(is_reflected, direct)
}
