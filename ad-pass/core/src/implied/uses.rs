//! Follows a test and a kink through one function, to see whether they meet.

use crate::ir::cfg::Cfg;
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many values are followed from one kink or test.
const MOST_FOLLOWED: usize = 512;
/// How many blocks may lie between a branch and a value that it chooses.
const MOST_BETWEEN: usize = 16;

#[derive(Clone, Copy)]
enum Use {
    Operand(Inst),
    /// On an edge from the block, to this parameter.
    Argument(Block, Value),
    Exit,
}

pub struct Uses<'f> {
    pub function: &'f Function,
    pub cfg: Cfg,
    of: FxHashMap<Value, Vec<Use>>,
}

impl<'f> Uses<'f> {
    pub fn new(function: &'f Function) -> Self {
        let (cfg, mut of) = (Cfg::new(function), FxHashMap::<_, Vec<_>>::default());
        for &block in &cfg.order {
            for &inst in &function.blocks[block].insts {
                function.insts[inst].args.iter().for_each(|&arg| of.entry(arg).or_default().push(Use::Operand(inst)));
            }
            function.blocks[block].exit.args.iter().for_each(|&arg| of.entry(arg).or_default().push(Use::Exit));
            for edge in &function.blocks[block].exit.edges {
                for (&arg, &param) in edge.args.iter().zip(&function.blocks[edge.to].params) {
                    of.entry(arg).or_default().push(Use::Argument(block, param));
                }
            }
        }
        Uses { function, cfg, of }
    }

    fn all(&self, value: Value) -> impl Iterator<Item = Use> {
        self.of.get(&value).into_iter().flatten().copied()
    }

    /// The values, and what follows from them through instructions that `pass` it on.
    fn reached_from(&self, start: &[Value], passes: impl Fn(&InstData) -> bool) -> FxHashSet<Value> {
        let mut pending = Vec::from_iter(start.iter().copied().filter(|&it| self.function.def_block(it).is_some()));
        let mut reached = FxHashSet::from_iter(pending.clone());
        while let Some(value) = pending.pop().filter(|_| reached.len() < MOST_FOLLOWED) {
            let next = self.all(value).filter_map(|user| match user {
                Use::Operand(inst) => {
                    Some(&self.function.insts[inst]).filter(|it| passes(it))?.results.first().copied()
                }
                Use::Exit => None,
                // The next iteration has another number.
                Use::Argument(_, param) => {
                    self.cfg.loop_with_header(self.function.def_block(param)?).is_none().then_some(param)
                }
            });
            pending.extend(next.filter(|&it| reached.insert(it)));
        }
        reached
    }

    /// False if the value is only compared, or something else already gives its derivative.
    pub fn may_pass_slope(&self, result: Value) -> bool {
        self.all(result).any(|user| match user {
            Use::Operand(inst) => match self.function.insts[inst] {
                InstData { op: Op::CompareFloats(_), .. } => false,
                InstData { op: Op::Math(Math::ValueOf, _), ref args, .. } => args[1] == result,
                _ => true,
            },
            Use::Argument(..) | Use::Exit => true,
        })
    }

    /// Whether anything that is computed from the values is stored, passed on or returned.
    pub fn is_more_than_compared(&self, values: &[Value]) -> bool {
        self.computed_from(values).into_iter().flat_map(|value| self.all(value)).any(|user| match user {
            Use::Operand(inst) => {
                !matches!(self.function.insts[inst].op, Op::Math(..) | Op::Select | Op::CompareFloats(_))
            }
            Use::Argument(..) | Use::Exit => true,
        })
    }

    pub fn decided_by(&self, test: Inst) -> FxHashSet<Value> {
        self.reached_from(&self.function.insts[test].results, |data| match data.op {
            Op::Math(..) => data.args.iter().filter(|&&arg| self.function.as_bits(arg).is_none()).count() == 1,
            op => matches!(op, Op::Int(..) | Op::CompareInts(_) | Op::Cast(_) | Op::Select),
        })
    }

    pub fn computed_from(&self, values: &[Value]) -> FxHashSet<Value> {
        self.reached_from(values, |data| data.results.first().is_some_and(|&it| self.function.ty(it).is_float()))
    }

    /// Whether one takes what the other gives, or arithmetic joins the two. The arms of a `match` only merge.
    pub fn are_combined(&self, first: &[Value], second: &[Value]) -> bool {
        let [of_first, of_second] = [first, second].map(|values| self.computed_from(values));
        let is_of_second = |value: &Value| of_second.contains(value) && !of_first.contains(value);
        let joins = |user: Use| {
            let Use::Operand(inst) = user else { return false };
            matches!(self.function.insts[inst].op, Op::Math(..))
                && self.function.insts[inst].args.iter().any(is_of_second)
        };
        first.iter().any(|value| of_second.contains(value))
            || second.iter().any(|value| of_first.contains(value))
            || of_first.difference(&of_second).flat_map(|&value| self.all(value)).any(joins)
    }

    /// Whether it is the exponent of a decay, as in `exp(-abs(x))`.
    pub fn is_exponent(&self, value: Value) -> bool {
        let scaled = self.reached_from(&[value], |data| matches!(data.op, Op::Math(Math::Neg | Math::Mul, _)));
        let mut users = scaled.into_iter().flat_map(|value| self.all(value));
        users.any(
            |user| matches!(user, Use::Operand(inst) if matches!(self.function.insts[inst].op, Op::Math(Math::Exp, _))),
        )
    }

    /// Where something that the test has decided chooses or multiplies something that is `computed`: the results.
    pub fn meetings(&self, test: Inst, decided: &FxHashSet<Value>, computed: &FxHashSet<Value>) -> Vec<Value> {
        let function = self.function;
        let branches = |block: Block| {
            function.blocks[block].exit.args.iter().any(|arg| decided.contains(arg))
                && self.cfg.live_edges(function, block).count() > 1
        };
        let is_chosen = |block: Block| {
            let parent = |&block: &Block| self.cfg.dominators.parent(block).filter(|&it| it != block);
            let mut above = std::iter::successors(Some(block), parent).take(MOST_BETWEEN);
            above.any(|block| matches!(self.cfg.preds[block][..], [pred] if branches(pred)))
        };
        let meets = &|value: Value, user: Use| match user {
            Use::Exit => false,
            Use::Argument(block, param) => (branches(block) || is_chosen(block)) && self.may_pass_slope(param),
            Use::Operand(inst) => {
                let InstData { op, args, results, block, .. } = &function.insts[inst];
                let factors = match op {
                    Op::CompareFloats(_) => return false,
                    Op::Select if !self.may_pass_slope(results[0]) => return false,
                    Op::Select => &args[..1],
                    Op::Math(Math::Mul | Math::Div | Math::Fma | Math::MulAdd, _) => &args[..2],
                    _ => &[],
                };
                inst == test || is_chosen(*block) || factors.iter().any(|it| *it != value && decided.contains(it))
            }
        };
        let result = |user: Use| match user {
            Use::Operand(inst) => function.insts[inst].results.first().or(function.insts[inst].args.last()).copied(),
            Use::Argument(_, param) => Some(param),
            Use::Exit => None,
        };
        let users = computed.iter().flat_map(|&value| self.all(value).filter(move |&user| meets(value, user)));
        users.filter_map(result).collect()
    }
}
