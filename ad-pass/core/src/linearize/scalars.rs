//! Instructions that compute values without touching memory.

use super::Linearizer;
use super::carriers::{Shadow, shadow_type};
use super::rounding::is_rounding;
use super::slopes::slope;
use crate::analysis::Form;
use crate::analysis::fact::Marks;
use crate::analysis::instances::Site;
use crate::ir::*;
use crate::linearize::linear::{Linear, Tangent};
use crate::report::Problem;
use crate::report::refusals;
use smallvec::{SmallVec, smallvec};
use zymase_abi::rules::Lack;

/// How many `and`s and `or`s deep a condition is searched.
const CONDITION_DEPTH: usize = 3;

/// If the value is the result of `Undefined`, what that names as lacking.
pub(super) fn lack_of(function: &Function, value: Value) -> Option<Option<Lack>> {
    let data = function.def_inst(value).filter(|data| matches!(data.op, Op::Math(Math::Undefined, _)))?;
    Some(function.as_float(data.args[2]).and_then(|number| Lack::ALL.get(number as usize).copied()))
}

impl Linearizer<'_, '_, '_> {
    pub(super) fn compute(&mut self, site: Site<'_>) {
        for &result in &site.data.results {
            match self.form(result) {
                Form::Constant => {}
                Form::Tangents(..) => self.compute_tangents(site, result),
                Form::Shadow => self.compute_shadow(site, result),
            }
        }
    }

    fn compares_active(&self, function: &Function, condition: Value, depth: usize) -> bool {
        function.def_inst(condition).is_some_and(|inst| match inst.op {
            Op::CompareFloats(_) | Op::CompareInts(_) => {
                inst.args.iter().any(|&arg| matches!(self.form(arg), Form::Tangents(..)))
            }
            Op::Int(..) | Op::Select | Op::Cast(_) if depth > 0 => {
                inst.args.iter().any(|&arg| self.compares_active(function, arg, depth - 1))
            }
            _ => false,
        })
    }

    fn undefined(&mut self, site: Site<'_>) -> Tangent {
        let (args, mut b) = (&site.data.args, self.b());
        let (lack, zero) = (lack_of(site.function, site.data.results[0]).flatten(), b.function.zero(b.ty(args[1])));
        let is_undefined = b.value(Op::CompareFloats(FloatComparison::GREATER), &[args[1], zero], Type::BOOL);
        let when = b.cast(Cast::ZeroExtend, is_undefined, Type::I64);
        let text = self.message(site.inst, refusals::lack(lack));
        self.unknown_tangent(when, text)
    }

    fn compute_tangents(&mut self, site: Site<'_>, result: Value) {
        let (args, user) = (&site.data.args[..], Some(site.inst));
        match site.data.op {
            Op::Math(math, _) => {
                let mut terms = SmallVec::new();
                for (operand, &arg) in args.iter().enumerate().filter(|&(operand, _)| math.depends_on(operand)) {
                    if let Some(&tangent) = self.tangents_of(arg, user).first() {
                        let mode = self.shared.mode;
                        let (before, last) = slope(&mut self.b(), math, args, result, operand, mode);
                        let ty = self.ty(result);
                        terms.push((before.map_or(tangent, |first| self.sum(ty, smallvec![(tangent, first)])), last));
                    }
                }
                if let Some(rounds) = is_rounding(&mut self.b(), site.data) {
                    terms = smallvec![(self.sum(self.ty(result), terms), Slope::When(rounds, false))];
                }
                if math == Math::Undefined {
                    terms.push((self.undefined(site), Slope::One));
                }
                self.tangents[result] = smallvec![self.sum(self.ty(result), terms)];
            }
            Op::Select => {
                self.out.masks[args[0]] = !self.compares_active(site.function, args[0], CONDITION_DEPTH);
                let sides = [(self.tangents_of(args[1], user), true), (self.tangents_of(args[2], user), false)];
                for (index, out) in self.define_tangents(result).into_iter().enumerate() {
                    let terms = sides
                        .iter()
                        .filter_map(|(tangents, side)| Some((*tangents.get(index)?, Slope::When(args[0], *side))));
                    self.emit(Linear::Sum { out, terms: terms.collect() });
                }
            }
            Op::Cast(Cast::ResizeFloat) => {
                let terms = self.tangents_of(args[0], user).into_iter().map(|tangent| (tangent, Slope::One)).collect();
                self.tangents[result] = smallvec![self.sum(self.ty(result), terms)];
            }
            Op::Cast(Cast::Reinterpret | Cast::Freeze) => {
                // LLVM keeps the place of the arithmetic more reliably than that of the cast.
                let user = match site.function.values[args[0]].def {
                    Def::Result(inst) if matches!(site.function.insts[inst].op, Op::Int(..)) => Some(inst),
                    _ => user,
                };
                self.tangents[result] = match self.shadows[args[0]] {
                    Some(handle) => smallvec![self.read_handle(result, handle.value, user)],
                    None => self.tangents[args[0]].clone(),
                };
            }
            _ => {
                let problem = match (site.data.op, site.data.origin) {
                    (Op::Foreign(Effect::Arithmetic), Some(origin)) => {
                        refusals::no_rule(&self.shared.reporter.source.describe(origin))
                    }
                    _ => refusals::broken_bits(),
                };
                self.without_derivative(site, result, problem);
            }
        }
    }

    /// Fails if the result is spoiled and turns out to matter.
    fn without_derivative(&mut self, site: Site<'_>, result: Value, problem: Problem) {
        let (text, is_spoiled) = (self.message(site.inst, problem), self.is_spoiled(site));
        let when = self.b().resize(is_spoiled, Type::I64);
        let unknown = self.unknown_tangent(when, text);
        self.tangents[result] = smallvec![self.sum(self.ty(result), smallvec![(unknown, Slope::One)])];
    }

    /// Whether, this time, the inputs of an instruction with no derivative vary.
    pub(super) fn is_spoiled(&mut self, site: Site<'_>) -> Value {
        let (flow, mut any) = (&self.analysis.flow, self.out.function.zero(Type::BOOL));
        let parses = site.data.op.summary().is_some_and(|summary| summary.parses);
        if parses && flow.parses_bits(site) {
            return self.b().int(Type::BOOL, 1);
        }
        let index = flow.table_index(site);
        if parses || (flow.reads_digit(site) && index.is_none_or(|it| flow.facts[it].marks.has(Marks::TEXT))) {
            let was_sent = self.was_sent(Medium::Text);
            any = self.b().is_nonzero(was_sent);
        }
        let index = index.map(|node| Value::from_u32((node - site.first_node) as u32));
        let inputs = if index.is_some() || parses { index.as_slice() } else { &site.data.args[..] };
        for &arg in inputs.iter().filter(|&&arg| flow.facts[site.node(arg)].variation.vary()) {
            if self.ty(arg).is_float() || self.shadows[arg].is_none() {
                return self.b().int(Type::BOOL, 1);
            }
            let shadow = self.shadow_for(arg, false);
            let this = self.b().is_nonzero(shadow);
            any = self.b().arithmetic(IntOp::Or, any, this);
        }
        any
    }

    fn compute_shadow(&mut self, site: Site<'_>, result: Value) {
        let (args, is_active) = (&site.data.args[..], self.is_active(result));
        let ty = shadow_type(self.ty(result));
        let shadow = match site.data.op {
            _ if self.analysis.flow.reads_digit(site) => self.poison_if_spoiled(site, ty),
            Op::Offset { scale, wrap } => {
                let [base, flag] = self.shadow_and_flag(args[0]);
                let flag = self.needs_flag(result).then_some(flag);
                let wrap = if flag.is_some() { Wrap::default() } else { wrap };
                let mut value = self.b().value(Op::Offset { scale, wrap }, &[base, args[1]], Type::Ptr);
                if let Some(flag) = flag.filter(|_| is_active) {
                    let unmoved = self.shadow_for(args[0], true);
                    value = self.b().select(flag, value, unmoved);
                }
                self.shadows[result] = Some(Shadow { value, flag });
                return;
            }
            Op::Select => {
                let [if_true, if_false] = [1, 2].map(|index| self.shadow_for(args[index], is_active));
                self.b().select(args[0], if_true, if_false)
            }
            Op::Cast(Cast::Reinterpret | Cast::Freeze) => {
                let shadow = self.shadow_for(args[0], is_active);
                self.b().reinterpret(shadow, ty)
            }
            Op::Cast(Cast::Truncate | Cast::ZeroExtend | Cast::SignExtend)
            | Op::Extract(_)
            | Op::Insert(_)
            | Op::SwapBytes => self.move_bytes(site, result),
            Op::Int(IntOp::ShortenHandle, _) => self.shorten_handle(args[0], args[1]),
            Op::Int(IntOp::LengthenHandle, _) => self.lengthen_handle(args[1]),
            Op::Int(op, _) => self.integer_shadow(site, op, result),
            Op::Table { routine: Routine::Slot, table, unit } => self.slot_shadow(site, table, unit),
            Op::Foreign(Effect::Arithmetic) if ty == Type::Ptr => self.follow_address(result, &args[..1]),
            _ => self.poison_if_spoiled(site, ty),
        };
        self.set_shadow(result, shadow);
    }
}
