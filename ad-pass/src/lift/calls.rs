//! Calls: to intrinsics, to what we know by name, to code, and through pointers.

use super::blocks::FunctionLifter;
use super::has_readable_body;
use crate::ir::*;
use crate::llvm::{self, ModuleExt, Shape};
use crate::prepare::forks::{AS_TWIN, twin_for};
use crate::rules::known::{DECLARATIONS, Rule, rule_for};
use crate::spelling::shields::{EXACT, Shield};
use crate::spelling::{math_of_intrinsic, symbolic};
use smallvec::smallvec;

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    pub fn lift_call(&mut self, call: llvm::Value<'ctx>) -> Values {
        let callee = call.callee().expect("it is a call");
        let name = callee.name();
        let unknown = |barrier| Op::Foreign(Effect::Unknown(barrier));
        let op = if callee.assembly().is_some_and(|text| is_square_root(&text)) && self.fits(call, Math::Sqrt) {
            Op::Math(Math::Sqrt, FastMath::STRICT)
        } else if let Some(text) = callee.assembly() {
            // `black_box` and compiler fences are empty.
            if text.is_empty() && self.types(call.ty()).is_empty() {
                Op::Foreign(Effect::Harmless)
            } else {
                unknown(Barrier::Assembly)
            }
        } else if !callee.is_symbol() {
            Op::Call(self.dispatcher(call))
        } else if !callee.is_function() {
            unknown(Barrier::NoBody)
        } else if DECLARATIONS.contains(&name.as_str()) {
            return Values::new();
        } else if name.starts_with("llvm.") {
            return self.lift_intrinsic(call, &name);
        } else {
            self.named_call(call, callee, &name).unwrap_or(unknown(Barrier::NoBody))
        };
        if matches!(op, Op::Foreign(Effect::Free { .. })) && !self.lifter.rules.is_empty() {
            // A rule may make it necessary to call the function later.
            let args = [self.operands(call), self.scalars(callee)].concat();
            return self.emit(call, op, &args, &[]);
        }
        if matches!(op, Op::Call(_)) && self.lift_kernel(call, callee, op) {
            return Values::new();
        }
        let results = self.keep(call, op);
        if matches!(op, Op::Call(_)) && rule_for(&name) == Some(Rule::Checkpoint) {
            self.function.checkpoints.extend(self.function.blocks[self.block].insts.last());
        }
        results
    }

    fn named_call(&mut self, call: llvm::Value<'ctx>, callee: llvm::Value<'ctx>, name: &str) -> Option<Op> {
        let math = |math| Op::Math(math, FastMath(call.fast_math()));
        if let Some(shield) = Shield::named(name) {
            return Some(match shield {
                Shield::Intrinsic(intrinsic) => math(math_of_intrinsic(intrinsic)?),
                Shield::Compare(predicate) => Op::CompareFloats(FloatComparison(predicate)),
                Shield::Bits => Op::Cast(Cast::Reinterpret),
                Shield::Math(ours) => math(ours),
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
            _ if call.call_text_attribute(AS_TWIN).is_some() => twin_for(self.lifter.module, call)?,
            Some(Rule::Math(rule)) => return self.fits(call, rule).then(|| math(rule)),
            Some(Rule::Marker(marker)) => return Some(Op::Marker(marker)),
            Some(Rule::Effect(effect)) => return Some(Op::Foreign(self.with_result_size(call, effect))),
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

    fn fits(&self, call: llvm::Value<'ctx>, math: Math) -> bool {
        let mut args = call.arguments();
        let has_arity = args.len() == math.arity();
        let has_exponent = !math.takes_exponent()
            || args.pop().is_some_and(|exponent| matches!(exponent.ty().shape(), Shape::Int(32)));
        has_arity && has_exponent && call.ty().is_float() && args.iter().all(|arg| arg.ty() == call.ty())
    }

    fn with_result_size(&self, call: llvm::Value<'ctx>, effect: Effect) -> Effect {
        let in_memory = call.arguments().first().and_then(|_| call.type_attribute(1, "sret"));
        let Some(result_size) = in_memory.map(|ty| self.lifter.layout.size(ty) as u32) else { return effect };
        match effect {
            Effect::Harmless | Effect::Inert { .. } => Effect::Inert { result_size },
            Effect::Format { .. } => Effect::Format { result_size },
            Effect::Parse { .. } => Effect::Parse { result_size },
            other => other,
        }
    }

    fn lift_intrinsic(&mut self, call: llvm::Value<'ctx>, name: &str) -> Values {
        let parts: Vec<&str> = name.split('.').skip(1).collect();
        let is_scalar = call.arguments().first().is_none_or(|arg| matches!(arg.ty().shape(), Shape::Int(_)));
        let int = |op| Op::Int(op, Wrap::default());
        let op = match parts[..] {
            ["lifetime", "start", ..] => Op::Fresh,
            ["lifetime" | "invariant" | "dbg", ..] => return Values::new(),
            ["assume"] if call.has_bundles() => return Values::new(),
            [kind @ ("memcpy" | "memmove" | "memset"), ..] => return self.lift_range(call, kind),
            ["expect", ..] => return self.scalars(call.operand(0)),
            [kind, "with", "overflow", _] if is_scalar => return self.lift_checked(call, kind),
            ["umin", _] if is_scalar => int(IntOp::UMin),
            ["umax", _] if is_scalar => int(IntOp::UMax),
            ["smin", _] if is_scalar => int(IntOp::SMin),
            ["smax", _] if is_scalar => int(IntOp::SMax),
            [kind @ ("fshl" | "fshr"), _] if is_scalar && call.operand(2).as_int().is_some() => {
                return self.lift_funnel(call, kind == "fshl");
            }
            ["bswap", _] if is_scalar => Op::SwapBytes,
            ["assume" | "stacksave" | "stackrestore" | "prefetch" | "trap" | "sideeffect", ..]
            | ["experimental", "noalias", ..] => Op::Foreign(Effect::Harmless),
            ["fptosi" | "fptoui" | "lround" | "llround" | "lrint" | "llrint" | "is" | "scmp" | "ucmp", ..] => {
                Op::Foreign(Effect::Discrete)
            }
            ["x86", _, kind, ..]
                if ["movmsk", "cmp", "round", "cvtt", "cvtps2dq", "cvtpd2dq", "comi", "ucomi", "ptest", "vtest"]
                    .iter()
                    .any(|it| kind.starts_with(it)) =>
            {
                Op::Foreign(Effect::Discrete)
            }
            ["x86", "sse2", "pause"] => Op::Foreign(Effect::Wait),
            _ => match math_of_intrinsic(name) {
                Some(math) => Op::Math(math, FastMath(call.fast_math())),
                None if call.callee().and_then(|callee| callee.number_attribute(None, "memory")) == Some(0) => {
                    Op::Foreign(Effect::Arithmetic)
                }
                None => Op::Foreign(Effect::Unknown(Barrier::NoBody)),
            },
        };
        self.keep(call, op)
    }

    fn lift_range(&mut self, call: llvm::Value<'ctx>, kind: &str) -> Values {
        let pointers = if kind == "memset" { 1..=1 } else { 1..=2 };
        let align =
            pointers.map(|position| call.number_attribute(Some(position), "align").unwrap_or(1)).min().unwrap_or(1);
        let access = Access::primal(align as u32);
        let op = if kind == "memset" { Op::Fill(access) } else { Op::Copy { access, disjoint: kind == "memcpy" } };
        let args = self.operands(call);
        self.emit(call, op, &args[..3], &[])
    }

    /// The value is ordinary arithmetic, so that counters and addresses look the same in a dev build.
    fn lift_checked(&mut self, call: llvm::Value<'ctx>, kind: &str) -> Values {
        let op = match &kind[1..] {
            "add" => IntOp::Add,
            "sub" => IntOp::Sub,
            _ => IntOp::Mul,
        };
        let (args, both) = (self.operands(call), self.keep(call, Op::Foreign(Effect::Discrete)));
        smallvec![self.emit(call, Op::Int(op, Wrap::default()), &args, &[self.function.ty(args[0])])[0], both[1]]
    }

    /// Swapping two packed floats is a rotation.
    fn lift_funnel(&mut self, call: llvm::Value<'ctx>, to_left: bool) -> Values {
        let args = self.operands(call);
        let bits = i128::from(self.function.ty(args[0]).bits());
        let shift = self.function.as_bits(args[2]).unwrap_or(0) as i128 % bits;
        if shift == 0 {
            return smallvec![args[usize::from(!to_left)]];
        }
        let (left, mut b) = (if to_left { shift } else { bits - shift }, self.b());
        let (high, low) =
            (b.with_constant(IntOp::Shl, args[0], left), b.with_constant(IntOp::LShr, args[1], bits - left));
        smallvec![b.arithmetic(IntOp::Or, high, low)]
    }

    /// A function that compares the pointer with each function it may be, and calls that one directly.
    fn dispatcher(&mut self, call: llvm::Value<'ctx>) -> FuncId {
        let mut function = Function::new("dispatch".to_owned(), self.function.origin);
        let (mut block, last, origin) = (function.entry, function.new_block(), Some(self.lifter.origin(call)));
        let args: Values =
            self.operands(call).into_iter().map(|arg| function.add_param(block, self.function.ty(arg))).collect();
        let results = self.types(call.ty());
        let returned: Values = results.iter().map(|&ty| function.add_param(last, ty)).collect();
        function.blocks[last].exit = Exit::ret(&returned);
        let call_in = |function: &mut Function, block: Block, op: Op| {
            let without_pointer = matches!(op, Op::Math(..));
            let inst = function.at(block).inst(op, &args[..args.len() - usize::from(without_pointer)], &results);
            function.insts[inst].origin = origin;
            function.blocks[block].exit = Exit::jump(last, function.insts[inst].results.to_vec());
        };
        for candidate in self.lifter.candidates(call.function_type()) {
            let op = match (self.lifter.declared_call(candidate), rule_for(&candidate.name())) {
                (Some(declared), _) => declared,
                (None, Some(Rule::Math(math))) if self.fits(call, math) => Op::Math(math, FastMath::STRICT),
                (None, Some(_)) => continue,
                (None, None) => Op::Call(self.lifter.function(candidate)),
            };
            let address = function.constant(Type::Ptr, Constant::Address(self.lifter.global(candidate), 0));
            let is_this = function.at(block).compare(Comparison::Eq, args[args.len() - 1], address);
            let (direct, next) = (function.new_block(), function.new_block());
            function.blocks[block].exit = Exit::branch(is_this, Edge::to(direct), Edge::to(next));
            call_in(&mut function, direct, op);
            block = next;
        }
        call_in(&mut function, block, Op::Foreign(Effect::Unknown(Barrier::Pointer)));
        (function.results, function.dispatches) = (results, true);
        self.lifter.program.functions.push(function)
    }
}

/// The `libm` crate's `sqrt` is one instruction of inline assembly, which rustc puts in its callers.
fn is_square_root(assembly: &str) -> bool {
    let words: Vec<&str> = assembly.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    matches!(words[..], ["sqrtsd" | "sqrtss", to, from] if to == from)
}
