//! Divides the memory that checkpoints use into tracked and external.

use super::{Checkpoints, Refusal};
use crate::analysis::Analysis;
use crate::analysis::fact::Object;
use crate::analysis::instances::{Node, Site};
use crate::analysis::memory::{Kind, Tick};
use crate::analysis::offsets::{Offsets, gcd};
use crate::analysis::uses::made_at;
use crate::ir::*;
use rustc_hash::FxHashSet;

const WORD: i64 = 8;

/// What the support library must know of a tracked object's blocks.
#[derive(Clone, Copy)]
pub struct Tracked {
    /// From the first checkpoint on.
    pub is_written: bool,
    pub has_pointers: bool,
    /// Those may lie at any byte, as in a packed struct.
    pub is_packed: bool,
    /// Which words of its shadow are pointers, as a pattern that repeats after `period` words.
    pub shadow_pointers: u64,
    pub period: i64,
}

/// The pointers that an instruction reads through, and that it writes or frees through.
pub fn pointers_used(analysis: &Analysis<'_>, site: Site<'_>) -> [Option<Node>; 2] {
    let (first, written) = (site.args().next(), analysis.flow.write_at(site).map(|write| write.to));
    match site.data.op {
        Op::Copy { .. } | Op::Marker(Marker::Detach { .. } | Marker::Export) => [Some(site.arg(1)), first],
        Op::Foreign(Effect::Free { .. } | Effect::Reallocate { .. }) => [None, first],
        _ => [first.filter(|_| analysis.flow.read_at(site).is_some()), written],
    }
}

impl Checkpoints {
    /// Whether a read through the pointer may give something else by the time of the replay.
    pub fn is_logged(&self, analysis: &Analysis<'_>, pointer: Node) -> bool {
        let fact = &analysis.flow.facts[pointer];
        let may_change =
            |object| self.external.contains(&object) && analysis.stability.last_change[object] >= self.start;
        fact.targets.is_empty() || fact.objects().any(may_change)
    }

    /// Whether a replay must leave alone what the pointer points to.
    pub fn is_external(&self, analysis: &Analysis<'_>, pointer: Node) -> bool {
        let fact = &analysis.flow.facts[pointer];
        fact.targets.is_empty() || fact.objects().any(|object| self.external.contains(&object))
    }

