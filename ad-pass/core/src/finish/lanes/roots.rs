//! Which of a function's own blocks of memory each value may lead into, by following addresses from where they are made.

use crate::ir::cfg::Cfg;
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// The instruction that makes a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Root {
    Here(Inst),
    /// In the function that this one was cut out of.
    Outside(Inst),
}

#[derive(Clone, Default, PartialEq)]
pub struct Reach {
    pub roots: BTreeSet<Root>,
    /// It has roots, but may also lead elsewhere, or is computed from an address by more than an offset.
    pub is_mixed: bool,
}

pub struct Roots(SecondaryMap<Value, Reach>);

impl std::ops::Index<Value> for Roots {
    type Output = Reach;

    fn index(&self, value: Value) -> &Reach {
        &self.0[value]
    }
}

/// How a value is computed from others.
enum Step {
    Made(Inst),
    OneOf(Values),
    /// Either operand may be the address.
    Sum([Value; 2]),
    /// Only the first may be.
    Moved([Value; 2]),
    Difference([Value; 2]),
    Other(Values),
}

impl Roots {
    /// `given` is what is known of the function's parameters.
    pub fn of(function: &Function, given: Vec<(Value, Reach)>) -> Self {
        let (steps, mut roots) = (steps(function), Roots(SecondaryMap::new()));
        given.into_iter().for_each(|(param, reach)| roots.0[param] = reach);
        // Whether a value is mixed can be told only from the final roots.
        for finds_mixed in [false, true] {
            let mut changed = true;
            while std::mem::take(&mut changed) {
                for (value, step) in &steps {
                    let (mut reach, old) = (roots.after(function, step), &roots[*value]);
                    reach.roots.extend(&old.roots);
                    reach.is_mixed = finds_mixed && !reach.roots.is_empty() && (reach.is_mixed || old.is_mixed);
                    changed |= reach != *old;
                    roots.0[*value] = reach;
                }
            }
        }
        roots
    }

    fn after(&self, function: &Function, step: &Step) -> Reach {
        let has_roots = |value: Value| !self[value].roots.is_empty();
        let all = |values: &[Value]| values.iter().flat_map(|&value| self[value].roots.iter().copied()).collect();
        match *step {
            Step::Made(inst) => Reach { roots: [Root::Here(inst)].into(), is_mixed: false },
            Step::OneOf(ref values) => {
                // Null, or the address that an empty vector has.
                let leads_nowhere = |value| function.as_bits(value).is_some() || function.is_undefined(value);
                let is_foreign = |&value: &Value| self[value].is_mixed || !(has_roots(value) || leads_nowhere(value));
                Reach { roots: all(values), is_mixed: values.iter().any(is_foreign) }
            }
            Step::Sum([address, other] | [other, address]) if !has_roots(other) && has_roots(address) => {
                self[address].clone()
            }
            Step::Moved([address, other]) | Step::Difference([address, other])
                if !has_roots(other) && has_roots(address) =>
            {
                self[address].clone()
            }
            Step::Difference([a, b]) if self[a] == self[b] && !self[a].is_mixed => {
                Reach { is_mixed: true, ..Reach::default() }
            }
            Step::Sum(values) | Step::Moved(values) | Step::Difference(values) => {
                Reach { roots: all(&values), is_mixed: true }
            }
            Step::Other(ref values) => Reach { roots: all(values), is_mixed: true },
        }
    }

    /// The blocks that code may find by another way than these values, or that a panic may look into. What the
    /// instructions in `unchecked` blocks do is left out.
    pub fn escaping(
        &self,
        generated: &Generated,
        (function, cfg): (&Function, &Cfg),
        unchecked: impl Fn(Block) -> bool,
    ) -> FxHashSet<Root> {
        let mut escaped = Vec::new();
        for block in function.reachable().into_iter().filter(|&block| !unchecked(block)) {
            for data in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
                escaped.extend(match data.op {
                    op if op.is_pure() || op.is_hint() || matches!(op, Op::Foreign(Effect::Free { .. })) => &[],
                    Op::Support(Routine::Release) => &[],
                    _ if cfg.is_dead_end(block) => &data.args[..],
                    Op::Store(_) => &data.args[1..],
                    Op::Load(_) | Op::Copy { .. } | Op::Fill(_) | Op::LongSum(_) => &[],
                    Op::Push { .. } | Op::PushBytes(_) => &[],
                    Op::Support(Routine::NoteRange | Routine::WarnIfArgument) => &[],
                    Op::CallGenerated(callee) if only_moves_floats(&generated.functions[callee]) => &[],
                    _ => &data.args[..],
                });
            }
            escaped.extend(
                Some(&function.blocks[block].exit).filter(|it| it.edges.is_empty()).iter().flat_map(|it| &it.args),
            );
        }
        escaped.into_iter().flat_map(|value: Value| self[value].roots.iter().copied()).collect()
    }
}

fn only_moves_floats(function: &Function) -> bool {
    let is_plain = |data: &InstData| match data.op {
        Op::Store(_) => function.ty(data.args[1]).is_float(),
        op => op.is_pure() || matches!(op, Op::Load(_)),
    };
    function.results.is_empty() && function.reachable_insts().all(is_plain)
}

fn steps(function: &Function) -> Vec<(Value, Step)> {
    let (blocks, mut given) = (function.reachable(), FxHashMap::<Value, Values>::default());
    for edge in blocks.iter().flat_map(|&block| function.all_edges(block)) {
        function.blocks[edge.to]
            .params
            .iter()
            .zip(&edge.args)
            .for_each(|(&to, &arg)| given.entry(to).or_default().push(arg));
    }
    let mut pushed = FxHashMap::<(Channel, usize), Values>::default();
    for data in function.reachable_insts() {
        if let Op::Push { channel, .. } = data.op {
            data.args.iter().enumerate().for_each(|(at, &arg)| pushed.entry((channel, at)).or_default().push(arg));
        }
    }
    let mut steps = Vec::new();
    for data in blocks.iter().map(|&block| &function.blocks[block]) {
        steps.extend(data.params.iter().filter_map(|param| Some((*param, Step::OneOf(given.remove(param)?)))));
        for &inst in &data.insts {
            let InstData { op, ref args, ref results, .. } = function.insts[inst];
            let step = |at: usize| match op {
                Op::Stack { .. } | Op::Foreign(Effect::Allocate { .. }) => Some(Step::Made(inst)),
                Op::Support(Routine::Allocate | Routine::AllocateTransient) => Some(Step::Made(inst)),
                Op::PopBytes(_) => Some(Step::Made(inst)),
                Op::Pop(channel) => pushed.get(&(channel, at)).cloned().map(Step::OneOf),
                Op::Cast(Cast::Reinterpret | Cast::Freeze) => Some(Step::OneOf(args.clone())),
                Op::Int(IntOp::Mul, _) if function.as_bits(args[1]) == Some(1) => Some(Step::OneOf(args[..1].into())),
                Op::Select => Some(Step::OneOf(args[1..].into())),
                Op::Int(IntOp::Add, _) => Some(Step::Sum([args[0], args[1]])),
                Op::Int(IntOp::Sub, _) => Some(Step::Difference([args[0], args[1]])),
                Op::Offset { .. } => Some(Step::Moved([args[0], args[1]])),
                Op::CompareInts(_) => None,
                _ => op.is_pure().then(|| Step::Other(args.clone())),
            };
            steps.extend(results.iter().enumerate().filter_map(|(at, &result)| Some((result, step(at)?))));
        }
    }
    steps
}
