//! Brings forward values to the reverse sweep: as they are, computed again, or from the tape.
//!
//! A value is fetched at the loop depth where it was defined, so an inner loop saves only what changes in it.

use super::Transposer;
use crate::ir::cfg::Loop;
use crate::ir::induction::{Induction, countdown, induction};
use crate::ir::*;
use crate::linearize::linear::Linear;
use crate::options::Planning;

/// How many instructions are looked at before a value is saved instead.
const FUEL: u32 = 40;

enum Recipe {
    Repeat(Inst),
    Count(Induction),
}

impl Transposer<'_, '_, '_> {
    /// Whether the loop would put something on the tape in each iteration.
    pub(super) fn needs_tape(&self, of: Loop) -> bool {
        let choice = |&block: &Block| {
            let (exit, around) = (&self.function.blocks[block].exit, self.cfg.innermost[block]?);
            let is_latch = self.cfg.shape(self.function, around).latch == block;
            let is_counted = is_latch && (around == of || countdown(self.function, self.cfg, around).is_some());
            (self.cfg.live_edges(self.function, block).count() > 1 && !is_counted).then(|| exit.args[0])
        };
        let mut needed =
            self.ops_in(of).flat_map(Linear::coefficients).chain(self.cfg.loops[of].blocks.iter().filter_map(choice));
        self.has_calls(of) || needed.any(|value| !self.is_free(value, of, &mut FUEL.clone()))
    }

    fn is_free(&self, value: Value, of: Loop, fuel: &mut u32) -> bool {
        if self.cfg.is_invariant(self.function, value, of) {
            return true;
        }
        let operands: Values = match self.recipe(value).filter(|_| *fuel > 0) {
            Some(Recipe::Repeat(inst)) => self.function.insts[inst].args.clone(),
            Some(Recipe::Count(counter)) => [counter.start, counter.step][..].into(),
            None => return false,
        };
        *fuel -= 1;
        operands.into_iter().all(|operand| self.is_free(operand, of, fuel))
    }

    fn level_of(&self, value: Value) -> usize {
        self.function.def_block(value).map_or(0, |block| self.cfg.depth(block))
    }

    fn at_hand(&self, value: Value) -> Option<Value> {
        let Some(block) = self.function.def_block(value) else { return Some(value) };
        let is_current = self.frame.as_ref().is_some_and(|frame| {
            self.cfg.depth(block) <= frame.depth && self.cfg.dominators.dominates(block, frame.last)
        });
        if is_current {
            return Some(value);
        }
        self.levels[self.cfg.depth(block)].state.fetched.get(&value).copied()
    }

    /// The forward `value`, as it was in the iteration that is being reversed.
    pub(super) fn fetch(&mut self, value: Value) -> Value {
        if let Some(fetched) = self.at_hand(value) {
            return fetched;
        }
        let (level, ty) = (self.level_of(value), self.function.ty(value));
        let is_worth_it = |_: &Recipe| {
            !self.is_local(&self.records[self.levels[level].state.record])
                && self
                    .cost_of_operands(value, level, &mut FUEL.clone(), &mut Vec::new())
                    .is_some_and(|bytes| bytes <= ty.bytes())
        };
        let fetched = match self.recipe(value).filter(is_worth_it) {
            Some(Recipe::Repeat(inst)) => self.repeat(inst, level),
            Some(Recipe::Count(counter)) => self.count(counter, level),
            None => self.fetch_from_snapshot(value).unwrap_or_else(|| {
                let record = &mut self.records[self.levels[level].state.record];
                record.saved.push(value);
                self.function.add_result(record.pop, ty)
            }),
        };
        self.levels[level].state.fetched.insert(value, fetched);
        fetched
    }

    fn recipe(&self, value: Value) -> Option<Recipe> {
        if self.whole.settings.planning == Planning::Plain {
            return None;
        }
        let Def::Result(inst) = self.function.values[value].def else {
            return induction(self.function, self.cfg, value)
                .filter(|_| self.function.ty(value).bits() <= 64)
                .map(Recipe::Count);
        };
        let data = &self.function.insts[inst];
        let is_cheap = match data.op {
            Op::Int(..)
            | Op::CompareInts(_)
            | Op::CompareFloats(_)
            | Op::Cast(_)
            | Op::Select
            | Op::Offset { .. }
            | Op::Extract(_)
            | Op::Insert(_) => true,
            Op::Math(math, _) => math.is_cheap(),
            Op::Load(access) => access.stable || (access.space == Space::Primal && self.lasts_for_iteration(inst)),
            Op::Support(routine) | Op::Table { routine, .. } => {
                matches!(routine, Routine::Scratch | Routine::Zeros | Routine::Slot)
            }
            _ => false,
        };
        is_cheap.then_some(Recipe::Repeat(inst))
    }

    /// Whether a load gives the same until the iteration that is being reversed at once ends.
    fn lasts_for_iteration(&self, load: Inst) -> bool {
        let (analysis, around) =
            (self.whole.regions.analysis, self.frame.as_ref().and_then(|it| self.cfg.innermost[it.last]));
        let (Some(instance), Some(of)) = (self.instance, around) else { return false };
        analysis.flow.instances.function(instance).insts.get(load).is_some_and(|data| self.cfg.contains(of, data.block))
            && !self.whole.settings.replayed.contains(&instance)
            && self.changes.get(&of).is_some_and(|changes| {
                analysis.stability.survives(&analysis.flow, analysis.flow.instances.site(instance, load), changes)
            })
    }

    /// The bytes that computing `value` again would add to the tape of `level`, if it can be done.
    fn cost_of_operands(&self, value: Value, level: usize, fuel: &mut u32, counted: &mut Vec<Value>) -> Option<i64> {
        let Recipe::Repeat(inst) = self.recipe(value)? else { return Some(0) };
        let (left, mut total) = (fuel.checked_sub(1), 0);
        *fuel = left.unwrap_or(0);
        for &operand in &self.function.insts[inst].args {
            if self.level_of(operand) == level && self.at_hand(operand).is_none() && !counted.contains(&operand) {
                // What follows from counted values alone is free, even after a long chain has used up the fuel.
                left?;
                let (saved, before) = (self.function.ty(operand).bytes(), counted.len());
                total += self
                    .cost_of_operands(operand, level, fuel, counted)
                    .filter(|&bytes| bytes <= saved)
                    .unwrap_or_else(|| {
                        counted.truncate(before);
                        saved
                    });
                counted.push(operand);
            }
        }
        Some(total)
    }

    fn repeat(&mut self, inst: Inst, level: usize) -> Value {
        let data = self.function.insts[inst].clone();
        let args: Values = data.args.iter().map(|&arg| self.fetch(arg)).collect();
        let ty = self.function.ty(data.results[0]);
        let mut b = self.function.at(self.levels[level].state.block);
        if data.makes_shadow { b.new_shadow(data.op, &args) } else { b.value(data.op, &args, ty) }
    }

    fn count(&mut self, counter: Induction, level: usize) -> Value {
        let (start, step) = (self.fetch(counter.start), self.fetch(counter.step));
        let iteration = self.levels[level].iteration.expect("a counter belongs to a loop");
        let mut b = self.function.at(self.levels[level].state.block);
        let iteration = b.resize(iteration, b.ty(step));
        let steps = b.arithmetic(IntOp::Mul, iteration, step);
        if b.ty(start) == Type::Ptr {
            let wrap = Wrap { no_signed: counter.wrap.no_signed, ..Wrap::default() };
            return b.value(Op::Offset { scale: counter.scale, wrap }, &[start, steps], Type::Ptr);
        }
        b.arithmetic(if counter.scale < 0 { IntOp::Sub } else { IntOp::Add }, start, steps)
    }
}
