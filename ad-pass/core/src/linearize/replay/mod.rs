//! Writes the four ways in which a function under a checkpoint may run, and has all code keep track of its blocks.

mod log;

use crate::analysis::Analysis;
use crate::analysis::instances::{Instances, Site};
use crate::analysis::uses::made_at;
use crate::ir::cfg::Cfg;
use crate::ir::mode::Mode;
use crate::ir::*;
use crate::linearize::linear::{Linear, Linearized, Sweeps};
use crate::schedule::checkpoints::Checkpoints;
use rustc_hash::FxHashMap;
use zymase_abi::support::block::{IS_LOCAL, IS_PACKED, IS_WRITTEN};

/// How a function runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Run {
    /// It will be reversed. Otherwise it is under a checkpoint that has just begun.
    is_taped: bool,
    /// It has run before, and gets its effects from the log.
    is_repeat: bool,
}

const FIRST: Run = Run { is_taped: true, is_repeat: false };
const RECORD: Run = Run { is_taped: false, is_repeat: false };
const RERUN: Run = Run { is_taped: false, is_repeat: true };
const REPLAY: Run = Run { is_taped: true, is_repeat: true };

/// By the forward function that linearization wrote.
type Variants = FxHashMap<(FuncId, Run), Sweeps>;

impl Checkpoints {
    pub fn install(
        &self,
        analysis: &Analysis<'_>,
        mode: Mode,
        all: &mut Vec<(Sweeps, Linearized)>,
        generated: &mut Generated,
    ) {
        if self.calls.is_empty() {
            return;
        }
        let mut variants = Variants::default();
        for (sweeps, code) in &*all {
            variants.insert((sweeps.forward, FIRST), *sweeps);
            for run in [RECORD, RERUN, REPLAY]
                .into_iter()
                .filter(|_| code.instance.is_some_and(|it| self.replayed.contains(&it)))
            {
                variants.insert((sweeps.forward, run), Sweeps::reserve(generated));
            }
        }
        for (original, code) in std::mem::take(all) {
            for run in [FIRST, RECORD, RERUN, REPLAY] {
                let Some(&sweeps) = variants.get(&(original.forward, run)) else { continue };
                let (mut code, variants) = (code.clone(), &variants);
                if let Some(threaded) = code.threaded.filter(|_| run != FIRST) {
                    threaded.aim(&mut code, generated, variants[&(threaded.sweeps.forward, run)], run.is_taped);
                }
                let block = code.function.entry;
                Rewriter {
                    checkpoints: self,
                    analysis,
                    mode,
                    variants,
                    generated,
                    code: &mut code,
                    run,
                    block,
                    on_return: Vec::new(),
                }
                .rewrite();
                if run.is_taped {
                    all.push((sweeps, code));
                } else {
                    code.function.name.insert_str(0, "untaped.");
                    generated.functions[sweeps.forward] = code.function;
                }
            }
        }
    }
}

struct Rewriter<'a, 'p> {
    checkpoints: &'a Checkpoints,
    analysis: &'a Analysis<'p>,
    mode: Mode,
    variants: &'a Variants,
    generated: &'a mut Generated,
    code: &'a mut Linearized,
    run: Run,
    block: Block,
    on_return: Vec<(Routine, Value)>,
}

