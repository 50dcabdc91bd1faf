//! Whether the derivatives of one loop's iterations are free of races.

use super::{IterationMemory, Objects, Schedule, Sharing};
use crate::analysis::fact::Object;
use crate::analysis::instances::{Instance, Node, Site};
use crate::analysis::memory::{ANY_SIZE, Kind};
use crate::analysis::regions::{Obstacle, check_plain};
use crate::analysis::uses::{Use, made_at, uses_at};
use crate::analysis::{Analysis, Form};
use crate::ir::parallel::{OUTPUT, PROMISE};
use crate::ir::*;
use crate::options::Planning;
use crate::report::forks::loop_runs_once;
use rustc_hash::FxHashSet;
use zymase_abi::request::promise::{ONLY_OUTPUT, THROUGH_OUTPUT};

/// A loop's body, with all that it calls.
pub(super) struct Region<'a, 'p> {
    analysis: &'a Analysis<'p>,
    instance: Instance,
    pub under: FxHashSet<Instance>,
    pub sites: Vec<Site<'p>>,
}

/// What an iteration may do to shadowed objects.
#[derive(Default)]
struct Accesses {
    made: Objects,
    /// Floats.
    read: Objects,
    /// Floats or pointers.
    written: Objects,
    freed: Objects,
    /// With atomic operations.
    locked: Objects,
    /// Whether it may wait for another iteration in any way.
    may_lock: bool,
}

const SLOW: Obstacle = "it uses the slow path";
const LOCKS: Obstacle = "iterations may pass active values to each other under a lock";

impl<'a, 'p> Region<'a, 'p> {
    pub fn new(analysis: &'a Analysis<'p>, instance: Instance) -> Self {
        let instances = &analysis.flow.instances;
        let under = instances.below(instances.all[instance].callees.values().next().copied());
        let sites = under.iter().flat_map(|&inner| instances.sites_of(inner)).collect();
        Region { analysis, instance, under, sites }
    }

    pub fn schedule(&self, is_forward: bool, planning: Planning) -> Result<(Schedule, IterationMemory), Obstacle> {
        let (analysis, flow) = (self.analysis, &self.analysis.flow);
        self.check_code()?;
        let accesses = self.accesses()?;
        let (promise, output) = self.promise();

        let older: Objects = accesses.written.difference(&accesses.made).copied().collect();
        let mut private = accesses.made.clone();
        if !loop_runs_once(&flow.instances, self.instance) {
            // What an earlier run has left behind is the same object.
            flow.memory.reach(older.iter().copied(), u32::MAX).iter().for_each(|kept| _ = private.remove(kept));
        }
        let exposed: Objects = accesses.written.difference(&private).copied().collect();
        let is_locked = flow.memory.reach(accesses.locked.difference(&private).copied(), u32::MAX);
        let is_guarded = match promise {
            Promise::None => accesses.may_lock && !exposed.is_empty(),
            _ => is_locked.iter().any(|object| exposed.contains(object)),
        };
        let may_write = flow.memory.reach(output.iter().copied(), u32::MAX);
        let is_promised = |object: &Object| match promise {
            Promise::None => true,
            Promise::Through => may_write.contains(object),
            Promise::Only => output.contains(object),
        };
        if is_guarded || !older.iter().all(is_promised) {
            return Err(LOCKS);
        }

        let is_confined = promise == Promise::Only;
        let is_own = |object: &Object| private.contains(object) || (is_confined && accesses.made.contains(object));
        if is_forward && !accesses.freed.iter().all(is_own) {
            return Err("an iteration may free active memory from before the loop");
        }
        // A C caller may have passed one buffer twice.
        let has_callers = |set: &Objects| set.iter().any(|&object| flow.memory.kind(object) == Kind::Caller);
        let may_reread = !exposed.is_disjoint(&accesses.read) || (has_callers(&exposed) && has_callers(&accesses.read));
        if !is_forward && !is_confined && may_reread {
            return Err(
                "an iteration reads and writes active memory that cannot be told from what all iterations read",
            );
        }

        let memory = IterationMemory { made: accesses.made, private, output };
        let schedule = match () {
            _ if is_forward => Schedule::Forward,
            _ if older.is_empty() && planning != Planning::Plain => Schedule::AtOnce,
            _ => Schedule::Taped,
        };
        for &site in
            self.sites.iter().filter(|&&site| matches!(flow.instances.primitive(site), Some(Primitive::Rule(_))))
        {
            let is_private = memory.sharing(analysis, site.arg(apply_rule::INPUTS)) == Sharing::Nobody;
            if schedule == Schedule::Taped || (schedule == Schedule::AtOnce && !is_private) {
                return Err(
                    "what a rule saves may not move to another thread, and the loop is not a sum of floats, or is in a batch",
                );
            }
        }
        Ok((schedule, memory))
    }

