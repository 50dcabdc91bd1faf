//! The forward flow through what has no body to read, and what such code may read and write.

use super::fact::{Fact, Marks, Object, Variation};
use super::flow::Flow;
use super::instances::{Node, Site};
use super::memory::{ANY_SIZE, Kind, Tick};
use super::offsets::Offsets;
use crate::ir::*;

/// What an instruction may write without the derivative's seeing it.
#[derive(Default)]
pub struct Clobbers {
    pub objects: Vec<Object>,
    pub outside: bool,
    /// It may keep pointers to those objects, which other such code can then write too.
    pub keeps: bool,
    /// It may write as late as the reverse sweep.
    pub in_reverse: bool,
}

/// Of a rule on arrays, whose first half only copies. Their first parameter leads to the rule's constants.
fn users_code(rule: RuleData) -> impl Iterator<Item = Origin> {
    rule.forward.into_iter().chain(rule.reverse.map(|[_, second]| second))
}

impl Flow<'_> {
    pub(super) fn foreign(&mut self, site: Site<'_>, effect: Effect) {
        match effect {
            Effect::Allocate { align, .. } => {
                let object = self.object_at(site, Kind::Heap);
                self.memory.objects[object].is_aligned = align.is_none();
                self.create_at(site, Kind::Heap);
            }
            Effect::Reallocate { .. } => {
                self.create_at(site, Kind::Heap);
                self.copy(site, site.result(), site.arg(0), ANY_SIZE);
            }
            Effect::Exchange => {
                let stored = site.arg(site.data.args.len() - 1);
                self.load(site);
                self.store(site, stored);
                // Its shadow is not stored, so the pointer may turn out to have none.
                if self.facts[stored].objects().any(|object| self.memory.has_layout(object)) {
                    self.changed |= self.memory.store(&self.facts[site.arg(0)], 8, &self.unknown(), site.tick);
                }
            }
            Effect::Discrete | Effect::LibraryValue | Effect::Free { .. } => {}
            Effect::Arithmetic => {
                let keeps_pointer =
                    site.data.results.first().is_some_and(|&value| site.function.ty(value) == Type::Ptr);
                let mut result = match site.args().next() {
                    Some(first) if keeps_pointer => self.facts[first].moved(Offsets::ANY),
                    _ => Fact::default(),
                };
                site.args().for_each(|arg| _ = result.join_variation(self.facts[arg].variation.seen_as(Type::Ptr)));
                site.results().for_each(|node| self.learn(node, &result));
            }
            Effect::Ruled(_) if self.is_ignored(site) => site.results().for_each(|it| self.learn(it, &self.unknown())),
            Effect::Ruled(_) if self.is_given_varying(site, site.tick) => {
                self.lend_operands(site);
                let floats = site.data.results.iter().filter(|&&value| site.function.ty(value).is_float());
                floats.for_each(|&value| self.learn(site.node(value), &Fact::varying(Variation::MIXED)));
            }
            Effect::Ruled(_) => {}
            Effect::Opaque(_) if self.never_runs(site) => {}
            Effect::Opaque(summary) => self.opaque(site, summary),
        }
    }

    fn opaque(&mut self, site: Site<'_>, summary: Summary) {
        let mut result = self.unknown();
        self.note_sent(site);
        match summary.carries {
            Carries::Nothing if summary.parses && self.parses_active(site) => result = Fact::varying(Variation::MIXED),
            Carries::Nothing => {}
            Carries::Text { sink } => {
                sink.into_iter().for_each(|sink| _ = result.join(&self.facts[site.arg(sink.into())].stopped()));
                self.spread_text(site, &mut result);
            }
            Carries::Bytes { strings, .. } => {
                result.marks = if strings == 0 { Marks::NONE } else { Marks::STRING };
                self.spread_text(site, &mut result);
            }
            Carries::Anything(_) if self.is_ignored(site) => {}
            Carries::Anything(_) => {
                // After a refusal only safety matters, and only a pointer's shadow can make the derivative unsafe.
                let is_refused = self.leaks(site);
                for object in self.reach_of_args(site, site.tick) {
                    let anywhere = Fact::pointing(object, Offsets::ANY);
                    self.changed |= self.memory.put(&anywhere, Offsets::ZERO, 1, &self.unknown(), site.tick);
                    if is_refused {
                        let cells = self.memory.objects[object].cells.iter();
                        let pointees: Vec<Object> = cells.flat_map(|cell| cell.holds.objects()).collect();
                        pointees.into_iter().for_each(|pointee| self.memory.objects[pointee].escaped = true);
                    } else {
                        self.memory.objects[object].escaped = true;
                        result.join(&anywhere);
                    }
                }
            }
        }
        if summary.result_size > 0 {
            let within = Offsets::between(0, i64::from(summary.result_size) - 1);
            self.changed |= self.memory.put(&self.facts[site.arg(0)], within, 1, &result, site.tick);
        }
        site.results().for_each(|node| self.learn(node, &result));
    }

    /// Whether this is a call to unknown code that a dispatcher never makes, or that an error takes the place of.
    pub fn never_runs(&self, site: Site<'_>) -> bool {
        let Some(summary) = site.data.op.summary() else { return false };
        // A call through a pointer may always panic, and any other is made so that the loss can run to its end.
        let stops = || {
            self.instances.program.stops_at_refusal
                || self.settled.is_none()
                || (summary.barrier() == Some(Barrier::Pointer) && summary.may_unwind)
        };
        self.is_never_dispatched(site) || (summary.barrier().is_some() && stops() && self.leaks(site))
    }

    /// Whether the user has said that this call has no bearing on derivatives.
    pub fn is_ignored(&self, site: Site<'_>) -> bool {
        self.instances.all[site.instance].is_inactive || site.data.op.barrier() == Some(Barrier::Inactive)
    }

    /// Whether this is a call whose rule may have work to do.
    pub fn applies_rule(&self, site: Site<'_>) -> bool {
        matches!(site.data.op, Op::Foreign(Effect::Ruled(_)))
            && !self.is_ignored(site)
            && self.is_given_varying(site, site.tick)
    }

    /// Whether code that we do not read could take a varying value with it.
    pub fn leaks(&self, site: Site<'_>) -> bool {
        let barrier = match site.data.op.summary().map(|summary| summary.carries) {
            _ if self.is_ignored(site) => return false,
            Some(Carries::Anything(barrier)) => barrier,
            Some(Carries::Bytes { strings, string_size }) => return self.copies_varying(site, strings, string_size),
            _ => return false,
        };
        let call = (self.instances.all[site.instance].function, site.inst);
        let known = self.settled.as_ref().and_then(|settled| settled.leaks.get(&call));
        let through_globals =
            known.map_or_else(|| self.settled.is_none() && self.can_name_varying_global(site), |it| it.through_globals);
        match barrier {
            Barrier::ReturnsTwice => true,
            _ if through_globals => true,
            _ if known.is_some_and(|leak| !leak.through_operands) => false,
            Barrier::Text if self.sent.contains(&Medium::Text) => true,
            Barrier::Thread { .. } if self.sent.contains(&Medium::Text) && self.is_given_own_text(site) => true,
            Barrier::Thread { outlives_call: true } => self.is_given_varying(site, Tick::MAX),
            // A spawn inside the loss answers for its own thread.
            Barrier::Join => self.is_varying_outside(site.arg(0), Tick::MAX),
            _ => self.is_given_varying(site, site.tick),
        }
    }

    /// Code that we cannot see may take its input from a global, or call back a function that does.
    pub(super) fn can_name_varying_global(&self, site: Site<'_>) -> bool {
        let Some(summary) = site.data.op.summary() else { return false };
        let least = match summary.barrier() {
            Some(Barrier::Pointer | Barrier::Callback | Barrier::Thread { .. }) => NamedBy::OwnFile,
            Some(Barrier::NoBody) if summary.calls_back == CallsBack::Anything => NamedBy::Callbacks,
            _ => return false,
        };
        let named = self.globals.iter().filter(|it| self.instances.program.globals[*it.0].named_by >= least);
        let reached = self.memory.reach(named.map(|(_, &object)| object), site.tick);
        reached.into_iter().any(|object| self.memory.varies(object, site.tick))
    }

    fn copies_varying(&self, site: Site<'_>, strings: u8, string_size: u8) -> bool {
        let (args, function) = (&site.data.args, site.function);
        let is_string = |index: usize| index < 8 && strings >> index & 1 != 0;
        let characters = |index: &usize| function.ty(args[*index]) == Type::Ptr && !is_string(*index);
        let size = |index: usize| match args.get(index + 1).map(|&next| function.ty(next)) {
            _ if is_string(index) => string_size.into(),
            Some(Type::I64) => self.size(site, index + 1),
            // Two such pointers are the ends of a range.
            _ if strings != 0 && (0..args.len()).filter(characters).count() > 1 => ANY_SIZE,
            _ => 1,
        };
        (0..args.len()).any(|index| {
            let mut operand = self.facts[site.arg(index)].clone();
            // Outside memory has no layout, so it would seem to vary everywhere.
            if is_string(index) || operand.marks.has(Marks::STRING) || function.ty(args[index]) != Type::Ptr {
                let is_ambiguous = self.is_outside(site.arg(index));
                operand.targets.retain(|target| self.memory.kind(target.object) != Kind::Outside);
                operand.variation = if is_ambiguous { Variation::NONE } else { operand.variation };
            }
            let is_pointer = function.ty(args[index]) == Type::Ptr;
            if is_pointer { self.memory.load(&operand, size(index), site.tick).variation } else { operand.variation }
                .vary()
        })
    }

    /// The one account of what opaque code and users' rules write.
    pub fn clobbers(&self, site: Site<'_>) -> Clobbers {
        let program = self.instances.program;
        let conduct = |function: Origin| program.conducts.get(&function);
        match (site.data.op, self.instances.primitive(site)) {
            _ if self.never_runs(site) => Clobbers::default(),
            (Op::Foreign(Effect::Opaque(summary)), _) => {
                let keeps = summary.writes == Writes::Anything;
                let objects = match summary.carries {
                    _ if keeps => self.reach_of_args(site, Tick::MAX),
                    _ if summary.writes == Writes::Counters => {
                        let operands = site.args().skip((summary.result_size > 0).into());
                        self.memory.reach(operands.flat_map(|arg| self.facts[arg].objects()), site.tick)
                    }
                    Carries::Text { sink: Some(sink) } => {
                        self.memory.reach(self.facts[site.arg(sink.into())].objects(), site.tick)
                    }
                    _ => Vec::new(),
                };
                Clobbers { objects, outside: summary.writes_outside, keeps, in_reverse: false }
            }
            (Op::Foreign(Effect::Ruled(rule)), _) => {
                let RuleData { arity, reverse, .. } = program.rules[rule];
                let writes = |second: &Conduct| {
                    second.writes_outside
                        || second.params.iter().take(arity).chain([&second.statics]).any(|it| it.may_change())
                };
                let in_reverse = reverse.is_some_and(|[_, second]| conduct(second).is_none_or(writes));
                Clobbers { objects: self.reach_of_args(site, Tick::MAX), outside: true, keeps: true, in_reverse }
            }
            (_, Some(Primitive::Rule(rule))) => {
                let halves = || users_code(program.rules[rule]).map(conduct);
                let outside = halves().any(|it| it.is_none_or(|it| it.writes_outside || it.statics.may_change()));
                let writes_state = halves().any(|it| it.is_none_or(|it| it.params[0].may_change()));
                let objects = if writes_state { self.shared_with_rule(site) } else { Vec::new() };
                Clobbers { objects, outside, keeps: false, in_reverse: true }
            }
            _ => Clobbers::default(),
        }
    }

    /// Whether a rule's own code changes something that the loss may read, so that it matters when that runs.
    pub fn rule_has_effects(&self, site: Site<'_>) -> bool {
        let Some(Primitive::Rule(rule)) = self.instances.primitive(site) else { return false };
        let program = self.instances.program;
        let conducts = users_code(program.rules[rule]).filter_map(|it| program.conducts.get(&it));
        conducts.flat_map(|it| [it.params[0], it.statics]).any(|it| it.writes == Writes::Anything)
    }

    /// The objects that a rule's copy of its constants shares with the loss.
    pub(super) fn shared_with_rule(&self, rule: Site<'_>) -> Vec<Object> {
        let insts = &rule.function.blocks[rule.data.block].insts;
        let before = insts.iter().rev().skip_while(|&&inst| inst != rule.inst).nth(1).expect("it is saved first");
        let saving = self.instances.site(rule.instance, *before);
        let (under, state) = (self.instances.under(saving), &self.facts[saving.arg(1)]);
        let is_copy = |object: &Object| {
            state.objects().any(|it| it == *object)
                || under.iter().any(|&it| self.instances.all[it].objects.values().any(|made| made == object))
        };
        self.memory.reach(state.objects(), Tick::MAX).into_iter().filter(|object| !is_copy(object)).collect()
    }

    pub fn is_outside(&self, pointer: Node) -> bool {
        self.facts[pointer].objects().any(|object| self.memory.kind(object) == Kind::Outside)
    }

    pub fn reach_of_args(&self, site: Site<'_>, now: Tick) -> Vec<Object> {
        self.memory.reach(site.args().flat_map(|arg| self.facts[arg].objects()), now)
    }

    /// Whether a call can get at a varying value through its operands.
    pub fn is_given_varying(&self, site: Site<'_>, now: Tick) -> bool {
        site.args().any(|arg| self.facts[arg].variation.vary())
            || self.reach_of_args(site, now).into_iter().any(|object| self.memory.varies(object, now))
    }
}
