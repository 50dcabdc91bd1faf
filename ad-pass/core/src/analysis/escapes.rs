//! The heap blocks that may end up in a duplicated argument, as when a vector grows. They become the caller's, and so
//! do their shadows.

use super::fact::Object;
use super::flow::Flow;
use super::memory::Kind;
use crate::ir::{Effect, Op};
use rustc_hash::FxHashSet;

impl Flow<'_> {
    pub(super) fn find_caller_owned(&mut self) {
        let memory = &mut self.memory;
        let mut pending: Vec<Object> = memory.objects.keys().filter(|&it| memory.kind(it) == Kind::Caller).collect();
        let mut seen = FxHashSet::default();
        while !pending.is_empty() {
            while let Some(object) = pending.pop() {
                if memory.has_layout(object) && seen.insert(object) {
                    let data = &mut memory.objects[object];
                    data.is_caller_owned = matches!(data.kind, Kind::Caller | Kind::Heap);
                    pending.extend(data.cells.iter().flat_map(|cell| cell.holds.objects()));
                }
            }
            // `realloc` must know which kind of block it is given.
            for site in self.instances.sites().filter(|it| matches!(it.data.op, Op::Foreign(Effect::Reallocate { .. })))
            {
                let old = &self.facts[site.arg(0)];
                if old.objects().any(|object| memory.objects[object].is_caller_owned) {
                    pending.extend(old.objects().filter(|&it| memory.has_layout(it) && !seen.contains(&it)));
                }
            }
        }
    }
}