    fn check_code(&self) -> Result<(), Obstacle> {
        let (analysis, instances) = (self.analysis, &self.analysis.flow.instances);
        let mut others = instances.all.iter().filter(|(it, _)| *it != self.instance && !self.under.contains(it));
        if self.under.contains(&self.instance)
            || others.any(|(_, data)| data.callees.values().any(|callee| self.under.contains(callee)))
            || instances.shared
        {
            return Err("it is part of a recursion, or of a very large program");
        }
        self.sites.iter().try_for_each(|&site| check_plain(analysis, site))?;
        for &instance in self.under.iter().chain([&self.instance]) {
            for (value, data) in &instances.function(instance).values {
                let node = instances.node(instance, value);
                match analysis.form(node) {
                    Form::Shadow if analysis.activity.is_active(node) || data.ty.is_float() => return Err(SLOW),
                    Form::Tangents(Type::F80, _) => return Err("it computes in `long double`"),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn accesses(&self) -> Result<Accesses, Obstacle> {
        let (analysis, flow, mut all) = (self.analysis, &self.analysis.flow, Accesses::default());
        for &site in &self.sites {
            all.made.extend(made_at(analysis, site).filter(|&object| analysis.activity.is_shadowed(object)));
            for (object, kind) in uses_at(analysis, site) {
                all.read.extend((kind == Use::Read).then_some(object));
                all.written.extend((kind == Use::Write).then_some(object));
            }
            if let Some(write) = flow.write_at(site).filter(|it| analysis.touch(site, it.to, it.size).pointers) {
                all.written.extend(analysis.shadowed(write.to).filter(|&object| !flow.memory.is_frozen(object)));
            }
            let moved = || site.data.results.first().or(site.data.args.get(1)).map(|&value| site.function.ty(value));
            match site.data.op {
                op if op.frees() => {
                    all.freed.extend(analysis.shadowed(site.arg(0)));
                    if analysis.touch(site, site.arg(0), ANY_SIZE).keyed {
                        return Err(SLOW);
                    }
                }
                // A volatile float is no lock.
                Op::Load(access) | Op::Store(access) if !access.ordered || moved().is_some_and(Type::is_float) => {}
                Op::Load(_) | Op::Store(_) | Op::Foreign(Effect::Exchange) => {
                    all.locked.extend(analysis.shadowed(site.arg(0)));
                    all.may_lock = true;
                }
                Op::Foreign(Effect::Opaque(summary)) if summary.writes != Writes::Nothing => {
                    all.may_lock |= !flow.never_runs(site)
                }
                _ => {}
            }
        }
        if all.written.iter().any(|&object| flow.memory.is_keyed(object)) {
            return Err(SLOW);
        }
        if all.made.iter().chain(&all.freed).any(|&object| flow.memory.objects[object].is_caller_owned) {
            return Err("it allocates or frees memory that a C caller may have");
        }
        if all.read.iter().any(|&it| analysis.float_places(it).iter().any(|place| place.1 == Type::F80)) {
            return Err("it computes in `long double`");
        }
        Ok(all)
    }

    /// What the loop's call promises, and the objects that its output may be.
    fn promise(&self) -> (Promise, Objects) {
        let (analysis, instances) = (self.analysis, &self.analysis.flow.instances);
        let (caller, call) = instances.all[self.instance].caller.expect("a loop is not the root");
        let site = instances.site(caller, call);
        let output: Objects = analysis.shadowed(site.arg(OUTPUT)).collect();
        let has_pointers = |&object: &Object| {
            analysis.flow.memory.objects[object].cells.iter().any(|cell| analysis.activity.has_shadow(&cell.holds))
        };
        let promise = match site.function.as_bits(site.data.args[PROMISE]).and_then(|it| i32::try_from(it).ok()) {
            Some(THROUGH_OUTPUT) if output.iter().any(has_pointers) => Promise::Through,
            Some(THROUGH_OUTPUT | ONLY_OUTPUT) => Promise::Only,
            _ => Promise::None,
        };
        (promise, output)
    }
}

/// Whether nobody could tell if the loop ran twice: its iterations change only memory that they make.
pub fn can_repeat(analysis: &Analysis<'_>, instance: Instance) -> bool {
    let (flow, sites) = (&analysis.flow, Region::new(analysis, instance).sites);
    let made: Objects = sites.iter().flat_map(|&site| made_at(analysis, site)).collect();
    let is_made =
        |pointer: Node| flow.facts[pointer].objects().all(|it| made.contains(&it) || flow.memory.is_frozen(it));
    sites.iter().filter(|&&site| !flow.never_runs(site)).all(|&site| {
        let clobbers = flow.clobbers(site);
        flow.write_at(site).is_none_or(|write| is_made(write.to))
            && (!site.data.op.frees() || is_made(site.arg(0)))
            && site.data.op.summary().is_none_or(|it| it.sends.or(it.receives).is_none())
            && !clobbers.outside
            && clobbers.objects.iter().all(|object| made.contains(object))
    })
}

/// What an iteration may write, of the memory from before the loop.
#[derive(Clone, Copy, PartialEq)]
enum Promise {
    None,
    /// The output, and what that points to.
    Through,
    Only,
}