impl<'p> Rewriter<'_, 'p> {
    fn rewrite(mut self) {
        let Some(instance) = self.code.instance else { return };
        let (cfg, instances) = (Cfg::new(&self.code.function), &self.analysis.flow.instances);
        for &block in &cfg.order {
            self.block = block;
            let insts = std::mem::take(&mut self.code.function.blocks[block].insts);
            let is_original = |inst: &Inst| instances.function(instance).insts.is_valid(*inst);
            let sources: Vec<Option<Inst>> =
                insts.iter().map(|&inst| Some(inst).filter(is_original).or(self.code.serves[inst])).collect();
            for (index, (&inst, &source)) in insts.iter().zip(&sources).enumerate() {
                let site = source.map(|source| instances.site(instance, source));
                match site {
                    _ if self.code.probes[inst] => self.probe(inst),
                    None => self.keep(inst),
                    Some(site) if inst == site.inst => self.original(site),
                    Some(site) => self.added(inst, site),
                }
                if let Some(site) = site.filter(|_| sources.get(index + 1) != Some(&source)) {
                    self.note_block(site);
                }
            }
        }
        for (routine, block) in std::mem::take(&mut self.on_return) {
            self.b().effect(Op::Support(routine), &[block]);
        }
    }

    fn b(&mut self) -> Builder<'_> {
        self.code.function.at(self.block)
    }

    fn keep(&mut self, inst: Inst) {
        self.code.function.blocks[self.block].insts.push(inst);
    }

    fn keep_as(&mut self, inst: Inst, op: Op, args: &[Value]) {
        self.code.function.redefine(inst, op, args);
        self.keep(inst);
    }

    /// The first run has made all the checks, and the table no longer fits the memory of a repeat.
    fn probe(&mut self, inst: Inst) {
        match self.code.function.insts[inst].results.first() {
            _ if !self.run.is_repeat => self.keep(inst),
            Some(&result) => {
                let zero = self.code.function.zero(self.code.function.ty(result));
                self.keep_as(inst, Op::Cast(Cast::Reinterpret), &[zero]);
            }
            None => {}
        }
    }

    /// Whether a replay may need a stack slot, or its shadow, after its function has returned.
    fn outlives_frame(&self, site: Site<'_>) -> bool {
        let is_tracked =
            made_at(self.analysis, site).is_some_and(|object| self.checkpoints.tracked.contains_key(&object));
        is_tracked && self.run.is_taped && site.instance != Instances::ROOT
    }

    fn original(&mut self, site: Site<'p>) {
        let (checkpoints, inst, made) = (self.checkpoints, site.inst, made_at(self.analysis, site));
        let is_tracked = |object| checkpoints.tracked.contains_key(&object);
        match site.data.op {
            Op::Call(_) => return self.call(site),
            Op::Marker(Marker::SavedBytes) if self.run.is_taped => {
                self.code.function.redefine(inst, Op::Support(Routine::SavedBytes), &[]);
            }
            Op::Marker(Marker::Hindsight) => {
                self.code.function.redefine(inst, Op::Support(Routine::Hindsight), &site.data.args);
            }
            Op::Stack { size, align } if self.outlives_frame(site) => {
                let args = [self.b().size(size), self.b().size(align.into())];
                self.code.function.redefine(inst, Op::Support(Routine::AllocateTransient), &args);
                self.on_return.push((Routine::LeaveLocal, site.data.results[0]));
            }
            op if op.frees() && self.analysis.flow.facts[site.arg(0)].objects().any(is_tracked) => {
                let args = [site.data.args[0], self.b().size((!site.data.results.is_empty()).into())];
                self.code.function.insts[inst].args[0] = self.b().support(Routine::LeaveBlock, &args, Type::Ptr);
            }
            _ => {}
        }
        let is_external = |object| matches!(site.data.op, Op::Foreign(_)) && checkpoints.external.contains(&object);
        if checkpoints.effects.contains(&(site.instance, inst)) || made.is_some_and(is_external) {
            self.effect(inst, site);
        } else {
            self.access(inst, site);
        }
        // A pointer that an earlier call has left on the stack would make a checkpoint keep more than it needs.
        let is_scanned =
            made.and_then(|object| checkpoints.tracked.get(&object)).is_some_and(|it| it.pointers.pattern != 0);
        if let Op::Stack { size, .. } = site.data.op
            && is_scanned
            && self.run.is_taped
        {
            let args = [site.data.results[0], self.code.function.zero(Type::I8), self.b().size(size)];
            self.b().effect(Op::Fill(Access::primal(1)), &args);
        }
    }

    /// What linearization added for an instruction: the same accesses on shadow pointers, and shadow blocks.
    fn added(&mut self, inst: Inst, site: Site<'p>) {
        let data = self.code.function.insts[inst].clone();
        match data.op {
            _ if self.code.saves[inst] && !self.run.is_taped => {}
            _ if self.code.saves[inst] => self.keep(inst),
            Op::Support(Routine::Allocate) if self.run != FIRST => {
                let routine = match (site.data.op, self.run.is_taped) {
                    (Op::Stack { .. }, true) => Routine::Allocate,
                    (Op::Stack { .. }, false) => {
                        self.on_return.push((Routine::Release, data.results[0]));
                        Routine::AllocateTransient
                    }
                    (_, true) => Routine::ReplayedShadow,
                    (_, false) => Routine::UntapedShadow,
                };
                self.keep_as(inst, Op::Support(routine), &data.args);
            }
            Op::Stack { size, align } if self.outlives_frame(site) => {
                let args = [self.b().size(size), self.b().size(align.into())];
                self.keep_as(inst, Op::Support(Routine::Allocate), &args);
            }
            Op::Load(_) | Op::Store(_) | Op::Copy { .. } | Op::Fill(_) => self.access(inst, site),
            // It moves the shadow pointers of a range.
            Op::CallGenerated(_) if self.analysis.flow.write_at(site).is_some() => self.access(inst, site),
            _ => self.keep(inst),
        }
    }

    fn note_block(&mut self, site: Site<'p>) {
        let Some((object, tracked)) =
            made_at(self.analysis, site).and_then(|it| Some((it, *self.checkpoints.tracked.get(&it)?)))
        else {
            return;
        };
        let args = &site.data.args;
        let ([size, align], place) = match site.data.op {
            Op::Stack { .. } if !self.run.is_taped => return,
            Op::Stack { size, align } => ([self.b().size(size), self.b().size(align.into())], IS_LOCAL),
            Op::Foreign(Effect::Reallocate { .. }) => ([args[3], args[2]], 0),
            _ => ([args[0], args[1]], 0),
        };
        let shadow = self.code.shadow_blocks.iter().find(|block| block.object == object).map(|block| block.start);
        let mut b = self.b();
        let flags =
            place | (IS_WRITTEN * usize::from(tracked.is_written)) | (IS_PACKED * usize::from(tracked.is_packed));
        let mut args = vec![site.data.results[0], size, align, shadow.unwrap_or(b.function.zero(Type::Ptr))];
        // A batch changes these.
        let (directions, granule) = (1, Type::Ptr.bytes());
        let words = [tracked.pointers, tracked.shadow_pointers].map(|words| [words.pattern as i64, words.period]);
        args.extend(
            [flags as i64]
                .iter()
                .chain(words.as_flattened())
                .chain(&[directions, granule])
                .map(|&number| b.size(number)),
        );
        b.effect(Op::Support(Routine::NoteBlock), &args);
    }

    fn call(&mut self, site: Site<'p>) {
        let (inst, is_checkpoint) = (site.inst, self.run.is_taped && self.checkpoints.calls.contains(&site.place()));
        let Op::CallGenerated(callee) = self.code.function.insts[inst].op else { return self.keep(inst) };
        let sweeps =
            self.variants[&(callee, if is_checkpoint { Run { is_taped: false, ..self.run } } else { self.run })];
        self.code.function.insts[inst].op = Op::CallGenerated(sweeps.forward);
        let (mut reverse, mut saved) = (sweeps.reverse, Values::new());
        if is_checkpoint {
            let checkpoint =
                self.b().support(Routine::BeginCheckpoint, &[site.data.args[0], site.data.args[2]], Type::Ptr);
            self.keep(inst);
            self.b().effect(Op::Support(Routine::EndCheckpoint), &[checkpoint]);
            saved = [checkpoint].into_iter().chain(self.code.function.insts[inst].args.clone()).collect();
            reverse = self.generated.functions.push(replayer(self.variants[&(callee, REPLAY)], saved.len() - 1));
        } else {
            self.keep(inst);
        }
        for op in &mut self.code.ops[self.block] {
            if let Linear::Through { inst: through, transpose, args, .. } = op
                && *through == inst
            {
                (*transpose, *args) = (Op::CallGenerated(reverse), saved.clone());
            }
        }
    }
}

/// The reverse of a checkpoint. It takes that, and the body's arguments: a pointer, and its shadow if it has one.
fn replayer(body: Sweeps, arguments: usize) -> Function {
    let mut function = Function::new("replay".to_owned(), None);
    let entry = function.entry;
    let params: Vec<Value> = (0..=arguments).map(|_| function.add_param(entry, Type::Ptr)).collect();
    let (checkpoint, mut b) = (&params[..1], function.at(entry));
    b.effect(Op::Support(Routine::BeginReplay), checkpoint);
    b.effect(Op::CallGenerated(body.forward), &params[1..]);
    b.effect(Op::Support(Routine::EndReplay), checkpoint);
    b.effect(Op::CallGenerated(body.reverse), &[]);
    b.effect(Op::Support(Routine::DropCheckpoint), checkpoint);
    function.blocks[entry].exit = Exit::ret(&[]);
    function
}
