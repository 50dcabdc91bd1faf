//! The parts of GCC's C++ library that have no IR, by their mangled names. `support/substitutes/` stands in for more.

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use super::common::rule::Row::{Names, Words};
use super::common::rule::{Row, Rule, Rules};
use super::common::summaries::*;
use crate::llvm::{Emitter, ModuleExt, Value};
use crate::spelling::formulas::Real;
use crate::spelling::shields::mean_comparisons;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMInvoke, LLVMRet};
use zymase_core::ir::{Carries, Effect, Math, Medium, Summary};

/// Of `std::string`.
const STRING_SIZE: u8 = 32;

/// Each call shows which of its operands are strings.
pub const COPIES_BYTES: Summary = Summary { carries: Carries::Bytes { strings: 0, string_size: STRING_SIZE }, ..INERT };

const ROWS: &[Row] = &[
    Words("_ZNSi10_M_extractI* _ZNSirsER*", Rule::opaque(scans(Medium::File))),
    Words("_ZNSi* _ZSt7getline*", Rule::opaque(reads(Medium::File))),
    // The bytes that these write can be read back.
    Words(
        "_ZNSo5write* _ZNSt13basic_filebufIc* _ZNSt14basic_ofstreamIc* _ZNSt14basic_ifstreamIc*",
        Rule::opaque(SYSTEM),
    ),
    Words("_ZNSo* _ZStls* _ZSt16__ostream_insert*", Rule::opaque(Summary { sends: Some(Medium::File), ..formats(0) })),
    Words("_ZNSt7__cxx119to_string*", Rule::opaque(formats(0))),
    Names(
        &[
            "_ZNSt7__cxx1112basic_stringIc*",
            "_ZNKSt7__cxx1112basic_stringIc*",
            "_ZNSt7__cxx1115basic_stringbufIc*",
            "_ZNKSt7__cxx1115basic_stringbufIc*",
            "_ZNSt7__cxx1118basic_stringstreamIc*",
            "_ZNKSt7__cxx1118basic_stringstreamIc*",
            "_ZNSt7__cxx1119basic_ostringstreamIc*",
            "_ZNKSt7__cxx1119basic_ostringstreamIc*",
        ],
        Rule::opaque(COPIES_BYTES),
    ),
    Names(
        &[
            "_ZSt4endl*",
            "_ZSt5flush*",
            "_ZNSt8ios_base*",
            "_ZNSt9basic_iosIc*",
            "_ZNKSt9basic_iosIc*",
            "_ZNSt6locale*",
            "_ZNKSt5ctypeIc*",
            "_ZNSaIcE*",
            "_ZNKSt8__detail20_Prime_rehash_policy*",
        ],
        Rule::opaque(INERT),
    ),
    Words(
        "_ZSt11_Hash_bytes* _ZNSt6chrono3_V2* _ZSt19uncaught_exception* _ZSt18uncaught_exception* __cxa_thread_atexit",
        Rule::opaque(HARMLESS),
    ),
    Words("_ZNSt6thread15_M_start_thread*", Rule::opaque(SPAWN)),
    Words("__cxa_guard_acquire __cxa_guard_release __cxa_guard_abort", Rule::opaque(INERT)),
    Words("__dynamic_cast", Rule::Effect(Effect::Arithmetic)),
];

pub const LIBRARY: Library = Library {
    symbols: Rules { rows: ROWS, computed: new_or_delete },
    has: |name, property| match property {
        Property::IsTerminal => ["_ZSt3cin", "_ZSt4cout", "_ZSt4cerr", "_ZSt4clog"].contains(&name),
        // A call in a landing pad would keep the vector's pointers in memory.
        Property::MustBeInlined => ["_ZNSt6vectorIdSaIdEED2Ev", "_ZNSt6vectorIfSaIfEED2Ev"].contains(&name),
        Property::HasLargeSubstitute => name.contains("_Rb_tree"),
        _ => false,
    },
    folders: &["/include/c++/"],
    rewrite: give_rules,
    ..Library::new(
        "libstdc++",
        &[Tested::System("GCC", &["12.2"])],
        &[
            Canary::Test("c/tests/plugin/programs.rs", "cxx_unoptimized"),
            Canary::Test("c/tests/plugin/programs.rs", "cxx_optimized"),
        ],
    )
};

fn give_rules(module: &Module<'_>) {
    let e = Emitter::new(module);
    // The letters stand for `float`, `double` and `long double`.
    for float in ["f", "d", "e"] {
        for (name, math) in [("min", Math::Min), ("max", Math::Max)] {
            let calls = module.symbol(&format!("_ZSt3{name}I{float}ERKT_S2_S2_")).into_iter().flat_map(Value::calls);
            calls.for_each(|call| share_ties(&e, call, math));
        }
        let lerp = module.symbol(&format!("_ZSt6__lerpI{float}ET_S0_S0_S0_")).filter(|it| !it.is_declaration());
        lerp.into_iter().for_each(|function| interpolate(&e, function));
    }
}

/// These return a reference to one operand. The caller's copy of it gets the slopes of C's `fmin` or `fmax`.
fn share_ties<'ctx>(e: &Emitter<'ctx>, call: Value<'ctx>, math: Math) {
    let loads = call.users().filter(|user| user.loaded_address() == Some(call) && user.ty().is_float());
    for load in loads.collect::<Vec<_>>() {
        // Any later, an operand may have changed or gone.
        let before = load.block().instructions().take_while(|&it| it != load).last();
        if before.map_or(call.opcode() == Some(LLVMInvoke) && call.successors()[0] == load.block(), |it| it == call) {
            e.move_before(load);
            let [chosen, a, b] = [call, call.operand(0), call.operand(1)].map(|place| e.load(load.ty(), place, 1));
            load.replace_uses(Real { e, value: chosen }.varying_as(Real { e, value: a }.apply(math, &[b])).value);
        }
    }
}

/// `std::lerp` returns an end as it is where that is exact.
fn interpolate<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>) {
    mean_comparisons(e, function);
    let [a, b, t] = [0, 1, 2].map(|index| Real { e, value: function.params()[index] });
    for exit in function.instructions().filter(|it| it.opcode() == Some(LLVMRet)).collect::<Vec<_>>() {
        e.move_before(exit);
        exit.set_operand(0, a.with(exit.operand(0)).varying_as(t * b + (t.number(1.0) - t) * a).value);
    }
}

fn new_or_delete(symbol: &str) -> Option<Rule> {
    if let Some(rest) = ["_Znwm", "_Znam"].iter().find_map(|new| symbol.strip_prefix(new)) {
        let rest = rest.strip_suffix("RKSt9nothrow_t").unwrap_or(rest);
        return matches!(rest, "" | "St11align_val_t").then(|| Rule::allocate(0, (!rest.is_empty()).then_some(1)));
    }
    let rest = ["_ZdlPv", "_ZdaPv"].iter().find_map(|delete| symbol.strip_prefix(delete))?;
    let rest = rest.strip_prefix('m').unwrap_or(rest).trim_end_matches("RKSt9nothrow_t");
    matches!(rest, "" | "St11align_val_t").then_some(Rule::Effect(Effect::Free { size: None }))
}
