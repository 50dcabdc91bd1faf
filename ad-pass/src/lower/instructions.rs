//! One instruction.

use super::aliasing::{Region, mark_zone};
use super::body::Body;
use super::{as_passed, elementary, processors, vectors};
use crate::libraries::rule_for;
use crate::llvm::{self, BasicBlock, Overlap, Ty};
use crate::spelling::operations::{Operation, Spelling};
use crate::spelling::scalars::llvm_type;
use crate::spelling::shields::{self, Shield};
use crate::spelling::{ARGUMENT_MEMORY, HIDDEN_MEMORY, IN_BOUNDS, NO_UNSIGNED_WRAP, scalars, symbolic, value_operands};
use zymase_core::ir::*;

impl<'ctx> Body<'_, '_, 'ctx> {
    pub(super) fn instruction(&mut self, data: &InstData) {
        let (mut args, types) = (self.all(&data.args), self.types(&data.results));
        let mut results = Vec::new();
        let if_full = data.if_full.filter(|_| !self.lowerer.symbolic).map_or(Constant::Bits(0), Constant::Text);
        let if_full = self.lowerer.constant(if_full, Type::Ptr);
        match data.op {
            Op::Stack { .. } => return,
            Op::Push { channel, .. } if channel.tape == Channel::IN_FRAME => {
                self.locals[&channel]
                    .iter()
                    .zip(args)
                    .for_each(|(&slot, value)| _ = self.lowerer.e.store(slot, value, 8));
            }
            Op::Pop(channel) if channel.tape == Channel::IN_FRAME => {
                let e = &self.lowerer.e;
                results.extend(
                    self.locals[&channel].iter().zip(&types).map(|(&slot, &ty)| e.load(llvm_type(e, ty), slot, 8)),
                );
            }
            Op::Reserve { .. } | Op::Support(Routine::NoteArgument | Routine::WarnIfArgument)
                if self.lowerer.symbolic => {}
            // Each push looks for its own room there, since a GPU pads records and a bound counts only pushes.
            Op::Reserve { .. } if self.lowerer.storage.is_some() || self.lowerer.is_light => {}
            Op::Reserve { tape } => self.tape(tape).reserve(&self.lowerer.e, self.function, args[0], if_full),
            Op::Push { channel, reserved } if !self.lowerer.symbolic => {
                let (e, tape, types) = (&self.lowerer.e, self.tape(channel.tape), self.types(&data.args));
                if !reserved || tape.on_gpu.is_some() || self.lowerer.is_light {
                    tape.reserve(e, self.function, e.int(64, tape.record_size(&types) as u128), if_full);
                }
                tape.push(e, &args, &types);
            }
            Op::Pop(channel) if !self.lowerer.symbolic => {
                results = self.tape(channel.tape).pop(&self.lowerer.e, &types)
            }
            Op::PushBytes(Channel { tape, .. }) => {
                self.tape(tape).reserve(&self.lowerer.e, self.function, args[1], if_full);
                let place = self.tape(tape).claim(&self.lowerer.e, args[1]);
                self.lowerer.e.copy(place, args[0], args[1], 1, Overlap::Never);
            }
            Op::Claim(Channel { tape, .. }) => {
                self.tape(tape).reserve(&self.lowerer.e, self.function, args[0], if_full);
                results.push(self.tape(tape).claim(&self.lowerer.e, args[0]));
            }
            Op::PopBytes(Channel { tape, .. }) => results.push(self.tape(tape).pop_bytes(&self.lowerer.e, args[0])),
            Op::AddressOf(function) => results.push(self.lowerer.function(function)),
            Op::CallGenerated(callee) => {
                let (callee, e) = (self.lowerer.function(callee), &self.lowerer.e);
                for (arg, ty) in args.iter_mut().zip(self.types(&data.args)) {
                    *arg = scalars::reinterpret(e, *arg, llvm_type(e, as_passed(ty)));
                }
                args.splice(0..0, self.context());
                self.tapes.iter().for_each(|tape| tape.publish(&self.lowerer.e));
                let unwind = self.unwind_target(data);
                self.unpack(self.lowerer.e.call(callee.function_type(), callee, &args, unwind), &mut results);
                self.tapes.iter().for_each(|tape| tape.reload(&self.lowerer.e));
            }
            Op::CallRule(origin) | Op::CallStrided { function: origin, .. } => {
                let (rule, unwind) = (self.lowerer.lifted.origins.0[origin], self.unwind_target(data));
                self.unpack(self.lowerer.e.call(rule.function_type(), rule, &args, unwind), &mut results);
            }
            op if op.needs_context() && !self.lowerer.symbolic => {
                use Routine::{BeginCheckpoint, BeginReplay, InUse, SavedBytes};
                if matches!(op, Op::Support(InUse | SavedBytes | BeginCheckpoint | BeginReplay)) {
                    self.tapes.iter().for_each(|tape| tape.publish(&self.lowerer.e));
                }
                let unwind = self.unwind_target(data);
                self.unpack(self.support_call(op, &args, &types, unwind), &mut results);
            }
            Op::Math(math, _) if self.writes_out(data, math, &args) => {
                results.push(elementary::write_out(&self.lowerer.e, self.function, math, &args))
            }
            _ if matches!(types[..], [Type::Lanes { .. }]) => {
                results.push(self.vector_instruction(data, &args, types[0]))
            }
            _ => {
                let unwind = self.unwind_target(data);
                let result = match symbolic::name_of(data.op) {
                    Some(name) => self.symbolic_call(&name, data.op, &args, &types, unwind),
                    None => self.plain_instruction(data, &args, types.first().copied().unwrap_or(Type::BOOL), unwind),
                };
                self.unpack(result, &mut results);
            }
        }
        let e = &self.lowerer.e;
        for ((&result, ty), value) in data.results.iter().zip(types).zip(results) {
            self.values[result] = Some(scalars::reinterpret(e, value, llvm_type(e, ty)));
        }
    }

