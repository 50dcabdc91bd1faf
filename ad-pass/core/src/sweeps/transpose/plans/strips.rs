//! Bounds the tape of a summing loop whose adjoint is known only later, as when the sum goes into a square root.
//!
//! Whenever the tape has grown enough, the iterations on it are reversed with a seed of our choice
//! (`support/host/loops/seed.rs`), into totals that are kept apart. The reverse sweep scales those by the real adjoint.
//! A short loop never gets that far.
//!
//! ```text
//! start:  run `length` more iterations of the loop, or leave it
//! check:  if the strip is not full, go to start with a greater length
//! flush:  set the shadows aside; a copy of the reverse loop; collect; go to start
//! ```

use crate::analysis::regions::{Footprint, Obstacle};
use crate::ir::cfg::{Loop, LoopShape};
use crate::ir::*;
use crate::linearize::linear::Tangent;
use crate::options::Planning;
use crate::report::diagnostic::Severity;
use crate::report::refusals::lost_seed;
use crate::sweeps::remarks::place_of_loop;
use crate::sweeps::transpose::Transposer;
use crate::sweeps::transpose::counted::Reversed;
use crate::sweeps::transpose::sums::Carried;
use rustc_hash::FxHashMap;
use zymase_abi::support::loop_traits::IS_NARROW;

/// The length of the first strip of a loop whose iterations are small.
const FIRST_SMALL_ITERATIONS: i64 = 4096;

/// What the reversal of the last strip needs before the forward code is rebuilt.
pub struct Begun {
    pub start: Block,
    /// A parameter of `start`.
    pub length: Value,
    /// How many iterations were reversed early, as the exit block sees it.
    pub done: Value,
}

