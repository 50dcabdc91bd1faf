//! Computes the [probes](crate::schedule::probes) beside their values. They decide only whether to refuse, and never
//! enter the derivative.

mod blame;
mod memory;

use super::Linearizer;
use crate::analysis::instances::{Instances, Node, Site};
use crate::ir::*;
use blame::Blames;
use cranelift_entity::SecondaryMap;

/// What one function's linearization knows of its probes.
#[derive(Default)]
pub(super) struct Probing {
    values: SecondaryMap<Value, Option<Value>>,
    blames: Blames,
}

/// Rounding alone may set a probe apart from its value by this much. A term of second order in the move is larger.
fn noise(ty: Type) -> f64 {
    if ty == Type::F32 { 2e-6 } else { 1e-12 }
}

fn is(b: &mut Builder<'_>, first: Value, comparison: FloatComparison, second: Value) -> Value {
    b.value(Op::CompareFloats(comparison), &[first, second], Type::BOOL)
}

/// Whether `difference` is more than the rounding of a number like `size`.
fn exceeds_noise(b: &mut Builder<'_>, difference: Value, size: Value) -> Value {
    let [difference, size] = [difference, size].map(|value| b.math(Math::Abs, &[value]));
    let noise = b.function.float(b.ty(size), noise(b.ty(size)));
    let least = b.math(Math::Mul, &[size, noise]);
    is(b, difference, FloatComparison::GREATER, least)
}

/// The probe of `y = math(args)`, from the probes of the operands.
fn probe_of_math(b: &mut Builder<'_>, math: Math, y: Value, args: &[Value], probes: &[Value]) -> Value {
    use Math::*;
    let zero = b.function.zero(b.ty(y));
    match math {
        Mul | Div | Neg | Abs | CopySign | Scale | ScaleDown | ScaleEither => b.math(math, probes),
        Undefined => probes[0],
        // Terms that cancel exactly do so nearby too, if only rounding is left of them there.
        Add | Sub | Fma | MulAdd => {
            let sum = b.math(math, probes);
            let cancels = is(b, y, FloatComparison::EQUAL, zero);
            let is_left = exceeds_noise(b, sum, args[args.len() - 1]);
            let is_noise = b.compare(Comparison::UGt, cancels, is_left);
            b.select(is_noise, y, sum)
        }
        Min | Max | Minimum | Maximum | MinimumNumber | MaximumNumber => {
            let [first, second] = [0, 1].map(|index| is(b, y, FloatComparison::EQUAL, args[index]));
            let [if_first, if_second] = [b.select(first, probes[0], probes[1]), b.select(second, probes[1], probes[0])];
            let half = b.function.float(b.ty(y), 0.5);
            let halves = [if_first, if_second].map(|probe| b.math(Mul, &[probe, half]));
            b.math(Add, &halves)
        }
        PositiveDifference => {
            let (is_less, difference) = (is(b, args[0], FloatComparison::LESS, args[1]), b.math(Sub, probes));
            b.select(is_less, y, difference)
        }
        // The library that gives `y` may round in its own way, so only the change counts.
        _ => {
            let [before, after] = match math {
                ValueOf => [args[1], probes[1]],
                Neighbour => [args[0], probes[0]],
                _ => [b.math(math, args), b.math(math, probes)],
            };
            let change = b.math(Sub, &[after, before]);
            // A probe that has left the function's domain has certainly moved.
            let (is_number, some) = (is(b, after, FloatComparison::EQUAL, after), b.function.float(b.ty(y), 0.01));
            let change = b.select(is_number, change, some);
            b.math(Add, &[y, change])
        }
    }
}

