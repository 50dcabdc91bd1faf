//! Decides which parallel loops keep their threads in the derivative, and which shadows their iterations share.
//!
//! What iterations read together, their reverses would add to together. Those adjoints go to the support library
//! instead, which adds them when the loop has been reversed. That is right unless the same iteration has written the
//! float, since the reverse of a write takes the adjoint. So an iteration must be able to tell the memory that it
//! writes from the rest.

mod region;

use crate::analysis::Analysis;
use crate::analysis::fact::Object;
use crate::analysis::instances::{Instance, Node};
use crate::analysis::memory::Kind;
use crate::analysis::regions::Obstacle;
use crate::ir::mode::{Direction, Mode};
use crate::ir::{FunctionKind, Marker, Op};
use crate::options::{Options, Planning, Processor};
use crate::schedule::checkpoints::Checkpoints;
use region::Region;
pub use region::can_repeat;
use rustc_hash::{FxHashMap, FxHashSet};
use zymase_abi::support::may_own;

type Objects = FxHashSet<Object>;

#[derive(Clone, Copy, PartialEq)]
pub enum Schedule {
    Forward,
    /// Each iteration is reversed as it ends, since only its result has a derivative.
    AtOnce,
    Taped,
}

/// Who else may add to a shadow.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Sharing {
    #[default]
    Nobody,
    /// Other iterations, unless the support library finds that this one owns it, in one of the ways of [`may_own`].
    Iterations { may_own: i64 },
}

impl Sharing {
    pub const UNKNOWN: Sharing = Sharing::Iterations { may_own: may_own::EITHER as i64 };

    /// The `may_own` with which a GPU's support library adds to a long sum in `f32`.
    pub fn as_long_sum(self) -> i64 {
        match self {
            Sharing::Nobody => (may_own::SURELY | may_own::IS_LONG) as i64,
            Sharing::Iterations { may_own: 0 } => 0,
            Sharing::Iterations { may_own } => may_own | may_own::IS_LONG as i64,
        }
    }
}

#[derive(Default)]
pub struct Loops {
    schedules: FxHashMap<Instance, Result<Schedule, Obstacle>>,
    memories: Vec<IterationMemory>,
    /// In reverse mode, the innermost loop that runs an instance on threads.
    around: FxHashMap<Instance, usize>,
    /// Set if the whole reverse sweep runs on each thread of a GPU.
    device: Option<BoundShadows>,
}

/// Where the shadows are that the request binds.
#[derive(Clone, Copy, PartialEq)]
enum BoundShadows {
    Shared,
    /// They may also be on a thread's stack.
    Anywhere,
}

/// The shadowed objects that an iteration may have to itself.
struct IterationMemory {
    made: Objects,
    /// Those of which it can meet no block but its own.
    private: Objects,
    output: Objects,
}

impl IterationMemory {
    fn sharing(&self, analysis: &Analysis<'_>, pointer: Node) -> Sharing {
        let objects = || analysis.shadowed(pointer);
        if objects().all(|object| self.private.contains(&object)) {
            return Sharing::Nobody;
        }
        let flag_for = |set: &Objects, flag| if objects().any(|object| set.contains(&object)) { flag } else { 0 };
        Sharing::Iterations {
            may_own: (flag_for(&self.output, may_own::OUTPUT) | flag_for(&self.made, may_own::MADE)) as i64,
        }
    }
}

impl Loops {
    pub fn find(analysis: &Analysis<'_>, checkpoints: &Checkpoints, mode: Mode, options: Options) -> Self {
        let (instances, mut loops) = (&analysis.flow.instances, Loops::default());
        if options.processor != Processor::Cpu && !mode.is_forward() {
            let is_promised = instances.sites().any(|site| site.data.op == Op::Marker(Marker::SharedShadows));
            loops.device = Some(if is_promised { BoundShadows::Shared } else { BoundShadows::Anywhere });
        }
        // A loop comes before those inside it.
        for instance in
            instances.all.keys().filter(|&instance| instances.function(instance).kind == FunctionKind::ParallelLoop)
        {
            let region = Region::new(analysis, instance);
            // At once, a batch seeds only its first direction, and relies on the others to stay zero.
            let may_lose_zeros =
                options.tuning.fast_math || region.sites.iter().any(|&it| analysis.flow.applies_rule(it));
            let planning = if mode.width > 1 && may_lose_zeros { Planning::Plain } else { options.tuning.planning };
            let found = match mode.direction {
                _ if mode.is_inner => Err("the derivative is inside another"),
                _ if mode.apart && mode.width > 1 => Err("each direction of the batch has shadows of its own"),
                Direction::Pattern | Direction::Split => Err("the derivative is a sparsity pattern, or is split"),
                _ => (region.sites.iter().try_for_each(|&site| checkpoints.check_movable(analysis, site)))
                    .and_then(|()| region.schedule(mode.is_forward(), planning)),
            };
            loops.schedules.insert(instance, found.as_ref().map(|found| found.0).map_err(|obstacle| *obstacle));
            if let Ok((Schedule::AtOnce | Schedule::Taped, memory)) = found {
                loops.around.extend(region.under.iter().map(|&inner| (inner, loops.memories.len())));
                loops.memories.push(memory);
            }
        }
        loops
    }

    /// `None` unless the instance is a parallel loop.
    pub fn schedule_of(&self, instance: Instance) -> Option<Result<Schedule, Obstacle>> {
        self.schedules.get(&instance).copied()
    }

    pub fn is_reversed_on_device(&self) -> bool {
        self.device.is_some()
    }

    /// Whether its reverse runs beside those of other iterations.
    pub fn is_in_iteration(&self, instance: Instance) -> bool {
        self.device.is_some() || self.around.contains_key(&instance)
    }

    pub fn sharing(&self, analysis: &Analysis<'_>, instance: Instance, pointer: Node) -> Sharing {
        if let Some(bound) = self.device {
            return sharing_on_device(analysis, pointer, bound);
        }
        self.around.get(&instance).map_or(Sharing::Nobody, |&index| self.memories[index].sharing(analysis, pointer))
    }
}

/// On a GPU, any thread may add to a shadow that the caller has supplied.
fn sharing_on_device(analysis: &Analysis<'_>, pointer: Node, bound: BoundShadows) -> Sharing {
    let kinds: Vec<Kind> = analysis.shadowed(pointer).map(|object| analysis.flow.memory.kind(object)).collect();
    let is_bound = |kind: &Kind| matches!(kind, Kind::Bound(_));
    match () {
        _ if !kinds.iter().any(|kind| is_bound(kind) || *kind == Kind::Caller) => Sharing::Nobody,
        _ if bound == BoundShadows::Shared && kinds.iter().all(is_bound) => Sharing::Iterations { may_own: 0 },
        _ => Sharing::UNKNOWN,
    }
}
