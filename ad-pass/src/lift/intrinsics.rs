//! Calls of LLVM's intrinsics.

use super::blocks::FunctionLifter;
use crate::llvm::{self, Shape};
use crate::spelling::math_of_intrinsic;
use smallvec::smallvec;
use zymase_core::implied::decided_by;
use zymase_core::ir::*;

impl<'ctx> FunctionLifter<'_, '_, 'ctx> {
    pub(super) fn lift_intrinsic(&mut self, call: llvm::Value<'ctx>, name: &str) -> Values {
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
                return self.lift_funnel(call, kind);
            }
            ["scmp", _, _] if is_scalar => return self.lift_ordering(call),
            ["is", "fpclass", "f32" | "f64" | "f80"] => return self.lift_class(call),
            ["bswap", _] if is_scalar => Op::SwapBytes,
            ["assume" | "stacksave" | "stackrestore" | "prefetch" | "trap" | "sideeffect", ..]
            | ["experimental", "noalias", ..] => Op::opaque(Summary { is_repeatable: true, ..Summary::HARMLESS }),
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
            ["x86", "sse2", "pause"] => Op::opaque(Summary::WAIT),
            _ => match math_of_intrinsic(name) {
                Some(math) => Op::Math(math, FastMath(call.fast_math())),
                None if call.callee().and_then(|callee| callee.number_attribute(None, "memory")) == Some(0) => {
                    Op::Foreign(Effect::Arithmetic)
                }
                None => Op::opaque(Summary::behind(Barrier::NoBody)),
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

    /// It may be that of two floats, by `total_cmp`.
    fn lift_ordering(&mut self, call: llvm::Value<'ctx>) -> Values {
        let (args, ty) = (self.operands(call), self.types(call.ty())[0]);
        let [greater, less] = [Comparison::SGt, Comparison::SLt].map(|comparison| {
            let holds = self.emit(call, Op::CompareInts(comparison), &args, &[Type::BOOL]);
            self.b().resize(holds[0], ty)
        });
        smallvec![self.b().arithmetic(IntOp::Sub, greater, less)]
    }

    /// A class such as `isnormal` sets zero apart from the numbers around it.
    fn lift_class(&mut self, call: llvm::Value<'ctx>) -> Values {
        const NEGATIVE_NORMAL: u128 = 1 << 3;
        const POSITIVE_ZERO: u128 = 1 << 6;
        const POSITIVE_NORMAL: u128 = 1 << 8;
        let (args, is_in_class) = (self.operands(call), self.keep(call, Op::Foreign(Effect::Discrete)));
        let near_zero =
            self.function.as_bits(args[1]).unwrap_or(0) & (NEGATIVE_NORMAL | POSITIVE_ZERO | POSITIVE_NORMAL);
        if ![POSITIVE_ZERO, NEGATIVE_NORMAL | POSITIVE_NORMAL].contains(&near_zero) {
            return is_in_class;
        }
        let zero = self.function.zero(self.function.ty(args[0]));
        let is_zero = self.emit(call, Op::CompareFloats(FloatComparison::EQUAL), &[args[0], zero], &[Type::BOOL]);
        smallvec![decided_by(&mut self.b(), is_zero[0], is_in_class[0])]
    }

    /// Swapping two packed floats is a rotation.
    fn lift_funnel(&mut self, call: llvm::Value<'ctx>, kind: &str) -> Values {
        let (args, to_left) = (self.operands(call), kind == "fshl");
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
}
