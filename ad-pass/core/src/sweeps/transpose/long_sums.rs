//! Marks the additions to `f32` shadows that may be repeated too often for `f32`, and ends their
//! [scopes](super::scopes).

use super::Transposer;
use super::scopes::{Care, Scope};
use crate::analysis::instances::Instance;
use crate::ir::cfg::Loop;
use crate::ir::extent::{repeated, stride};
use crate::ir::product::{A, B, C};
use crate::ir::*;
use crate::linearize::linear::{Linear, Sharing};

/// Libraries add the terms of a matrix product in blocks of a few hundred, and those in `f32`.
const TERMS_PER_PRODUCT: i128 = 1 << 14;

/// The operands of [`LongSum::Added`].
type Shape = [Value; 5];

/// Whose some floats are, in an iteration of a parallel loop.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    This,
    Unknown,
}

impl Transposer<'_, '_, '_> {
    fn care(&mut self, block: Block, address: Value) -> Care {
        let read = self.instance.zip(self.narrow_reads[address]);
        read.map_or(Care::None, |(instance, read)| self.whole.scopes.care_for(instance, block, read))
    }

    /// The reverse of a load in `block` from the forward `address`, which adds at `place`.
    pub(super) fn accumulate(&mut self, block: Block, address: Value, access: Access, [place, amount]: [Value; 2]) {
        let care = if self.function.ty(amount) == Type::F32 { self.care(block, address) } else { Care::None };
        match care {
            Care::None => self.b().add_to_shadow(access, place, amount),
            Care::Spill { key, is_repeated } => {
                self.b().effect(Op::LongSum(LongSum::Add { access, key, is_repeated }), &[place, amount]);
            }
            Care::Digits { is_repeated: false } if self.walks(block, address) => {
                self.b().add_to_shadow(access, place, amount);
            }
            Care::Digits { .. } if self.whole.settings.on_device => {
                self.b().add_shared(place, amount, Sharing::Nobody.as_long_sum());
            }
            Care::Digits { .. } if self.whole.settings.mode.is_batch_or_inner() => {
                // The addition itself must stay one that can be widened or differentiated.
                let shape = self.one_float(place);
                let scope = self.set_aside(shape, Owner::This);
                self.b().add_to_shadow(access, place, amount);
                self.end_scope(Routine::PutBackWithDigits, Some(scope));
            }
            Care::Digits { .. } => {
                let amount = self.b().cast(Cast::ResizeFloat, amount, Type::F64);
                self.b().effect(Op::Support(Routine::AddWithDigits), &[place, amount]);
            }
        }
    }

    /// Whether each iteration of the innermost loop reads another float.
    fn walks(&self, block: Block, address: Value) -> bool {
        self.cfg.innermost[block].and_then(|of| stride(self.function, self.cfg, address, of)).is_some_and(|it| it != 0)
    }

    /// Has the support library add at the forward `address`, which it does in place if the iteration owns that.
    pub(super) fn accumulate_shared(&mut self, block: Block, address: Value, amount: Value, may_own: i64) {
        let (care, place) = (if may_own == 0 { Care::None } else { self.care(block, address) }, self.fetch(address));
        let shape = self.one_float(place);
        match care {
            Care::None => self.b().add_shared(place, amount, may_own),
            Care::Spill { key, .. } => {
                self.b().add_shared(place, amount, may_own);
                self.b().effect(Op::LongSum(LongSum::Added { key, must_spill: false, may_be_shared: true }), &shape);
            }
            Care::Digits { .. } if self.whole.settings.on_device => {
                self.b().add_shared(place, amount, Sharing::Iterations { may_own }.as_long_sum());
            }
            Care::Digits { .. } => {
                let scope = self.set_aside(shape, Owner::Unknown);
                self.b().add_shared(place, amount, may_own);
                self.end_scope(Routine::PutBackWithDigits, Some(scope));
            }
        }
    }

    fn one_float(&mut self, place: Value) -> Shape {
        let [zero, one] = [0, 1].map(|number| self.b().size(number));
        [place, one, zero, one, zero]
    }

    /// Spills the floats into a new scope, so that what is added next is not rounded beside their sums.
    fn set_aside(&mut self, shape: Shape, owner: Owner) -> u32 {
        let (scope, may_be_shared) = (self.whole.scopes.new_number(), owner == Owner::Unknown);
        let added = LongSum::Added { key: SpillKey { scope, group: 1 }, must_spill: true, may_be_shared };
        self.b().effect(Op::LongSum(added), &shape);
        scope
    }

    fn is_on_thread(&self) -> bool {
        self.instance.is_some_and(|instance| self.whole.scopes.is_on_thread(instance))
    }

    /// Comes before the reverse of a write to the forward `address`, which takes the adjoints of `size` bytes at
    /// `place`.
    pub(super) fn before_take(&mut self, address: Value, place: Value, size: Value) {
        if self.whole.scopes.watches(self.zones[address]) {
            let is_exact = self.is_on_thread();
            self.b().effect(Op::LongSum(LongSum::Take { is_exact }), &[place, size]);
        }
    }

    /// Likewise for the floats from `place` on, with a count and a distance in bytes along each of one or two `axes`.
    fn before_spaced_take(&mut self, address: Value, place: Value, axes: &[[Value; 2]]) {
        let (is_exact, mut b) = (self.is_on_thread(), self.b());
        let float = [place, b.size(Type::F32.bytes())];
        if is_exact {
            let lines = axes.get(1).copied().unwrap_or_else(|| [b.size(1), b.size(0)]);
            b.effect(Op::Support(Routine::PutBackPlaces), [float, axes[0], lines].as_flattened());
        } else {
            let [start, size] = axes.iter().fold(float, |range, &[count, step]| repeated(&mut b, range, count, step));
            self.before_take(address, start, size);
        }
    }

    /// Comes before a range's reverse, which may read or clear adjoints besides adding to others.
    fn before_range(&mut self, op: Op, args: &[Value], fetched: &[Value]) {
        match op {
            _ if !self.whole.scopes.watches(None) => {}
            Op::Fill(_) => self.before_take(args[0], fetched[0], fetched[2]),
            Op::CallGenerated(_) | Op::Support(Routine::MoveToShared) if self.is_on_thread() => {
                self.before_spaced_take(args[0], fetched[0], &[[fetched[2], fetched[3]]]);
            }
            Op::CallGenerated(_) => {
                let size = self.b().arithmetic(IntOp::Mul, fetched[2], fetched[3]);
                self.before_take(args[0], fetched[0], size);
            }
            Op::CallStrided { float: Type::F32, strides: 2, .. } => {
                let ([m, k, n], only_adds) = ([0, 1, 2].map(|it| fetched[it]), self.only_adds(args));
                for (matrix, sizes) in [(A, [m, k]), (B, [k, n]), (C, [m, n])] {
                    if matrix != C || !only_adds {
                        let steps = [1, 2].map(|part| self.b().with_constant(IntOp::Mul, fetched[matrix + part], 4));
                        self.before_spaced_take(
                            args[matrix],
                            fetched[matrix],
                            &[0, 1].map(|it| [sizes[it], steps[it]]),
                        );
                    }
                }
            }
            _ => {}
        }
    }

    fn only_adds(&self, product: &[Value]) -> bool {
        self.function.as_float(product[product::BETA]) == Some(1.0)
    }

    /// Runs a [`Linear::Range`] of `block`, on its `fetched` operands.
    pub(super) fn run_range(&mut self, block: Block, range: &Linear, fetched: &[Value]) {
        let Linear::Range { op, ref args } = *range else { unreachable!("it is a range") };
        let address = range.adds_at().filter(|&it| self.narrow_reads[it].is_some());
        let care = address.map_or(Care::None, |address| self.care(block, address));
        let keeps_digits = matches!(care, Care::Digits { .. });
        if self.whole.settings.on_device {
            return self.run_range_on_device(op, args, fetched, keeps_digits);
        }
        self.before_range(op, args, fetched);
        let shape = match (op, address) {
            (Op::CallStrided { .. }, Some(_)) if self.only_adds(args) => {
                let shape = self.shape_of_result(fetched);
                let scope = keeps_digits.then(|| self.set_aside(shape, Owner::This));
                self.multiply_in_parts(op, fetched, shape);
                self.end_scope(Routine::PutBackWithDigits, scope);
                shape
            }
            (Op::CallGenerated(_) | Op::Support(Routine::MoveToShared), _) if keeps_digits => {
                return self.move_with_digits(op, fetched);
            }
            (Op::CallGenerated(_), Some(_)) => {
                let mut b = self.b();
                b.effect(op, fetched);
                [fetched[1], fetched[2], fetched[3], b.size(1), b.size(0)]
            }
            (Op::Support(Routine::MoveToShared), _) if care != Care::None => self.move_to_shared(fetched),
            _ => {
                self.b().effect(op, fetched);
                return;
            }
        };
        if let Care::Spill { key, .. } = care {
            self.b().effect(Op::LongSum(LongSum::Added { key, must_spill: false, may_be_shared: false }), &shape);
        }
    }

    /// A product is reversed as loops there, so only a copy adds.
    fn run_range_on_device(&mut self, op: Op, args: &[Value], fetched: &[Value], is_long: bool) {
        if !is_long || self.whole.settings.mode.is_batch_or_inner() {
            self.b().effect(op, fetched);
            return;
        }
        let may_own = args.get(5).and_then(|&it| self.function.as_signed(it));
        let sharing = may_own.map_or(Sharing::Nobody, |may_own| Sharing::Iterations { may_own });
        let rest = [Type::F32.bytes(), sharing.as_long_sum()].map(|number| self.b().size(number));
        self.b().effect(Op::Support(Routine::MoveToShared), &[&fetched[..4], &rest].concat());
    }

    /// The reverse of a copy.
    fn move_with_digits(&mut self, op: Op, args: &[Value]) {
        let (&[to, from, count, stride, ..], mut b) = (args, self.b()) else { unreachable!("it takes at least four") };
        let [zero, one, width] = [0, 1, Type::F32.bytes()].map(|number| b.size(number));
        let owner = if op == Op::Support(Routine::MoveToShared) { Owner::Unknown } else { Owner::This };
        let scope = self.set_aside([from, count, stride, one, zero], owner);
        // The two ends may overlap.
        if self.is_on_thread() {
            self.b().effect(Op::Support(Routine::PutBackPlaces), &[to, width, count, stride, one, zero]);
        } else {
            let size = self.b().arithmetic(IntOp::Mul, count, stride);
            self.b().effect(Op::LongSum(LongSum::Take { is_exact: false }), &[to, size]);
        }
        self.b().effect(op, args);
        self.end_scope(Routine::PutBackWithDigits, Some(scope));
    }

    /// The reverse of a copy in an iteration of a parallel loop. Returns the shape of the floats that it adds to.
    fn move_to_shared(&mut self, args: &[Value]) -> Shape {
        let (&[_, from, count, stride, width, may_own], mut b) = (args, self.b()) else { unreachable!("it takes six") };
        b.effect(Op::Support(Routine::MoveToShared), args);
        let [zero, one] = [0, 1].map(|number| b.size(number));
        let span = b.support(Routine::SharedSpan, &[from, count, stride, one, zero, width, may_own, one], Type::Ptr);
        let is_own = b.compare(Comparison::Eq, span, from);
        [span, count, b.select(is_own, stride, width), one, zero]
    }

    fn shape_of_result(&mut self, product: &[Value]) -> Shape {
        let [line, step] = [1, 2].map(|part| self.b().with_constant(IntOp::Mul, product[C + part], 4));
        [product[C], product[2], step, product[0], line]
    }

    /// `c += a * b`, with `c` spilled between parts of the terms.
    fn multiply_in_parts(&mut self, op: Op, args: &[Value], shape: Shape) {
        let scope = self.whole.scopes.new_number();
        let [part, spill, after] = [(); 3].map(|()| self.function.new_block());
        let (done, mut b) = (self.function.add_param(part, Type::I64), self.b());
        let zero = b.size(0);
        b.function.blocks[b.block].exit = Exit::jump(part, vec![zero]);

        let (mut b, mut operands) = (self.function.at(part), args.to_vec());
        let left = b.arithmetic(IntOp::Sub, args[1], done);
        operands[1] = b.with_constant(IntOp::UMin, left, TERMS_PER_PRODUCT);
        for (matrix, stride) in [(A, A + 2), (B, B + 1)] {
            let skipped = b.arithmetic(IntOp::Mul, done, args[stride]);
            operands[matrix] = b.offset(args[matrix], skipped, 4);
        }
        b.effect(op, &operands);
        let (has_more, done) =
            (b.compare(Comparison::Ne, operands[1], left), b.arithmetic(IntOp::Add, done, operands[1]));
        self.function.blocks[part].exit = Exit::branch(has_more, Edge::to(spill), Edge::to(after));
        let added = LongSum::Added { key: SpillKey { scope, group: 0 }, must_spill: true, may_be_shared: false };
        self.function.at(spill).effect(Op::LongSum(added), &shape);
        self.function.blocks[spill].exit = Exit::jump(part, vec![done]);
        self.state().block = after;
        self.end_scope(Routine::PutBack, Some(scope));
    }

    pub(super) fn end_loop_scope(&mut self, of: Loop) {
        let header = self.cfg.loops[of].header;
        self.end_scope(Routine::PutBack, self.scope_number(|instance| Scope::Loop(instance, header)));
    }

    pub(super) fn end_call_scope(&mut self, op: &Linear) {
        if let Linear::Through { inst, .. } = *op {
            self.end_scope(Routine::PutBack, self.scope_number(|instance| Scope::Call(instance, inst)));
        }
    }

    fn scope_number(&self, scope: impl FnOnce(Instance) -> Scope) -> Option<u32> {
        self.whole.scopes.number(scope(self.instance?))
    }

    fn end_scope(&mut self, put_back: Routine, scope: Option<u32>) {
        if let Some(scope) = scope {
            let mut b = self.b();
            let scope = b.size(scope.into());
            b.effect(Op::Support(put_back), &[scope]);
        }
    }
}
