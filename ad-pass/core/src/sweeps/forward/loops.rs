//! Finds the loops of forward mode whose iterations could run side by side.

use crate::analysis::instances::Instance;
use crate::analysis::regions::{Obstacle, Regions};
use crate::ir::cfg::{Cfg, Loop};
use crate::ir::*;
use crate::linearize::linear::Linearized;
use crate::sweeps::remarks::{Lanes, LoopPlan, Plan};

/// One for each loop that has tangents. `lanes` is why no loop may run in lanes, if none may.
pub fn plans(code: &Linearized, regions: &Regions<'_, '_>, lanes: Result<(), Obstacle>) -> Vec<LoopPlan> {
    let Some(instance) = code.instance.filter(|_| code.threaded.is_none()) else { return Vec::new() };
    let cfg = regions.analysis.flow.instances.cfg(instance);
    let plan = |of: Loop| {
        let is_of_inner = is_marked(regions.analysis.flow.instances.function(instance), cfg, of);
        let found =
            lanes.and_then(|()| if is_of_inner { Ok(()) } else { check_independent(code, regions, instance, of) });
        let (header, lanes) = (cfg.loops[of].header, found.map_or_else(Lanes::Stopped, |()| Lanes::Possible));
        let plan = if is_of_inner { Plan::OfInner } else { Plan::Forward };
        LoopPlan { instance, header, plan, lanes, bytes: 0, saves: false }
    };
    let has_tangents = |&of: &Loop| cfg.loops[of].blocks.iter().any(|&block| !code.ops[block].is_empty());
    cfg.loops.keys().filter(has_tangents).map(plan).collect()
}

fn check_independent(
    code: &Linearized,
    regions: &Regions<'_, '_>,
    instance: Instance,
    of: Loop,
) -> Result<(), Obstacle> {
    let instances = &regions.analysis.flow.instances;
    let (function, cfg) = (instances.function(instance), instances.cfg(instance));
    if code.ops[cfg.shape(function, of).latch].iter().all(|op| op.moves().is_empty()) {
        return Err("it has no sum, and so is left to the compiler's own vectors");
    }
    regions.check_independent(instance, cfg.loops[of].header)
}

/// Whether an inner derivative has [vouched](crate::finish::nesting) for the loop, and LLVM has kept it a loop.
fn is_marked(function: &Function, cfg: &Cfg, of: Loop) -> bool {
    cfg.insts_in(function, of).map(|inst| &function.insts[inst]).any(|data| {
        data.op == Op::Marker(Marker::Independent)
            && cfg.innermost[data.block] == Some(of)
            && function
                .def_inst(data.args[0])
                .is_some_and(|before| before.op == data.op && cfg.innermost[before.block] == cfg.loops[of].parent)
    })
}
