//! Replaces the tests that keep a zero tangent or adjoint zero by one test for a whole run of products.
//!
//! Such a test matters only where the plain product is NaN, and NaN passes through sums and products. So a run whose
//! results are all numbers is right as it is. Any other is computed again, with the tests.
//!
//! ```text
//! c = scale(a, p) + scale(b, q)   =>   c = a * p + b * q; if c is NaN { c = scale(a, p) + scale(b, q) }
//! ```

use crate::ir::cfg::{Cfg, Loop};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// The second copy of each run takes time to compile.
const MOST_INSTRUCTIONS: usize = 10_000;

/// Lanes are left alone: they have no registers to keep a run's operands in, and a test across them is dear.
pub fn test_once(function: &mut Function) {
    let has_tests = function.insts.values().any(|data| tests_in(data.op) > 0);
    if !has_tests || function.kind == FunctionKind::Lanes || function.insts.len() > MOST_INSTRUCTIONS {
        return;
    }
    let (cfg, mut uses) = (Cfg::new(function), SecondaryMap::<Value, u32>::new());
    for block in function.reachable() {
        let data = &function.blocks[block];
        let operands = data.insts.iter().flat_map(|&inst| &function.insts[inst].args).chain(&data.exit.args);
        operands.chain(function.all_edges(block).flat_map(|edge| &edge.args)).for_each(|&value| uses[value] += 1);
    }
    let vectorised = FxHashSet::from_iter(cfg.loops.keys().filter(|&of| may_be_vectorised(function, &cfg, of)));
    for &first in cfg.order.iter().filter(|&&it| cfg.innermost[it].is_none_or(|of| !vectorised.contains(&of))) {
        let (mut block, mut done) = (first, 0);
        while let Some(run) = Run::gather(function, block, done) {
            let results = run.results(function, &uses);
            let tests: usize = run.insts.iter().map(|&inst| tests_in(function.insts[inst].op)).sum();
            (block, done) = match 2 * tests >= results.len() + 3 && !results.is_empty() {
                true => (run.write_twice(function, block, &results), 0),
                false => (block, run.place + run.insts.len()),
            };
        }
    }
}

fn tests_in(op: Op) -> usize {
    match op {
        Op::Math(Math::Scale | Math::ScaleDown, _) => 1,
        Op::Math(Math::ScaleEither, _) => 2,
        _ => 0,
    }
}

/// A branch would keep LLVM from that.
fn may_be_vectorised(function: &Function, cfg: &Cfg, of: Loop) -> bool {
    let is_obstacle = |inst: Inst| {
        matches!(
            function.insts[inst].op,
            Op::Call(_) | Op::CallGenerated(_) | Op::CallRule(_) | Op::Support(_) | Op::Table { .. }
        )
    };
    let is_strict = |value: Value| {
        function.ty(value).is_float()
            && function.def_inst(value).is_some_and(|it| matches!(it.op, Op::Math(_, FastMath::STRICT)))
    };
    let header = cfg.loops[of].header;
    let mut passed = cfg.preds[header].iter().filter(|&&pred| cfg.contains(of, pred));
    cfg.is_innermost(of)
        && !cfg.insts_in(function, of).any(is_obstacle)
        && !passed.any(|&latch| function.edge(latch, header).args.iter().any(|&it| is_strict(it)))
}

/// Guarded products and what is computed from them, which lie together from `place` on in their block.
struct Run {
    place: usize,
    insts: Vec<Inst>,
}

