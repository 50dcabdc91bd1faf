//! Finds the floats that cannot be negative, such as a norm, for which `x > 0` is another way to write `x != 0`.

use crate::analysis::instances::{Instance, Instances};
use crate::ir::*;

/// How many values one question may look at.
const FUEL: u32 = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    Any,
    NotNegative,
    /// If it is zero all the same, it has underflowed, and does so nearby too.
    Positive,
}

pub fn sign_of(instances: &Instances<'_>, instance: Instance, value: Value) -> Sign {
    Search { instances, path: Vec::new(), fuel: FUEL }.sign(instance, value)
}

struct Search<'a, 'p> {
    instances: &'a Instances<'p>,
    path: Vec<(Instance, Value)>,
    fuel: u32,
}

impl Search<'_, '_> {
    fn sign(&mut self, instance: Instance, value: Value) -> Sign {
        // A value that a loop carries has the sign that holds on the other ways in.
        if self.path.contains(&(instance, value)) {
            return Sign::Positive;
        }
        let Some(left) = self.fuel.checked_sub(1) else { return Sign::Any };
        self.fuel = left;
        self.path.push((instance, value));
        let sign = self.by_definition(instance, value);
        self.path.pop();
        sign
    }

    fn by_definition(&mut self, instance: Instance, value: Value) -> Sign {
        let (instances, function) = (self.instances, self.instances.function(instance));
        match function.values[value].def {
            Def::Constant(Constant::Undefined) => Sign::Positive,
            Def::Constant(_) => match function.as_float(value) {
                Some(0.0) => Sign::NotNegative,
                Some(0.0..) => Sign::Positive,
                _ => Sign::Any,
            },
            Def::Param(block) => {
                let index = function.blocks[block].params.iter().position(|&it| it == value).expect("it is one");
                let given = instances.cfg(instance).preds[block].iter().map(|&it| function.edge(it, block).args[index]);
                given.map(|arg| self.sign(instance, arg)).min().unwrap_or(Sign::Any)
            }
            Def::Result(inst) => {
                let data = &function.insts[inst];
                match (instances.callee(instances.site(instance, inst)), &data.results[..]) {
                    (Some(callee), [_]) => {
                        let last = instances.cfg(callee).last();
                        let returned = last.map(|last| instances.function(callee).blocks[last].exit.args[0]);
                        returned.map_or(Sign::Any, |returned| self.sign(callee, returned))
                    }
                    _ => self.of_result(instance, data),
                }
            }
        }
    }

    fn of_result(&mut self, instance: Instance, data: &InstData) -> Sign {
        use Math::*;
        let (function, args) = (self.instances.function(instance), &data.args);
        let mut of = |index: usize| self.sign(instance, args[index]);
        let sum = |a: Sign, b: Sign| if a.min(b) == Sign::Any { Sign::Any } else { a.max(b) };
        match data.op {
            Op::Math(Exp | Exp2 | Exp10 | Cosh, _) => Sign::Positive,
            Op::Math(Abs | Sqrt, _) => of(0).max(Sign::NotNegative),
            Op::Math(Hypot, _) => of(0).max(of(1)).max(Sign::NotNegative),
            Op::Math(PowInt, _) if function.as_signed(args[1]).is_some_and(|it| it % 2 == 0) => Sign::NotNegative,
            Op::Math(math @ (Mul | Div | Fma | MulAdd), _) => {
                let product = if args[0] == args[1] { Sign::NotNegative } else { of(0).min(of(1)) };
                if math.arity() == 2 { product } else { sum(product, of(2)) }
            }
            Op::Math(Sub, _) if rounded_down(function, args[1]) == Some(args[0]) => Sign::NotNegative,
            Op::Math(Add, _) => sum(of(0), of(1)),
            // `max(x, 0) > 0` is false on a whole side, as `x > 0` is.
            Op::Math(Max | Maximum | MaximumNumber, _) => match [of(0), of(1)] {
                signs if signs.contains(&Sign::Positive) => Sign::Positive,
                [a, b] => a.min(b),
            },
            Op::Math(ValueOf, _) | Op::Cast(Cast::ResizeFloat | Cast::Freeze) => of(0),
            // A count of zero is zero nearby too.
            Op::Cast(Cast::IntToFloat { signed: false }) => Sign::Positive,
            Op::Select if is_size(function, args) => Sign::NotNegative,
            Op::Select => of(1).min(of(2)),
            _ => Sign::Any,
        }
    }
}

/// The float whose whole part this is. What is left of it jumps to zero at each whole number.
fn rounded_down(function: &Function, whole: Value) -> Option<Value> {
    let data = function.def_inst(whole)?;
    match data.op {
        Op::Math(Math::Floor | Math::Trunc, _) => Some(data.args[0]),
        Op::Cast(Cast::IntToFloat { .. }) => {
            let cast = function.def_inst(data.args[0]).filter(|it| it.op == Op::Foreign(Effect::Discrete))?;
            let float = cast.args.iter().copied().find(|&it| function.ty(it).is_float())?;
            rounded_down(function, float).or(Some(float))
        }
        _ => None,
    }
}

/// Whether a select's operands spell `if x < 0 { -x } else { x }`.
fn is_size(function: &Function, args: &[Value]) -> bool {
    let Some(InstData { op: Op::CompareFloats(comparison), args: compared, .. }) = function.def_inst(args[0]) else {
        return false;
    };
    let ([less, _, greater], x) = (comparison.outcomes(), compared[0]);
    let [if_less, if_greater] = [less, greater].map(|holds| args[if holds { 1 } else { 2 }]);
    let negates = |data: &InstData| matches!(data.op, Op::Math(Math::Neg, _)) && data.args[0] == x;
    function.as_float(compared[1]) == Some(0.0) && if_greater == x && function.def_inst(if_less).is_some_and(negates)
}
