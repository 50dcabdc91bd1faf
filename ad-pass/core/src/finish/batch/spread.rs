//! Which values of a finished derivative differ between the directions of a batch: shadows and what comes of them.

use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Value(FuncId, Value),
    Returned(FuncId, usize),
    Saved(Channel, usize),
}

/// Whether the results say something of a shadow that holds for all directions alike.
pub fn only_inspects(data: &InstData) -> bool {
    match data.op {
        Op::Support(_) => !data.results.is_empty() && !data.makes_shadow,
        op => matches!(op, Op::CompareInts(_) | Op::Prefetch),
    }
}

pub fn per_direction(generated: &Generated) -> FxHashSet<Place> {
    let (mut pending, mut onward) = (Vec::new(), FxHashMap::<Place, Vec<Place>>::default());
    let mut link = |from: &[Place], to: &[Place]| {
        from.iter().zip(to).for_each(|(&from, &to)| onward.entry(from).or_default().push(to));
    };
    for (id, function) in &generated.functions {
        for block in function.reachable().into_iter().map(|block| &function.blocks[block]) {
            for data in block.insts.iter().map(|&inst| &function.insts[inst]) {
                let (args, results) = (values(id, &data.args), values(id, &data.results));
                match data.op {
                    _ if data.makes_shadow || data.op == Op::Support(Routine::LoopTangent) => pending.extend(results),
                    Op::CallGenerated(callee) => {
                        link(&args, &values(callee, generated.functions[callee].params()));
                        link(&returned(callee, results.len()), &results);
                    }
                    Op::Push { channel, .. } => link(&args, &saved(channel, args.len())),
                    Op::Pop(channel) => link(&saved(channel, results.len()), &results),
                    _ if only_inspects(data) => {}
                    _ => args.iter().for_each(|&arg| link(&[arg], &results)),
                }
            }
            for edge in &block.exit.edges {
                link(&values(id, &edge.args), &values(id, &function.blocks[edge.to].params));
            }
            if block.exit.kind == ExitKind::Return {
                link(&values(id, &block.exit.args), &returned(id, block.exit.args.len()));
            }
        }
    }
    let mut found = FxHashSet::default();
    while let Some(place) = pending.pop() {
        if found.insert(place) {
            pending.extend(onward.remove(&place).into_iter().flatten());
        }
    }
    found
}

pub fn values(function: FuncId, values: &[Value]) -> Vec<Place> {
    values.iter().map(|&value| Place::Value(function, value)).collect()
}

pub fn returned(function: FuncId, count: usize) -> Vec<Place> {
    (0..count).map(|index| Place::Returned(function, index)).collect()
}

pub fn saved(channel: Channel, count: usize) -> Vec<Place> {
    (0..count).map(|index| Place::Saved(channel, index)).collect()
}
