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
        self.repeat(b, self.address, 0)
    }

    /// In bytes. The place must follow the `loads`.
    pub fn step(&self, b: &mut Builder<'_>) -> Value {
        stride(b.function, self.cfg, self.address, self.of).map(|step| b.size(step)).unwrap_or_else(|| {
            let addresses = [0, 1].map(|iteration| self.repeat(b, self.address, iteration));
            let [first, second] = addresses.map(|address| b.as_int(address));
            b.arithmetic(IntOp::Sub, second, first)
        })
    }

    /// It promises nothing about wrapping, since the loop may never use the address.
    fn repeat(&self, b: &mut Builder<'_>, value: Value, iteration: i64) -> Value {
        if self.cfg.is_invariant(b.function, value, self.of) {
            return value;
        }
        let Some(inst) = b.function.def_inst(value).cloned() else {
            let counter = induction(b.function, self.cfg, value).expect("it walks");
            if iteration == 0 {
                return counter.start;
            }
            let distance = b.with_constant(IntOp::Mul, counter.step, i128::from(counter.scale) * i128::from(iteration));
            return match b.ty(value) {
                Type::Ptr => b.offset(counter.start, distance, 1),
                _ => b.arithmetic(IntOp::Add, counter.start, distance),
            };
        };
        let op = match inst.op {
            Op::Offset { scale, .. } => Op::Offset { scale, wrap: Wrap::default() },
            Op::Int(op, _) => Op::Int(op, Wrap::default()),
            _ => return value,
        };
        let args = [0, 1].map(|index| self.repeat(b, inst.args[index], iteration));
        b.value(op, &args, b.ty(value))
    }
}
