//! Which functions a call through a pointer may reach.

use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::{Kind, Tick};
use crate::ir::*;

impl Flow<'_> {
    /// Whether this is a dispatcher's call of code that we do not read, which its pointer never leads to.
    pub(super) fn is_never_dispatched(&self, site: Site<'_>) -> bool {
        match site.function.known_callees.iter().find(|known| known.0 == site.inst) {
            Some(&(_, global)) => {
                !self.pointer_targets(site).any(|kind| kind == Kind::Global(global))
                    && !self.calls_outside_with_varying(site)
            }
            None => site.function.dispatches() && site.data.op.barrier().is_some() && !self.may_call(site, None),
        }
    }

    fn pointer_targets(&self, dispatch: Site<'_>) -> impl Iterator<Item = Kind> {
        let pointer = dispatch.args().last().expect("it takes a pointer");
        self.facts[pointer].objects().map(|object| self.memory.kind(object))
    }

    /// The calls that pass varying values through a function pointer from outside the loss.
    pub fn varying_calls_outside(&self) -> impl Iterator<Item = Origin> + '_ {
        let calls = self.instances.sites().filter(|site| site.data.op.barrier() == Some(Barrier::Pointer));
        calls.filter(|&site| self.calls_outside_with_varying(site)).filter_map(|site| site.data.origin)
    }

    fn calls_outside_with_varying(&self, dispatch: Site<'_>) -> bool {
        // A dispatcher's last instruction is its call to unknown code.
        let last = dispatch.function.insts.keys().next_back().expect("it makes a call");
        let unknown = Site { tick: dispatch.tick, ..self.instances.site(dispatch.instance, last) };
        self.pointer_targets(dispatch).any(|kind| matches!(kind, Kind::Outside | Kind::Caller))
            // A vtable from outside goes with an object from outside. With any other it is really an integer in the
            // same place of an enum, as the length is in a `Result<Vec<f64>, Box<dyn Error>>`.
            && (!dispatch.function.drops() || self.is_varying_outside(dispatch.arg(0), dispatch.tick))
            // Only its code can show that it does not read a file.
            && (self.leaks(unknown) || (self.sent.contains(&Medium::File) && !dispatch.function.drops()))
    }

    /// Whether a pointer may lead to a varying value by way of memory from outside the loss.
    pub(super) fn is_varying_outside(&self, pointer: Node, now: Tick) -> bool {
        let outside =
            self.facts[pointer].objects().filter(|&it| matches!(self.memory.kind(it), Kind::Outside | Kind::Caller));
        self.memory.reach(outside, now).into_iter().any(|object| self.memory.varies(object, now))
    }

    /// Whether a dispatcher's pointer may be this function, or for `None`, one that we cannot read.
    /// A pointer from outside may be any, which is worth following only where it matters.
    pub(super) fn may_call(&self, dispatch: Site<'_>, function: Option<FuncId>) -> bool {
        let is_it = |kind: Kind| match kind {
            Kind::Global(global) if dispatch.function.known_callees.iter().any(|it| it.1 == global) => false,
            Kind::Global(global) => {
                matches!(self.instances.program.globals[global].kind, GlobalKind::Code(body) if body == function)
            }
            _ => function.is_none(),
        };
        self.pointer_targets(dispatch).any(is_it) || self.calls_outside_with_varying(dispatch)
    }
}
