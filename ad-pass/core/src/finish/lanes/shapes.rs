//! How each value differs between the lanes of a group, and where their paths may part.

use super::Obstacle;
use super::body::Body;
use super::extensions::commutes;
use super::sums::Variable;
use crate::ir::induction::{induction, inputs};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// The same in all lanes that run.
    Uniform,
    /// Each lane has that much more than the one before.
    Strided(Stride),
    Varying,
    /// A value of the sum that is this one of the loop's variables, which is kept as its terms.
    Terms(usize),
}

/// A constant, or that times a value that is the same in all iterations. It wraps as the value does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stride {
    pub constant: i64,
    pub factor: Option<Value>,
}

#[derive(Default)]
pub struct Shapes {
    of: SecondaryMap<Value, Option<Shape>>,
    /// Of what is pushed.
    pub channels: FxHashMap<(Channel, usize), Shape>,
    /// The blocks that only some of the lanes at their immediate dominator may reach by each edge.
    pub divergent: FxHashSet<Block>,
    /// Lengths that are taken to be uniform. A group in which they are not is left to the scalar loop.
    pub assumed: FxHashSet<Value>,
}

impl Shapes {
    pub fn find(body: &Body) -> Result<Self, Obstacle> {
        let (function, cfg, mut assumed) = (&body.function, &body.cfg, FxHashSet::default());
        loop {
            let mut shapes = Shapes { assumed, ..Shapes::default() };
            shapes.solve(body);
            let inner = cfg.loops.keys().rev().filter(|&of| of != body.of);
            let mut tests = inner.map(|of| function.blocks[cfg.shape(function, of).latch].exit.args[0]);
            let Some(test) = tests.rfind(|&test| !shapes.is_uniform(test)) else { return Ok(shapes) };
            let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
            if !shapes.find_lengths(body, test, &mut found, &mut seen) || found.is_empty() {
                return Err("a loop in it has a different length in each iteration");
            }
            assumed = shapes.assumed;
            assumed.extend(found);
        }
    }

    pub fn of(&self, value: Value) -> Shape {
        self.of[value].unwrap_or(Shape::Uniform)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.of(value) == Shape::Uniform
    }