    fn support_call(
        &self,
        op: Op,
        args: &[llvm::Value<'ctx>],
        results: &[Type],
        unwind: Option<BasicBlock<'ctx>>,
    ) -> llvm::Value<'ctx> {
        let e = &self.lowerer.e;
        let (symbol, numbers) = match op {
            Op::Support(routine) => (routine.symbol(), Vec::new()),
            Op::Table { routine, table, unit } => (routine.symbol(), vec![table.as_u32(), unit]),
            Op::Copy { access, .. } if access.merges => ("zymase_keyed_merge", Vec::new()),
            Op::Copy { .. } => ("zymase_keyed_copy", Vec::new()),
            _ => ("zymase_keyed_fill", Vec::new()),
        };
        let adds = self.lowerer.on_device && matches!(op, Op::Support(Routine::AddShared | Routine::MoveToShared));
        let prefix = if adds || self.lowerer.storage.is_some() { "zymase_device_" } else { "zymase_" };
        let symbol = &symbol.replacen("zymase_", prefix, 1);
        let numbers = numbers.into_iter().map(|number| e.int(64, number.into()));
        // A float may be padding, and LLVM takes passing an undefined argument to mean that a path is dead.
        let mut args: Vec<_> =
            self.context().into_iter().chain(numbers).chain(args.iter().map(|&arg| e.freeze(arg))).collect();
        if adds {
            let prefix = if self.lowerer.storage.is_some() { "zymase_device_" } else { "zymase_" };
            let signature = Ty::function(e.result_type(&[]), &[args[0].ty(), args[1].ty(), llvm_type(e, Type::F64)]);
            args.push(e.declare(&Routine::AddWithDigits.symbol().replacen("zymase_", prefix, 1), signature));
        }
        e.call_named(symbol, &args, self.lowerer.result_type(results), unwind)
    }

