//! What a copy does to the floats in direct memory.

use super::accesses::Write;
use super::activity::Activity;
use super::fact::Object;
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::Kind;
use super::offsets::Offsets;
use crate::ir::{Op, Type};

/// The floats that a copy to direct memory overwrites, by where they lie in it.
pub fn floats_written(flow: &Flow<'_>, activity: &Activity, site: Site<'_>, write: Write) -> Vec<(Offsets, Type)> {
    let mut variation: Vec<(Offsets, Type)> = Vec::new();
    let mut has_pointers = false;
    for overlap in flow.memory.overlaps(&flow.facts[write.to], write.size, site.tick) {
        has_pointers |= activity.has_shadow(&overlap.cell.holds);
        if let Some(float) =
            overlap.cell.holds.variation.float().filter(|_| activity.holds_floats(overlap.object, overlap.cell))
            && !variation.contains(&(overlap.from, float))
        {
            variation.push((overlap.from, float));
        }
    }
    // Treating the gaps between floats of one type as floats too is harmless, and makes one loop of it.
    let joined = variation.iter().copied().reduce(|(all, float), (more, _)| (all.join(more), float));
    match joined {
        Some((all, float))
            if !has_pointers
                && variation.iter().all(|place| place.1 == float)
                && all.stride() % float.stride() == 0 =>
        {
            vec![(all, float)]
        }
        _ => variation,
    }
}

/// Whether the two ends of a copy may share bytes.
pub fn may_overlap(flow: &Flow<'_>, site: Site<'_>, to: Node, from: Node) -> bool {
    let is_caller = |object: Object| matches!(flow.memory.kind(object), Kind::Caller);
    matches!(site.data.op, Op::Copy { disjoint: false, .. })
        && flow.facts[to]
            .objects()
            .any(|a| flow.facts[from].objects().any(|b| a == b || (is_caller(a) && is_caller(b))))
}
