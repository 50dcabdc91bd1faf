//! What the loop carries from one group to the next.

use super::Widener;
use crate::finish::lanes::body::Body;
use crate::finish::lanes::shapes::Shape;
use crate::finish::lanes::sums::{InOrder, Variable};
use crate::ir::*;

fn variables(body: &Body) -> impl Iterator<Item = (usize, Value, &Variable)> {
    let params = body.function.blocks[body.shape.header].params.iter().zip(&body.variables);
    params.enumerate().map(|(index, (&param, variable))| (index, param, variable))
}

impl<'b> Widener<'b> {
    fn in_order(&self, index: usize) -> &'b InOrder {
        let Variable::InOrder(sum) = &self.body.variables[index] else { unreachable!("only those have terms") };
        sum
    }

    pub(super) fn first_variables(&mut self, starts: &[Value]) -> Vec<Value> {
        let all = variables(self.body);
        let first = |(index, param, variable)| match variable {
            &Variable::AnyOrder => self.function.zero(self.wide(self.old.ty(param))),
            _ => starts[index],
        };
        all.map(first).collect()
    }

    pub(super) fn set_variables(&mut self, values: &[Value]) {
        for (index, param, variable) in variables(self.body) {
            self.parts[param] =
                if let Variable::InOrder(_) = variable { self.no_terms(index) } else { [values[index]][..].into() };
            self.add_factor(param, &[]);
        }
    }

    pub(super) fn next_variables(&mut self, values: &[Value]) -> Vec<Value> {
        let passed = &self.old.edge(self.body.shape.latch, self.body.shape.header).args;
        let all = variables(self.body);
        let next = |(index, param, _)| match self.shape(param) {
            Shape::Strided(_) => self.lane(param, self.body.width),
            Shape::Terms(_) => self.add_up(index, values[index], passed[index]),
            _ => self.vector(passed[index]),
        };
        all.map(next).collect()
    }

    pub(super) fn last_variables(&mut self, starts: &[Value], values: &[Value]) -> Vec<Value> {
        let all = variables(self.body);
        let last = |(index, param, variable)| match (variable, self.old.ty(param)) {
            (&Variable::AnyOrder, ty) if ty.is_float() => {
                let sum = self.b().value(Op::SumLanes, &[values[index]], ty);
                self.b().add_adjoints(starts[index], sum)
            }
            (&Variable::AnyOrder, _) => (0..self.body.width).fold(starts[index], |sum, at| {
                let count = self.extract(values[index], at);
                self.plus(sum, count)
            }),
            _ => values[index],
        };
        all.map(last).collect()
    }

    /// For each addition, operands with which it leaves any sum as it is, the sign of a zero too.
    pub(super) fn no_terms(&mut self, index: usize) -> Values {
        let mut parts = Values::new();
        for &(inst, _) in &self.in_order(index).additions {
            let data = &self.old.insts[inst];
            let neutral: &[f64] = match data.op {
                Op::Math(Math::Add, _) => &[-0.0],
                Op::Math(Math::Sub, _) => &[0.0],
                _ => &[-0.0, 0.0],
            };
            for &number in neutral {
                let number = self.function.float(self.old.ty(data.results[0]), number);
                parts.push(self.splat(number));
            }
        }
        parts
    }

    /// An addition to such a sum, or a choice between two of its values.
    pub(super) fn add_term(&mut self, inst: Inst, index: usize) {
        let (data, additions) = (&self.old.insts[inst], &self.in_order(index).additions);
        let Some(number) = additions.iter().position(|it| it.0 == inst) else {
            let ([if_true, if_false], condition) =
                ([1, 2].map(|at| self.parts[data.args[at]].clone()), self.vector(data.args[0]));
            return self.parts[data.results[0]] = self.choose(condition, &if_true, &if_false);
        };
        let (at, first) =
            (additions[number].1, additions[..number].iter().map(|it| self.old.insts[it.0].args.len() - 1).sum());
        let mut parts = self.parts[data.args[at]].clone();
        let terms = (0..data.args.len()).filter(|&other| other != at);
        parts[first..].iter_mut().zip(terms).for_each(|(part, term)| *part = self.vector(data.args[term]));
        self.parts[data.results[0]] = parts;
    }

    fn add_up(&mut self, index: usize, mut sum: Value, passed: Value) -> Value {
        let parts = self.convert(passed, Shape::Terms(index));
        for lane in 0..self.body.width {
            let mut terms = parts.iter();
            for &(inst, at) in &self.in_order(index).additions {
                let own = self.old.insts[inst].args[at];
                let operand = |this: &mut Self, arg: Value| {
                    if arg == own { sum } else { this.extract(*terms.next().expect("it has one"), lane) }
                };
                let copy = self.repeat(inst, operand);
                sum = self.function.insts[copy].results[0];
            }
        }
        sum
    }
}
