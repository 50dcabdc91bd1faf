//! Divides the memory that checkpoints use into tracked and external.

use super::{Checkpoints, Refusal};
use crate::analysis::Analysis;
use crate::analysis::accesses::Content;
use crate::analysis::fact::Object;
use crate::analysis::instances::{Node, Site};
use crate::analysis::memory::{Cell, Kind, Tick};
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
    /// Where a pointer to memory that checkpoints use may start.
    pub pointers: Words,
    /// Those may lie at any byte, as in a packed struct.
    pub is_packed: bool,
    pub shadow_pointers: Words,
}

/// Some of a block's words, as a pattern that repeats after `period` of them.
#[derive(Clone, Copy)]
pub struct Words {
    pub pattern: u64,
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

    /// A replay must write shadow pointers without the adjoints between them, which it can do only for a range that it
    /// need not log.
    pub(super) fn check_mixed_writes(&self, analysis: &Analysis<'_>, sites: &[Site<'_>]) -> Result<(), Refusal> {
        let is_inseparable = |&&site: &&Site<'_>| {
            let Some(write) = analysis.flow.write_at(site) else { return false };
            let target = analysis.touch(site, write.to, write.size);
            target.floats
                && match write.content {
                    Content::Value(_) => target.pointers,
                    Content::Copied(from) => {
                        analysis.touch(site, from, write.size).pointers && self.is_logged(analysis, from)
                    }
                    Content::Constant | Content::Poison => false,
                }
        };
        match sites.iter().find(is_inseparable) {
            Some(site) => Err(("one write under it mixes floats with pointers", site.place())),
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
            let shadow_pointers = shadow_pointers(analysis, object)
                .ok_or(("it uses a large value that mixes floats with pointers", place))?;
            let cells = &flow.memory.objects[object].cells;
            let holders = cells.iter().filter(|cell| cell.holds.objects().any(|it| used.contains(&it)));
            let is_packed = holders.clone().any(|cell| cell.at.divisor() % WORD != 0);
            let patterns = periods(cells).map(|period| Words::covering(holders.clone(), period));
            let pointers = patterns.min_by(|a, b| a.density().total_cmp(&b.density())).expect("64 is a period");
            self.tracked.insert(
                object,
                Tracked { is_written: written.contains(&object), pointers, is_packed, shadow_pointers },
            );
        }
        Ok(())
    }
}

impl Words {
    fn covering<'c>(cells: impl Iterator<Item = &'c Cell>, period: i64) -> Self {
        let words = cells.flat_map(|cell| {
            let (at, span) = (cell.at.within(0, i64::MAX).unwrap_or(Offsets::ZERO), period * WORD);
            let starts: Vec<i64> = match at.members(span) {
                Some(members) => members.collect(),
                None => (0..span)
                    .step_by(gcd(at.stride(), span) as usize)
                    .map(|step| at.min().unwrap_or(0) + step)
                    .collect(),
            };
            starts.into_iter().flat_map(|start| start / WORD..=(start + cell.size - 1) / WORD)
        });
        Words { pattern: words.fold(0, |pattern, word| pattern | 1 << (word % period)), period }
    }

    fn density(self) -> f64 {
        f64::from(self.pattern.count_ones()) / self.period as f64
    }
}

/// Those that are worth trying for an object with these cells.
fn periods(cells: &[Cell]) -> impl Iterator<Item = i64> {
    cells.iter().map(|cell| cell.at.stride() / WORD).chain([64]).filter(|period| (1..=64).contains(period))
}

/// A replay needs the shadow pointers as they were, beside adjoints as they are.
fn shadow_pointers(analysis: &Analysis<'_>, object: Object) -> Option<Words> {
    let (cells, activity) = (&analysis.flow.memory.objects[object].cells, &analysis.activity);
    if analysis.demotion_of(object).is_some() {
        return None;
    }
    periods(cells).find_map(|period| {
        let pointers = Words::covering(cells.iter().filter(|cell| activity.has_shadow(&cell.holds)), period);
        let floats = Words::covering(cells.iter().filter(|cell| activity.holds_floats(object, cell)), period);
        (pointers.pattern & floats.pattern == 0).then_some(pointers)
    })
}
