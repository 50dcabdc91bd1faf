//! Finds where the size and the sign of one number are taken far apart, as whole-array code does, and meet again.
//!
//! Within a function, [`implied`](crate::implied) gives `abs` the slope of the side that the sign has. Through memory
//! it is not known that the two are of the same element, so a zero that moves is refused.

use super::equalities::{Operands, operands};
use super::signs::{Sign, sign_of};
use crate::analysis::Analysis;
use crate::analysis::accesses::Content;
use crate::analysis::fact::Object;
use crate::analysis::flow::Flow;
use crate::analysis::instances::{Instance, Node, Site};
use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// How many values are followed from one.
const MOST_FOLLOWED: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Vertex {
    Value(Node),
    /// What is read from an object, at one offset or at any.
    Read(Object, Option<i64>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    /// The same number, or a constant multiple.
    Copy,
    /// A function of that value alone, or a choice by it.
    Function,
    Arithmetic,
}

#[derive(Clone, Copy)]
enum Choice {
    /// An operand of an active select or product, and the result.
    Operand(Node, Node),
    /// All that this block dominates.
    Block(Instance, Block),
}

#[derive(Default)]
struct Graph {
    onward: FxHashMap<Vertex, Vec<(Vertex, Link)>>,
    /// Only the copies.
    back: FxHashMap<Vertex, Vec<(Vertex, Link)>>,
    /// By the value that chooses or multiplies.
    choices: FxHashMap<Node, Vec<Choice>>,
    defined_in: FxHashMap<Node, (Instance, Block)>,
    exponents: FxHashSet<Vertex>,
    /// The operands of maxima.
    clipped: FxHashSet<Vertex>,
    /// The differences, each with what it subtracts from.
    lowered: FxHashMap<Node, Vertex>,
}

/// The float whose sign the instruction takes. With a second value, it does so only if that constant is zero.
pub fn signed_operand(flow: &Flow<'_>, site: Site<'_>) -> Option<(Value, Option<Value>)> {
    match site.data.op {
        Op::Math(Math::CopySign, _) => flow.facts[site.arg(1)].variation.vary().then(|| (site.data.args[1], None)),
        Op::CompareFloats(comparison) if comparison.outcomes()[0] != comparison.outcomes()[2] => {
            let Operands { varying, constant, .. } = operands(flow, site)?;
            site.function.as_float(constant).is_none_or(|it| it == 0.0).then_some((varying, Some(constant)))
        }
        _ => None,
    }
}

/// The instructions that take such a sign.
pub fn signs<'p>(analysis: &Analysis<'p>) -> Vec<Site<'p>> {
    let (flow, instances) = (&analysis.flow, &analysis.flow.instances);
    let is_size =
        |site: &Site<'_>| matches!(site.data.op, Op::Math(Math::Abs, _)) && analysis.activity.is_active(site.result());
    let sizes = Vec::from_iter(instances.sites().filter(is_size));
    let signed = |site: Site<'p>| {
        let (float, _) = signed_operand(flow, site)?;
        (sign_of(instances, site.instance, float) == Sign::Any).then(|| (site, site.node(float)))
    };
    let signs = if sizes.is_empty() { Vec::new() } else { Vec::from_iter(instances.sites().filter_map(signed)) };
    if signs.is_empty() {
        return Vec::new();
    }

    let graph = Graph::new(analysis);
    let mut sizes_by_source = FxHashMap::<_, Vec<_>>::default();
    for size in sizes {
        let sources = reach(&graph.back, size.arg(0), Link::Copy, |_| true).into_iter();
        sources.for_each(|source| sizes_by_source.entry(whole(source)).or_default().push((source, size)));
    }
    let meets_its_size = |&(sign, float): &(Site<'_>, Node)| {
        let mut tried = FxHashSet::default();
        let sources = reach(&graph.back, float, Link::Copy, |_| true);
        sources.iter().any(|&source| {
            let sizes = sizes_by_source.get(&whole(source)).into_iter().flatten();
            let mut sizes = sizes.filter(|(other, size)| may_be_same(source, *other) && tried.insert(size.place()));
            sizes.any(|&(_, size)| graph.meet(analysis, sign, size, &sources))
        })
    };
    signs.into_iter().filter(meets_its_size).map(|(site, _)| site).collect()
}

fn whole(vertex: Vertex) -> Vertex {
    if let Vertex::Read(object, _) = vertex { Vertex::Read(object, None) } else { vertex }
}

/// They are the same value, or lie in the same object.
fn may_be_same(first: Vertex, second: Vertex) -> bool {
    first == second || first == whole(first) || second == whole(second)
}