pub struct Strips {
    shape: LoopShape,
    begun: Begun,
    reversed: Reversed,
    /// The forward value that the reverse loop's copy uses for each value from outside it.
    outside: FxHashMap<Value, Value>,
    /// Where the exit block's parameters for `done`, the totals, their seed and the invariants' adjoints begin.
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
    pub(in crate::sweeps::transpose) fn reverse_in_strips(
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
        let types = [Type::I64, Type::Ptr, Type::F64]
            .into_iter()
            .chain(carried.invariants.iter().map(|&it| wide(self.tangents[it].ty)));
        let at_exit: Vec<Value> = types.map(|ty| self.function.add_param(shape.exit, ty)).collect();
        self.function.edge_mut(shape.latch, shape.exit).args.extend(&at_exit);
        let start = self.function.new_block();
        let begun = Begun { start, length: self.function.add_param(start, Type::I64), done: at_exit[0] };
        self.in_strips = Some(of);
        let reversed = self.reverse_iterations(of, Some(&begun));
        let outside = self.state().fetched.iter().map(|(&forward, &fetched)| (fetched, forward)).collect();

        self.scale_totals(of, sum, &carried.invariants, &at_exit[1..]);

        let (list, invariants) = (self.whole.new_list(&footprint.sources), carried.invariants.clone());
        let is_sum = |&param: &Value| Some(param) == self.params_of[sum] && self.function.ty(param).is_float();
        let sum_index = self.function.blocks[shape.header].params.iter().position(is_sum);
        let is_eager = self.whole.settings.planning == Planning::Eager;
        let first_length =
            if self.is_leaf(of) && !is_eager && !footprint.allocates { FIRST_SMALL_ITERATIONS } else { 1 };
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

    /// Gives the totals the sum's true adjoint. `at_exit` has them, their seed, and those of the invariants.
    fn scale_totals(&mut self, of: Loop, sum: Tangent, invariants: &[Tangent], at_exit: &[Value]) {
        let (adjoint, totals, seed) = (self.state().adjoints[&sum], self.fetch(at_exit[0]), self.fetch(at_exit[1]));
        let mut others = self.function.zero(Type::F64);
        for (&tangent, &total) in invariants.iter().zip(&at_exit[2..]) {
            let (total, mut b) = (self.fetch(total), self.b());
            let (ty, size) = (b.ty(total), b.math(Math::Abs, &[total]));
            let operands = [adjoint, seed].map(|value| b.cast(Cast::ResizeFloat, value, ty));
            let (factor, size) = (b.math(Math::Div, &operands), b.cast(Cast::ResizeFloat, size, Type::F64));
            others = b.math(Math::Add, &[others, size]);
            let amount = Slope::Weight(total).apply(&mut b, factor);
            self.add(tangent, amount);
        }
        let (analysis, instance) = (self.whole.regions.analysis, self.instance.expect("it has a plan"));
        let header = self.cfg.loops[of].header;
        let place = place_of_loop(analysis, self.whole.reporter, instance, header).map(|inst| (instance, inst));
        let error = match place {
            Some(place) => self.whole.reporter.at(&analysis.flow.instances, place, Severity::Error, lost_seed()),
            None => self.whole.reporter.with_frames(Vec::new(), Severity::Error, lost_seed()),
        };
        let text = Constant::Text(self.whole.generated.text(error.to_string()));
        let (is_narrow, mut b) = (analysis.has_narrow_tangents(instance), self.b());
        let (adjoint, text) = (b.cast(Cast::ResizeFloat, adjoint, Type::F64), b.function.constant(Type::Ptr, text));
        let traits = b.size(if is_narrow { IS_NARROW as i64 } else { 0 });
        b.effect(Op::Support(Routine::ApplyTotals), &[totals, traits, text, seed, adjoint, others]);
    }
}

fn wide(float: Type) -> Type {
    if float == Type::F32 { Type::F64 } else { float }
}

fn seed_for(b: &mut Builder<'_>, sum: Value, before: Value) -> Value {
    let traits = b.size(if b.ty(sum) == Type::F32 { IS_NARROW as i64 } else { 0 });
    let args = [traits, b.cast(Cast::ResizeFloat, sum, Type::F64), before];
    b.support(Routine::SeedFor, &args, Type::F64)
}

/// The variables of the loop around the strips.
#[derive(Clone)]
struct Progress {
    length: Value,
    /// Iterations that have run, and that have been reversed too.
    run: Value,
    done: Value,
    /// The memory in use when the strip began.
    in_use: Value,
    totals: Value,
    /// The adjoint that the totals stand for.
    seed: Value,
    invariants: Vec<Value>,
}

impl Progress {
    fn edge(&self, start: Block, loop_args: &[Value]) -> Edge {
        let own = [self.length, self.run, self.done, self.in_use, self.totals, self.seed];
        Edge { to: start, args: [&own[..], &self.invariants, loop_args].concat() }
    }
}

impl Strips {
    pub fn splice(mut self, function: &mut Function) {
        let (shape, start) = (self.shape, self.begun.start);
        let [run, done, in_use, totals, seed] =
            [Type::I64, Type::I64, Type::I64, Type::Ptr, Type::F64].map(|ty| function.add_param(start, ty));
        let at_exit = function.blocks[shape.exit].params[self.exit_index + 3..][..self.invariants.len()].to_vec();
        let invariants = at_exit.iter().map(|&total| function.add_param(start, function.ty(total))).collect();
        let progress = Progress { length: self.begun.length, run, done, in_use, totals, seed, invariants };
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
        let seed = self.sum_index.map_or(seed, |index| seed_for(&mut function.at(flush), again[index], seed));
        let growth = function.at(flush).math(Math::Div, &[seed, progress.seed]);
        let (after, invariants) = self.reverse_strip(function, flush, &longer, [seed, growth]);
        let mut b = function.at(after);
        b.effect(Op::Support(Routine::Collect), &[totals, growth]);
        b.effect(Op::Support(Routine::Rewind), &[mark]);
        // Half as long, so that the length follows iterations that grow as well as iterations that shrink.
        let half = b.with_constant(IntOp::LShr, waiting, 1);
        let (length, in_use) = (b.with_constant(IntOp::Add, half, 1), b.support(Routine::InUse, &[], Type::I64));
        let next = Progress { length, run, done: run, in_use, totals, seed, invariants }.edge(start, &again);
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
        let seed = b.function.float(Type::F64, 1.0);
        let (mark, in_use) = (b.support(Routine::Mark, &[], Type::Ptr), b.support(Routine::InUse, &[], Type::I64));
        *function.edge_mut(shape.preheader, shape.header) =
            Progress { length, run: zero, done: zero, in_use, totals, seed, invariants }.edge(start, &entering);
        args.push(zero);
        function.blocks[start].exit = Exit::jump(shape.header, args);
        mark
    }

    /// Makes the loop stop after `length` iterations. Returns where it then goes if it has more, and their arguments.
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

        let leaving = [&[progress.done, progress.totals, progress.seed][..], &progress.invariants].concat();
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
        [seed, growth]: [Value; 2],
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
            let growth = b.cast(Cast::ResizeFloat, growth, b.ty(total));
            let total = Slope::Times(growth).apply(&mut b, total);
            b.add_adjoints(total, amount)
        };
        (last, amounts.zip(&progress.invariants).map(add).collect())
    }
}