    fn solve(&mut self, body: &Body) {
        let (function, cfg) = (&body.function, &body.cfg);
        for (index, (&param, variable)) in
            function.blocks[body.shape.header].params.iter().zip(&body.variables).enumerate()
        {
            match variable {
                Variable::Counter(counter) => {
                    self.of[param] = Some(
                        times(body, Stride { constant: counter.scale, factor: None }, counter.step)
                            .map_or(Shape::Varying, Shape::Strided),
                    )
                }
                Variable::AnyOrder => self.of[param] = Some(Shape::Varying),
                Variable::InOrder(sum) => {
                    sum.values.iter().for_each(|&value| self.of[value] = Some(Shape::Terms(index)))
                }
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.loops[body.of].blocks {
                if block != body.shape.header {
                    changed |= self.may_diverge(body, block) && self.divergent.insert(block);
                    for &param in &function.blocks[block].params {
                        changed |= self.raise(param, self.of_param(body, block, param));
                    }
                }
                for &inst in &function.blocks[block].insts {
                    changed |= self.update(body, inst);
                }
            }
        }
    }

    /// `None` while nothing is known.
    fn known(&self, body: &Body, value: Value) -> Option<Shape> {
        if body.cfg.is_invariant(&body.function, value, body.of) { Some(Shape::Uniform) } else { self.of[value] }
    }

    fn raise(&mut self, value: Value, shape: Option<Shape>) -> bool {
        let shape = match self.of[value] {
            Some(Shape::Terms(_)) => return false,
            _ if self.assumed.contains(&value) => Some(Shape::Uniform),
            old => old.into_iter().chain(shape).reduce(join),
        };
        std::mem::replace(&mut self.of[value], shape) != shape
    }

    /// Whether lanes may take different edges from a block.
    pub fn splits(&self, body: &Body, block: Block) -> bool {
        let data = &body.function.blocks[block];
        body.cfg.live_edges(&body.function, block).count() > 1 && !data.skips && !self.is_uniform(data.exit.args[0])
    }

    fn may_diverge(&self, body: &Body, block: Block) -> bool {
        let cfg = &body.cfg;
        let (above, mut seen) = (cfg.dominators.parent(block), FxHashSet::default());
        let mut pending =
            Vec::from_iter(cfg.preds[block].iter().copied().filter(|&it| !cfg.dominators.dominates(block, it)));
        while let Some(pred) = pending.pop() {
            if self.splits(body, pred) && !body.is_latch(pred) {
                return true;
            }
            if Some(pred) != above && seen.insert(pred) {
                pending.extend(&cfg.preds[pred]);
            }
        }
        false
    }

    fn of_param(&self, body: &Body, block: Block, param: Value) -> Option<Shape> {
        let function = &body.function;
        let at = function.blocks[block].params.iter().position(|&it| it == param)?;
        let mut preds = body.cfg.preds[block].clone();
        preds.dedup();
        let edges =
            preds.iter().flat_map(|&pred| function.blocks[pred].exit.edges.iter().map(move |edge| (pred, edge)));
        let given = Vec::from_iter(edges.filter(|it| it.1.to == block && !function.is_undefined(it.1.args[at])));
        let ways_in = given.iter().filter(|it| !body.cfg.dominators.dominates(block, it.0)).count();
        if ways_in > 1 && self.divergent.contains(&block) {
            return Some(Shape::Varying);
        }
        given
            .iter()
            .filter_map(|it| self.known(body, it.1.args[at]))
            .reduce(join)
            .or(given.is_empty().then_some(Shape::Uniform))
    }

    fn update(&mut self, body: &Body, inst: Inst) -> bool {
        let (data, mut changed) = (&body.function.insts[inst], false);
        if let Op::Push { channel, .. } = data.op {
            for (at, &arg) in data.args.iter().enumerate() {
                let old = self.channels.get(&(channel, at)).copied();
                let Some(shape) = old.into_iter().chain(self.known(body, arg)).reduce(join) else { continue };
                changed |= self.channels.insert((channel, at), shape) != Some(shape);
            }
        }
        let args: Option<Vec<Shape>> = data.args.iter().map(|&arg| self.known(body, arg)).collect();
        for (at, &result) in data.results.iter().enumerate() {
            let shape = match data.op {
                Op::Pop(channel) => self.channels.get(&(channel, at)).copied(),
                Op::Load(_) if body.memory.private.contains(&inst) => Some(Shape::Varying),
                _ => args.as_ref().map(|args| of_result(body, data, args)),
            };
            changed |= self.raise(result, shape);
        }
        changed
    }

    /// Looks for whole numbers that would make a value uniform if they were, and that a group can compare in time.
    fn find_lengths(&self, body: &Body, value: Value, found: &mut Vec<Value>, seen: &mut FxHashSet<Value>) -> bool {
        let (function, cfg) = (&body.function, &body.cfg);
        if self.is_uniform(value) || !seen.insert(value) {
            return true;
        }
        if self.of(value) != Shape::Varying || !matches!(function.ty(value), Type::Int(_)) {
            return false;
        }
        let sources = match function.values[value].def {
            Def::Result(inst) => match function.insts[inst] {
                InstData { block, .. }
                    if body.always_runs(block)
                        && body.order.undoable.contains(&inst)
                        && function.ty(value) != Type::BOOL =>
                {
                    found.push(value);
                    return true;
                }
                InstData { op: Op::Pop(_), .. } => body.pushed_for(value),
                InstData { op, ref args, .. } if op.is_pure() => args.clone(),
                _ => return false,
            },
            _ => inputs(function, cfg, value).collect(),
        };
        sources.into_iter().all(|source| self.find_lengths(body, source, found, seen))
    }
}

fn join(a: Shape, b: Shape) -> Shape {
    if a == b { a } else { Shape::Varying }
}

fn times(body: &Body, stride: Stride, factor: Value) -> Option<Stride> {
    match body.function.as_signed(factor) {
        Some(number) => Some(Stride { constant: stride.constant.checked_mul(number)?, ..stride }),
        None => {
            (stride.factor.is_none() && is_fixed(body, factor, 8)).then_some(Stride { factor: Some(factor), ..stride })
        }
    }
}

/// Whether a value is the same whenever it is computed. Nothing in the loop writes to memory that is not private.
fn is_fixed(body: &Body, value: Value, depth: u32) -> bool {
    let are_fixed = |values: &[Value]| depth > 0 && values.iter().all(|&it| is_fixed(body, it, depth - 1));
    match body.function.values[value].def {
        _ if body.cfg.is_invariant(&body.function, value, body.of) => true,
        Def::Result(inst) => match body.function.insts[inst] {
            InstData { op: Op::Load(access), ref args, .. } => {
                access.space == Space::Primal && !body.memory.private.contains(&inst) && are_fixed(args)
            }
            InstData { op: Op::Pop(_), .. } => matches!(body.pushed_for(value)[..], [pushed] if are_fixed(&[pushed])),
            InstData { op, ref args, .. } => op.is_pure() && are_fixed(args),
        },
        _ => false,
    }
}

fn of_result(body: &Body, data: &InstData, args: &[Shape]) -> Shape {
    use Shape::{Strided, Uniform, Varying};
    if args.iter().all(|&shape| shape == Uniform) {
        return Uniform;
    }
    let function = &body.function;
    let scaled = |stride: Stride, by: i64| Some(Stride { constant: stride.constant.checked_mul(by)?, ..stride });
    let plus = |by: i64| match args[..] {
        [Strided(a), Uniform] => Some(a),
        [Uniform, Strided(b)] => scaled(b, by),
        [Strided(a), Strided(b)] if a.factor == b.factor => {
            Some(Stride { constant: a.constant.checked_add(scaled(b, by)?.constant)?, ..a })
        }
        _ => None,
    };
    let stride = match (data.op, args) {
        (Op::Int(IntOp::Add, _) | Op::Int(IntOp::Or, Wrap { exact: true, .. }), _) => plus(1),
        (Op::Int(IntOp::Sub, _), _) => plus(-1),
        (Op::Offset { scale, .. }, _) if function.ty(data.args[1]) == Type::I64 => plus(scale),
        (Op::Int(IntOp::Mul, _), &[Strided(a), Uniform]) => times(body, a, data.args[1]),
        (Op::Int(IntOp::Mul, _), &[Uniform, Strided(b)]) => times(body, b, data.args[0]),
        (Op::Int(IntOp::Shl, _), &[Strided(a), Uniform]) => {
            function.as_bits(data.args[1]).filter(|&shift| shift < 32).and_then(|shift| scaled(a, 1 << shift))
        }
        (Op::Cast(Cast::Truncate), &[Strided(a)]) => Some(a),
        (Op::Cast(cast @ (Cast::ZeroExtend | Cast::SignExtend)), &[Strided(a)]) => {
            // Each lane is an iteration that the loop would run, so a counter that does not wrap has not.
            let counter =
                induction(function, &body.cfg, data.args[0]).filter(|it| it.of == body.of && commutes(cast, it.wrap));
            counter.and_then(|it| function.as_signed(it.step)).filter(|&step| step > 0).map(|_| a)
        }
        (Op::Cast(Cast::Reinterpret), &[Strided(a)]) if !function.ty(data.results[0]).is_float() => Some(a),
        _ => None,
    };
    stride.map_or(Varying, Strided)
}
