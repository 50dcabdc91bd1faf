//! Refuses a shortcut or a kink, once a value that it has decided is used.
//!
//! LLVM computes both sides of a short branch, so a test that runs need not count. Each value that depends on one
//! carries a *blame*: the text of the error, or null. It is raised where the value leaves the arithmetic.

use super::{exceeds_noise, is};
use crate::analysis::instances::Site;
use crate::ir::*;
use crate::linearize::Linearizer;
use crate::linearize::scalars::lack_of;
use crate::report::{Problem, refusals};
use crate::schedule::probes::detours::{self, Detour};
use crate::schedule::probes::equalities::{TINY, chooses_sign, is_pure, operands};
use crate::schedule::probes::parted::signed_operand;
use crate::schedule::probes::poles::is_pole;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::rc::Rc;

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Shortcut,
    /// It spoils only derivatives, so a comparison is free of it.
    Kink,
}

const CAUSES: [Cause; 2] = [Cause::Shortcut, Cause::Kink];
const SLOT: Access = Access::primal(8);

#[derive(Default)]
pub(super) struct Blames {
    of: SecondaryMap<Value, [Option<Value>; 2]>,
    /// Where each has last been raised.
    raised: FxHashMap<Value, Block>,
    detours: Rc<[Watched]>,
}

struct Watched {
    from: Block,
    detour: Detour,
    /// Holds the blame while the detour is under way.
    slot: Value,
}

/// The first that is not null.
fn either(b: &mut Builder<'_>, first: Option<Value>, second: Option<Value>) -> Option<Value> {
    let Some((first, second)) = first.zip(second).filter(|both| both.0 != both.1) else { return first.or(second) };
    let has_first = b.is_nonzero(first);
    Some(b.select(has_first, first, second))
}

/// The condition may come from bytes that mean nothing.
fn only_if(b: &mut Builder<'_>, condition: Value, blame: Value) -> Value {
    let condition = b.value(Op::Cast(Cast::Freeze), &[condition], Type::BOOL);
    b.value_or_zero(condition, blame)
}

/// `blame`, unless `other` leaves no choice: it has no blame of its own, and `is_free` is false.
fn unless_decided(b: &mut Builder<'_>, blame: Value, is_free: Value, other: Option<Value>) -> Value {
    let is_free = b.value(Op::Cast(Cast::Freeze), &[is_free], Type::BOOL);
    let has_other = other.map(|other| b.is_nonzero(other));
    let counts = has_other.map_or(is_free, |has_other| b.arithmetic(IntOp::Or, is_free, has_other));
    b.value_or_zero(counts, blame)
}

/// Whether a value moves, or is active, in a derivative around this one.
fn ask_outside(b: &mut Builder<'_>, question: Math, value: Value) -> Value {
    let zero = b.function.zero(b.ty(value));
    let answer = b.math(question, &[zero, value]);
    is(b, answer, FloatComparison::GREATER, zero)
}

/// The blame of an operand of `min` or `max`. A limit that only guards against zero leaves it in force.
fn if_chosen(b: &mut Builder<'_>, blame: Value, operand: Value, result: Value) -> Value {
    let (gap, tiny) = (b.math(Math::Sub, &[result, operand]), b.function.float(b.ty(result), TINY));
    let gap = b.math(Math::Abs, &[gap]);
    let is_chosen = is(b, gap, FloatComparison::AT_MOST, tiny);
    only_if(b, is_chosen, blame)
}

fn blame_of_result(b: &mut Builder<'_>, data: &InstData, blames: &[Option<Value>]) -> Option<Value> {
    let (args, ty, null) = (&data.args, b.ty(data.results[0]), b.function.zero(Type::Ptr));
    match (data.op, blames) {
        (Op::Select, &[of_condition, of_true, of_false]) => {
            let chosen =
                of_true.or(of_false).map(|_| b.select(args[0], of_true.unwrap_or(null), of_false.unwrap_or(null)));
            let of_condition = of_condition.map(|blame| match ty {
                // Equal arms say that the test has decided the value in some other way.
                Type::Int(_) if args[1] != args[2] => {
                    let (differ, of_arms) = (b.compare(Comparison::Ne, args[1], args[2]), either(b, of_true, of_false));
                    unless_decided(b, blame, differ, of_arms)
                }
                _ => blame,
            });
            either(b, of_condition, chosen)
        }
        (Op::Int(op @ (IntOp::And | IntOp::Or), _), _) if ty == Type::BOOL => {
            let neutral = b.int(ty, (op == IntOp::And).into());
            let [first, second] = [(0, 1), (1, 0)].map(|(this, other)| {
                let is_neutral = b.compare(Comparison::Eq, args[other], neutral);
                blames[this].map(|blame| unless_decided(b, blame, is_neutral, blames[other]))
            });
            either(b, first, second)
        }
        _ => blames.iter().fold(None, |found, &blame| either(b, found, blame)),
    }
}

