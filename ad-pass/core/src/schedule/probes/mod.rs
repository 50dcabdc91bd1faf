//! Decides which values get a *probe*: a second value, which they would have if the argument were moved a little and
//! the code still made the same choices.
//!
//! An equality that holds for a value and not for its probe is a shortcut, and the derivative of its branch need not be
//! the function's. A loss with no such test gets no probes.

pub mod detours;
pub mod equalities;
pub mod parted;
pub mod poles;
mod signs;

use crate::analysis::Analysis;
use crate::analysis::accesses::{Content, Write};
use crate::analysis::activity::feeding;
use crate::analysis::fact::Object;
use crate::analysis::flow::Flow;
use crate::analysis::instances::{Instance, Node, Site};
use crate::analysis::memory::Kind;
use crate::ir::mode::{Direction, Mode};
use crate::ir::*;
use crate::options::Processor;
use crate::schedule::parallel::Loops;
use rustc_hash::FxHashSet;

#[derive(Default)]
pub struct Probes {
    pub equalities: FxHashSet<(Instance, Inst)>,
    /// The signs that meet the size of the same number, which has been taken elsewhere.
    pub signs: FxHashSet<(Instance, Inst)>,
    /// In an inner derivative: where a slope of zero is a convention, whose own derivative means nothing.
    pub kinks: FxHashSet<(Instance, Inst)>,
    /// In an inner derivative: the comparisons that the derivative around it need not look at, and could not place.
    pub settled: FxHashSet<(Instance, Inst)>,
    /// Which of the support library's tables holds the probes of memory. A GPU has none.
    pub level: Option<i64>,
    is_probed: Vec<bool>,
    /// Those whose probes are in the table.
    tabled: FxHashSet<Object>,
    /// Those that may be looked up there, and so must not find what an earlier block at their address has left.
    looked_up: FxHashSet<Object>,
    /// The support library calls these, and takes only their own result.
    on_threads: FxHashSet<Instance>,
}

/// The argument is read at its own address, and never where its witness was built.
fn builds_witness(flow: &Flow<'_>, site: Site<'_>, write: Write) -> bool {
    let is_witness = |object| flow.memory.objects[object].grafted.is_some();
    flow.facts[write.to].objects().all(is_witness) && !flow.is_in_argument(site, write.to)
}

