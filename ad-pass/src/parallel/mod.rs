//! Decides which parallel loops keep their threads in the derivative, and which shadows their rounds share.
//!
//! What rounds read together, their reverses would add to together. Those adjoints go to the support library instead,
//! which adds them when the loop has been reversed. That is right unless the same round has written the float, since
//! the reverse of a write takes the adjoint. So a round must be able to tell the memory that it writes from the rest.

mod region;
pub mod twins;

use crate::Planning;
use crate::analysis::Analysis;
use crate::analysis::fact::Object;
use crate::analysis::instances::{Instance, Node};
use crate::analysis::memory::Kind;
use crate::analysis::regions::Obstacle;
use crate::checkpoint::Checkpoints;
use crate::linear::Sharing;
use crate::mode::{Direction, Mode};
use region::Region;
pub use region::can_repeat;
use rustc_hash::{FxHashMap, FxHashSet};

type Objects = FxHashSet<Object>;

#[derive(Clone, Copy, PartialEq)]
pub enum Plan {
    Forward,
    /// Each round is reversed as it ends, since only its result has a derivative.
    AtOnce,
    Taped,
}

#[derive(Default)]
pub struct Loops {
    plans: FxHashMap<Instance, Result<Plan, Obstacle>>,
    memories: Vec<RoundMemory>,
    /// In reverse mode, the innermost loop that runs an instance on threads.
    around: FxHashMap<Instance, usize>,
    /// Where the whole derivative runs on each thread of a GPU, whether the request is a kernel's own.
    pub device: Option<bool>,
}

/// The shadowed objects that a round may have to itself.
struct RoundMemory {
    made: Objects,
    /// Those of which it can meet no block but its own.
    private: Objects,
    output: Objects,
}

impl RoundMemory {
    fn sharing(&self, analysis: &Analysis<'_>, pointer: Node) -> Sharing {
        let objects = || analysis.shadowed(pointer);
        if objects().all(|object| self.private.contains(&object)) {
            return Sharing::Nobody;
        }
        let doubt = |set: &Objects, flag| if objects().any(|object| set.contains(&object)) { flag } else { 0 };
        Sharing::Rounds {
            doubts: doubt(&self.output, Sharing::MAY_BE_OUTPUT) | doubt(&self.made, Sharing::MAY_BE_MADE),
        }
    }
}

impl Loops {
    pub fn plan(
        analysis: &Analysis<'_>,
        checkpoints: &Checkpoints,
        mode: Mode,
        is_final: bool,
        planning: Planning,
    ) -> Self {
        let (instances, mut loops) = (&analysis.flow.instances, Loops::default());
        // A loop comes before those inside it.
        for instance in instances.all.keys().filter(|&instance| instances.function(instance).is_parallel) {
            let region = Region::new(analysis, instance);
            let found = match mode.direction {
                _ if !is_final => Err("the derivative is a batch, or is inside another"),
                Direction::Pattern | Direction::Split => Err("the derivative is a sparsity pattern, or is split"),
                _ => (region.sites.iter().try_for_each(|&site| checkpoints.check_movable(analysis, site)))
                    .and_then(|()| region.plan(mode.is_forward(), planning)),
            };
            loops.plans.insert(instance, found.as_ref().map(|found| found.0).map_err(|obstacle| *obstacle));
            if let Ok((Plan::AtOnce | Plan::Taped, memory)) = found {
                loops.around.extend(region.under.iter().map(|&inner| (inner, loops.memories.len())));
                loops.memories.push(memory);
            }
        }
        loops
    }

    /// `None` unless the instance is a parallel loop.
    pub fn plan_of(&self, instance: Instance) -> Option<Result<Plan, Obstacle>> {
        self.plans.get(&instance).copied()
    }

    /// Whether its reverse runs beside those of other rounds.
    pub fn is_in_round(&self, instance: Instance) -> bool {
        self.device.is_some() || self.around.contains_key(&instance)
    }

    pub fn sharing(&self, analysis: &Analysis<'_>, instance: Instance, pointer: Node) -> Sharing {
        if let Some(is_kernel) = self.device {
            return sharing_on_device(analysis, pointer, is_kernel);
        }
        self.around.get(&instance).map_or(Sharing::Nobody, |&index| self.memories[index].sharing(analysis, pointer))
    }
}

/// On a GPU, any thread may add to a shadow that the caller has supplied.
fn sharing_on_device(analysis: &Analysis<'_>, pointer: Node, is_kernel: bool) -> Sharing {
    let kinds: Vec<Kind> = analysis.shadowed(pointer).map(|object| analysis.flow.memory.kind(object)).collect();
    let is_bound = |kind: &Kind| matches!(kind, Kind::Bound(_));
    match () {
        _ if !kinds.iter().any(|kind| is_bound(kind) || *kind == Kind::Caller) => Sharing::Nobody,
        _ if is_kernel && kinds.iter().all(is_bound) => Sharing::Rounds { doubts: 0 },
        _ => Sharing::UNKNOWN,
    }
}