/// The nearest vertices, by links up to `loosest`. A value that fails `passes` is reached only as a copy.
fn reach(
    links: &FxHashMap<Vertex, Vec<(Vertex, Link)>>,
    start: Node,
    loosest: Link,
    passes: impl Fn(Node) -> bool,
) -> FxHashSet<Vertex> {
    let start = Vertex::Value(start);
    let (mut pending, mut reached) = (VecDeque::from([start]), FxHashSet::from_iter([start]));
    while let Some(vertex) = pending.pop_front().filter(|_| reached.len() < MOST_FOLLOWED) {
        let is_open = |(to, link): &&(Vertex, Link)| {
            *link == Link::Copy || (*link <= loosest && node_of(*to).is_none_or(&passes))
        };
        let next = links.get(&vertex).into_iter().flatten().filter(is_open).map(|it| it.0);
        pending.extend(next.filter(|&it| reached.insert(it)));
    }
    reached
}

impl Graph {
    fn new(analysis: &Analysis<'_>) -> Self {
        let (instances, mut graph) = (&analysis.flow.instances, Graph::default());
        for (from, to) in instances.moves() {
            graph.link(Vertex::Value(from), Vertex::Value(to), Link::Copy);
        }
        graph.add_memory(analysis);
        instances.sites().for_each(|site| graph.add_arithmetic(analysis, site));
        for instance in instances.all.keys() {
            let (function, cfg) = (instances.function(instance), instances.cfg(instance));
            let branches = cfg.order.iter().filter(|&&block| cfg.live_edges(function, block).count() > 1);
            branches.for_each(|&block| graph.add_branch(analysis, instance, block));
        }
        graph
    }

    fn add_branch(&mut self, analysis: &Analysis<'_>, instance: Instance, block: Block) {
        let instances = &analysis.flow.instances;
        let (function, cfg) = (instances.function(instance), instances.cfg(instance));
        let condition = function.blocks[block].exit.args[0];
        let compared = function.def_inst(condition).map_or(&[][..], |data| &data.args);
        let choices = self.choices.entry(instances.node(instance, condition)).or_default();
        for side in cfg.live_edges(function, block).filter(|edge| cfg.preds[edge.to].len() == 1) {
            choices.push(Choice::Block(instance, side.to));
            // A side that passes on one of the operands is half of a ramp.
            for edge in cfg.live_edges(function, side.to) {
                let passed = edge.args.iter().zip(&function.blocks[edge.to].params);
                let passed = passed.filter(|it| compared.contains(it.0));
                let nodes = passed.map(|(&arg, &param)| [arg, param].map(|value| instances.node(instance, value)));
                let active = nodes.filter(|&[_, param]| analysis.activity.is_active(param));
                choices.extend(active.map(|[arg, param]| Choice::Operand(arg, param)));
            }
        }
    }

    fn link(&mut self, from: Vertex, to: Vertex, link: Link) {
        self.onward.entry(from).or_default().push((to, link));
        if link == Link::Copy {
            self.back.entry(to).or_default().push((from, link));
        }
    }

    fn add_memory(&mut self, analysis: &Analysis<'_>) {
        let (flow, mut reads) = (&analysis.flow, FxHashMap::<Object, FxHashSet<Vertex>>::default());
        let places = |pointer: Node| {
            let targets = flow.facts[pointer].targets.iter();
            targets.map(|it| (it.object, Vertex::Read(it.object, it.at.min().filter(|&min| it.at.max() == Some(min)))))
        };
        let is_number = |node: Node| flow.instances.node_types[node] != Type::Ptr;
        let mut writes = Vec::new();
        for site in flow.instances.sites() {
            if flow.read_at(site).is_some() && is_number(site.result()) {
                for (object, read) in places(site.arg(0)) {
                    reads.entry(object).or_default().insert(read);
                    self.link(read, Vertex::Value(site.result()), Link::Copy);
                }
            }
            match flow.write_at(site).map(|write| (write.to, write.content)) {
                Some((to, Content::Value(value))) if is_number(value) => {
                    writes.extend(places(to).map(|place| (Vertex::Value(value), place)));
                }
                Some((to, Content::Copied(from))) => {
                    for (object, read) in places(from) {
                        reads.entry(object).or_default().insert(whole(read));
                        writes.extend(places(to).map(|(object, place)| (whole(read), (object, whole(place)))));
                    }
                }
                _ => {}
            }
        }
        for (written, (object, place)) in writes {
            let reads = reads.get(&object).into_iter().flatten().filter(|&&read| may_be_same(place, read));
            reads.take(MOST_FOLLOWED).for_each(|&read| self.link(written, read, Link::Copy));
        }
    }