impl Linearizer<'_, '_, '_> {
    fn is_probed(&self, node: Node) -> bool {
        self.shared.probes.has(&self.analysis.flow, node)
    }

    /// A constant is its own probe.
    fn probe_of(&self, value: Value) -> Value {
        self.probing.values[value].unwrap_or(value)
    }

    /// A replay leaves such an instruction out, and takes its result to be zero.
    fn probing_inst(&mut self, op: Op, args: &[Value], results: &[Type]) -> Inst {
        let inst = self.b().inst(op, args, results);
        self.out.probes[inst] = true;
        inst
    }

    fn probing_value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        let inst = self.probing_inst(op, args, &[ty]);
        self.out.function.insts[inst].results[0]
    }

    pub(super) fn begin_probes(&mut self) {
        if let Some(level) = self.shared.probes.level.filter(|_| self.instance == Instances::ROOT) {
            let level = self.b().size(level);
            self.probing_inst(Op::Support(Routine::BeginProbes), &[level], &[]);
        }
        self.find_detours();
    }

    /// Comes after the block's other parameters.
    pub(super) fn declare_probes(&mut self, block: Block) {
        for &param in &self.analysis.flow.instances.function(self.instance).blocks[block].params {
            if self.is_probed(self.node(param)) {
                self.probing.values[param] = Some(self.out.function.add_param(block, self.ty(param)));
            }
        }
    }

    /// Comes after the shadows have been passed on.
    pub(super) fn pass_probes(&mut self) {
        let original = self.analysis.flow.instances.function(self.instance);
        let exit = &original.blocks[self.block].exit;
        for (number, edge) in exit.edges.iter().enumerate() {
            let pairs = edge.args.iter().zip(&original.blocks[edge.to].params);
            let probes: Values = pairs
                .filter(|pair| self.probing.values[*pair.1].is_some())
                .map(|pair| self.probe_of(*pair.0))
                .collect();
            self.out.function.blocks[self.block].exit.edges[number].args.extend(probes);
        }
        if exit.kind == ExitKind::Return && self.shared.probes.are_returned(self.instance) {
            for &value in &exit.args {
                if self.is_probed(self.node(value)) {
                    self.return_probe(self.probe_of(value));
                }
            }
        }
    }

    fn return_probe(&mut self, probe: Value) {
        self.out.function.blocks[self.block].exit.args.push(probe);
        self.out.function.results.push(self.ty(probe));
    }

    /// The sum of a loop on threads is taken to move.
    pub(super) fn return_probe_of_sum(&mut self, sum: Value) {
        if self.analysis.flow.instances.returned(self.instance).any(|node| self.is_probed(node)) {
            let probe = self.nudged(sum, None);
            self.return_probe(probe);
        }
    }

    pub(super) fn send_probes(&mut self, site: Site<'_>, slots: &[Node]) {
        let wanted = site.data.args.iter().zip(slots).filter(|pair| self.is_probed(*pair.1));
        let probes: Values = wanted.map(|pair| self.probe_of(*pair.0)).collect();
        self.out.function.insts[site.inst].args.extend(probes);
    }

    pub(super) fn receive_probes(&mut self, site: Site<'_>, slots: &[Node]) {
        for (&result, &slot) in site.data.results.iter().zip(slots) {
            if self.is_probed(slot) {
                self.probing.values[result] = Some(self.out.function.add_result(site.inst, self.ty(result)));
            }
        }
    }

    /// Comes before the instruction.
    pub(super) fn answer_moves(&mut self, site: Site<'_>) {
        let (Op::Math(Math::Moves, _), &[known, subject]) = (site.data.op, &site.data.args[..]) else { return };
        let Some(probe) = self.probing.values[subject] else { return };
        let mut b = self.b();
        let difference = b.math(Math::Sub, &[probe, subject]);
        let (moves, yes) = (exceeds_noise(&mut b, difference, subject), b.function.float(b.ty(known), 1.0));
        self.out.function.insts[site.inst].args[0] = b.select(moves, yes, known);
    }

    /// Comes after the instruction.
    pub(super) fn probe(&mut self, site: Site<'_>) {
        for &result in &site.data.results {
            if self.is_probed(self.node(result)) && self.probing.values[result].is_none() {
                self.probing.values[result] = Some(self.compute_probe(site, result));
            }
        }
        self.probe_memory(site);
        self.pass_blame(site);
    }

    fn compute_probe(&mut self, site: Site<'_>, result: Value) -> Value {
        let (op, args, ty) = (site.data.op, &site.data.args, self.ty(result));
        let follows = |index: usize| match op {
            Op::Math(math, _) => math.depends_on(index),
            Op::Select | Op::Int(IntOp::Shl | IntOp::LShr, _) => (index == 0) != (op == Op::Select),
            _ => true,
        };
        let probes: Values = args
            .iter()
            .enumerate()
            .map(|(index, &arg)| if follows(index) { self.probe_of(arg) } else { arg })
            .collect();
        match op {
            Op::Math(math, _) => probe_of_math(&mut self.b(), math, result, args, &probes),
            Op::Select | Op::Cast(_) | Op::Extract(_) | Op::Insert(_) | Op::SwapBytes => {
                self.b().value(op, &probes, ty)
            }
            Op::Int(op @ (IntOp::And | IntOp::Or | IntOp::Xor | IntOp::Shl | IntOp::LShr), _) => {
                self.b().arithmetic(op, probes[0], probes[1])
            }
            Op::Load(_) => self.load_probe(site),
            Op::Marker(Marker::Anchor) => probes[0],
            Op::Marker(Marker::Input) => self.nudged(result, Some(args[1])),
            _ => self.nudged(result, None),
        }
    }
}
