//! Which objects an instruction makes, and what it does to their shadows.

use super::accesses::Content;
use super::fact::Object;
use super::instances::{Node, Site};
use super::memory::Kind;
use super::{Analysis, Form};

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Read,
    Write,
    ReadPointers,
    /// A copy of its shadow's bytes, which would take waiting adjoints along.
    Mirror,
}

pub fn made_at(analysis: &Analysis<'_>, site: Site<'_>) -> Option<Object> {
    let object = analysis.flow.instances.object(site)?;
    matches!(analysis.flow.memory.kind(object), Kind::Stack { .. } | Kind::Heap).then_some(object)
}

/// What an instruction does to shadowed objects.
pub fn uses_at(analysis: &Analysis<'_>, site: Site<'_>) -> Vec<(Object, Use)> {
    let (flow, mut uses) = (&analysis.flow, Vec::new());
    let mut note = |is_so: bool, pointer: Node, kind: Use| {
        let shadowed = analysis.shadowed(pointer).filter(|_| is_so);
        uses.extend(
            shadowed
                .filter(|&object| kind != Use::Write || !flow.memory.is_frozen(object))
                .map(|object| (object, kind)),
        );
    };
    if flow.read_at(site).is_some() {
        note(analysis.activity.is_active(site.result()), site.arg(0), Use::Read);
        note(analysis.form(site.result()) == Form::Shadow, site.arg(0), Use::ReadPointers);
    }
    if let Some(write) = flow.write_at(site) {
        let target = analysis.touch(site, write.to, write.size);
        note(target.floats || analysis.untyped.overwriting.contains(&site.place()), write.to, Use::Write);
        if let Content::Copied(from) = write.content {
            let source = analysis.touch(site, from, write.size);
            note(target.floats && source.floats, from, Use::Read);
            note(source.pointers, from, Use::ReadPointers);
            note(source.pointers && source.floats, from, Use::Mirror);
        }
    }
    if flow.applies_rule(site) {
        let reached = flow.reach_of_args(site, site.tick).into_iter().filter(|&it| analysis.activity.is_shadowed(it));
        uses.extend(reached.flat_map(|object| [Use::Read, Use::Write, Use::Mirror].map(|kind| (object, kind))));
    }
    uses
}
