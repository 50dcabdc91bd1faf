//! Brings forward values to the reverse sweep: as they are, computed again, or from the tape.
//!
//! A value is fetched at the loop depth where it was defined, so an inner loop saves only what changes in it.

use super::Transposer;
use crate::ir::induction::{Induction, induction};
use crate::ir::*;

/// The values that one stretch of straight code saves: pushed at its end, and popped where its reverse begins.
pub struct Record {
    pub pushed_in: Block,
    pub saved: Values,
    pub pop: Inst,
}

/// How many instructions are looked at before a value is saved instead.
const FUEL: u32 = 40;

enum Recipe {
    Repeat(Inst),
    Count(Induction),
}

impl Transposer<'_> {
    /// Starts a record for the current place in the reverse sweep, which is the end of forward block `pushed_in`.
    pub(super) fn open_record(&mut self, pushed_in: Block) -> usize {
        let channel = self.generated.channel(self.tape);
        let pop = self.b().effect(Op::Pop(channel), &[]);
        self.records.push(Record { pushed_in, saved: Values::new(), pop });
        self.records.len() - 1
    }

    /// Writes the pushes, and drops the pops that came to nothing.
    pub(super) fn close_records(&mut self) {
        for record in &self.records {
            let (Op::Pop(channel), block) = (self.function.insts[record.pop].op, self.function.insts[record.pop].block)
            else {
                continue;
            };
            if record.saved.is_empty() {
                self.function.blocks[block].insts.retain(|&inst| inst != record.pop);
            } else {
                let reserved = self.cfg.innermost[record.pushed_in]
                    .is_some_and(|inner| self.reserved.iter().any(|&(of, _)| of == inner));
                self.function.at(record.pushed_in).effect(Op::Push { channel, reserved }, &record.saved);
            }
        }
        for &(of, rounds) in &self.reserved {
            let records = self.records.iter().filter(|record| self.cfg.innermost[record.pushed_in] == Some(of));
            let each_round: i64 =
                records.flat_map(|record| &record.saved).map(|&value| self.function.ty(value).bytes()).sum();
            let mut b = self.function.at(self.cfg.preds[self.cfg.loops[of].header][0]);
            let rounds = b.with_constant(IntOp::UMin, rounds, 1 << 44);
            let bytes = b.with_constant(IntOp::Mul, rounds, each_round.into());
            b.effect(Op::Reserve { tape: self.tape }, &[bytes]);
        }
    }

    fn level_of(&self, value: Value) -> usize {
        self.function.def_block(value).map_or(0, |block| self.cfg.depth(block))
    }

    fn at_hand(&self, value: Value) -> Option<Value> {
        let Some(block) = self.function.def_block(value) else { return Some(value) };
        let is_current = match self.round_latch {
            Some(latch) => self.cfg.depth(block) <= 1 && self.cfg.dominators.dominates(block, latch),
            None => self.same_frame && self.cfg.depth(block) == 0 && self.cfg.always_runs(block),
        };
        if is_current {
            return Some(value);
        }
        self.levels[self.cfg.depth(block)].state.fetched.get(&value).copied()
    }

    /// The forward `value`, as it was in the round that is being reversed.
    pub(super) fn fetch(&mut self, value: Value) -> Value {
        if let Some(fetched) = self.at_hand(value) {
            return fetched;
        }
        let (level, ty) = (self.level_of(value), self.function.ty(value));
        let is_worth_it = |_: &Recipe| {
            self.cost_of_operands(value, level, &mut FUEL.clone(), &mut Vec::new())
                .is_some_and(|bytes| bytes <= ty.bytes())
        };
        let fetched = match self.recipe(value).filter(is_worth_it) {
            Some(Recipe::Repeat(inst)) => self.repeat(inst, level),
            Some(Recipe::Count(counter)) => self.count(counter, level),
            None => {
                let record = &mut self.records[self.levels[level].state.record];
                record.saved.push(value);
                self.function.add_result(record.pop, ty)
            }
        };
        self.levels[level].state.fetched.insert(value, fetched);
        fetched
    }

    fn recipe(&self, value: Value) -> Option<Recipe> {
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
            Op::Load(access) => access.stable,
            Op::Support(routine) | Op::Table { routine, .. } => {
                matches!(routine, Routine::Scratch | Routine::Zeros | Routine::Slot)
            }
            _ => false,
        };
        is_cheap.then_some(Recipe::Repeat(inst))
    }

    /// The bytes that computing `value` again would add to the tape of `level`, if it can be done.
    fn cost_of_operands(&self, value: Value, level: usize, fuel: &mut u32, counted: &mut Vec<Value>) -> Option<i64> {
        let Recipe::Repeat(inst) = self.recipe(value)? else { return Some(0) };
        *fuel = fuel.checked_sub(1)?;
        let mut total = 0;
        for &operand in &self.function.insts[inst].args {
            if self.level_of(operand) == level && self.at_hand(operand).is_none() && !counted.contains(&operand) {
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
        let round = self.levels[level].round.expect("a counter belongs to a loop");
        let mut b = self.function.at(self.levels[level].state.block);
        let round = b.resize(round, b.ty(step));
        let steps = b.arithmetic(IntOp::Mul, round, step);
        if b.ty(start) == Type::Ptr {
            let wrap = Wrap { no_signed: counter.wrap.no_signed, ..Wrap::default() };
            return b.value(Op::Offset { scale: counter.scale, wrap }, &[start, steps], Type::Ptr);
        }
        b.arithmetic(if counter.scale < 0 { IntOp::Sub } else { IntOp::Add }, start, steps)
    }
}
