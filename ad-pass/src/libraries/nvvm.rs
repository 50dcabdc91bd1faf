//! LLVM's intrinsics for NVIDIA's GPUs, and the functions of NVIDIA's libdevice that are not [libm's](super::libm).

use super::common::library::{Canary, Library, Tested};
use super::common::rule::Row::Names;
use super::common::rule::{Rule, Rules};
use zymase_core::ir::{Effect, Math, ThreadUse};

pub const LIBDEVICE_PREFIX: &str = "__nv_";

/// Those in which several threads take part, by prefix.
const COLLECTIVE: [&str; 5] = ["bar", "shfl", "redux", "mma", "wmma"];

/// clang copies the functions of libdevice that a module needs into it, with their helpers.
pub fn is_from_libdevice(symbol: &str) -> bool {
    symbol.starts_with(LIBDEVICE_PREFIX) || symbol.starts_with("__internal_")
}

const DISCRETE: Rule = Rule::Effect(Effect::Discrete);

pub const LIBRARY: Library = Library {
    symbols: Rules::rows(&[
        Names(&["__nv_powi", "__nv_powif"], Rule::Math(Math::PowInt)),
        Names(&["__nv_dadd_rn", "__nv_fadd_rn"], Rule::Math(Math::Add)),
        Names(&["__nv_dsub_rn", "__nv_fsub_rn"], Rule::Math(Math::Sub)),
        Names(&["__nv_dmul_rn", "__nv_fmul_rn"], Rule::Math(Math::Mul)),
        Names(&["__nv_ddiv_rn", "__nv_fdiv_rn", "__nv_fast_fdividef"], Rule::Math(Math::Div)),
        Names(&["__nv_isnand", "__nv_isinfd", "__nv_isfinited", "__nv_signbitd", "__nv_signbitf"], DISCRETE),
        Names(&["__nv_abs", "__nv_min", "__nv_max", "__nv_umin", "__nv_umax"], DISCRETE),
        Names(&["__nv_llabs", "__nv_llmin", "__nv_llmax", "__nv_ullmin", "__nv_ullmax"], DISCRETE),
    ]),
    thread_use: |callee, _| {
        let name = callee.strip_prefix("llvm.nvvm.")?;
        COLLECTIVE.iter().any(|kind| name.starts_with(kind)).then_some(ThreadUse::GpuBarrier)
    },
    ..Library::new(
        "NVVM",
        &[Tested::System("LLVM", &["22.1"])],
        &[
            Canary::Test("../cli/tests/ad_opt/refusals.rs", "a_barrier_inside_the_derivative_is_refused"),
            Canary::Test("tests/gpu/foreign.rs", "special_functions_need_no_library"),
        ],
    )
};
