//! Reverses a loop as a counted loop, once the reverse sweep gets to it.

use super::plans::strips::Begun;
use super::{Level, State, Transposer};
use crate::ir::TERMS_PER_SPILL;
use crate::ir::cfg::Loop;
use crate::ir::extent::stride;
use crate::ir::induction::countdown;
use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent};
use crate::options::Planning;
use std::collections::BTreeSet;

/// How many iterations' `f32` adjoints are summed before that goes into an `f64` total.
const ITERATIONS_IN_CHUNK: i128 = 1024;

/// A tape of so many records may stay on the stack.
const FEW_ITERATIONS: u64 = 32;

/// A loop that makes room on the tape in `block`, for that many `iterations`.
pub struct Reservation {
    pub of: Loop,
    pub block: Block,
    pub iterations: Value,
    /// Unless it is reversed in strips, which copy its reverse, or is not worth laying out in columns.
    pub reverse: Option<ReverseLoop>,
}

/// The reverse sweep's part of [`Rows`].
#[derive(Clone, Copy)]
pub struct ReverseLoop {
    pub before: Block,
    pub count: Value,
    pub iteration: Value,
    pub is_order_free: bool,
}

/// The blocks that reverse a loop's iterations.
pub struct Reversed {
    /// It takes the number of iterations, and the adjoints of `carried`.
    pub header: Block,
    pub after: Block,
    pub carried: Vec<Tangent>,
    /// The adjoints of `carried` at the end.
    pub totals: Vec<Value>,
}

