//! What the forward sweep pushes, and the room that it makes for that on the tape.

use super::Transposer;
use super::counted::{Reservation, ReverseLoop};
use crate::analysis::instances::Instances;
use crate::ir::cfg::Loop;
use crate::ir::*;
use crate::report::diagnostic::Severity;
use crate::sweeps::remarks;
use rustc_hash::FxHashMap;

const LARGEST_SMALL_ROOT: usize = 500;

/// The values that one stretch of straight code saves: pushed at its end, and popped where its reverse begins.
pub struct Record {
    pub pushed_in: Block,
    pub saved: Values,
    pub pop: Inst,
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
        let (mut growing, mut pushes) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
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
                pushes.entry(self.cfg.innermost[record.pushed_in]).or_default().push([push, record.pop]);
                growing.extend((!reserved && channel.tape != Channel::IN_FRAME).then_some((push, record.pushed_in)));
            }
        }
        for &Reservation { of, block, iterations: count, reverse } in &self.reserved {
            let (each_iteration, mut b) = (self.bytes_saved(0, Some(of)), self.function.at(block));
            let iterations = b.with_constant(IntOp::UMin, count, 1 << 44);
            let bytes = b.with_constant(IntOp::Mul, iterations, each_iteration.into());
            let reserve = b.effect(Op::Reserve { tape: self.whole.settings.tape }, &[bytes]);
            growing.push((reserve, self.cfg.loops[of].header));
            let shape = self.cfg.shape(self.function, of);
            if let (Some(reverse), &[[push, pop]]) = (reverse, &pushes[&Some(of)][..])
                && self.function.insts[push].block == shape.latch
            {
                let ReverseLoop { before: before_reverse, iteration, is_order_free, .. } = reverse;
                let counts = [count, reverse.count];
                self.function.rows.push(Rows { reserve, push, pop, counts, before_reverse, iteration, is_order_free });
            }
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

    pub(super) fn is_local(&self, record: &Record) -> bool {
        matches!(self.function.insts[record.pop].op, Op::Pop(Channel { tape: Channel::IN_FRAME, .. }))
    }

    /// Whether a block's values can wait for its reverse in registers. A large root runs too seldom to gain.
    fn is_in_frame(&self, block: Block) -> bool {
        let size = || self.whole.regions.analysis.flow.instances.function(Instances::ROOT).insts.len();
        let is_large_root = self.instance == Some(Instances::ROOT) && size() > LARGEST_SMALL_ROOT;
        self.frame
            .as_ref()
            .is_some_and(|frame| frame.depth == self.cfg.depth(block) && (frame.depth > 0 || !is_large_root))
    }
}
