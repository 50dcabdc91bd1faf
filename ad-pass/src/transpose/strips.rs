//! Bounds the tape of a summing loop whose adjoint is known only later, as when the sum goes into a square root.
//!
//! Whenever the tape has grown enough, the rounds on it are reversed with an adjoint of our choice, into totals that are kept
//! apart (`support/totals.rs`). The reverse sweep scales those by the real adjoint. A short loop never gets that far.
//!
//! ```text
//! start:  run `length` more rounds of the loop, or leave it
//! check:  if the strip is not full, go to start with a greater length
//! flush:  set the shadows aside; a copy of the reverse loop; collect; go to start
//! ```

use super::Transposer;
use super::counted::Reversed;
use super::sums::Carried;
use crate::Planning;
use crate::analysis::regions::{Footprint, Obstacle};
use crate::ir::cfg::{Loop, LoopShape};
use crate::ir::*;
use crate::linear::Tangent;
use rustc_hash::FxHashMap;

/// The length of the first strip of a loop whose rounds are small.
const FIRST_SMALL_ROUNDS: i64 = 4096;

/// Totals are kept times this, as in `support/totals.rs`, because a sum of finite slopes may overflow where the
/// gradient of its logarithm does not. For the same reason it is a strip's adjoint once the sum is past its inverse.
const SMALL: f64 = 1.0 / (1u128 << 64) as f64;

/// What the reversal of the last strip needs before the forward code is rebuilt.
pub struct Begun {
    pub start: Block,
    /// A parameter of `start`.
    pub length: Value,
    /// How many rounds were reversed early, as the exit block sees it.
    pub done: Value,
}

pub struct Strips {
    shape: LoopShape,
    begun: Begun,
    reversed: Reversed,
    /// The forward value that the reverse loop's copy uses for each value from outside it.
    outside: FxHashMap<Value, Value>,
    /// Where the exit block's parameters for `done`, the totals and the invariants' adjoints begin.
    exit_index: usize,
    sum: Tangent,
    /// Where the sum's value is among the loop's parameters.
    sum_index: Option<usize>,
    invariants: Vec<Tangent>,
    list: i64,
    first_length: i64,
    is_eager: bool,
}

impl Transposer<'_, '_, '_> {
    pub(super) fn reverse_in_strips(
        &mut self,
        of: Loop,
        carried: &Carried,
        footprint: &Footprint,
    ) -> Result<(), Obstacle> {
        let sums: Vec<Tangent> =
            carried.sums.iter().filter(|(tangent, sum)| tangent == sum).map(|(&sum, _)| sum).collect();
        let [sum] = sums[..] else { return Err("it makes several sums, whose adjoints are known only afterwards") };
        self.check_totals(of, &footprint.sources)?;

        let shape = self.cfg.shape(self.function, of);
        let exit_index = self.function.blocks[shape.exit].params.len();
        let types =
            [Type::I64, Type::Ptr].into_iter().chain(carried.invariants.iter().map(|&it| wide(self.tangents[it].ty)));
        let at_exit: Vec<Value> = types.map(|ty| self.function.add_param(shape.exit, ty)).collect();
        self.function.edge_mut(shape.latch, shape.exit).args.extend(&at_exit);
        let start = self.function.new_block();
        let begun = Begun { start, length: self.function.add_param(start, Type::I64), done: at_exit[0] };
        self.in_strips = Some(of);
        let reversed = self.reverse_rounds(of, Some(&begun));
        let outside = self.state().fetched.iter().map(|(&forward, &fetched)| (fetched, forward)).collect();

        let seed = self.state().adjoints[&sum];
        for (&tangent, &total) in carried.invariants.iter().zip(&at_exit[2..]) {
            let (total, mut b) = (self.fetch(total), self.b());
            let seed = b.cast(Cast::ResizeFloat, seed, b.ty(total));
            let large = b.function.float(b.ty(total), 1.0 / SMALL);
            let seed = b.math(Math::Mul, &[seed, large]);
            let amount = Slope::Weight(total).apply(&mut b, seed);
            self.add(tangent, amount);
        }
        let args = [self.fetch(at_exit[1]), self.b().cast(Cast::ResizeFloat, seed, Type::F64)];
        self.b().effect(Op::Support(Routine::ApplyTotals), &args);

        let (list, invariants) = (self.whole.new_list(&footprint.sources), carried.invariants.clone());
        let is_sum = |&param: &Value| Some(param) == self.params_of[sum] && self.function.ty(param).is_float();
        let sum_index = self.function.blocks[shape.header].params.iter().position(is_sum);
        let is_eager = self.whole.settings.planning == Planning::Eager;
        let first_length = if self.is_leaf(of) && !is_eager && !footprint.allocates { FIRST_SMALL_ROUNDS } else { 1 };
        self.strips.push(Strips {
            shape,
            begun,
            reversed,
            outside,
            exit_index,
            sum,
            sum_index,
            invariants,
            list,
            first_length,
            is_eager,
        });
        Ok(())
    }
}

