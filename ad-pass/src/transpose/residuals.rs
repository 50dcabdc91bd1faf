//! Brings forward values to the reverse sweep: as they are, computed again, or from the tape.
//!
//! A value is fetched at the loop depth where it was defined, so an inner loop saves only what changes in it.

use super::loops::Reservation;
use super::{Transposer, remarks};
use crate::Planning;
use crate::analysis::instances::Instances;
use crate::diagnostic::Severity;
use crate::ir::cfg::Loop;
use crate::ir::induction::{Induction, countdown, induction};
use crate::ir::*;
use crate::linear::Linear;
use rustc_hash::FxHashMap;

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

impl Transposer<'_, '_, '_> {
    /// Starts a record for the current place in the reverse sweep, which is the end of forward block `pushed_in`.
    pub(super) fn open_record(&mut self, pushed_in: Block) -> usize {
        let tape = if self.is_in_frame(pushed_in) { Channel::IN_FRAME } else { self.whole.settings.tape };
        let channel = self.whole.generated.channel(tape);
        let pop = self.b().effect(Op::Pop(channel), &[]);
        self.records.push(Record { pushed_in, saved: Values::new(), pop });
        self.records.len() - 1
    }

    /// Writes the pushes, and drops the pops that came to nothing.
    pub(super) fn close_records(&mut self) {
        let mut growing = Vec::new();
        for record in &self.records {
            let (Op::Pop(channel), block) = (self.function.insts[record.pop].op, self.function.insts[record.pop].block)
            else {
                continue;
            };
            if record.saved.is_empty() {
                self.function.blocks[block].insts.retain(|&inst| inst != record.pop);
            } else {
                let is_reserved = |inner| self.reserved.iter().any(|reservation| reservation.of == inner);
                let reserved = self.cfg.innermost[record.pushed_in].is_some_and(is_reserved);
                let push = self.function.at(record.pushed_in).effect(Op::Push { channel, reserved }, &record.saved);
                growing.extend((!reserved && channel.tape != Channel::IN_FRAME).then_some((push, record.pushed_in)));
            }
        }
        for &Reservation { of, block, rounds } in &self.reserved {
            let (each_round, mut b) = (self.bytes_saved(0, Some(of)), self.function.at(block));
            let rounds = b.with_constant(IntOp::UMin, rounds, 1 << 44);
            let bytes = b.with_constant(IntOp::Mul, rounds, each_round.into());
            growing
                .push((b.effect(Op::Reserve { tape: self.whole.settings.tape }, &[bytes]), self.cfg.loops[of].header));
        }
        let mut texts = FxHashMap::default();
        for (inst, block) in growing {
            let outermost = self.cfg.loops_around(block).last().map(|of| self.cfg.loops[of].header);
            self.function.insts[inst].if_full = *texts.entry(outermost).or_insert_with(|| self.if_full(outermost));
        }
    }

    /// The error for a full tape, which points to a loop or else to the call of this function.
    fn if_full(&mut self, header: Option<Block>) -> Option<Text> {
        let (analysis, reporter, instance) = (self.whole.regions.analysis, self.whole.reporter, self.instance?);
        let place = match header {
            Some(header) => (instance, remarks::place_of_loop(analysis, reporter, instance, header)?),
            None => analysis.flow.instances.all[instance].caller?,
        };
        let error = reporter.at(&analysis.flow.instances, place, Severity::Error, remarks::out_of_memory());
        Some(self.whole.generated.text(error.to_string()))
    }

    /// What the records from number `first` on put on the tape, or those of them that belong to one loop.
    pub(super) fn bytes_saved(&self, first: usize, of: Option<Loop>) -> i64 {
        let counts =
            |record: &&Record| !self.is_local(record) && (of.is_none() || self.cfg.innermost[record.pushed_in] == of);
        self.records[first..]
            .iter()
            .filter(counts)
            .flat_map(|record| &record.saved)
            .map(|&value| self.function.ty(value).bytes())
            .sum()
    }

    fn is_local(&self, record: &Record) -> bool {
        matches!(self.function.insts[record.pop].op, Op::Pop(Channel { tape: Channel::IN_FRAME, .. }))
    }

    /// Whether a block's values can wait for its reverse in registers. The root is too large and runs too seldom to gain.
    fn is_in_frame(&self, block: Block) -> bool {
        let is_root = self.instance == Some(Instances::ROOT);
        self.frame.as_ref().is_some_and(|frame| frame.depth == self.cfg.depth(block) && (frame.depth > 0 || !is_root))
    }

    /// Whether the loop would put something on the tape in each round.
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

    /// The forward `value`, as it was in the round that is being reversed.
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
