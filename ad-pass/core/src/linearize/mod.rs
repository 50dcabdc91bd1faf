//! Turns each instance that has to do with the derivative into primal code plus [linear
//! operations](crate::linearize::linear).
//!
//! Linearization keeps the control flow as it is. The mode decides how shadow memory is kept and copied, and which
//! half of a rule runs.

mod allocations;
mod bits;
mod calls;
mod captures;
mod carriers;
mod copies;
mod failing;
mod handles;
pub mod linear;
mod markers;
mod memory;
mod movers;
mod operands;
mod parallel;
mod primitives;
mod print;
mod probes;
mod products;
mod replay;
mod round_trips;
mod rounding;
mod rules;
mod scalars;
mod seeds;
mod selection;
mod shared_sums;
mod short_handles;
mod slopes;
mod spills;
mod verify;

use crate::analysis::Analysis;
use crate::analysis::instances::{Instance, Site};
use crate::analysis::memory::Kind;
use crate::analysis::stopped::Stopped;
use crate::ir::cfg::Cfg;
use crate::ir::mode::Mode;
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, Sharing, Sweeps, Tangent};
use crate::report::diagnostic::Diagnostic;
use crate::report::{Reporter, refusals};
use crate::schedule::checkpoints::Checkpoints;
use crate::schedule::parallel::Loops;
use crate::schedule::probes::Probes;
use carriers::Shadow;
use cranelift_entity::SecondaryMap;
pub use parallel::ThreadedLoop;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What has been found and decided before any code is written.
pub struct Request<'a, 'p> {
    pub analysis: &'a Analysis<'p>,
    pub reporter: &'a Reporter<'a>,
    pub checkpoints: &'a Checkpoints,
    pub loops: &'a Loops,
    pub probes: &'a Probes,
    pub mode: Mode,
    /// Holds this derivative's slots and keys.
    pub table: Table,
}

/// What the linearizations of all instances share.
struct Shared<'a, 'p> {
    analysis: &'a Analysis<'p>,
    reporter: &'a Reporter<'a>,
    checkpoints: &'a Checkpoints,
    loops: &'a Loops,
    probes: &'a Probes,
    generated: &'a mut Generated,
    diagnostics: &'a mut Vec<Diagnostic>,
    mode: Mode,
    /// Holds this derivative's slots and keys.
    table: Table,
    sweeps: SecondaryMap<Instance, Option<Sweeps>>,
    movers: FxHashMap<(Type, bool, Sharing), FuncId>,
    /// The functions that give handles to the argument's floats.
    binders: Vec<(Type, Sweeps, Linearized)>,
    /// A C caller's shadows are results that no marker checks.
    has_callers: bool,
    /// Some instruction may bring back an active value that was sent off.
    comes_back: bool,
    /// Inactive code with no IR may run.
    calls_inactive: bool,
    watches_captures: bool,
    stopped: Stopped,
    /// What became of the channels of inner derivatives.
    channels: FxHashMap<Channel, [Channel; 2]>,
    /// Where the shadows of their slots are.
    tables: FxHashMap<Table, Table>,
}

/// The root comes first. The instances that checkpoints need get functions of their own even if nothing varies in them.
pub fn linearize(
    Request { analysis, reporter, checkpoints, loops, probes, mode, table }: Request<'_, '_>,
    generated: &mut Generated,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<(Sweeps, Linearized)> {
    let instances = &analysis.flow.instances;
    let brings_back = |site: Site<'_>| {
        site.data.op.summary().is_some_and(|it| it.parses)
            || analysis.flow.reads_digit(site)
            || analysis.flow.receives(site).is_some()
    };
    let comes_back = !analysis.flow.sent.is_empty() && instances.sites().any(brings_back);
    let has_callers = analysis.flow.memory.objects.values().any(|data| matches!(data.kind, Kind::Caller));
    let (sweeps, movers, binders, channels, tables) = Default::default();
    let mut shared = Shared {
        analysis,
        reporter,
        checkpoints,
        loops,
        probes,
        generated,
        diagnostics,
        mode,
        table,
        sweeps,
        movers,
        binders,
        has_callers,
        tables,
        comes_back,
        calls_inactive: instances.sites().any(|it| it.data.op.barrier().is_some() && analysis.flow.is_ignored(it)),
        watches_captures: captures::are_watched(instances),
        stopped: Stopped::find(&analysis.flow),
        channels,
    };
    let rewritten = shared.instances_to_rewrite(&checkpoints.rewritten);
    for &instance in &rewritten {
        shared.sweeps[instance] = Some(Sweeps::reserve(shared.generated));
    }
    let linearize_one = |instance| Some((shared.sweeps[instance]?, Linearizer::new(&mut shared, instance).run()));
    let mut all: Vec<_> = rewritten.into_iter().filter_map(linearize_one).collect();
    all.extend(shared.binders.into_iter().map(|(_, sweeps, code)| (sweeps, code)));
    all
}

