//! Keeps one of each set of generated functions that do the same.
//!
//! Each call site has its own instance of a callee, so a library's inner loop may be differentiated many times over.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::fmt::Write;
use std::hash::Hash;

/// Below this many instructions, what LLVM learns from separate zones is worth its time.
const SMALL: usize = 20_000;

fn without_zone(mut op: Op) -> Op {
    if let Op::Load(access) | Op::Store(access) | Op::Copy { access, .. } | Op::Fill(access) = &mut op {
        access.zone = None;
    }
    op
}

/// All that lowering makes of a function, apart from zones and which functions it calls; and then those.
fn describe(function: &Function) -> (String, Vec<FuncId>) {
    let (mut text, mut callees, mut channels) =
        (format!("{} {:?}", function.name, function.results), Vec::new(), FxHashMap::default());
    let values = |values: &[Value]| -> Vec<_> {
        let constant = |value| if let Def::Constant(it) = function.values[value].def { Some(it) } else { None };
        values.iter().map(|&value| (value, function.ty(value), constant(value))).collect()
    };
    for block in function.reachable() {
        let data = &function.blocks[block];
        _ = write!(text, "\n{block} {:?} {:?}", values(&data.params), data.hint.map(|hint| hint as u8));
        for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
            let mut op = without_zone(inst.op);
            match &mut op {
                Op::CallGenerated(callee) | Op::AddressOf(callee) => {
                    callees.push(std::mem::replace(callee, FuncId::from_u32(0)))
                }
                Op::Push { channel, .. }
                | Op::Pop(channel)
                | Op::PushBytes(channel)
                | Op::Claim(channel)
                | Op::PopBytes(channel) => {
                    let next = channels.len() as u32;
                    channel.id = *channels.entry(channel.id).or_insert(next);
                }
                _ => {}
            }
            _ = write!(text, "\n{op:?} {:?} {:?} {:?}", values(&inst.args), values(&inst.results), inst.origin);
            inst.unwind.iter().for_each(|edge| _ = write!(text, " {} {:?}", edge.to, values(&edge.args)));
        }
        _ = write!(text, "\n{:?} {:?}", data.exit.kind, values(&data.exit.args));
        data.exit.edges.iter().for_each(|edge| _ = write!(text, " {} {:?}", edge.to, values(&edge.args)));
    }
    (text, callees)
}

/// For each function, the first that has the same key.
fn firsts<Key: Eq + Hash>(keys: impl Iterator<Item = Key>) -> Vec<FuncId> {
    let mut seen = FxHashMap::default();
    (0..).zip(keys).map(|(index, key)| *seen.entry(key).or_insert(FuncId::from_u32(index))).collect()
}

/// `None` if there is little to gain. The result is only fit to be lowered for good: its channels no longer pair up.
pub fn merge_alike(generated: &Generated) -> Option<Generated> {
    if generated.functions.values().map(|function| function.insts.len()).sum::<usize>() < SMALL {
        return None;
    }
    let (texts, callees): (Vec<_>, Vec<_>) = generated.functions.values().map(describe).unzip();
    let mut kept = firsts(texts.into_iter());
    loop {
        let classes = |callees: &Vec<FuncId>| callees.iter().map(|it| kept[it.as_u32() as usize]).collect::<Vec<_>>();
        let refined = firsts(kept.iter().zip(callees.iter().map(classes)));
        if std::mem::replace(&mut kept, refined) == kept {
            break;
        }
    }
    let mut copies = SecondaryMap::<FuncId, usize>::new();
    kept.iter().for_each(|&first| copies[first] += 1);
    let mut merged = generated.clone();
    for (id, function) in merged.functions.iter_mut() {
        for inst in function.insts.values_mut() {
            inst.op = match inst.op {
                Op::CallGenerated(callee) => Op::CallGenerated(kept[callee.as_u32() as usize]),
                Op::AddressOf(callee) => Op::AddressOf(kept[callee.as_u32() as usize]),
                op if copies[id] > 1 => without_zone(op),
                op => op,
            };
        }
    }
    Some(merged)
}
