//! Addresses that move by the same number of bytes in each iteration of a loop, which need not be a constant.

use super::cfg::{Cfg, Loop};
use super::extent::stride;
use super::induction::induction;
use super::*;

const DEEPEST: u32 = 12;

pub struct Walk<'c> {
    cfg: &'c Cfg,
    of: Loop,
    address: Value,
    /// The loads in the loop that it is computed from. It walks only if each gives the same in every iteration.
    pub loads: Vec<Inst>,
}

impl<'c> Walk<'c> {
    pub fn of(function: &Function, cfg: &'c Cfg, address: Value, of: Loop) -> Option<Self> {
        let mut walk = Walk { cfg, of, address, loads: Vec::new() };
        walk.moves(function, address, DEEPEST)?.then_some(walk)
    }

    /// `None` unless it stands still or walks.
    fn moves(&mut self, function: &Function, value: Value, depth: u32) -> Option<bool> {
        if self.cfg.is_invariant(function, value, self.of) {
            return Some(false);
        }
        let is_wide = |&value: &Value| function.ty(value).bits() == 64;
        let Def::Result(inst) = function.values[value].def else {
            return induction(function, self.cfg, value)
                .filter(|it| it.of == self.of && is_wide(&it.step))
                .map(|_| true);
        };
        let data = Some(&function.insts[inst]).filter(|data| depth > 0 && data.args.iter().all(is_wide))?;
        let mut operand = |index: usize| self.moves(function, data.args[index], depth - 1);
        match data.op {
            Op::Int(IntOp::Add | IntOp::Sub, _) | Op::Offset { .. } => Some(operand(0)? | operand(1)?),
            Op::Int(IntOp::Mul, _) => Some([operand(0)?, operand(1)?]).filter(|[a, b]| !(a & b)).map(|[a, b]| a | b),
            Op::Int(IntOp::Shl, _) if function.as_bits(data.args[1]).is_some() => operand(0),
            Op::Load(_) if !operand(0)? => {
                self.loads.push(inst);
                Some(false)
            }
            _ => None,
        }
    }

    /// The address in the first iteration. The place must follow the `loads`.
    pub fn start(&self, b: &mut Builder<'_>) -> Value {
        self.repeat(b, self.address)
    }

    /// In bytes. The place must follow the `loads`.
    pub fn step(&self, b: &mut Builder<'_>) -> Value {
        let constant = stride(b.function, self.cfg, self.address, self.of).map(|step| b.size(step));
        constant.or_else(|| self.change(b, self.address)).unwrap_or_else(|| b.size(0))
    }

    /// `None` if it stands still. It is no difference of two addresses, since a batch spreads those of a shadow.
    fn change(&self, b: &mut Builder<'_>, value: Value) -> Option<Value> {
        if self.cfg.is_invariant(b.function, value, self.of) {
            return None;
        }
        let Some(inst) = b.function.def_inst(value).cloned() else {
            let counter = induction(b.function, self.cfg, value).expect("it walks");
            return Some(b.with_constant(IntOp::Mul, counter.step, counter.scale.into()));
        };
        if matches!(inst.op, Op::Load(_)) {
            return None;
        }
        let changes = [0, 1].map(|index| self.change(b, inst.args[index]));
        let scale = match inst.op {
            Op::Offset { scale, .. } => scale,
            Op::Int(IntOp::Add, _) => 1,
            Op::Int(IntOp::Sub, _) => -1,
            Op::Int(op, _) => {
                let moving = changes.iter().position(Option::is_some)?;
                let other = self.repeat(b, inst.args[1 - moving]);
                return Some(b.arithmetic(op, changes[moving]?, other));
            }
            _ => unreachable!("nothing else walks"),
        };
        let second = changes[1].map(|change| b.with_constant(IntOp::Mul, change, scale.into()));
        changes[0].into_iter().chain(second).reduce(|first, second| b.arithmetic(IntOp::Add, first, second))
    }

    /// Its value in the first iteration. It promises nothing about wrapping, since the loop may never use the address.
    fn repeat(&self, b: &mut Builder<'_>, value: Value) -> Value {
        if self.cfg.is_invariant(b.function, value, self.of) {
            return value;
        }
        let Some(inst) = b.function.def_inst(value).cloned() else {
            return induction(b.function, self.cfg, value).expect("it walks").start;
        };
        let op = match inst.op {
            Op::Offset { scale, .. } => Op::Offset { scale, wrap: Wrap::default() },
            Op::Int(op, _) => Op::Int(op, Wrap::default()),
            _ => return value,
        };
        let args = [0, 1].map(|index| self.repeat(b, inst.args[index]));
        b.value(op, &args, b.ty(value))
    }
}