impl Run {
    /// Of the first such product after `done` instructions. It moves later arithmetic up to make the run longer.
    fn gather(function: &mut Function, block: Block, done: usize) -> Option<Run> {
        let all = &function.blocks[block].insts;
        let first = done + all[done..].iter().position(|&inst| tests_in(function.insts[inst].op) > 0)?;
        let (mut before, mut run, mut after) = (all[..first].to_vec(), Vec::new(), Vec::new());
        let (mut in_run, mut late, mut only_shadows_change) = (FxHashSet::default(), FxHashSet::default(), true);
        for &inst in &all[first..] {
            let data = &function.insts[inst];
            let uses = |set: &FxHashSet<Value>| data.args.iter().any(|arg| set.contains(arg));
            let may_move_up = match data.op {
                Op::Int(op, _) => !op.divides(),
                Op::Load(access) => {
                    only_shadows_change && !access.ordered && matches!(access.space, Space::Primal | Space::Tape)
                }
                Op::Pop(_) => only_shadows_change,
                op => op.is_lanewise() || matches!(op, Op::Cast(_)),
            };
            if !uses(&late) && (tests_in(data.op) > 0 || (uses(&in_run) && passes_nan(data.op))) {
                in_run.extend(data.results.iter().copied());
                run.push(inst);
            } else if !uses(&in_run) && !uses(&late) && (after.is_empty() || may_move_up) {
                before.push(inst);
            } else {
                only_shadows_change &= data.op.is_pure()
                    || matches!(data.op, Op::Load(access) if !access.ordered)
                    || matches!(data.op, Op::Store(access) if access.space == Space::Shadow);
                late.extend(data.results.iter().copied());
                after.push(inst);
            }
        }
        let place = before.len();
        function.blocks[block].insts = [before, run.clone(), after].concat();
        Some(Run { place, insts: run })
    }

    /// Those that other code uses.
    fn results(&self, function: &Function, uses: &SecondaryMap<Value, u32>) -> Vec<Value> {
        let mut own = FxHashMap::<Value, u32>::default();
        self.insts
            .iter()
            .flat_map(|&inst| &function.insts[inst].args)
            .for_each(|&arg| *own.entry(arg).or_default() += 1);
        let all = self.insts.iter().map(|&inst| function.insts[inst].results[0]);
        all.filter(|result| uses[*result] > own.get(result).copied().unwrap_or(0)).collect()
    }

    /// Returns the block that follows, whose parameters the results become.
    fn write_twice(&self, function: &mut Function, block: Block, results: &[Value]) -> Block {
        let (rest, careful) = (function.split_before(self.insts[0]), function.new_block());
        function.blocks[rest].insts.drain(..self.insts.len());
        let [quick, again] = [block, careful].map(|to| {
            let copies = self.copy(&mut function.at(to), to == block);
            Vec::from_iter(results.iter().map(|result| copies[result]))
        });
        let is_right = are_numbers(&mut function.at(block), &quick);
        function.blocks[block].exit = Exit::branch(is_right, Edge { to: rest, args: quick }, Edge::to(careful));
        function.blocks[block].is_predictable = true;
        function.blocks[careful].exit = Exit::jump(rest, again);
        results.iter().for_each(|&result| function.values[result].def = Def::Param(rest));
        function.blocks[rest].params = results.to_vec();
        rest
    }

    fn copy(&self, b: &mut Builder<'_>, is_quick: bool) -> FxHashMap<Value, Value> {
        let mut copies = FxHashMap::default();
        for &inst in &self.insts {
            let InstData { mut op, ref args, ref results, mut origin, .. } = b.function.insts[inst];
            let (result, ty) = (results[0], b.ty(results[0]));
            let args = Values::from_iter(args.iter().map(|arg| copies.get(arg).copied().unwrap_or(*arg)));
            if is_quick && tests_in(op) > 0 {
                let math = if matches!(op, Op::Math(Math::ScaleDown, _)) { Math::Div } else { Math::Mul };
                (op, origin) = (Op::Math(math, FastMath::CONTRACT), None);
            }
            let copy = b.inst(op, &args, &[ty]);
            b.function.insts[copy].origin = origin;
            copies.insert(result, b.function.insts[copy].results[0]);
        }
        copies
    }
}

/// Whether a float operand that is NaN makes the result NaN, unless it is not chosen at all.
fn passes_nan(op: Op) -> bool {
    use Math::*;
    matches!(op, Op::Math(Add | Sub | Mul | Div | Neg | MulAdd, _) | Op::Select | Op::Cast(Cast::ResizeFloat))
}

fn are_numbers(b: &mut Builder<'_>, floats: &[Value]) -> Value {
    let (mut floats, mut all) = (floats.to_vec(), b.int(Type::BOOL, 1));
    while let Some(first) = floats.pop() {
        // One comparison tests two.
        let second = floats.pop_if(|it| b.ty(*it) == b.ty(first)).unwrap_or(first);
        let both = b.value(Op::CompareFloats(FloatComparison::UNORDERED.negated()), &[first, second], Type::BOOL);
        all = b.arithmetic(IntOp::And, all, both);
    }
    // The floats may be padding.
    b.value(Op::Cast(Cast::Freeze), &[all], Type::BOOL)
}
