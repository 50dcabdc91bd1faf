//! Values that move by a fixed step in each iteration of a loop, and the trip counts that follow from them.

use super::cfg::{Cfg, Loop};
use super::*;

/// In iteration `k` the value is `start + k * step * scale`.
#[derive(Clone, Copy)]
pub struct Induction {
    pub of: Loop,
    pub start: Value,
    pub step: Value,
    pub scale: i64,
    pub wrap: Wrap,
}

impl Induction {
    pub fn constant_step(&self, function: &Function) -> Option<i64> {
        function.as_signed(self.step)?.checked_mul(self.scale)
    }
}

pub fn induction(function: &Function, cfg: &Cfg, value: Value) -> Option<Induction> {
    let Def::Param(header) = function.values[value].def else { return None };
    let of = cfg.loop_with_header(header)?;
    let shape = cfg.shape(function, of);
    let position = function.blocks[header].params.iter().position(|&param| param == value)?;
    let next = only_defined_input(function, cfg, function.edge(shape.latch, header).args[position]);
    let (step, scale, wrap) = step_from(function, next, value)?;
    let start = function.edge(shape.preheader, header).args[position];
    cfg.is_invariant(function, step, of).then_some(Induction { of, start, step, scale, wrap })
}

/// The pointer from before a loop that `pointer` is computed from.
pub fn start_of_walk(function: &Function, cfg: &Cfg, mut pointer: Value, within: Loop) -> Option<Value> {
    while !cfg.is_invariant(function, pointer, within) {
        pointer = match function.def_inst(pointer) {
            Some(inst) => matches!(inst.op, Op::Offset { .. }).then(|| inst.args[0])?,
            None => induction(function, cfg, pointer)?.start,
        };
    }
    Some(pointer)
}

fn step_from(function: &Function, next: Value, current: Value) -> Option<(Value, i64, Wrap)> {
    let inst = function.def_inst(next)?;
    match (inst.op, &inst.args[..]) {
        (Op::Int(IntOp::Add, wrap), &[a, step] | &[step, a]) if a == current => Some((step, 1, wrap)),
        (Op::Int(IntOp::Sub, wrap), &[a, step]) if a == current => Some((step, -1, wrap)),
        (Op::Offset { scale, wrap }, &[a, step]) if a == current => Some((step, scale, wrap)),
        _ => None,
    }
}

/// Looks through a merged latch, where the paths that leave the loop pass nothing for the next iteration.
fn only_defined_input(function: &Function, cfg: &Cfg, value: Value) -> Value {
    let Def::Param(block) = function.values[value].def else { return value };
    if cfg.loop_with_header(block).is_some() {
        return value;
    }
    let mut inputs = inputs(function, cfg, value).filter(|&input| !function.is_undefined(input));
    match inputs.next() {
        Some(first) if inputs.all(|other| other == first) => only_defined_input(function, cfg, first),
        _ => value,
    }
}

/// What the edges into a block pass for one of its parameters.
pub fn inputs<'a>(function: &'a Function, cfg: &'a Cfg, param: Value) -> impl Iterator<Item = Value> + 'a {
    let block = function.def_block(param).expect("a parameter has a block");
    let position = function.blocks[block].params.iter().position(|&other| other == param).expect("it is a parameter");
    cfg.preds[block].iter().map(move |&pred| function.edge(pred, block).args[position])
}

/// The loop repeats while `counter` (plus one step, if `after_step`) compares so with `bound`.
pub struct Countdown {
    pub counter: Value,
    pub start: Value,
    pub step: i64,
    pub after_step: bool,
    pub comparison: Comparison,
    pub bound: Value,
}

pub fn countdown(function: &Function, cfg: &Cfg, of: Loop) -> Option<Countdown> {
    let shape = cfg.shape(function, of);
    let exit = &function.blocks[shape.latch].exit;
    let test = function.def_inst(exit.args[0])?;
    let Op::CompareInts(mut comparison) = test.op else { return None };
    let (mut moving, mut bound) = (test.args[0], test.args[1]);
    if exit.edges[0].to != shape.header {
        comparison = comparison.negated();
    }
    if !cfg.is_invariant(function, bound, of) {
        (moving, bound, comparison) = (bound, moving, comparison.swapped());
    }
    let params = &function.blocks[shape.header].params;
    let next = function.edge(shape.latch, shape.header).args.iter().position(|&arg| arg == moving);
    let after_step = !params.contains(&moving);
    let counter = if after_step { params[next?] } else { moving };
    let found = induction(function, cfg, counter)?;
    let step = found.constant_step(function).filter(|&step| step != 0)?;
    // Where the counter could wrap around and go on, only these steps give a closed form.
    let is_exact = match comparison {
        Comparison::Ne => step.unsigned_abs().is_power_of_two() || found.wrap.no_signed,
        Comparison::ULt | Comparison::SLt => step == 1,
        Comparison::UGt | Comparison::SGt => step == -1,
        _ => false,
    };
    let fits = function.ty(counter).bits() <= 64 && cfg.is_invariant(function, bound, of);
    (is_exact && fits).then_some(Countdown { counter, start: found.start, step, after_step, comparison, bound })
}

impl Countdown {
    /// The number of iterations, as a 64-bit value.
    pub fn emit(&self, b: &mut Builder<'_>) -> Value {
        let (start, bound) = (b.as_int(self.start), b.as_int(self.bound));
        let first = if self.after_step { b.with_constant(IntOp::Add, start, self.step.into()) } else { start };
        let last = match self.comparison {
            Comparison::ULt => b.arithmetic(IntOp::UMax, first, bound),
            Comparison::SLt => b.arithmetic(IntOp::SMax, first, bound),
            Comparison::UGt => b.arithmetic(IntOp::UMin, first, bound),
            Comparison::SGt => b.arithmetic(IntOp::SMin, first, bound),
            _ => bound,
        };
        let distance =
            if self.step > 0 { b.arithmetic(IntOp::Sub, last, first) } else { b.arithmetic(IntOp::Sub, first, last) };
        let distance = b.resize(distance, Type::I64);
        let steps = b.with_constant(IntOp::UDiv, distance, self.step.unsigned_abs().into());
        b.with_constant(IntOp::Add, steps, 1)
    }

    pub fn constant_iterations(&self, function: &Function, cfg: &Cfg) -> Option<u64> {
        // A loop that follows another gets even a constant start through that one's exit.
        let start = only_defined_input(function, cfg, self.start);
        let (first, last) = Countdown { start, ..*self }.constant_range(function)?;
        Some(first.abs_diff(last) / self.step.unsigned_abs() + 1)
    }

    /// The counter's first and last values, if they are constants.
    pub fn constant_range(&self, function: &Function) -> Option<(i64, i64)> {
        let (start, bound) = (function.as_signed(self.start)?, function.as_signed(self.bound)?);
        let last = bound.checked_sub(if self.after_step { self.step } else { 0 })?;
        // A counter that steps over its bound comes round again.
        let lands = last.checked_sub(start)?.checked_rem(self.step) == Some(0);
        (start >= 0 && last >= 0 && lands && (last - start).signum() == self.step.signum()).then_some((start, last))
    }
}