impl Linearizer<'_, '_, '_> {
    fn blame_of(&self, value: Value, cause: Cause) -> Option<Value> {
        self.probing.blames.of[value][cause as usize]
    }

    fn raise(&mut self, blame: Value) {
        let before = self.probing.blames.raised.get(&blame);
        if !before.is_some_and(|&block| self.cfg.dominators.dominates(block, self.block)) {
            self.probing.blames.raised.insert(blame, self.block);
            let condition = self.b().reinterpret(blame, Type::I64);
            self.probing_inst(Op::Support(Routine::FailIf), &[condition, blame], &[]);
        }
    }

    fn raise_for(&mut self, values: &[Value]) {
        let blames: Values = values.iter().flat_map(|&value| self.probing.blames.of[value]).flatten().collect();
        blames.into_iter().for_each(|blame| self.raise(blame));
    }

    /// Comes after the instruction.
    pub(super) fn pass_blame(&mut self, site: Site<'_>) {
        let (probes, args) = (self.shared.probes, &site.data.args);
        if probes.settled.contains(&site.place()) {
            self.out.function.insts[site.inst].origin = None;
        }
        if probes.signs.contains(&site.place()) {
            let blame = self.blame_sign(site);
            self.raise(blame);
        }
        if probes.equalities.is_empty() && probes.kinks.is_empty() {
            return;
        }
        if !is_pure(site.data.op) {
            return self.raise_for(args);
        }
        let result = site.data.results[0];
        for cause in CAUSES {
            let (own, is_passed) = match cause {
                Cause::Shortcut => (
                    probes.equalities.contains(&site.place()).then(|| self.blame_shortcut(site)),
                    !chooses_sign(site.function, site.data),
                ),
                Cause::Kink => {
                    (probes.kinks.contains(&site.place()).then(|| self.blame_kink(site)), self.is_active(result))
                }
            };
            let mut blames: Vec<_> = args.iter().map(|&arg| self.blame_of(arg, cause)).collect();
            if cause == Cause::Kink && matches!(site.data.op, Op::Math(math, _) if math.is_extreme()) {
                let pairs = blames.iter_mut().zip(args);
                pairs.for_each(|(blame, &arg)| *blame = blame.map(|it| if_chosen(&mut self.b(), it, arg, result)));
            }
            let is_passed = is_passed && blames.iter().any(Option::is_some);
            let passed = is_passed.then(|| blame_of_result(&mut self.b(), site.data, &blames)).flatten();
            self.probing.blames.of[result][cause as usize] = either(&mut self.b(), passed, own);
        }
    }

    fn blame_shortcut(&mut self, site: Site<'_>) -> Value {
        let test = operands(&self.analysis.flow, site).expect("it is an equality");
        let is_bits = !self.ty(test.varying).is_float();
        let float = site.function.def_inst(test.varying).filter(|_| is_bits).map_or(test.varying, |cast| cast.args[0]);
        let owner = self.shared.reporter.dependency_at(&self.analysis.flow.instances, site.place());
        let problem = lack_of(site.function, test.constant).map_or_else(|| refusals::shortcut(owner), refusals::lack);
        let zero = self.out.function.zero(self.ty(float));
        self.blame_point(site, float, if test.is_beside_zero { zero } else { test.constant }, problem)
    }

    fn blame_sign(&mut self, site: Site<'_>) -> Value {
        let (float, limit) = signed_operand(&self.analysis.flow, site).expect("it takes a sign");
        let zero = self.out.function.zero(self.ty(float));
        let (blame, mut b) = (self.blame_point(site, float, zero, refusals::parted_sign()), self.b());
        let is_sign = is(&mut b, limit.unwrap_or(zero), FloatComparison::EQUAL, zero);
        only_if(&mut b, is_sign, blame)
    }

    /// For a float that is at the `point` and moves. That may be given by its bits.
    fn blame_point(&mut self, site: Site<'_>, float: Value, point: Value, problem: Problem) -> Value {
        let (text, probe) = (self.message(site.inst, problem), self.probe_of(float));
        let (is_inner, is_bits, mut b) = (self.shared.mode.is_inner, !self.ty(point).is_float(), self.b());
        let is_equal = if is_bits {
            let bits = b.as_int(float);
            b.compare(Comparison::Eq, bits, point)
        } else {
            is(&mut b, float, FloatComparison::EQUAL, point)
        };
        let difference = b.math(Math::Sub, &[probe, float]);
        let mut moves = exceeds_noise(&mut b, difference, float);
        if is_inner && !is_bits {
            let gap = b.math(Math::Sub, &[float, point]);
            let outside = ask_outside(&mut b, Math::Moves, gap);
            moves = b.arithmetic(IntOp::Or, moves, outside);
        }
        let is_shortcut = b.arithmetic(IntOp::And, is_equal, moves);
        only_if(&mut b, is_shortcut, text)
    }

    fn blame_kink(&mut self, site: Site<'_>) -> Value {
        let (cfg, args) = (self.cfg, &site.data.args);
        let (text, mut b) = (self.message(site.inst, refusals::kink()), self.b());
        let gap = match site.data.op {
            Op::Math(math, _) if math.is_extreme() => b.math(Math::Sub, args),
            Op::Math(Math::Asin | Math::Acos | Math::Acosh, _) => {
                let (one, size) = (b.function.float(b.ty(args[0]), 1.0), b.math(Math::Abs, args));
                b.math(Math::Sub, &[size, one])
            }
            _ => site.data.results[0],
        };
        let zero = b.function.zero(b.ty(gap));
        let is_zero = is(&mut b, gap, FloatComparison::EQUAL, zero);
        // Nothing is lost by refusing a sum that is not finite, so that needs no probes.
        let moves =
            ask_outside(&mut b, if is_pole(site.function, cfg, site.data) { Math::Activity } else { Math::Moves }, gap);
        let is_kink = b.arithmetic(IntOp::And, is_zero, moves);
        only_if(&mut b, is_kink, text)
    }

    /// Comes before the function's first instruction.
    pub(super) fn find_detours(&mut self) {
        let (flow, cfg, equalities) = (&self.analysis.flow, self.cfg, &self.shared.probes.equalities);
        let (function, instance, mut found) = (flow.instances.function(self.instance), self.instance, Vec::new());
        for &from in cfg.order.iter().filter(|_| !equalities.is_empty()) {
            let tests = function.blocks[from].insts.iter().filter(|&&inst| equalities.contains(&(instance, inst)));
            let mut detours = tests.map(|&inst| {
                let test = operands(flow, flow.instances.site(instance, inst))?;
                detours::find(function, cfg, inst, !test.if_equal())
            });
            let Some(detour) = detours.next().flatten() else { continue };
            if !detour.within.is_empty() && detours.all(|other| other.as_ref() == Some(&detour)) {
                let slot = self.b().value(Op::Stack { size: Type::Ptr.bytes(), align: SLOT.align }, &[], Type::Ptr);
                self.set_slot(slot, None);
                found.push(Watched { from, detour, slot });
            }
        }
        self.probing.blames.detours = found.into();
    }

    fn set_slot(&mut self, slot: Value, blame: Option<Value>) {
        let blame = blame.unwrap_or(self.out.function.zero(Type::Ptr));
        self.probing_inst(Op::Store(SLOT), &[slot, blame], &[]);
    }

    /// Comes before a block's first instruction.
    pub(in crate::linearize) fn end_detours(&mut self) {
        for Watched { from, detour, slot } in &*self.probing.blames.detours.clone() {
            let is_inside = |block: &Block| block == from || detour.within.contains(block);
            if detour.within.contains(&self.block) || !self.cfg.preds[self.block].iter().any(is_inside) {
                continue;
            }
            let mut blame = self.probing_value(Op::Load(SLOT), &[*slot], Type::Ptr);
            if self.block == detour.meeting {
                let (mut b, mut differs) = (self.out.function.at(self.block), None);
                for &(param, bits) in &detour.expected {
                    let expected = b.function.constant(b.ty(param), Constant::Bits(bits));
                    let this = b.compare(Comparison::Ne, param, expected);
                    differs = Some(differs.map_or(this, |others| b.arithmetic(IntOp::Or, others, this)));
                }
                self.set_slot(*slot, None);
                let Some(differs) = differs else { continue };
                blame = only_if(&mut self.b(), differs, blame);
            }
            self.raise(blame);
        }
    }

    /// Comes after a block's last instruction.
    pub(in crate::linearize) fn blame_exit(&mut self) {
        let (function, cfg) = (self.analysis.flow.instances.function(self.instance), self.cfg);
        let (exit, edges) = (&function.blocks[self.block].exit, cfg.live_edges(function, self.block).count());
        let watched = self.probing.blames.detours.iter().find(|it| it.from == self.block).map(|it| it.slot);
        match watched.zip(exit.args.first().and_then(|&condition| self.blame_of(condition, Cause::Shortcut))) {
            Some((slot, blame)) => {
                let earlier = self.probing_value(Op::Load(SLOT), &[slot], Type::Ptr);
                let first = either(&mut self.b(), Some(earlier), Some(blame));
                self.set_slot(slot, first);
            }
            None if edges != 1 => self.raise_for(&exit.args),
            None => {}
        }
        let is_always_passed = |value: &Value| exit.edges.iter().all(|edge| edge.args.contains(value));
        for (number, edge) in exit.edges.iter().enumerate().filter(|(_, edge)| !cfg.is_dead_end(edge.to)) {
            let (sure, others): (Values, Values) =
                edge.args.iter().copied().partition(|arg| exit.kind != ExitKind::Branch || is_always_passed(arg));
            self.raise_for(&sure);
            for blame in others.iter().flat_map(|&arg| self.probing.blames.of[arg]).flatten().collect::<Values>() {
                let mut b = self.b();
                let side = b.int(Type::BOOL, (number == 0).into());
                let is_taken = b.compare(Comparison::Eq, exit.args[0], side);
                let blame = b.value_or_zero(is_taken, blame);
                self.raise(blame);
            }
        }
    }
}
