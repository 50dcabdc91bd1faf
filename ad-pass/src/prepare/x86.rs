//! The float intrinsics of SSE and AVX that LLVM has no portable form for, written out lane by lane.

use crate::llvm::{Emitter, Layout, ModuleExt, Shape, Value};
use crate::spelling::float_bits;
use crate::spelling::formulas::Real;
use crate::spelling::scalars::math;
use crate::spelling::shields::Shield;
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::LLVMIntSLT;
use llvm_sys::LLVMOpcode::{LLVMBitCast, LLVMCall, LLVMSIToFP};
use zymase_core::ir::{FloatComparison, Math};

pub fn expand_intrinsics(module: &Module<'_>) {
    let (e, layout) = (Emitter::new(module), Layout::of(module));
    for intrinsic in module.functions() {
        let name = intrinsic.name();
        let ["llvm", "x86", _, kind, form, ..] = name.split('.').collect::<Vec<_>>()[..] else { continue };
        let (kind, form) = if let Some(form) = kind.strip_prefix("blendv") { ("blendv", form) } else { (kind, form) };
        let has_mask = name.contains("avx512") && !matches!(kind, "min" | "max");
        if !["min", "max", "hadd", "hsub", "addsub", "rcp", "rsqrt", "blendv"].contains(&kind) || has_mask {
            continue;
        }
        for call in intrinsic.calls() {
            let Shape::Vector(element) = call.ty().shape() else { continue };
            // The scalar forms change the lowest lane alone.
            let lanes = if form.starts_with('s') { 1 } else { layout.bits(call.ty()) / layout.bits(element) };
            e.move_before(call);
            let original = e.repeat(call, &[], None);
            let put = |vector, lane| {
                e.insert_lane(vector, lane, expand_lane(&e, kind, original, lane, 128 / layout.bits(element)))
            };
            call.replace_uses((0..lanes).fold(call.operand(0), put));
            call.erase();
        }
    }
}

/// The value is as the processor has it: `y` if they are equal or unordered. A tie shares its slope.
fn extreme<'ctx>(e: &Emitter<'ctx>, kind: &str, x: Value<'ctx>, y: Value<'ctx>) -> Value<'ctx> {
    let (comparison, rule) =
        if kind == "max" { (FloatComparison::GREATER, Math::Max) } else { (FloatComparison::LESS, Math::Min) };
    let value = e.select(e.compare_floats(comparison.0, x, y), x, y);
    Real { e, value }.varying_as(Real { e, value: x }.apply(rule, &[y])).value
}

fn is_square_root(call: Value<'_>, assembly: &str) -> bool {
    let words: Vec<&str> = assembly.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let mnemonic = match call.ty().shape() {
        Shape::Double => "sqrtsd",
        Shape::Float => "sqrtss",
        _ => return false,
    };
    matches!(words[..], [word, to, from] if word == mnemonic && to == from)
        && matches!(call.arguments()[..], [x] if x.ty() == call.ty())
}

/// Eigen writes a few single instructions as inline assembly, to fix the order of their operands. So does the `libm`
/// crate for `sqrt`, which rustc puts in its callers.
pub fn expand_assembly(module: &Module<'_>) {
    let (e, layout) = (Emitter::new(module), Layout::of(module));
    let calls = module.functions().into_iter().flat_map(Value::instructions).filter(|it| it.opcode() == Some(LLVMCall));
    for (call, text) in calls.filter_map(|call| Some((call, call.callee()?.assembly()?))).collect::<Vec<_>>() {
        let (args, lanes) = (call.arguments(), layout.floats(call.ty()).len() as u32);
        if is_square_root(call, &text) {
            e.move_before(call);
            call.replace_uses(math(&e, Math::Sqrt, &args));
            call.erase();
            continue;
        }
        let Some((mnemonic, operands)) = text.split_once(' ') else { continue };
        let kind = mnemonic.strip_suffix("ps").or(mnemonic.strip_suffix("pd")).unwrap_or_default();
        let is_known = matches!(
            (kind, operands, args.len()),
            ("min" | "max", "$1, $0", 2) | ("vmin" | "vmax", "$1, $2, $0", 2) | ("vfmadd231", "$1, $2, $0", 3)
        );
        if !is_known
            || !matches!(call.ty().shape(), Shape::Vector(_))
            || lanes == 0
            || args.iter().any(|arg| arg.ty() != call.ty())
        {
            continue;
        }
        e.move_before(call);
        let put = |vector, lane| {
            let of: Vec<_> = args.iter().map(|&arg| e.extract_lane(arg, lane)).collect();
            let value = if of.len() == 3 {
                math(&e, Math::Fma, &of)
            } else {
                extreme(&e, kind.trim_start_matches('v'), of[1], of[0])
            };
            e.insert_lane(vector, lane, value)
        };
        call.replace_uses((0..lanes).fold(args[0], put));
        call.erase();
    }
}

/// Horizontal operations work within groups of `group` lanes.
fn expand_lane<'ctx>(e: &Emitter<'ctx>, kind: &str, call: Value<'ctx>, lane: u32, group: u32) -> Value<'ctx> {
    let of = |operand: u32, lane: u32| e.extract_lane(call.operand(operand as usize), lane);
    let x = of(0, lane);
    match kind {
        "max" | "min" => extreme(e, kind, x, of(1, lane)),
        "blendv" => {
            let bits = e.cast(LLVMBitCast, of(2, lane), e.int_type(float_bits(x)));
            e.select(e.compare_ints(LLVMIntSLT, bits, e.zero(bits.ty())), of(1, lane), x)
        }
        "addsub" => math(e, if lane.is_multiple_of(2) { Math::Sub } else { Math::Add }, &[x, of(1, lane)]),
        "hadd" | "hsub" => {
            let (operand, first) = (2 * (lane % group) / group, lane - lane % group + 2 * lane % group);
            math(e, if kind == "hadd" { Math::Add } else { Math::Sub }, &[of(operand, first), of(operand, first + 1)])
        }
        _ => {
            let divisor = if kind == "rcp" { x } else { math(e, Math::Sqrt, &[x]) };
            let exact = math(e, Math::Div, &[e.cast(LLVMSIToFP, e.int(8, 1), x.ty()), divisor]);
            e.call_named(
                &Shield::Math(Math::ValueOf).name(float_bits(x)),
                &[e.extract_lane(call, lane), exact],
                x.ty(),
                None,
            )
        }
    }
}
