//! Transposes all the functions of a derivative, and the variants of them that their callers ask for.

use super::scopes::Scopes;
use super::{Sweep, transpose};
use crate::analysis::Analysis;
use crate::analysis::fact::Object;
use crate::analysis::instances::Instance;
use crate::analysis::regions::{Obstacle, Regions};
use crate::ir::mode::{Direction, Mode};
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, ShadowBlock, Sweeps};
use crate::options::Planning;
use crate::report::Reporter;
use crate::sweeps::remarks::LoopPlan;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy)]
pub struct Settings<'w> {
    pub tape: u32,
    pub mode: Mode,
    pub planning: Planning,
    /// A GPU has no room for totals, spans or snapshots, and a warp gains nothing from one thread's skipping.
    pub on_device: bool,
    /// The caller gets the value, so its sums keep their order, and LLVM vectorises no loop that is reversed at once.
    pub stays_scalar: bool,
    /// Why no loop may run in lanes, if none may.
    pub lanes: Result<(), Obstacle>,
    /// The loops, by their headers, that have turned out not to run in lanes with a preview.
    pub no_preview: &'w FxHashMap<(Instance, Block), Obstacle>,
    /// The instances that run under a checkpoint.
    pub replayed: &'w FxHashSet<Instance>,
}

/// What the transpositions of all functions share.
pub(super) struct Whole<'w, 'p> {
    pub settings: Settings<'w>,
    pub regions: Regions<'w, 'p>,
    pub scopes: Scopes<'w, 'p>,
    pub reporter: &'w Reporter<'w>,
    pub generated: &'w mut Generated,
    /// For forward functions, their variants that reverse at once, in the order that they were asked for.
    at_once: Vec<(FuncId, FuncId)>,
    /// For each list of `support/host/loops/totals.rs`, the objects whose shadows are to be in it.
    lists: Vec<Vec<Object>>,
}

impl Whole<'_, '_> {
    pub fn variant_at_once(&mut self, forward: FuncId) -> FuncId {
        self.at_once.iter().find(|pair| pair.0 == forward).map(|pair| pair.1).unwrap_or_else(|| {
            self.at_once.push((forward, self.generated.reserve()));
            self.at_once[self.at_once.len() - 1].1
        })
    }

    /// A callee, the forward function that it is a variant of, and which.
    fn variant(&self, callee: FuncId) -> (FuncId, FuncId, Sweep) {
        let original = self.at_once.iter().find(|pair| pair.1 == callee);
        original.map_or((callee, callee, Sweep::Later), |pair| (callee, pair.0, Sweep::AtOnce))
    }

    pub fn new_list(&mut self, objects: &[Object]) -> i64 {
        self.lists.push(objects.to_vec());
        self.lists.len() as i64 - 1
    }

    /// Tells the support library of each listed block as it is made.
    fn note_ranges(&mut self, id: FuncId, blocks: &[ShadowBlock]) {
        let function = &mut self.generated.functions[id];
        for block in blocks {
            for (list, _) in self.lists.iter().enumerate().filter(|(_, objects)| objects.contains(&block.object)) {
                let mut b = function.at(function.def_block(block.start).expect("an instruction makes it"));
                for (at, float) in self.regions.analysis.float_places(block.object) {
                    let (first, last) = (at.min().unwrap_or(0), at.max().unwrap_or(i64::MAX));
                    let mut args = vec![block.start, block.size];
                    args.extend(
                        [list as i64, first, last, at.stride().max(float.bytes()), float.bytes()]
                            .map(|number| b.size(number)),
                    );
                    let note = b.effect(Op::Support(Routine::NoteRange), &args);
                    b.function.move_up(note);
                }
            }
        }
    }
}

/// Writes both sweeps of each function, of which the first is the root. Returns what became of each loop, by function.
pub fn transpose_all(
    all: &mut [(Sweeps, Linearized)],
    analysis: &Analysis<'_>,
    reporter: &Reporter<'_>,
    settings: Settings<'_>,
    generated: &mut Generated,
) -> Vec<(FuncId, Vec<LoopPlan>)> {
    drop_empty_reverses(all);
    let (root, regions) = (all[0].0, Regions::new(analysis));
    let at_once = all.iter().flat_map(|(_, code)| &code.at_once).copied().collect();
    let scopes = Scopes::new(analysis, all, settings);
    let mut whole = Whole { settings, regions, scopes, reporter, generated, at_once, lists: Vec::new() };
    let by_forward: FxHashMap<FuncId, &(Sweeps, Linearized)> =
        all.iter().map(|entry| (entry.0.forward, entry)).collect();
    let (mut plans, mut seen, mut written) = (Vec::new(), FxHashSet::default(), Vec::new());
    // Only the variants that something calls are written.
    let mut pending = vec![(
        root.forward,
        root.forward,
        if settings.mode.direction == Direction::Split { Sweep::Later } else { Sweep::AtOnce },
    )];
    while let Some((id, original, sweep)) = pending.pop() {
        if !seen.insert(id) {
            continue;
        }
        let Some((sweeps, code)) = by_forward.get(&original) else {
            // A reverse function calls nothing new, but a checkpoint's calls the forward code that it replays.
            pending.extend(callees(&whole.generated.functions[id]).map(|callee| whole.variant(callee)));
            continue;
        };
        let mut code = code.clone();
        let (start, loops) = transpose(&mut code, sweep, &mut whole);
        plans.push((id, loops));
        pending.extend(callees(&code.function).map(|callee| whole.variant(callee)));
        if sweep == Sweep::Later {
            let mut reverse = code.function.clone();
            reverse.name.insert_str(0, "reverse.");
            (reverse.entry, reverse.results) =
                (start, code.params.iter().map(|&param| code.tangents[param].ty).collect());
            whole.generated.functions[sweeps.reverse] = reverse;
        }
        code.function.name.insert_str(0, if sweep == Sweep::Later { "forward." } else { "gradient." });
        whole.generated.functions[id] = code.function;
        written.push((id, code.shadow_blocks));
    }
    written.into_iter().for_each(|(id, blocks)| whole.note_ranges(id, &blocks));
    plans
}

fn callees(function: &Function) -> impl Iterator<Item = FuncId> + '_ {
    function.insts.values().filter_map(|data| {
        if let Op::CallGenerated(callee) | Op::AddressOf(callee) = data.op { Some(callee) } else { None }
    })
}

/// Removes the calls to reverse functions that would do nothing.
fn drop_empty_reverses(all: &mut [(Sweeps, Linearized)]) {
    let mut empty: FxHashSet<FuncId> = all.iter().map(|(sweeps, _)| sweeps.reverse).collect();
    let is_idle = |op: &Linear, empty: &FxHashSet<FuncId>| match op {
        Linear::Through { transpose: Op::CallGenerated(callee), .. } => empty.contains(callee),
        _ => false,
    };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (sweeps, code) in all.iter().rev() {
            if !code.results.is_empty() || !code.ops.values().flatten().all(|op| is_idle(op, &empty)) {
                changed |= empty.remove(&sweeps.reverse);
            }
        }
    }
    for (_, code) in all {
        code.ops.values_mut().for_each(|ops| ops.retain(|op| !is_idle(op, &empty)));
    }
}