impl Transposer<'_, '_, '_> {
    /// Reverses the iterations that are left when the reverse sweep gets here: all, unless they went in `strips`.
    pub(super) fn reverse_iterations(&mut self, of: Loop, strips: Option<&Begun>) -> Reversed {
        let counted = countdown(self.function, self.cfg, of);
        let shape = self.cfg.shape(self.function, of);
        let forward_iterations = match &counted {
            Some(counted) => counted.emit(&mut self.function.at(shape.preheader)),
            None => {
                self.carry(of, Type::I64, |this, done| this.function.at(shape.latch).with_constant(IntOp::Add, done, 1))
            }
        };
        let iterations = self.fetch(forward_iterations);
        let first = strips.map(|strips| self.fetch(strips.done)).unwrap_or_else(|| self.function.zero(Type::I64));

        let carried = self.carried_through(of);
        let (header, first_record) = (self.function.new_block(), self.records.len());
        let mut entering = vec![iterations];
        let widened = self.long_sums(of, &carried);
        for &tangent in &carried {
            let (adjoint, ty) = (self.take_or_zero(tangent), self.tangents[tangent].ty);
            entering.push(self.b().cast(
                Cast::ResizeFloat,
                adjoint,
                if widened.contains(&tangent) { Type::F64 } else { ty },
            ));
        }
        let params: Vec<Value> =
            entering.iter().map(|&value| self.function.add_param(header, self.function.ty(value))).collect();
        let before = self.state().block;
        self.function.blocks[before].exit = Exit::jump(header, entering.clone());

        // An inner loop sums chunks in `f32`, since a total in `f64` would halve its vectors.
        let is_chunked = !widened.is_empty()
            && self.cfg.loops[of].depth > 1
            && self.is_leaf(of)
            && !self.whole.settings.mode.is_inner;
        let (body, current, last_left) =
            if is_chunked { self.begin_chunk(header, &carried, &widened) } else { (header, params.clone(), first) };
        let one = self.function.int(Type::I64, 1);
        let no_wrap = Wrap { no_unsigned: true, no_signed: true, exact: false };
        let [left, iteration] =
            [(); 2].map(|()| self.function.at(body).value(Op::Int(IntOp::Sub, no_wrap), &[current[0], one], Type::I64));
        let adjoints =
            carried.iter().copied().zip(current[1..].iter().copied()).filter(|it| !widened.contains(&it.0)).collect();
        self.levels
            .push(Level { iteration: Some(iteration), state: State { block: body, adjoints, ..State::default() } });
        self.reverse_level(Some(of));

        let total = |(&tangent, &before): (&Tangent, &Value)| {
            if !widened.contains(&tangent) {
                return self.take_or_zero(tangent);
            }
            self.take(tangent).map_or(before, |amount| self.add_resized(before, amount))
        };
        let mut totals: Vec<Value> = carried.iter().zip(&current[1..]).map(total).collect();
        let pairs = carried.iter().zip(current[1..].iter().zip(&totals));
        let changed: Vec<_> =
            pairs.filter(|(_, (before, after))| before != after).map(|(&tangent, _)| tangent).collect();
        let last = self.repeat_until(body, [left, last_left], &totals);
        self.function.blocks[last].hint = self.hint_for(of, &changed);
        if is_chunked {
            for (index, _) in carried.iter().enumerate().filter(|it| widened.contains(it.1)) {
                totals[index] = self.add_resized(params[1 + index], totals[index]);
            }
            self.repeat_until(header, [left, first], &totals);
        }
        // A strip copies all that comes before `after`, and needs its spills back.
        self.end_loop_scope(of);
        let (after, end) = (self.function.new_block(), self.state().block);
        self.function.blocks[end].exit = Exit::jump(after, Vec::new());
        self.levels.pop();
        self.state().block = after;
        self.state().adjoints.extend(carried.iter().copied().zip(totals.iter().copied()));

        let (saves, reversed) = (self.bytes_saved(first_record, None) > 0, Reversed { header, after, carried, totals });
        let is_order_free = strips.is_none() && self.is_order_free(of, &changed);
        let has_plans = self.whole.settings.planning != Planning::Plain;
        if saves
            && self.saves_alone(of, first_record)
            && let Some(counted) = counted
        {
            let (block, count) =
                strips.map_or((shape.preheader, forward_iterations), |strips| (strips.start, strips.length));
            let is_short = counted.constant_iterations(self.function, self.cfg).is_some_and(|it| it <= FEW_ITERATIONS);
            let reverse = (has_plans && strips.is_none() && self.in_strips.is_none() && !is_short && self.is_leaf(of))
                .then_some(ReverseLoop { before, count: iterations, iteration, is_order_free });
            self.reserved.push(Reservation { of, block, iterations: count, reverse });
        } else if !saves && strips.is_none() && has_plans {
            if is_order_free {
                self.function.count_upwards(iteration, iterations);
            }
            self.skip_if_zero(of, before, &entering[1..], &reversed);
        }
        for tangent in widened {
            let total = self.take_or_zero(tangent);
            self.add(tangent, total);
        }
        reversed
    }

    /// Follows `header` with that of a loop over a chunk of its iterations, in which the `widened` start as zero.
    /// Returns that, its parameters, and how many iterations are left after it.
    fn begin_chunk(
        &mut self,
        header: Block,
        carried: &[Tangent],
        widened: &BTreeSet<Tangent>,
    ) -> (Block, Vec<Value>, Value) {
        let (body, mut args) = (self.function.new_block(), self.function.blocks[header].params.clone());
        for (index, _) in carried.iter().enumerate().filter(|it| widened.contains(it.1)) {
            args[1 + index] = self.function.zero(Type::F32);
        }
        let params = args.iter().map(|&arg| self.function.add_param(body, self.function.ty(arg))).collect();
        let mut b = self.function.at(header);
        let length = b.with_constant(IntOp::UMin, args[0], ITERATIONS_IN_CHUNK);
        let last_left = b.arithmetic(IntOp::Sub, args[0], length);
        self.function.blocks[header].exit = Exit::jump(body, args);
        (body, params, last_left)
    }

    /// Goes back to `header` until `left` is `end`, and then on in a new block. Returns the latch.
    fn repeat_until(&mut self, header: Block, [left, end]: [Value; 2], totals: &[Value]) -> Block {
        let (repeat, next) = (self.b().compare(Comparison::Ne, left, end), self.function.new_block());
        let again = Edge { to: header, args: [&[left], totals].concat() };
        let latch = std::mem::replace(&mut self.state().block, next);
        self.function.blocks[latch].exit = Exit::branch(repeat, again, Edge::to(next));
        latch
    }

    fn add_resized(&mut self, total: Value, amount: Value) -> Value {
        let mut b = self.b();
        let amount = b.cast(Cast::ResizeFloat, amount, b.ty(total));
        b.add_adjoints(total, amount)
    }

    /// Whether the loop's adjoints are not to be summed in `f32` alone. Most GPUs are slow in `f64`.
    pub(super) fn may_be_long(&self, of: Loop) -> bool {
        let counted = countdown(self.function, self.cfg, of);
        let is_short = counted
            .and_then(|it| it.constant_iterations(self.function, self.cfg))
            .is_some_and(|it| it <= TERMS_PER_SPILL);
        let is_outermost = self.cfg.loops[of].depth == 1;
        if self.whole.settings.on_device { is_outermost && !is_short } else { is_outermost || !is_short }
    }

    /// LLVM would unroll a short inner loop, and then vectorise across the rows that it walks along. And only a sum
    /// gains from several vectors an iteration.
    fn hint_for(&self, of: Loop, changed: &[Tangent]) -> Option<LoopHint> {
        if self.has_inner_work(of) {
            Some(LoopHint::NoVectors)
        } else {
            changed.is_empty().then_some(LoopHint::OneVector)
        }
    }

    /// Whether the loop's own records are all that an iteration puts on the tape.
    fn saves_alone(&self, of: Loop, first_record: usize) -> bool {
        self.bytes_saved(first_record, Some(of)) == self.bytes_saved(first_record, None)
            && !self.has_calls(of)
            && !self.snapshots.iter().any(|&block| self.cfg.contains(of, block))
    }

    /// The tangents that the loop's moves assign.
    pub(super) fn assigned_in(&self, of: Loop) -> BTreeSet<Tangent> {
        self.ops_in(of).flat_map(Linear::moves).map(|&(out, _)| out).collect()
    }

    /// The `f32` tangents that a loop only uses, if it may be too long to sum their adjoints in `f32`.
    fn long_sums(&self, of: Loop, carried: &[Tangent]) -> BTreeSet<Tangent> {
        let (assigned, may_be_long) = (self.assigned_in(of), self.may_be_long(of));
        let is_long = |it: &Tangent| may_be_long && self.tangents[*it].ty == Type::F32 && !assigned.contains(it);
        carried.iter().copied().filter(is_long).collect()
    }

    /// Whether the iterations can be reversed in any order, given the carried adjoints that an iteration changes.
    fn is_order_free(&self, of: Loop, changed: &[Tangent]) -> bool {
        let accessed = self.ops_in(of).filter_map(|op| match *op {
            Linear::Load { address, .. } | Linear::Store { address, .. } => Some(address),
            _ => None,
        });
        let accessed = Vec::from_iter(accessed);
        let is_apart = |a: Value, b: Value| self.zones[a].zip(self.zones[b]).is_some_and(|(a, b)| a != b);
        self.ops_in(of).all(|op| match *op {
            Linear::Sum { .. } | Linear::Load { .. } | Linear::Seed { .. } => true,
            Linear::Moves(ref moves) => moves.iter().all(|(out, _)| !changed.contains(out)),
            Linear::Output { .. } | Linear::Unknown { .. } | Linear::Forbid { .. } => true,
            // Each iteration has a float of its own there.
            Linear::Store { address, input, .. } => {
                let step = stride(self.function, self.cfg, address, of).unwrap_or(0);
                self.is_leaf(of)
                    && step.unsigned_abs() >= self.tangents[input].ty.bytes().unsigned_abs()
                    && accessed.iter().all(|&other| other == address || is_apart(other, address))
            }
            Linear::AddShared { .. } | Linear::Range { .. } | Linear::Through { .. } => false,
        })
    }
}
