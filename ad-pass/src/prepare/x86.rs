//! The float intrinsics of SSE and AVX that LLVM has no portable form for, written out lane by lane.

use super::shields::{Shield, float_bits};
use crate::ir::FloatComparison;
use crate::llvm::{Emitter, Layout, ModuleExt, Shape, Value};
use crate::lower::scalars::math;
use crate::rules::Math;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::LLVMSIToFP;

pub fn expand_intrinsics(module: &Module<'_>) {
    let (e, layout) = (Emitter::new(module), Layout::of(module));
    for intrinsic in module.functions() {
        let name = intrinsic.name();
        let ["llvm", "x86", _, kind, form, ..] = name.split('.').collect::<Vec<_>>()[..] else { continue };
        if !["min", "max", "hadd", "hsub", "addsub", "rcp", "rsqrt"].contains(&kind) || name.contains("avx512") {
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

/// Horizontal operations work within groups of `group` lanes.
fn expand_lane<'ctx>(e: &Emitter<'ctx>, kind: &str, call: Value<'ctx>, lane: u32, group: u32) -> Value<'ctx> {
    let of = |operand: u32, lane: u32| e.extract_lane(call.operand(operand as usize), lane);
    let x = of(0, lane);
    match kind {
        "max" => e.select(e.compare_floats(FloatComparison::GREATER.0, x, of(1, lane)), x, of(1, lane)),
        "min" => e.select(e.compare_floats(FloatComparison::GREATER.0, of(1, lane), x), x, of(1, lane)),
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