    fn add_arithmetic(&mut self, analysis: &Analysis<'_>, site: Site<'_>) {
        let InstData { op, args, results, block, .. } = site.data;
        self.defined_in.extend(site.results().map(|result| (result, (site.instance, *block))));
        let is_literal = |value: &Value| site.function.as_bits(*value).is_some();
        let is_unary = args.iter().filter(|arg| !is_literal(arg)).count() == 1;
        let link = match op {
            Op::Math(Math::Neg, _) | Op::Cast(Cast::ResizeFloat) => Link::Copy,
            Op::Math(Math::Mul | Math::Div, _) if is_literal(&args[1]) => Link::Copy,
            Op::Math(..) if !is_unary => Link::Arithmetic,
            Op::Math(..) | Op::Int(..) | Op::CompareInts(_) | Op::Cast(_) | Op::Select => Link::Function,
            _ => return,
        };
        for &arg in args.iter().filter(|arg| !is_literal(arg)) {
            self.link(Vertex::Value(site.node(arg)), Vertex::Value(site.result()), link);
        }
        let (first, second) = (Vertex::Value(site.arg(0)), args.get(1).filter(|it| site.function.ty(**it).is_float()));
        match (op, second.and_then(|&it| site.function.as_float(it))) {
            (Op::Math(Math::Exp, _), _) => _ = self.exponents.insert(first),
            (Op::Math(Math::Max | Math::Maximum | Math::MaximumNumber, _), _) => {
                self.clipped.extend(site.args().map(Vertex::Value));
            }
            (Op::Math(Math::Sub, _), _) | (Op::Math(Math::Add, _), Some(..0.0)) => {
                self.lowered.insert(site.result(), first);
            }
            _ => {}
        }
        let pairs = match op {
            _ if !analysis.activity.is_active(site.node(results[0])) => &[][..],
            Op::Select => &[(0, 1), (0, 2)],
            Op::Math(Math::Mul | Math::Div | Math::Fma | Math::MulAdd, _) => &[(0, 1), (1, 0)],
            _ => &[],
        };
        for &(by, chosen) in pairs {
            self.choices.entry(site.arg(by)).or_default().push(Choice::Operand(site.arg(chosen), site.result()));
        }
    }

    /// `sources` are the copies of the number. Where one is computed again, it is another number.
    fn meet(&self, analysis: &Analysis<'_>, sign: Site<'_>, size: Site<'_>, sources: &FxHashSet<Vertex>) -> bool {
        let instances = &analysis.flow.instances;
        let from = |start: Node, loosest: Link| reach(&self.onward, start, loosest, |_| true);
        // A soft threshold, `max(abs(x) - t, 0)`, is flat around zero.
        let copies = from(size.result(), Link::Copy);
        let is_threshold = |node: Node| {
            self.lowered.get(&node).is_some_and(|it| copies.contains(it))
                && !from(node, Link::Copy).is_disjoint(&self.clipped)
        };
        let passes = |node: Node| !is_threshold(node) && !sources.contains(&Vertex::Value(node));
        let sized = reach(&self.onward, size.result(), Link::Arithmetic, passes);
        let is_sized = |node: Node| sized.contains(&Vertex::Value(node));
        if analysis.activity.is_active(sign.result()) {
            return is_sized(sign.arg(0));
        }
        // `exp(-abs(x))` is there to be added to a ramp, however that is spelled. An `abs` alone is a penalty. If
        // the test is of the very same value, `implied` has seen that the two are not added.
        let is_decay = !copies.is_disjoint(&self.exponents) && !sign.args().any(|arg| arg == size.arg(0));
        let is_after = |chosen: Node| from(chosen, Link::Arithmetic).contains(&Vertex::Value(size.arg(0)));
        let decided = reach(&self.onward, sign.result(), Link::Function, |node| !analysis.activity.is_active(node));
        let choices = decided.iter().filter_map(|vertex| self.choices.get(&node_of(*vertex)?));
        choices.flatten().any(|&choice| match choice {
            Choice::Operand(operand, result) => is_sized(operand) || (is_decay && !is_after(result)),
            Choice::Block(instance, side) => sized.iter().filter_map(|&it| node_of(it)).any(|node| {
                let is_under = |&(of, block): &(Instance, Block)| {
                    of == instance && instances.cfg(instance).dominators.dominates(side, block)
                };
                analysis.activity.is_active(node) && self.defined_in.get(&node).is_some_and(is_under)
            }),
        })
    }
}

fn node_of(vertex: Vertex) -> Option<Node> {
    if let Vertex::Value(node) = vertex { Some(node) } else { None }
}
