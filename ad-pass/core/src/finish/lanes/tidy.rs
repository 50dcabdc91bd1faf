//! Removes the parameters that always have one value, and what nothing uses.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// The variables of the loop at `header` count as used, if they change.
pub fn tidy(function: &mut Function, header: Block) {
    let blocks = function.reachable();
    loop {
        let same = trivial_params(function, &blocks);
        if same.is_empty() {
            break;
        }
        replace_uses(function, &same);
        retain_params(function, &blocks, |param| !same.contains_key(&param));
    }
    let is_used = used_values(function, &function.blocks[header].params);
    retain_params(function, &blocks, |param| is_used[param]);
    for &block in &blocks {
        let is_needed = |data: &InstData| has_effect(data.op) || data.results.iter().any(|&result| is_used[result]);
        function.blocks[block].insts.retain(|&inst| is_needed(&function.insts[inst]));
    }
}

fn has_effect(op: Op) -> bool {
    !(op.is_pure() || op.is_hint() || matches!(op, Op::Load(_)))
}

/// What the edges pass for each parameter.
fn incoming(function: &Function, blocks: &[Block]) -> SecondaryMap<Value, Values> {
    let mut incoming = SecondaryMap::<Value, Values>::new();
    for edge in blocks.iter().flat_map(|&block| function.all_edges(block)) {
        function.blocks[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
    }
    incoming
}

fn trivial_params(function: &Function, blocks: &[Block]) -> FxHashMap<Value, Value> {
    let (incoming, mut same) = (incoming(function, blocks), FxHashMap::default());
    for &param in blocks.iter().flat_map(|&block| &function.blocks[block].params) {
        let mut others = incoming[param].iter().map(|&arg| resolve(&same, arg)).filter(|&arg| arg != param);
        if let Some(first) = others.next().filter(|&first| others.all(|other| other == first)) {
            same.insert(param, first);
        }
    }
    same
}

fn resolve(same: &FxHashMap<Value, Value>, value: Value) -> Value {
    same.get(&value).map_or(value, |&other| resolve(same, other))
}

pub fn replace_uses(function: &mut Function, same: &FxHashMap<Value, Value>) {
    let exits = function.blocks.values_mut().map(|data| &mut data.exit);
    let in_exits = exits.flat_map(|exit| exit.args.iter_mut().chain(exit.edges.iter_mut().flat_map(|it| &mut it.args)));
    for arg in function.insts.values_mut().flat_map(|data| &mut data.args).chain(in_exits) {
        *arg = resolve(same, *arg);
    }
}

/// The entry keeps all its parameters.
fn retain_params(function: &mut Function, blocks: &[Block], is_kept: impl Fn(Value) -> bool) {
    for &block in blocks {
        let mut edges = std::mem::take(&mut function.blocks[block].exit.edges);
        for edge in &mut edges {
            let pairs = function.blocks[edge.to].params.iter().zip(&edge.args);
            edge.args = pairs.filter(|pair| is_kept(*pair.0)).map(|pair| *pair.1).collect();
        }
        function.blocks[block].exit.edges = edges;
    }
    blocks[1..].iter().for_each(|&block| function.blocks[block].params.retain(|&param| is_kept(param)));
}

/// Those that some effect or result depends on, or that are `kept`.
pub fn used_values(function: &Function, kept: &[Value]) -> SecondaryMap<Value, bool> {
    let blocks = function.reachable();
    let (incoming, mut pending) = (incoming(function, &blocks), kept.to_vec());
    pending.extend(blocks.iter().flat_map(|&block| &function.blocks[block].exit.args));
    pending.extend(function.reachable_insts().filter(|data| has_effect(data.op)).flat_map(|data| &data.args));
    let mut is_used = SecondaryMap::new();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_used[value], true) {
            pending.extend(function.def_inst(value).map_or(&incoming[value], |data| &data.args));
        }
    }
    is_used
}
