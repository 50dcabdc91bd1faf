//! The forward flow through what has no body to read: foreign instructions and markers.

use super::fact::{Fact, Lanes, Object};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::{ANY_SIZE, Kind, Tick};
use super::offsets::Offsets;
use crate::ir::*;

impl Flow<'_> {
    pub(super) fn foreign(&mut self, site: Site<'_>, effect: Effect) {
        if self.never_runs(site) {
            return;
        }
        let mut result = self.unknown();
        match effect {
            Effect::Allocate { align, .. } => {
                let object = self.object_at(site, Kind::Heap);
                self.memory.objects[object].is_aligned = align.is_none();
                return self.create_at(site, Kind::Heap);
            }
            Effect::Reallocate { .. } => {
                self.create_at(site, Kind::Heap);
                return self.copy(site, site.result(), site.arg(0), ANY_SIZE);
            }
            Effect::Exchange => {
                self.load(site);
                return self.store(site, site.arg(site.data.args.len() - 1));
            }
            Effect::Discrete | Effect::Free { .. } => return,
            Effect::Arithmetic => {
                let keeps_pointer =
                    site.data.results.first().is_some_and(|&value| site.function.ty(value) == Type::Ptr);
                result = match site.args().next() {
                    Some(first) if keeps_pointer => self.facts[first].moved(Offsets::ANY),
                    _ => Fact::default(),
                };
                site.args().for_each(|arg| _ = result.join_lanes(self.facts[arg].lanes.seen_as(Type::Ptr)));
            }
            Effect::Inert { result_size } | Effect::Format { result_size } => {
                self.fill_result(site, result_size, &result)
            }
            Effect::Parse { result_size } => {
                if self.formats_varying() {
                    result = Fact::varying(Lanes::MIXED);
                }
                self.fill_result(site, result_size, &result);
            }
            Effect::Unknown(_) | Effect::Ruled(_) if self.is_ignored(site) => {}
            Effect::Ruled(_) => {
                if self.is_given_varying(site, site.tick) {
                    self.lend_operands(site);
                    let floats = site.data.results.iter().filter(|&&value| site.function.ty(value).is_float());
                    floats.for_each(|&value| self.learn(site.node(value), &Fact::varying(Lanes::MIXED)));
                }
                return;
            }
            Effect::Unknown(_) => {
                for object in self.reach_of_args(site, site.tick) {
                    let anywhere = Fact::pointing(object, Offsets::ANY);
                    self.changed |= self.memory.put(&anywhere, Offsets::ZERO, 1, &self.unknown(), site.tick);
                    self.memory.objects[object].escaped = true;
                    result.join(&anywhere);
                }
            }
            Effect::Harmless | Effect::Wait => {}
        }
        site.results().for_each(|node| self.learn(node, &result));
    }

    fn fill_result(&mut self, site: Site<'_>, size: u32, holds: &Fact) {
        if size > 0 {
            self.changed |= self.memory.put(
                &self.facts[site.arg(0)],
                Offsets::between(0, i64::from(size) - 1),
                1,
                holds,
                site.tick,
            );
        }
    }

    /// Whether this is a call to unknown code that is refused before it starts, or that a dispatcher never makes.
    pub fn never_runs(&self, site: Site<'_>) -> bool {
        matches!(site.data.op, Op::Foreign(Effect::Unknown(_)))
            && (self.leaks(site) || (site.function.dispatches && !self.may_call(site, None)))
    }

    /// Whether the user has said that this call has no bearing on derivatives.
    fn is_ignored(&self, site: Site<'_>) -> bool {
        self.instances.all[site.instance].is_inactive || site.data.op == Op::Foreign(Effect::Unknown(Barrier::Inactive))
    }

    /// Whether this is a call whose rule may have work to do.
    pub fn applies_rule(&self, site: Site<'_>) -> bool {
        matches!(site.data.op, Op::Foreign(Effect::Ruled(_)))
            && !self.is_ignored(site)
            && self.is_given_varying(site, site.tick)
    }

    /// Whether unknown code could get at a varying value.
    pub fn leaks(&self, site: Site<'_>) -> bool {
        let call = (self.instances.all[site.instance].function, site.inst);
        let known = self.leaking.as_ref().and_then(|leaking| leaking.get(&call));
        match site.data.op {
            _ if self.is_ignored(site) => false,
            Op::Foreign(Effect::Unknown(Barrier::ReturnsTwice)) => true,
            _ if known.map_or_else(
                || self.leaking.is_none() && self.can_name_varying_global(site),
                |it| it.through_globals,
            ) =>
            {
                true
            }
            _ if known.is_some_and(|leak| !leak.through_operands) => false,
            Op::Foreign(Effect::Unknown(Barrier::Text)) if self.formats_varying() => true,
            Op::Foreign(Effect::Unknown(Barrier::Thread { lasting: true })) => self.is_given_varying(site, Tick::MAX),
            // A spawn inside the loss answers for its own thread.
            Op::Foreign(Effect::Unknown(Barrier::Join)) => self.is_varying_outside(site.arg(0), Tick::MAX),
            _ => self.is_given_varying(site, site.tick),
        }
    }

    fn pointer_targets(&self, dispatch: Site<'_>) -> impl Iterator<Item = Kind> {
        let pointer = dispatch.args().last().expect("it takes a pointer");
        self.facts[pointer].objects().map(|object| self.memory.kind(object))
    }

    /// The calls that pass varying values through a function pointer from outside the loss.
    pub fn varying_calls_outside(&self) -> impl Iterator<Item = Origin> + '_ {
        let calls =
            self.instances.sites().filter(|site| site.data.op == Op::Foreign(Effect::Unknown(Barrier::Pointer)));
        calls.filter(|&site| self.calls_outside_with_varying(site)).filter_map(|site| site.data.origin)
    }

    fn calls_outside_with_varying(&self, dispatch: Site<'_>) -> bool {
        // A dispatcher's last instruction is its call to unknown code.
        let last = dispatch.function.insts.keys().next_back().expect("it makes a call");
        let unknown = Site { tick: dispatch.tick, ..self.instances.site(dispatch.instance, last) };
        self.pointer_targets(dispatch).any(|kind| matches!(kind, Kind::Outside | Kind::Caller))
            // A vtable from outside goes with an object from outside. With any other it is really an integer in the
            // same place of an enum, as the length is in a `Result<Vec<f64>, Box<dyn Error>>`.
            && (!dispatch.function.drops || self.is_varying_outside(dispatch.arg(0), dispatch.tick))
            && self.leaks(unknown)
    }

    /// Whether a pointer may lead to a varying value by way of memory from outside the loss.
    fn is_varying_outside(&self, pointer: Node, now: Tick) -> bool {
        let outside =
            self.facts[pointer].objects().filter(|&it| matches!(self.memory.kind(it), Kind::Outside | Kind::Caller));
        self.memory.reach(outside, now).into_iter().any(|object| self.memory.varies(object, now))
    }

    /// Whether a dispatcher's pointer may be this function, or for `None`, one that we cannot read.
    /// A pointer from outside may be any, which is worth following only where it matters.
    pub(super) fn may_call(&self, dispatch: Site<'_>, function: Option<FuncId>) -> bool {
        let is_it = |kind: Kind| match kind {
            Kind::Global(global) => {
                matches!(self.instances.program.globals[global].kind, GlobalKind::Code(body) if body == function)
            }
            _ => function.is_none(),
        };
        self.pointer_targets(dispatch).any(is_it) || self.calls_outside_with_varying(dispatch)
    }

    fn formats_varying(&self) -> bool {
        self.instances.sites().any(|site| {
            matches!(site.data.op, Op::Foreign(Effect::Format { .. })) && self.is_given_varying(site, site.tick)
        })
    }

    pub fn reach_of_args(&self, site: Site<'_>, now: Tick) -> Vec<Object> {
        self.memory.reach(site.args().flat_map(|arg| self.facts[arg].objects()), now)
    }

    /// Whether a call can get at a varying value through its operands.
    pub fn is_given_varying(&self, site: Site<'_>, now: Tick) -> bool {
        site.args().any(|arg| self.facts[arg].lanes.vary())
            || self.reach_of_args(site, now).into_iter().any(|object| self.memory.varies(object, now))
    }

    pub(super) fn marker(&mut self, site: Site<'_>, marker: Marker) {
        match marker {
            Marker::Input | Marker::Anchor => self.learn(site.result(), &Fact::varying(Lanes::MIXED)),
            Marker::Bind(float) => self.create_at(site, Kind::Bound(float)),
            Marker::Duplicate => {
                self.create_at(site, Kind::Caller);
                self.declare_pointee(site);
            }
            Marker::Graft => self.learn(site.result(), &self.facts[site.arg(1)].clone()),
            Marker::Detach => {
                // The copy's pointers lead to a constant twin of what the original's lead to.
                let sources = self.detached_from(site);
                if sources.is_empty() {
                    return;
                }
                let mut holds = Fact::pointing(self.object_at(site, Kind::Outside), Offsets::ANY);
                for object in sources.into_iter().filter(|&object| matches!(self.memory.kind(object), Kind::Global(_)))
                {
                    holds.join(&Fact::pointing(object, Offsets::ANY));
                }
                let within = Offsets::between(0, self.size(site, 2).saturating_sub(1));
                self.changed |= self.memory.put(&self.facts[site.arg(0)], within, 1, &holds, site.tick);
            }
            Marker::SavedBytes
            | Marker::Trim
            | Marker::Constant
            | Marker::Levels
            | Marker::Varies
            | Marker::Mode
            | Marker::Output
            | Marker::Seed
            | Marker::Export
            | Marker::Attach => {}
        }
    }

    /// The answer to `__zymase_varies`.
    pub fn bytes_vary(&self, site: Site<'_>) -> bool {
        let size = self.size(site, 1);
        size > 0 && self.memory.load(&self.facts[site.arg(0)], size, site.tick).lanes.vary()
    }

    /// The objects that the value given to `detach` leads to.
    pub fn detached_from(&self, site: Site<'_>) -> Vec<Object> {
        let value = self.memory.load(&self.facts[site.arg(1)], self.size(site, 2), site.tick);
        self.memory.reach(value.objects(), site.tick)
    }
}
