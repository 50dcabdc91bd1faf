//! Calls of what we know by name, of code, and of assembly.

use super::blocks::FunctionLifter;
use super::has_readable_body;
use crate::libraries::{Rule, model_for, rule_for, summary_without_code};
use crate::llvm::{self, ModuleExt, Shape};
use crate::spelling::contract::DECLARATIONS;
use crate::spelling::marks::{Flag, Signal};
use crate::spelling::shields::{EXACT, Shield};
use crate::spelling::{math_of_intrinsic, symbolic};
use zymase_core::ir::*;

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    pub fn lift_call(&mut self, call: llvm::Value<'ctx>) -> Values {
        let callee = call.callee().expect("it is a call");
        let name = callee.name();
        let signal = Signal::named(&name);
        let unknown = |barrier| Op::opaque(Summary::behind(barrier));
        let op = if let Some(text) = callee.assembly() {
            // `black_box` and compiler fences are empty.
            if text.is_empty() && self.types(call.ty()).is_empty() {
                Op::opaque(Summary::HARMLESS)
            } else {
                unknown(Barrier::Assembly)
            }
        } else if !callee.is_symbol() {
            Op::Call(self.dispatcher(call))
        } else if !callee.is_function() {
            Op::opaque(Summary::WORST)
        } else if DECLARATIONS.contains(&name.as_str()) {
            return Values::new();
        } else if signal == Some(Signal::Caught) {
            Op::Catch
        } else if signal == Some(Signal::Overlay) {
            Op::Copy { access: Access { merges: true, ..Access::primal(1) }, disjoint: true }
        } else if signal == Some(Signal::Raise) {
            let text = self.function.zero(Type::Ptr);
            return self.emit(call, Op::Support(Routine::Raise), &[text], &[]);
        } else if symbolic::op_named(&name) == Some(Op::Support(Routine::AddShared)) {
            return self.lift_shared_sum(call);
        } else if name.starts_with("llvm.") {
            return self.lift_intrinsic(call, &name);
        } else {
            self.named_call(call, callee, &name)
                .unwrap_or(Op::opaque(summary_without_code(&name).unwrap_or(Summary::WORST)))
        };
        let op = op.summary().map_or(op, |summary| Op::opaque(self.fitted(call, summary)));
        if matches!(op, Op::Foreign(Effect::Free { .. })) && !self.lifter.rules.is_empty() {
            // A rule may make it necessary to call the function later.
            let args = [self.operands(call), self.scalars(callee)].concat();
            return self.emit(call, op, &args, &[]);
        }
        if matches!(op, Op::Call(_)) && self.lift_primitive(call, callee, op) {
            return Values::new();
        }
        let results = self.keep(call, op);
        if callee.is_function() && Flag::Unread.is_on(callee) {
            let inst = self.function.blocks[self.block].insts.last().copied();
            self.lifter.program.unread.extend(inst.and_then(|inst| self.function.insts[inst].origin));
        }
        if matches!(op, Op::Call(_)) && matches!(rule_for(&name), Some(Rule::Checkpoint)) {
            self.function.checkpoints.extend(self.function.blocks[self.block].insts.last());
        }
        results
    }

    /// The analyses know loads and stores. Linearization makes one addition of them again.
    fn lift_shared_sum(&mut self, call: llvm::Value<'ctx>) -> Values {
        let [size, may_own] = [1, 2].map(|index| call.operand(index).as_int().expect("LLVM merges no two such calls"));
        let ([address, amount], mut b) = ([0, 3].map(|index| self.scalar(call.operand(index))), self.b());
        let (access, ty) = (Access::primal(size as u32), if size == 4 { Type::F32 } else { Type::F64 });
        let amount = b.cast(Cast::ResizeFloat, amount, ty);
        let old = b.value(Op::Load(access), &[address], ty);
        let sum = b.add_adjoints(old, amount);
        b.effect(Op::Store(Access { adds: Some(may_own as u8), ..access }), &[address, sum]);
        Values::new()
    }

    fn named_call(&mut self, call: llvm::Value<'ctx>, callee: llvm::Value<'ctx>, name: &str) -> Option<Op> {
        let math = |math| Op::Math(math, FastMath(call.fast_math()));
        if let Some(shield) = Shield::named(name) {
            return Some(match shield {
                Shield::Intrinsic(intrinsic) => math(math_of_intrinsic(intrinsic)?),
                Shield::Compare(predicate) | Shield::Meant(predicate) => Op::CompareFloats(FloatComparison(predicate)),
                Shield::Bits | Shield::MeantBits => Op::Cast(Cast::Reinterpret),
                Shield::MeantSign => math(Math::CopySign),
                Shield::Math(ours) => math(ours),
                Shield::Handle(op) => Op::Int(op, Wrap::default()),
                Shield::Distance => Op::Int(IntOp::SDiv, EXACT),
            });
        }
        if let Some(op) = symbolic::op_named(name) {
            return Some(op);
        }
        if let Some(op) = self.lifter.declared_call(callee) {
            return (callee.function_type() == call.function_type()).then_some(op);
        }
        let body = match rule_for(name) {
            _ if Flag::AsModel.is_on(call) => model_for(self.lifter.module, call)?,
            Some(Rule::Math(rule)) => return self.fits(call, rule).then(|| math(rule)),
            Some(Rule::Marker(marker)) => return Some(Op::Marker(marker)),
            Some(Rule::Effect(effect)) => return Some(Op::Foreign(effect)),
            // Its first operand is the body's, and the others are left over, like a dispatcher's pointer.
            Some(Rule::Checkpoint) => {
                let body =
                    call.arguments().get(1).copied().filter(|&body| body.is_function() && has_readable_body(body))?;
                return Some(Op::Call(self.lifter.function(body)));
            }
            Some(Rule::Parallel) => return self.parallel_loop(call).map(Op::Call),
            Some(Rule::Model(model)) => self.lifter.module.symbol(model)?,
            _ => self.lifter.stand_ins.get(&callee).copied().unwrap_or(callee),
        };
        (has_readable_body(body) && body.function_type() == call.function_type())
            .then(|| Op::Call(self.lifter.function(body)))
    }

    pub(super) fn fits(&self, call: llvm::Value<'ctx>, math: Math) -> bool {
        let mut args = call.arguments();
        let has_arity = args.len() == math.arity();
        let has_exponent = !math.takes_exponent()
            || args.pop().is_some_and(|exponent| matches!(exponent.ty().shape(), Shape::Int(32)));
        has_arity && has_exponent && call.ty().is_float() && args.iter().all(|arg| arg.ty() == call.ty())
    }
}
