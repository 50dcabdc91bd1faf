//! A loop that has been cut out, with all that is known of it.

use super::buffers::Memory;
use super::early::Early;
use super::order::Order;
use super::outline::Outlined;
use super::shapes::{Shape, Shapes};
use super::sums::{self, Variable};
use super::{Obstacle, Shadows};
use crate::ir::cfg::{Cfg, Loop, LoopShape};
use crate::ir::*;
use rustc_hash::FxHashSet;

pub struct Body {
    pub function: Function,
    pub cfg: Cfg,
    pub of: Loop,
    pub shape: LoopShape,
    pub width: u8,
    /// See [`Outlined`].
    pub additions: FxHashSet<Inst>,
    pub shadows: Shadows,
    pub memory: Memory,
    /// For each parameter of the header.
    pub variables: Vec<Variable>,
    pub early: Early,
    pub order: Order,
    pub shapes: Shapes,
}

impl Body {
    pub fn new(outlined: Outlined, memory: Memory, width: u8) -> Result<Self, Obstacle> {
        let Outlined { function, additions, shadows, .. } = outlined;
        let (cfg, header) = (Cfg::new(&function), function.blocks[function.entry].exit.edges[0].to);
        if !cfg.loops.keys().all(|of| cfg.is_normal(&function, of)) {
            return Err("a loop in it has several ways out");
        }
        let of = cfg.loop_with_header(header).expect("it was copied whole");
        let (shape, variables) = (cfg.shape(&function, of), sums::variables(&function, &cfg, of)?);
        let changes_adjoint = |inst: Inst| match function.insts[inst] {
            _ if additions.contains(&inst) => true,
            InstData { op: Op::Store(access), ref args, .. } if shadows == Shadows::Adjoints => {
                access.space == Space::Shadow && function.ty(args[1]).is_float() && function.as_bits(args[1]) != Some(0)
            }
            _ => false,
        };
        let early = Early::find(&function, &cfg, shape, &variables)?;
        let order = Order::find(&function, &cfg, header, changes_adjoint)?;
        let shapes = Shapes::default();
        let mut body =
            Body { function, cfg, of, shape, width, additions, shadows, memory, variables, early, order, shapes };
        body.shapes = Shapes::find(&body)?;
        body.check()?;
        Ok(body)
    }

    pub fn insts(&self) -> impl Iterator<Item = (Inst, &InstData)> {
        self.cfg.insts_in(&self.function, self.of).map(|inst| (inst, &self.function.insts[inst]))
    }

    /// What may have been pushed for the result of a pop.
    pub fn pushed_for(&self, popped: Value) -> Values {
        let pop = self.function.def_inst(popped).expect("it is a result");
        let at = pop.results.iter().position(|&it| it == popped).expect("it is a result");
        let is_its = |push: &&InstData| matches!(push.op, Op::Push { channel, .. } if Op::Pop(channel) == pop.op);
        self.insts().map(|(_, data)| data).filter(is_its).map(|push| push.args[at]).collect()
    }

    /// Whether every iteration runs the block exactly once.
    pub fn always_runs(&self, block: Block) -> bool {
        self.cfg.innermost[block] == Some(self.of) && self.cfg.dominators.dominates(block, self.shape.latch)
    }

    pub fn is_latch(&self, block: Block) -> bool {
        self.cfg.innermost[block].is_some_and(|of| self.cfg.preds[self.cfg.loops[of].header][1] == block)
    }

    /// Whether the memory that a group takes may grow here without a bound.
    pub fn may_grow(&self, data: &InstData) -> bool {
        let is_repeated = self.cfg.depth(data.block) > 1;
        match data.op {
            Op::Push { channel, reserved } => channel.tape != Channel::IN_FRAME && !reserved && is_repeated,
            Op::Reserve { .. } | Op::PushBytes(_) | Op::Support(Routine::Allocate) => true,
            _ => false,
        }
    }

    fn check(&self) -> Result<(), Obstacle> {
        let (function, shapes) = (&self.function, &self.shapes);
        let is_widened = |value: Value| !shapes.is_uniform(value) && function.ty(value).in_lanes(self.width).is_none();
        let params = function.blocks[self.shape.header].params.iter().zip(&self.variables);
        if params
            .clone()
            .any(|(&param, it)| matches!(it, Variable::Counter(_)) && !matches!(shapes.of(param), Shape::Strided(_)))
        {
            return Err("the step of its counter is too large");
        }
        if function.values.keys().any(is_widened) {
            return Err("it has values that no vector holds");
        }
        self.insts().try_for_each(|(inst, data)| self.check_instruction(inst, data))
    }

    fn check_instruction(&self, inst: Inst, data: &InstData) -> Result<(), Obstacle> {
        let (function, is_private) = (&self.function, self.memory.private.contains(&inst));
        let is_uniform = data.args.iter().all(|&arg| self.shapes.is_uniform(arg));
        let is_wide = |value: &Value| function.ty(*value).in_lanes(self.width).is_some();
        match data.op {
            _ if self.may_grow(data) && !self.order.undoable.contains(&inst) => {
                Err("its memory may grow late in an iteration")
            }
            Op::Store(_) | Op::LongSum(LongSum::Add { .. }) if !is_wide(&data.args[1]) => {
                Err("it has values that no vector holds")
            }
            Op::Load(access)
                if !is_private
                    && self.shadows == Shadows::Adjoints
                    && access.space == Space::Shadow
                    && function.ty(data.results[0]).is_float() =>
            {
                Err("an iteration reads adjoints that it shares with others")
            }
            Op::LongSum(LongSum::Take { .. }) if !is_private => {
                Err("an iteration reads adjoints that it shares with others")
            }
            Op::LongSum(LongSum::Add { key, .. }) if is_private && key.group == 0 && !self.ends_scope(key.scope) => {
                Err("a sum in its buffers goes on after it")
            }
            Op::Reserve { .. }
            | Op::PushBytes(_)
            | Op::PopBytes(_)
            | Op::LongSum(LongSum::Take { .. })
            | Op::Support(Routine::Allocate)
                if !is_uniform =>
            {
                Err("its arrays have a different size or place in each iteration")
            }
            Op::Foreign(Effect::Opaque(_)) => Err("it calls code that has side effects"),
            // It may trap on what a lane that does not run holds.
            Op::Foreign(Effect::Arithmetic) if !is_uniform && !self.always_runs(data.block) => {
                Err("it has an unusual instruction in a branch")
            }
            _ => Ok(()),
        }
    }

    fn ends_scope(&self, scope: u32) -> bool {
        let ends = |data: &InstData| self.function.as_signed(data.args[0]) == Some(scope.into());
        self.insts().any(|(_, data)| data.op == Op::Support(Routine::PutBack) && ends(data))
    }
}