impl Probes {
    pub fn find(analysis: &Analysis<'_>, source: &dyn Source, loops: &Loops, mode: Mode, processor: Processor) -> Self {
        let (flow, instances, mut probes) = (&analysis.flow, &analysis.flow.instances, Probes::default());
        if mode.direction == Direction::Pattern {
            return probes;
        }
        let chain = |site: &Site<'_>| {
            Vec::from_iter(instances.call_chain(site.instance, site.inst).filter_map(|(_, data)| data.origin))
        };
        let is_checked = |site: &Site<'_>| !source.accepts_branch(&chain(site));
        let is_in_dependency = |site: &Site<'_>| {
            let mut authors = chain(site).into_iter().flat_map(|it| source.frames(it)).map(|it| source.author(&it));
            authors.find(|&author| author > Author::Plumbing) == Some(Author::Dependency)
        };
        let mut roots = Vec::new();
        for site in instances.all.keys().flat_map(|instance| equalities::of(analysis, instance)) {
            let test = equalities::operands(flow, site).expect("it is an equality");
            // The user answers for their own tolerances.
            if is_checked(&site) && (!test.is_tolerance || is_in_dependency(&site)) {
                probes.equalities.insert(site.place());
                roots.push(site.node(test.varying));
            }
        }
        for site in parted::signs(analysis).into_iter().filter(is_checked) {
            probes.signs.insert(site.place());
            roots.extend(parted::signed_operand(flow, site).map(|(float, _)| site.node(float)));
        }
        if mode.is_inner {
            let kinks = instances.sites().filter(|&site| equalities::has_kink(analysis, site));
            probes.kinks.extend(kinks.filter(|site| !source.accepts_kink(&chain(site))).map(|site| site.place()));
            let is_settled = |site: &Site<'_>| match site.data.op {
                Op::CompareFloats(comparison) => {
                    let [less, _, greater] = comparison.outcomes();
                    (less != greater && site.args().any(|arg| flow.facts[arg].variation.vary())) || !is_checked(site)
                }
                _ => false,
            };
            let settled = instances.sites().filter(is_settled).map(|site| site.place());
            probes.settled.extend(settled.chain(probes.equalities.iter().copied()));
        }
        let questions = instances.sites().filter(|site| matches!(site.data.op, Op::Math(Math::Moves, _)));
        roots.extend(questions.map(|site| site.arg(1)).filter(|&subject| flow.facts[subject].variation.vary()));
        if roots.is_empty() {
            return probes;
        }

        probes.is_probed = feeding(flow, &instances.moves(), roots, |site, write| !builds_witness(flow, site, write));
        let threaded = instances.all.keys().filter(|&it| loops.schedule_of(it).is_some_and(|found| found.is_ok()));
        probes.on_threads.extend(threaded.flat_map(|it| instances.all[it].callees.values()));
        if processor == Processor::Cpu {
            probes.find_memory(analysis);
        }
        probes
    }

    fn find_memory(&mut self, analysis: &Analysis<'_>) {
        let (flow, instances) = (&analysis.flow, &analysis.flow.instances);
        for site in instances.sites() {
            let Some(write) = flow.write_at(site).filter(|&write| !builds_witness(flow, site, write)) else { continue };
            let feeds = |&object: &Object| self.is_probed[analysis.activity.object_node(object)];
            let targets = flow.facts[write.to].objects().filter(feeds).filter(|&it| !flow.memory.is_frozen(it));
            self.tabled.extend(targets);
        }
        for site in instances.sites() {
            let read = match flow.write_at(site) {
                Some(write @ Write { content: Content::Copied(from), .. }) => {
                    self.records(flow, site, write).then_some(from)
                }
                _ => flow.read_at(site).filter(|_| self.has(flow, site.result())).map(|_| site.arg(0)),
            };
            self.looked_up.extend(read.into_iter().flat_map(|pointer| flow.facts[pointer].objects()));
        }
        let inner = instances.sites().filter(|site| site.data.op == Op::Support(Routine::BeginProbes));
        let next = inner.filter_map(|site| site.function.as_signed(site.data.args[0])).max().map_or(0, |it| it + 1);
        self.level = (!self.tabled.is_empty()).then_some(next);
    }

    /// The equalities and signs, in the order of the code.
    pub fn checked(&self) -> Vec<(Instance, Inst)> {
        let mut places = Vec::from_iter(self.equalities.union(&self.signs).copied());
        places.sort_unstable();
        places
    }

    pub fn has(&self, flow: &Flow<'_>, node: Node) -> bool {
        self.is_probed.get(node) == Some(&true)
            && flow.facts[node].variation.vary()
            && flow.instances.node_types[node] != Type::Ptr
    }

    /// Whether the instance returns the probes of those results that have one.
    pub fn are_returned(&self, instance: Instance) -> bool {
        !self.on_threads.contains(&instance)
    }

    pub fn is_tabled(&self, flow: &Flow<'_>, pointer: Node) -> bool {
        flow.facts[pointer].objects().any(|object| self.tabled.contains(&object))
    }

    /// Whether a write may change a probe in the table.
    pub fn records(&self, flow: &Flow<'_>, site: Site<'_>, write: Write) -> bool {
        self.is_tabled(flow, write.to)
            && !builds_witness(flow, site, write)
            && flow.memory.load(&flow.facts[write.to], write.size, site.tick).variation.vary()
    }

    /// Whether the instruction makes a block whose probes must be cleared.
    pub fn clears(&self, flow: &Flow<'_>, site: Site<'_>) -> bool {
        let is_read =
            |object: Object| self.looked_up.contains(&object) && flow.memory.objects[object].grafted.is_none();
        self.level.is_some() && site.data.op.allocates() && flow.instances.object(site).is_some_and(is_read)
    }

    /// Whether the instance needs a function of its own for them.
    pub fn are_in(&self, flow: &Flow<'_>, instance: Instance) -> bool {
        let has_work = |site: Site<'_>| {
            self.kinks.contains(&site.place())
                || site.results().any(|result| self.has(flow, result))
                || self.clears(flow, site)
                || flow.write_at(site).is_some_and(|write| self.records(flow, site, write))
        };
        !(self.is_probed.is_empty() && self.kinks.is_empty())
            && (flow.instances.params(instance).any(|param| self.has(flow, param))
                || flow.instances.sites_of(instance).any(has_work))
    }
}

/// Whether a pointer may lead to floats of the argument, which move although nothing has written their probes.
pub fn may_be_input(flow: &Flow<'_>, pointer: Node) -> bool {
    flow.facts[pointer].objects().any(|object| {
        matches!(flow.memory.kind(object), Kind::Bound(_) | Kind::Caller)
            || flow.memory.objects[object].grafted.is_some()
            || flow.memory.everything == Some(object)
    })
}
