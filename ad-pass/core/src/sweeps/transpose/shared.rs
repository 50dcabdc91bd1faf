//! Adds to shadows that other iterations of a parallel loop add to as well, by way of `support/host/loops/pending.rs`.
//!
//! A loop that walks through such a shadow asks once for a dense array to stand in for it, and so still vectorises.

use super::Transposer;
use crate::ir::affine::Walk;
use crate::ir::cfg::Loop;
use crate::ir::induction::countdown;
use crate::ir::*;
use crate::linearize::linear::Sharing;

impl Transposer<'_, '_, '_> {
    /// Where the reverse of a load in `block` adds its adjoint, if its loop walks through the shadow.
    pub(super) fn place_in_walk(&mut self, address: Value, block: Block, width: i64, may_own: i64) -> Option<Value> {
        let (cfg, of) = (self.cfg, self.cfg.innermost[block].filter(|_| !self.whole.settings.on_device)?);
        let (walk, counted) = (Walk::of(self.function, cfg, address, of)?, countdown(self.function, cfg, of)?);
        let (shape, depth) = (cfg.shape(self.function, of), cfg.loops[of].depth);
        // Only an address that is used is sure to lie in the array, and so to tell whose that is.
        let is_whole = cfg.dominators.dominates(block, shape.latch);
        // LLVM leaves the load of a vector's pointer behind the bounds check. It may not be safe before the loop.
        let is_kept = |this: &mut Self, load: Inst| {
            cfg.dominators.dominates(this.function.insts[load].block, shape.latch) && this.gives_same(load, of)
        };
        if (may_own != 0 && !is_whole) || !walk.loads.iter().all(|&load| is_kept(self, load)) {
            return None;
        }
        let count = counted.emit(&mut self.function.at(shape.preheader));
        let mut b = self.function.at(if walk.loads.is_empty() { shape.preheader } else { shape.latch });
        let (first, distance) = (walk.start(&mut b), walk.step(&mut b));

        let numbers = [1, 0, width, may_own, is_whole.into()].map(|number| self.function.int(Type::I64, number.into()));
        let (iteration, start, step, span, place);
        if let Some(counter) = self.levels[depth].iteration {
            [start, step] = [first, distance].map(|value| self.fetch_after(of, value));
            let args = [&[start, self.fetch(count), step][..], &numbers].concat();
            (iteration, place) = (counter, self.levels[depth - 1].state.block);
            span = self.function.at(place).new_shadow(Op::Support(Routine::SharedSpan), &args);
        } else {
            (iteration, place, start, step) = (self.iteration_number(of), self.state().block, first, distance);
            let mut b = self.function.at(shape.preheader);
            let (memo, null) = (b.value(Op::Stack { size: 8, align: 8 }, &[], Type::Ptr), b.function.zero(Type::Ptr));
            b.effect(Op::Store(Access { space: Space::Any, ..Access::primal(8) }), &[memo, null]);
            span = self
                .b()
                .new_shadow(Op::Support(Routine::SameSpan), &[&[memo, start, count, step][..], &numbers].concat());
        }
        let mut b = self.function.at(place);
        let (is_own, dense) = (b.compare(Comparison::Eq, span, start), b.size(width));
        let is_dense = may_own == 0 || b.function.as_signed(distance) == Some(width);
        let step = if is_dense { dense } else { b.select(is_own, step, dense) };
        let mut b = self.b();
        let distance = b.arithmetic(IntOp::Mul, iteration, step);
        Some(b.offset(span, distance, 1))
    }

    /// Whether a load from a fixed address, or its shadow, gives the same in each iteration.
    fn gives_same(&mut self, load: Inst, of: Loop) -> bool {
        let (regions, Some(instance)) = (&self.whole.regions, self.instance) else { return false };
        let (analysis, instances) = (regions.analysis, &regions.analysis.flow.instances);
        let original = self.serves[load].or(Some(load).filter(|&it| instances.function(instance).insts.is_valid(it)));
        let header = self.cfg.loops[of].header;
        let changes = self.changes.entry(of).or_insert_with(|| regions.changes_in(instance, header));
        original.is_some_and(|it| analysis.stability.survives(&analysis.flow, instances.site(instance, it), changes))
    }

    /// Fetches what a value is when the loop ends.
    fn fetch_after(&mut self, of: Loop, mut value: Value) -> Value {
        if !self.cfg.is_invariant(self.function, value, of) {
            let shape = self.cfg.shape(self.function, of);
            self.function.edge_mut(shape.latch, shape.exit).args.push(value);
            value = self.function.add_param(shape.exit, self.function.ty(value));
        }
        self.fetch(value)
    }

    /// Counts the iterations of a loop that is reversed at once.
    fn iteration_number(&mut self, of: Loop) -> Value {
        let (latch, mut number) = (self.cfg.shape(self.function, of).latch, None);
        self.carry(of, Type::I64, |this, done| {
            this.function.at(latch).with_constant(IntOp::Add, *number.insert(done), 1)
        });
        number.expect("it was counted")
    }

    /// Changes the `fetched` operands of a matrix product that adds to a shared shadow.
    pub(super) fn redirect_product(&mut self, op: Op, args: &[Value], fetched: &mut [Value]) {
        let Op::CallStrided { float, strides: 2, .. } = op else { return };
        let only_adds = self.function.as_float(args[product::BETA]) == Some(1.0);
        let (Sharing::Iterations { may_own }, true) = (self.sharing[args[product::C]], only_adds) else { return };
        let (rows, columns, mut b) = (fetched[0], fetched[2], self.b());
        let [start, row, column] = [0, 1, 2].map(|part| fetched[product::C + part]);
        let [zero, one, width, may_own] = [0, 1, float.bytes(), may_own].map(|number| b.size(number));

        let is_by_columns = b.compare(Comparison::Eq, row, one);
        let ordered = |b: &mut Builder<'_>, x, y| [b.select(is_by_columns, y, x), b.select(is_by_columns, x, y)];
        let ([lines, count], [line, step]) = (ordered(&mut b, rows, columns), ordered(&mut b, row, column));
        let [line, step] = [line, step].map(|stride| b.arithmetic(IntOp::Mul, stride, width));
        let span =
            b.new_shadow(Op::Support(Routine::SharedSpan), &[start, count, step, lines, line, width, may_own, zero]);
        let (is_own, dense) = (b.compare(Comparison::Eq, span, start), ordered(&mut b, count, one));
        let matrix = [span, b.select(is_own, row, dense[0]), b.select(is_own, column, dense[1])];
        fetched[product::C..][..3].copy_from_slice(&matrix);
    }
}