fn wide(float: Type) -> Type {
    if float == Type::F32 { Type::F64 } else { float }
}

fn seed_for(b: &mut Builder<'_>, sum: Option<Value>) -> Value {
    let [one, small, large] = [1.0, SMALL, 1.0 / SMALL].map(|number| b.function.float(Type::F64, number));
    let Some(sum) = sum.map(|sum| b.cast(Cast::ResizeFloat, sum, Type::F64)) else { return one };
    let size = b.math(Math::Abs, &[sum]);
    let is_large = b.value(Op::CompareFloats(FloatComparison::GREATER), &[size, large], Type::BOOL);
    b.select(is_large, small, one)
}

/// The variables of the loop around the strips.
#[derive(Clone)]
struct Progress {
    length: Value,
    /// Rounds that have run, and that have been reversed too.
    run: Value,
    done: Value,
    /// The memory in use when the strip began.
    in_use: Value,
    totals: Value,
    invariants: Vec<Value>,
}

impl Progress {
    fn edge(&self, start: Block, loop_args: &[Value]) -> Edge {
        let own = [self.length, self.run, self.done, self.in_use, self.totals];
        Edge { to: start, args: [&own[..], &self.invariants, loop_args].concat() }
    }
}

impl Strips {
    pub fn splice(mut self, function: &mut Function) {
        let (shape, start) = (self.shape, self.begun.start);
        let [run, done, in_use, totals] =
            [Type::I64, Type::I64, Type::I64, Type::Ptr].map(|ty| function.add_param(start, ty));
        let at_exit = function.blocks[shape.exit].params[self.exit_index + 2..][..self.invariants.len()].to_vec();
        let invariants = at_exit.iter().map(|&total| function.add_param(start, function.ty(total))).collect();
        let progress = Progress { length: self.begun.length, run, done, in_use, totals, invariants };
        let mark = self.enter(function, &progress);
        let (check, again) = self.cut_off(function, &progress);

        let mut b = function.at(check);
        let run = b.arithmetic(IntOp::Add, run, progress.length);
        let (waiting, now) = (b.arithmetic(IntOp::Sub, run, done), b.support(Routine::InUse, &[], Type::I64));
        let args = [b.size(self.list), b.arithmetic(IntOp::Sub, now, in_use), waiting, b.size(self.is_eager.into())];
        let is_full = b.support(Routine::IsStripFull, &args, Type::I64);
        let (is_full, flush) = (b.is_nonzero(is_full), function.new_block());
        let longer = Progress { length: waiting, run, ..progress.clone() };
        function.blocks[check].exit = Exit::branch(is_full, Edge::to(flush), longer.edge(start, &again));

        let totals = function.at(flush).support(Routine::SetAside, &[args[0], totals], Type::Ptr);
        let seed = seed_for(&mut function.at(flush), self.sum_index.map(|index| again[index]));
        let (after, invariants) = self.reverse_strip(function, flush, &longer, seed);
        let mut b = function.at(after);
        b.effect(Op::Support(Routine::Collect), &[totals, seed]);
        b.effect(Op::Support(Routine::Rewind), &[mark]);
        // Half as long, so that the length follows rounds that grow as well as rounds that shrink.
        let half = b.with_constant(IntOp::LShr, waiting, 1);
        let (length, in_use) = (b.with_constant(IntOp::Add, half, 1), b.support(Routine::InUse, &[], Type::I64));
        let next = Progress { length, run, done: run, in_use, totals, invariants }.edge(start, &again);
        function.blocks[after].exit = Exit::jump(next.to, next.args);
    }