    pub(super) fn find_external(&mut self, analysis: &Analysis<'_>, sites: &[Site<'_>]) -> Result<(), Refusal> {
        let (flow, memory) = (&analysis.flow, &analysis.flow.memory);
        let is_ours = |object| {
            matches!(memory.kind(object), Kind::Stack { .. } | Kind::Heap) && !analysis.stability.is_shared[object]
        };
        let mut pending: Vec<Object> = memory.objects.keys().filter(|&object| !is_ours(object)).collect();
        pending.extend(sites.iter().flat_map(|&site| flow.clobbers(site).objects));
        // One instruction cannot treat some of its targets in one way and some in the other.
        while !pending.is_empty() {
            self.external.extend(
                memory.reach(pending.drain(..), Tick::MAX).into_iter().filter(|&object| !memory.is_frozen(object)),
            );
            for &site in sites {
                let [read, written] = pointers_used(analysis, site);
                let mixed = [
                    read.filter(|&it| self.is_logged(analysis, it)),
                    written.filter(|&it| self.is_external(analysis, it)),
                ];
                let made = made_at(analysis, site).filter(|_| site.data.op.frees());
                let moved = made.filter(|_| mixed[1].is_some());
                let grown = made.filter(|made| self.external.contains(made)).and(written);
                let objects = mixed
                    .into_iter()
                    .chain([grown])
                    .flatten()
                    .flat_map(|pointer| flow.facts[pointer].objects())
                    .chain(moved);
                pending.extend(objects.filter(|object| !self.external.contains(object) && !memory.is_frozen(*object)));
            }
        }
        let escapes = |object: Object| self.external.contains(&object) && analysis.activity.is_shadowed(object);
        match sites.iter().find(|&&site| made_at(analysis, site).is_some_and(escapes)) {
            Some(site) => {
                Err(("active memory that is made under one is also seen from outside the loss", site.place()))
            }
            None => Ok(()),
        }
    }

    pub(super) fn find_tracked(
        &mut self,
        analysis: &Analysis<'_>,
        calls: &[Site<'_>],
        sites: &[Site<'_>],
    ) -> Result<(), Refusal> {
        let (flow, instances) = (&analysis.flow, &analysis.flow.instances);
        let pointers = sites.iter().flat_map(|&site| pointers_used(analysis, site)).flatten();
        let used: FxHashSet<Object> = pointers
            .flat_map(|pointer| flow.facts[pointer].objects())
            .chain(sites.iter().filter_map(|&site| made_at(analysis, site)))
            .filter(|object| !self.external.contains(object))
            .collect();
        let writes = instances.sites().filter(|site| site.tick >= self.start).flat_map(|site| {
            let written =
                pointers_used(analysis, site)[1].filter(|_| !matches!(site.data.op, Op::Foreign(Effect::Free { .. })));
            written.into_iter().flat_map(|pointer| flow.facts[pointer].objects()).chain(flow.clobbers(site).objects)
        });
        let written: FxHashSet<Object> = writes.collect();

        for site in instances.sites() {
            let Some(object) = made_at(analysis, site).filter(|object| used.contains(object)) else { continue };
            let place = site.place();
            match site.data.op {
                // The frames of a replay are its own, unless a checkpoint begins in them.
                Op::Stack { .. } => {
                    let callees = instances.below(Some(site.instance));
                    if !calls.iter().any(|call| callees.contains(&call.instance)) {
                        continue;
                    }
                }
                Op::Foreign(
                    Effect::Allocate { size: 0, align: Some(1), .. } | Effect::Reallocate { old_size: Some(_), .. },
                ) => {}
                _ => return Err(("it uses memory that is not from Rust's allocator", place)),
            }
            let (shadow_pointers, period) = shadow_pointers(analysis, object)
                .ok_or(("it uses a large value that mixes floats with pointers", place))?;
            let cells = flow.memory.objects[object].cells.iter();
            let mut pointers = cells.filter(|cell| cell.holds.objects().any(|it| used.contains(&it)));
            let has_pointers = pointers.clone().next().is_some();
            let is_packed = pointers.any(|cell| cell.at.divisor() % WORD != 0);
            self.tracked.insert(
                object,
                Tracked { is_written: written.contains(&object), has_pointers, is_packed, shadow_pointers, period },
            );
        }
        Ok(())
    }
}

/// A replay needs the shadow pointers as they were, beside adjoints as they are.
fn shadow_pointers(analysis: &Analysis<'_>, object: Object) -> Option<(u64, i64)> {
    let (cells, activity) = (&analysis.flow.memory.objects[object].cells, &analysis.activity);
    if analysis.demotion_of(object).is_some() {
        return None;
    }
    let words = |at: Offsets, size: i64, period: i64| {
        let (at, span) = (at.within(0, i64::MAX).unwrap_or(Offsets::ZERO), period * WORD);
        let starts: Vec<i64> = match at.members(span) {
            Some(members) => members.collect(),
            None => {
                (0..span).step_by(gcd(at.stride(), span) as usize).map(|step| at.min().unwrap_or(0) + step).collect()
            }
        };
        starts
            .into_iter()
            .flat_map(|start| start / WORD..=(start + size - 1) / WORD)
            .fold(0u64, |mask, word| mask | 1 << (word % period))
    };
    let periods =
        cells.iter().map(|cell| cell.at.stride() / WORD).chain([64]).filter(|period| (1..=64).contains(period));
    periods.into_iter().find_map(|period| {
        let (mut pointers, mut floats) = (0, 0);
        for cell in cells {
            pointers |= if activity.has_shadow(&cell.holds) { words(cell.at, cell.size, period) } else { 0 };
            floats |= if activity.holds_floats(object, cell) { words(cell.at, cell.size, period) } else { 0 };
        }
        (pointers & floats == 0).then_some((pointers, period))
    })
}
