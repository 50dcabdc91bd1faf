//! Branches. A block runs under a test that some lane has reached it, with the blocks that it dominates inside that
//! test too. Where paths meet, each lane chooses the arguments of its own.
//!
//! ```text
//! if c { a = f() } else { a = g() }   =>   if any(c) { x = f() }; if any(!c) { y = g() }; a = select(c, x, y)
//! ```

use super::Widener;
use crate::finish::lanes::shapes::Shape;
use crate::ir::*;

/// An edge whose block has run, or has been passed over, and whose target has not.
pub struct Pending {
    to: Block,
    /// A mask if the target is divergent, and otherwise a boolean.
    is_taken: Value,
    /// The parts of each argument that is defined.
    args: Vec<Option<Values>>,
}

impl Widener<'_> {
    /// Runs a block and those that it dominates. Returns the edges that leave them.
    pub(super) fn run_from(&mut self, block: Block) -> Vec<Pending> {
        let (body, data) = (self.body, &self.old.blocks[block]);
        data.insts.iter().for_each(|&inst| self.instruction(inst));
        if block == body.shape.latch {
            return Vec::new();
        }
        let mut pending = if body.is_latch(block) { self.repeat_loop(&data.exit, block) } else { self.branch(block) };
        for &child in &body.order.children[block] {
            let ways_in = Vec::from_iter(pending.extract_if(.., |edge| edge.to == child));
            if body.is_latch(block) || body.cfg.always_leads(self.old, block, child) {
                self.enter(child, &ways_in);
                pending.extend(self.run_from(child));
            } else {
                pending.extend(self.run_if_reached(child, &ways_in));
            }
        }
        pending
    }

    fn run_if_reached(&mut self, block: Block, ways_in: &[Pending]) -> Vec<Pending> {
        let taken = ways_in.iter().map(|edge| edge.is_taken);
        let (mut is_reached, outer) =
            (taken.reduce(|a, b| self.b().arithmetic(IntOp::Or, a, b)).expect("it has a way in"), self.mask);
        if self.body.shapes.divergent.contains(&block) {
            self.mask = Some(is_reached);
            is_reached = self.any(is_reached);
        }
        let inside = self.function.new_block();
        let before = std::mem::replace(&mut self.block, inside);
        self.enter(block, ways_in);
        let mut pending = self.run_from(block);
        self.mask = outer;

        let (after, mut passed) = (self.function.new_block(), Vec::new());
        for edge in &mut pending {
            let is_inside = |function: &Function, part: Value| function.def_block(part).is_some_and(|it| it >= inside);
            for part in edge
                .args
                .iter_mut()
                .flatten()
                .flatten()
                .filter(|part| is_inside(&self.function, **part))
                .collect::<Vec<_>>()
                .into_iter()
                .chain([&mut edge.is_taken])
            {
                passed.push(std::mem::replace(part, self.function.add_param(after, self.function.ty(*part))));
            }
        }
        let zeros = passed.iter().map(|&value| self.function.zero(self.function.ty(value))).collect();
        self.function.blocks[before].exit = Exit::branch(is_reached, Edge::to(inside), Edge { to: after, args: zeros });
        self.go_to(after, passed);
        pending
    }

    /// Gives a block's parameters their values.
    fn enter(&mut self, block: Block, ways_in: &[Pending]) {
        let params = &self.old.blocks[block].params;
        for (at, &param) in params.iter().enumerate() {
            let mut given = ways_in.iter().filter_map(|edge| Some((edge.is_taken, edge.args[at].clone()?)));
            let first =
                given.next().map(|it| it.1).unwrap_or_else(|| self.undefined(self.old.ty(param), self.shape(param)));
            self.parts[param] = given.fold(first, |others, (is_taken, parts)| self.choose(is_taken, &parts, &others));
        }
        if self.body.cfg.loop_with_header(block).is_some() {
            let (header, mut args) = (self.function.new_block(), Vec::new());
            for part in params
                .iter()
                .flat_map(|&param| (0..self.parts[param].len()).map(move |at| (param, at)))
                .collect::<Vec<_>>()
            {
                let part = &mut self.parts[part.0][part.1];
                args.push(std::mem::replace(part, self.function.add_param(header, self.function.ty(*part))));
            }
            self.headers.insert(block, header);
            self.go_to(header, args);
        }
    }

    pub(super) fn choose(&mut self, condition: Value, if_true: &[Value], if_false: &[Value]) -> Values {
        if_true.iter().zip(if_false).map(|(&a, &b)| if a == b { a } else { self.b().select(condition, a, b) }).collect()
    }

    fn arguments(&mut self, edge: &Edge) -> Vec<Option<Values>> {
        let pairs = self.old.blocks[edge.to].params.iter().zip(&edge.args);
        pairs
            .map(|(&param, &arg)| (!self.old.is_undefined(arg)).then(|| self.convert(arg, self.shape(param))))
            .collect()
    }

    fn repeat_loop(&mut self, exit: &Exit, latch: Block) -> Vec<Pending> {
        let back = usize::from(!self.body.cfg.dominators.dominates(exit.edges[0].to, latch));
        let (edge, out, after) = (&exit.edges[back], &exit.edges[1 - back], self.function.new_block());
        let given = self.arguments(edge).into_iter().zip(&self.old.blocks[edge.to].params);
        let args = given
            .flat_map(|(parts, &param)| parts.unwrap_or_else(|| self.undefined(self.old.ty(param), self.shape(param))))
            .collect();
        let mut edges = [Edge { to: self.headers[&edge.to], args }, Edge::to(after)];
        edges.rotate_left(back);
        let ([if_true, if_false], test) = (edges, self.first(exit.args[0]));
        let data = &mut self.function.blocks[std::mem::replace(&mut self.block, after)];
        (data.exit, data.hint) = (Exit::branch(test, if_true, if_false), Some(LoopHint::NoVectors));
        vec![self.pending(out, None)]
    }

    /// The lanes that run take the edge where the `condition` holds, which is a boolean or a mask.
    fn pending(&mut self, edge: &Edge, condition: Option<Value>) -> Pending {
        let mut is_taken = condition.unwrap_or_else(|| self.function.int(Type::BOOL, 1));
        if self.body.shapes.divergent.contains(&edge.to) {
            if self.function.ty(is_taken) == Type::BOOL {
                is_taken = self.splat(is_taken);
            }
            is_taken = self.masked(is_taken);
        }
        Pending { to: edge.to, is_taken, args: self.arguments(edge) }
    }

    fn branch(&mut self, block: Block) -> Vec<Pending> {
        let (body, data) = (self.body, &self.old.blocks[block]);
        let [if_true, if_false] = &data.exit.edges[..] else { return vec![self.pending(&data.exit.edges[0], None)] };
        let condition = data.exit.args[0];
        if let Some(failing) = data.exit.edges.iter().position(|edge| body.cfg.is_dead_end(edge.to)) {
            if body.early.tests.iter().all(|test| test.block != block) {
                self.check(condition, failing == 0);
            }
            return vec![self.pending(&data.exit.edges[1 - failing], None)];
        }
        let holds = if body.shapes.splits(body, block) {
            self.vector(condition)
        } else {
            let fails = self.in_any_lane(condition, false);
            self.not(fails)
        };
        let fails = self.not(holds);
        vec![self.pending(if_true, Some(holds)), self.pending(if_false, Some(fails))]
    }

    /// A group in which a lane would panic is left to the scalar loop, which then does so in the right iteration.
    fn check(&mut self, condition: Value, failure: bool) {
        let Some((test, is_safe)) = self.is_safe_at_both_ends(condition, failure) else {
            let fails = self.in_any_lane(condition, failure);
            return self.leave_if(fails);
        };
        let [closer, after] = [(); 2].map(|()| self.function.new_block());
        let exit = Exit::branch(is_safe, Edge::to(after), Edge::to(closer));
        self.function.blocks[std::mem::replace(&mut self.block, closer)].exit = exit;
        let outside = self.parts[condition].clone();
        self.compute(test, super::values::Promises::Dropped);
        let fails = self.in_any_lane(condition, failure);
        self.leave_if(fails);
        self.parts[condition] = outside;
        self.go_to(after, Vec::new());
    }

    /// For an index that rises from lane to lane, two comparisons show that all are in bounds.
    fn is_safe_at_both_ends(&mut self, condition: Value, failure: bool) -> Option<(Inst, Value)> {
        use Comparison::*;
        let Def::Result(test) = self.old.values[condition].def else { return None };
        let InstData { op: Op::CompareInts(comparison @ (ULt | ULe | UGt | UGe)), ref args, .. } = self.old.insts[test]
        else {
            return None;
        };
        let index = match (self.shape(args[0]), self.shape(args[1])) {
            (Shape::Strided(_), Shape::Uniform) => args[0],
            (Shape::Uniform, Shape::Strided(_)) => args[1],
            _ => return None,
        };
        if self.old.ty(index) != Type::I64 {
            return None;
        }
        let (passes, ends) = (if failure { comparison.negated() } else { comparison }, [0, self.body.width - 1]);
        let [first, last] = ends.map(|at| [0, 1].map(|side| self.lane(args[side], at)));
        let (stride, side) = (self.stride(index), usize::from(index == args[1]));
        let mut b = self.b();
        let small = b.size(u32::MAX.into());
        let tests = [(passes, first), (passes, last), (ULe, [stride, small]), (ULe, [first[side], last[side]])];
        let tests = tests.map(|(comparison, [a, other])| b.compare(comparison, a, other));
        Some((test, tests.into_iter().reduce(|a, other| b.arithmetic(IntOp::And, a, other))?))
    }
}