/// Rewrites a copy of one instance's function. Values and instructions keep their numbers.
struct Linearizer<'s, 'a, 'p> {
    shared: &'s mut Shared<'a, 'p>,
    analysis: &'a Analysis<'p>,
    instance: Instance,
    cfg: &'a Cfg,
    out: Linearized,
    block: Block,
    tangents: SecondaryMap<Value, SmallVec<[Tangent; 1]>>,
    shadows: SecondaryMap<Value, Option<Shadow>>,
    /// Of floats that have tangents.
    handles: SecondaryMap<Value, Option<Value>>,
    /// Shadows of locals that are too large for the stack, to be released on return.
    frame: Vec<Value>,
    /// Of the final stores, if those were taken first.
    seeds: FxHashMap<Inst, Value>,
    probing: probes::Probing,
}

impl<'s, 'a, 'p> Linearizer<'s, 'a, 'p> {
    fn new(shared: &'s mut Shared<'a, 'p>, instance: Instance) -> Self {
        let analysis = shared.analysis;
        let function = analysis.flow.instances.function(instance).clone();
        let (block, cfg) = (function.entry, analysis.flow.instances.cfg(instance));
        let out = Linearized::new(function, Some(instance));
        Linearizer {
            shared,
            analysis,
            instance,
            cfg,
            out,
            block,
            tangents: Default::default(),
            shadows: Default::default(),
            handles: Default::default(),
            frame: Vec::new(),
            seeds: FxHashMap::default(),
            probing: Default::default(),
        }
    }

    fn run(mut self) -> Linearized {
        let original = self.analysis.flow.instances.function(self.instance);
        for block in original.blocks.keys() {
            self.out.function.blocks[block].insts.clear();
        }
        self.declare_function_params();
        if self.run_on_threads() {
            return self.out;
        }
        self.begin_keys();
        self.note_if_fragile();
        self.begin_probes();
        self.cfg.order.iter().skip(1).for_each(|&block| self.declare_block_params(block));
        for &block in &self.cfg.order {
            self.block = block;
            self.end_detours();
            for &inst in &original.blocks[block].insts {
                let first_added = self.out.function.insts.len();
                let site = self.analysis.flow.instances.site(self.instance, inst);
                self.answer_moves(site);
                self.instruction(site);
                self.take_seeds(site);
                self.probe(site);
                (first_added..self.out.function.insts.len())
                    .for_each(|added| self.out.serves[Inst::from_u32(added as u32)] = Some(inst));
            }
            self.release_frame();
            self.blame_exit();
            self.leave_block();
            self.pass_probes();
        }
        for block in original.blocks.keys().filter(|&block| self.cfg.is_dead_end(block)) {
            self.block = block;
            original.blocks[block].insts.iter().for_each(|&inst| self.keep(inst));
        }
        self.out
    }

    fn instruction(&mut self, site: Site<'p>) {
        if let Some(problem) = refusals::refusal(self.analysis, self.shared.reporter.source, site) {
            self.refuse(site, problem);
        }
        self.watch_captures(site);
        self.check_return(site);
        if let Some(rule) = self.rule_at(site) {
            return self.call_with_rule(site, rule);
        }
        match site.data.op {
            Op::Call(_) => return self.call(site),
            Op::Push { channel, .. } => return self.push(site, channel),
            Op::Pop(channel) => return self.pop(site, channel),
            Op::Store(Access { adds: Some(may_own), .. }) => return self.shared_sum(site, may_own.into()),
            Op::Support(Routine::Spill) => return self.spill(site),
            Op::Support(Routine::PutBackRange) => return self.put_back_range(site),
            _ => {}
        }
        // An exchange reads before it writes.
        if self.analysis.flow.read_at(site).is_some() {
            return self.load(site);
        }
        self.keep_borrowed_memory(site);
        let watched = self.watch_inactive(site);
        self.keep(site.inst);
        self.check_unchanged(watched);
        match site.data.op {
            op if op.allocates() => self.allocate(site),
            Op::Marker(marker) => self.marker(site, marker),
            Op::Support(Routine::FailUnlessZero) => self.forbid(site),
            _ => self.compute(site),
        }
        if let Some(write) = self.analysis.flow.write_at(site) {
            self.write(site, write);
        }
        self.forget_freed(site);
        self.note_departure(site);
    }

