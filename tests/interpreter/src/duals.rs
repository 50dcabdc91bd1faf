//! Dual numbers: plain code carries each float's gradient along with it, by the rules of the textbook.
//!
//! They share nothing with the passes, and so are an oracle for them. They follow whole floats through values and
//! memory. They do not follow bit tricks, and they know no user's rule.

use crate::datum::{Datum, Slopes, fault};
use std::collections::BTreeMap;
use std::rc::Rc;
use zymase_core::ir::{Cast, Math, Op, Type};

impl Datum {
    /// Input number `index` of `count`.
    pub fn variable(number: f64, ty: Type, index: usize, count: usize) -> Self {
        let mut variable = Datum::float(number, ty);
        variable.slopes = Some((0..count).map(|other| f64::from(other == index)).collect());
        variable
    }

    pub fn gradient(&self, count: usize) -> Vec<f64> {
        self.slopes.as_deref().map_or(vec![0.0; count], <[f64]>::to_vec)
    }
}

/// The slopes of what `op` has computed.
pub fn propagate(op: Op, args: &[Datum], types: &[Type], result: &Datum) -> Slopes {
    let count = args.iter().find_map(|arg| arg.slopes.as_ref())?.len();
    let math = match op {
        Op::Select => return result.slopes.clone(),
        Op::Cast(Cast::ResizeFloat | Cast::Reinterpret | Cast::Freeze) => return args[0].slopes.clone(),
        Op::Math(math, _) => math,
        _ => return None,
    };
    let operand = |index: usize| args.get(index).map_or(0.0, |arg| arg.as_float(types[index]));
    let mut sum = vec![0.0; count];
    for (arg, partial) in args.iter().zip(partials(math, operand(0), operand(1))) {
        // A zero wins over an infinite slope.
        let terms = sum.iter_mut().zip(arg.slopes.iter().flat_map(|slopes| &**slopes));
        terms.filter(|term| *term.1 != 0.0 && partial != 0.0).for_each(|(sum, slope)| *sum += partial * slope);
    }
    Some(sum.into())
}

/// A kink has slope zero, and a tie gives half to each operand.
fn partials(math: Math, x: f64, y: f64) -> [f64; 2] {
    let share = |winner: f64, loser: f64| if winner == loser { 0.5 } else { f64::from(winner > loser) };
    match math {
        Math::Abs | Math::Sqrt if x == 0.0 => [0.0, 0.0],
        Math::Add => [1.0, 1.0],
        Math::Sub => [1.0, -1.0],
        Math::Mul => [y, x],
        Math::Div => [1.0 / y, -x / y / y],
        Math::Neg => [-1.0, 0.0],
        Math::Abs => [x.signum(), 0.0],
        Math::Min => [share(y, x), share(x, y)],
        Math::Max => [share(x, y), share(y, x)],
        Math::Floor => [0.0, 0.0],
        Math::Sqrt => [0.5 / x.sqrt(), 0.0],
        Math::Exp => [x.exp(), 0.0],
        Math::Log => [1.0 / x, 0.0],
        Math::Sin => [x.cos(), 0.0],
        Math::Cos => [-x.sin(), 0.0],
        Math::Tanh => [x.cosh().powi(-2), 0.0],
        _ => fault(format!("dual numbers have no rule for {math:?}, so the test needs a closed form")),
    }
}

/// The floats in memory that vary, by address, with their sizes.
#[derive(Default)]
pub struct Stored(BTreeMap<u64, (u64, Rc<[f64]>)>);

impl Stored {
    pub fn get(&self, address: u64, size: u64) -> Slopes {
        self.0.get(&address).filter(|float| float.0 == size).map(|float| float.1.clone())
    }

    pub fn set(&mut self, address: u64, size: u64, slopes: &Slopes) {
        self.0.extend(slopes.clone().map(|slopes| (address, (size, slopes))));
    }

    pub fn clear(&mut self, address: u64, size: u64) {
        if !self.0.is_empty() && size > 0 {
            let near = address.saturating_sub(8)..address + size;
            self.0.extract_if(near, |start, float| start + float.0 > address).for_each(drop);
        }
    }

    pub fn copy(&mut self, to: u64, from: u64, size: u64) {
        let whole = self.0.range(from..from + size).filter(|(start, float)| *start + float.0 <= from + size);
        let moved: Vec<_> = whole.map(|(start, float)| (start - from + to, float.clone())).collect();
        self.clear(to, size);
        self.0.extend(moved);
    }
}