    /// Puts `start` between the preheader and the loop. Returns the arena's mark.
    fn enter(&self, function: &mut Function, progress: &Progress) -> Value {
        let (shape, start) = (self.shape, self.begun.start);
        let entering = function.edge(shape.preheader, shape.header).args.clone();
        let mut args: Vec<Value> = entering.iter().map(|&arg| function.add_param(start, function.ty(arg))).collect();
        let invariants = progress.invariants.iter().map(|&total| function.zero(function.ty(total))).collect();
        let mut b = function.at(shape.preheader);
        let (zero, totals, length) = (b.size(0), b.function.zero(Type::Ptr), b.size(self.first_length));
        let (mark, in_use) = (b.support(Routine::Mark, &[], Type::Ptr), b.support(Routine::InUse, &[], Type::I64));
        *function.edge_mut(shape.preheader, shape.header) =
            Progress { length, run: zero, done: zero, in_use, totals, invariants }.edge(start, &entering);
        args.push(zero);
        function.blocks[start].exit = Exit::jump(shape.header, args);
        mark
    }

    /// Makes the loop stop after `length` rounds. Returns where it then goes if it has more, and their arguments.
    fn cut_off(&self, function: &mut Function, progress: &Progress) -> (Block, Vec<Value>) {
        let (shape, [stopped, check]) = (self.shape, [(); 2].map(|()| function.new_block()));
        let mut exit = function.blocks[shape.latch].exit.clone();
        let (repeat, count) =
            (usize::from(exit.edges[0].to != shape.header), function.add_param(shape.header, Type::I64));
        let mut again = std::mem::replace(&mut exit.edges[repeat], Edge::to(check));
        let args = again.args.clone();

        let mut b = function.at(shape.latch);
        let no_wrap = Wrap { no_unsigned: true, no_signed: true, exact: false };
        let (wants_more, one) = (b.with_constant(IntOp::Xor, exit.args[0], repeat as i128), b.size(1));
        let count = b.value(Op::Int(IntOp::Add, no_wrap), &[count, one], Type::I64);
        let has_room = b.compare(Comparison::Ne, count, progress.length);
        let goes_on = b.arithmetic(IntOp::And, wants_more, has_room);
        again.args.push(count);
        function.blocks[shape.latch].exit = Exit::branch(goes_on, again, Edge::to(stopped));

        let leaving = [&[progress.done, progress.totals][..], &progress.invariants].concat();
        exit.edges[1 - repeat].args[self.exit_index..][..leaving.len()].copy_from_slice(&leaving);
        function.blocks[stopped].exit = exit;
        (check, args)
    }

    /// Follows `flush` with a copy of the reverse loop. Returns the block after it, and the invariants' new totals.
    fn reverse_strip(
        &mut self,
        function: &mut Function,
        flush: Block,
        progress: &Progress,
        seed: Value,
    ) -> (Block, Vec<Value>) {
        let Reversed { header, after, ref carried, ref totals } = self.reversed;
        let mut values = std::mem::take(&mut self.outside);
        values.values_mut().filter(|forward| **forward == self.begun.done).for_each(|done| *done = progress.done);
        values.insert(self.begun.done, progress.done);
        let [first, last] = function.copy_blocks(header, after, &mut values);

        let mut args = vec![progress.run];
        for (&tangent, &total) in carried.iter().zip(totals) {
            let (ty, mut b) = (function.ty(total), function.at(flush));
            args.push(if tangent == self.sum { b.cast(Cast::ResizeFloat, seed, ty) } else { b.function.zero(ty) });
        }
        function.blocks[flush].exit = Exit::jump(first, args);
        let mut b = function.at(last);
        let amounts = carried.iter().zip(totals).filter(|(tangent, _)| self.invariants.contains(tangent));
        let add = |((_, amount), &total): ((_, &Value), &Value)| {
            let amount = b.cast(Cast::ResizeFloat, *values.get(amount).unwrap_or(amount), b.ty(total));
            let (small, seed) = (b.function.float(b.ty(total), SMALL), b.cast(Cast::ResizeFloat, seed, b.ty(total)));
            let factor = b.math(Math::Div, &[small, seed]);
            let amount = b.math(Math::Mul, &[amount, factor]);
            b.add_adjoints(total, amount)
        };
        (last, amounts.zip(&progress.invariants).map(add).collect())
    }
}