    /// Puts an instruction of the original back, with markers given their plain meaning.
    fn keep(&mut self, inst: Inst) {
        let (data, primitives) = (&mut self.out.function.insts[inst], &self.analysis.flow.instances.program.primitives);
        match data.op {
            Op::Fresh | Op::Marker(Marker::Mode | Marker::Output | Marker::Seed | Marker::Attach) => return,
            Op::Copy { access, .. } if access.merges && !access.keyed => return,
            Op::Call(_) if data.origin.is_some_and(|it| matches!(primitives.get(&it), Some(Primitive::Saving))) => {
                return;
            }
            Op::Marker(Marker::Detach { .. } | Marker::Constant | Marker::Anchor | Marker::Guard) => {}
            Op::Marker(Marker::Levels) => {
                let inner = data.args[0];
                self.out.function.insts[inst].args[0] = self.b().with_constant(IntOp::Add, inner, 1);
            }
            Op::Marker(Marker::Varies) => {
                let flow = &self.analysis.flow;
                if flow.bytes_vary(flow.instances.site(self.instance, inst)) {
                    self.out.function.insts[inst].args[2] = self.b().size(1);
                }
            }
            Op::Math(Math::Activity, _) => {
                let subject = data.args[1];
                if self.is_active(subject) {
                    self.out.function.insts[inst].args[0] = self.out.function.float(self.ty(subject), 1.0);
                }
            }
            Op::Marker(Marker::IsKept) => {
                let flow = &self.analysis.flow;
                let is_kept = flow.is_kept(flow.instances.site(self.instance, inst));
                let answer = self.b().size(is_kept.into());
                self.out.function.redefine(inst, Op::Cast(Cast::Reinterpret), &[answer]);
            }
            Op::Marker(Marker::Trim) => data.op = Op::Support(Routine::Trim),
            // Zero, unless checkpoints turn out to be in effect.
            Op::Marker(Marker::SavedBytes) => {
                let zero = self.out.function.zero(Type::I64);
                self.out.function.redefine(inst, Op::Cast(Cast::Reinterpret), &[zero]);
            }
            // The budget was chosen for one direction, and a batch may need more.
            Op::Marker(Marker::OverBudget)
                if !self.shared.checkpoints.replayed.is_empty() && self.shared.mode.width == 1 =>
            {
                data.op = Op::Support(Routine::OverBudget);
                let text = self.message(inst, refusals::over_budget());
                self.out.function.insts[inst].args.push(text);
            }
            Op::Marker(Marker::OverBudget | Marker::MayIgnoreArgument | Marker::SharedShadows) => return,
            Op::Marker(Marker::Independent) => return,
            // The shadows of an inner derivative's blocks lie beside them, and a reverse sweep still needs those.
            Op::Support(Routine::Rewind) if !self.shared.mode.is_forward() => return,
            Op::Marker(Marker::Export) => data.op = Op::Copy { access: Access::primal(1), disjoint: true },
            Op::Marker(_) => {
                data.op = Op::Cast(Cast::Reinterpret);
                data.args.truncate(1);
            }
            Op::Catch => {
                let args = [self.b().size(1), self.message(inst, refusals::caught_panic())];
                self.b().effect(Op::Support(Routine::FailIf), &args);
                return;
            }
            _ => {}
        }
        self.out.function.blocks[self.block].insts.push(inst);
    }

    fn b(&mut self) -> Builder<'_> {
        self.out.function.at(self.block)
    }

    fn emit(&mut self, op: Linear) {
        self.out.emit(self.block, op);
    }

    /// Keeps an instruction that tangents pass through. `receive` runs once it is in place, and names its tangents.
    fn keep_through(
        &mut self,
        inst: Inst,
        transpose: Op,
        inputs: Vec<Tangent>,
        receive: impl FnOnce(&mut Self) -> Vec<Tangent>,
    ) {
        let place = self.out.function.blocks[self.block].insts.len();
        self.keep(inst);
        let outs = receive(self);
        if matches!(transpose, Op::CallGenerated(_)) || !inputs.is_empty() || !outs.is_empty() {
            self.out.places[self.block].push(place);
            self.out.ops[self.block].push(Linear::Through { inst, transpose, args: Values::new(), outs, inputs });
        }
    }
}
