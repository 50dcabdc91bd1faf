//! The parts of GCC's C++ library that have no IR, by their mangled names. `support/substitutes/` stands in for more.

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use super::common::rule::Row::{Names, Words};
use super::common::rule::{Row, Rule, Rules};
use super::common::summaries::*;
use zymase_core::ir::{Carries, Effect, Medium, Summary};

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
        Property::HasLargeSubstitute => name.contains("_Rb_tree"),
        _ => false,
    },
    folders: &["/include/c++/"],
    ..Library::new(
        "libstdc++",
        &[Tested::System("GCC", &["12.2"])],
        &[
            Canary::Test("c/tests/plugin/programs.rs", "cxx_unoptimized"),
            Canary::Test("c/tests/plugin/programs.rs", "cxx_optimized"),
        ],
    )
};

fn new_or_delete(symbol: &str) -> Option<Rule> {
    if let Some(rest) = ["_Znwm", "_Znam"].iter().find_map(|new| symbol.strip_prefix(new)) {
        let rest = rest.strip_suffix("RKSt9nothrow_t").unwrap_or(rest);
        return matches!(rest, "" | "St11align_val_t").then(|| Rule::allocate(0, (!rest.is_empty()).then_some(1)));
    }
    let rest = ["_ZdlPv", "_ZdaPv"].iter().find_map(|delete| symbol.strip_prefix(delete))?;
    let rest = rest.strip_prefix('m').unwrap_or(rest).trim_end_matches("RKSt9nothrow_t");
    matches!(rest, "" | "St11align_val_t").then_some(Rule::Effect(Effect::Free { size: None }))
}