    fn context(&self) -> Option<llvm::Value<'ctx>> {
        (!self.lowerer.symbolic).then(|| self.function.params()[0])
    }

    fn unwind_target(&mut self, data: &InstData) -> Option<BasicBlock<'ctx>> {
        data.unwind.as_ref().map(|edge| self.take_edge(edge))
    }

    fn symbolic_call(
        &self,
        name: &str,
        op: Op,
        args: &[llvm::Value<'ctx>],
        results: &[Type],
        unwind: Option<BasicBlock<'ctx>>,
    ) -> llvm::Value<'ctx> {
        let call = self.lowerer.e.call_named(name, args, self.lowerer.result_type(results), unwind);
        if let Some(callee) = call.callee().filter(|_| symbolic::is_self_contained(op)) {
            callee.set_attribute(None, "memory", HIDDEN_MEMORY);
            callee.set_attribute(None, "nounwind", 0);
        }
        // LLVM would otherwise copy the latch into the paths that lead to it, and make two loops of one.
        if let Some(callee) = call.callee().filter(|_| op == Op::Marker(Marker::Independent)) {
            callee.set_attribute(None, "convergent", 0);
        }
        if let Some(callee) = call.callee().filter(|_| op == Op::Support(Routine::AddShared)) {
            callee.set_attribute(None, "memory", ARGUMENT_MEMORY);
            // The float's size and `may_own` must stay constants.
            ["nounwind", "nomerge"].into_iter().for_each(|attribute| callee.set_attribute(None, attribute, 0));
        }
        call
    }

    /// The instruction that this one came from, on new operands.
    fn repeat(
        &self,
        template: llvm::Value<'ctx>,
        args: &[llvm::Value<'ctx>],
        unwind: Option<BasicBlock<'ctx>>,
    ) -> llvm::Value<'ctx> {
        let mut scalars = args.iter().copied();
        let operands: Vec<_> = value_operands(template)
            .into_iter()
            .map(|(position, old)| (position, self.pack(old.ty(), &mut scalars)))
            .collect();
        self.lowerer.e.repeat(template, &operands, unwind)
    }

    fn writes_out(&self, data: &InstData, math: Math, args: &[llvm::Value<'ctx>]) -> bool {
        let (Some(elementary), true) = (self.lowerer.elementary, math.is_elementary()) else { return false };
        let (ty, callee) =
            (self.source.ty(data.results[0]), data.origin.and_then(|it| self.lowerer.lifted.origins.0[it].callee()));
        (ty.lane_count() > 1 || (ty != Type::F80 && self.inlining.contains(&data.block)))
            && (!self.calls_library(data) || callee.is_some_and(|callee| elementary.replaces(callee).is_some()))
            && !elementary::is_simple(math, args)
    }

    /// A library's own function keeps computing the value, whose last bits may be its own.
    pub(super) fn calls_library(&self, data: &InstData) -> bool {
        let callee = data.origin.and_then(|origin| self.lowerer.lifted.origins.0[origin].callee());
        callee.is_some_and(|callee| rule_for(&callee.name()).is_some())
    }

    pub(super) fn plain_instruction(
        &self,
        data: &InstData,
        args: &[llvm::Value<'ctx>],
        ty: Type,
        unwind: Option<BasicBlock<'ctx>>,
    ) -> llvm::Value<'ctx> {
        let e = &self.lowerer.e;
        let template = data.origin.map(|origin| self.lowerer.lifted.origins.0[origin]);
        let typed = |index: usize| (args[index], self.source.ty(data.args[index]));
        match (data.op, template) {
            (Op::Math(..), Some(template)) if self.calls_library(data) => self.repeat(template, args, None),
            (Op::Math(math, _), _) if self.lowerer.symbolic && Operation::of(math).spelling == Spelling::Ours => {
                e.call_named(&Shield::Math(math).name(ty.bits()), args, args[0].ty(), None)
            }
            (Op::Math(Math::CopySign, _), _) if self.lowerer.symbolic && ty.is_float() => {
                shields::behind(e, Shield::MeantSign, args, args[0].ty())
            }
            (Op::Lane(lane), _) => e.extract_lane(args[0], lane),
            (Op::FirstLane, _) => vectors::first_lane(e, args[0], args[1], typed(0).1),
            (Op::SumLanes, _) => vectors::sum(e, args[0], ty),
            (Op::Math(Math::MulAdd, _), Some(own))
                if self.lowerer.elementary.is_some() && !processors::fuses(own.enclosing_function()) =>
            {
                processors::unfused(e, args)
            }
            (Op::Math(math, flags), _) => {
                let result = scalars::math(e, math, args);
                e.set_fast_math(result, if Operation::of(math).spelling == Spelling::Ours { 0 } else { flags.0 });
                result
            }
            (Op::Int(op, _), _) if op.resizes_handle() && self.lowerer.symbolic => {
                e.call_named(&Shield::Handle(op).name(0), args, args[0].ty(), None)
            }
            (Op::Int(op, _), _) if op.resizes_handle() => {
                e.cast(llvm_sys::LLVMOpcode::LLVMBitCast, args[0], args[0].ty())
            }
            (Op::Int(op, wrap), _) => scalars::integer(e, op, wrap, args),
            (Op::SwapBytes, _) => e.call_named(&format!("llvm.bswap.i{}", ty.bits()), args, args[0].ty(), None),
            (Op::CompareInts(comparison), _) => scalars::compare(e, comparison, args[0], args[1]),
            (Op::CompareFloats(comparison), _)
                if self.lowerer.symbolic && ty == Type::BOOL && template.is_none_or(shields::is_meant) =>
            {
                shields::meant(e, comparison, [args[0], args[1]])
            }
            (Op::CompareFloats(comparison), _) => e.compare_floats(comparison.0, args[0], args[1]),
            (Op::Cast(Cast::Reinterpret), Some(_))
                if self.lowerer.symbolic && typed(0).1.is_float() && matches!(ty, Type::Int(_)) =>
            {
                shields::behind(e, Shield::MeantBits, args, e.int_type(ty.bits()))
            }
            (Op::Cast(cast), _) => scalars::cast(e, cast, args[0], ty),
            (Op::Prefetch, _) => e.call_named(
                "llvm.prefetch.p0",
                &[args[0], e.int(32, 1), e.int(32, 3), e.int(32, 1)],
                e.result_type(&[]),
                None,
            ),
            (Op::Select, _) => e.select(args[0], args[1], args[2]),
            (Op::Extract(offset), _) => scalars::extract(e, typed(0), offset, ty),
            (Op::Insert(offset), _) => scalars::insert(e, typed(0), offset, typed(1)),
            (Op::Offset { scale, wrap }, _) => {
                let flags =
                    if wrap.no_signed { IN_BOUNDS } else { 0 } | if wrap.no_unsigned { NO_UNSIGNED_WRAP } else { 0 };
                e.address(e.bytes_type(scale as u64), args[0], args[1], flags)
            }
            (Op::Load(access) | Op::Store(access) | Op::Copy { access, .. } | Op::Fill(access), _) => {
                self.access(data.op, access, template, args, ty)
            }
            (Op::Marker(Marker::Detach { .. }), _) if !self.lowerer.symbolic => {
                e.copy(args[0], args[1], args[2], 1, Overlap::Never)
            }
            (_, template) => self.repeat(template.expect("a kept instruction has an origin"), args, unwind),
        }
    }

    /// Repeats the original where that moved the same one scalar, to keep what LLVM knew about it.
    fn access(
        &self,
        op: Op,
        access: Access,
        template: Option<llvm::Value<'ctx>>,
        args: &[llvm::Value<'ctx>],
        ty: Type,
    ) -> llvm::Value<'ctx> {
        let e = &self.lowerer.e;
        let instruction = match (op, template) {
            (Op::Load(_), Some(load)) if load.ty().members().is_none() => self.repeat(load, args, None),
            (Op::Store(_), Some(store)) if store.operand(0).ty().members().is_none() => {
                self.repeat(store, &[args[1], args[0]], None)
            }
            (Op::Load(_), _) => e.load(llvm_type(e, ty), args[0], access.align),
            (Op::Store(_), _) => e.store(args[0], args[1], access.align),
            (Op::Copy { disjoint, .. }, _) => {
                let overlap = if disjoint { Overlap::Never } else { Overlap::Possible };
                e.copy(args[0], args[1], args[2], access.align, overlap)
            }
            _ => e.fill(args[0], args[1], args[2], access.align),
        };
        // A caller's elements overlap, and a vector that is loaded across two recent stores has to wait for both.
        if let (Op::Store(_), Space::Shadow, true) = (op, access.space, self.stays_scalar)
            && let Some(bytes) = args[1].ty().is_float().then(|| self.lowerer.layout.size(args[1].ty()))
            && bytes <= access.align.min(8).into()
        {
            instruction.keep_apart();
        }
        // To an outer derivative, an inner one's shadows are primal memory.
        match access.space {
            _ if self.lowerer.symbolic => instruction,
            Space::Primal => Region::Primal.mark(e, instruction),
            Space::Shadow => mark_zone(e, Region::Shadow.mark(e, instruction), access.zone),
            Space::Any => instruction,
            Space::Tape => mark_zone(e, Region::Tape.mark(e, instruction), access.zone),
        }
    }
}
