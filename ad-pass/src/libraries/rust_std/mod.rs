//! Rust's standard library.

mod floats;
pub mod formatting;
pub mod panics;
pub mod scoped;
pub mod threads;

pub use floats::is_in_std;
pub use panics::panic_cause;

use super::common::forks::Forks;
use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use super::common::rule::Row::{Names, Words};
use super::common::rule::{Row, Rule, Rules, Verdict};
use super::common::summaries::*;
use crate::llvm::names::{plain_path, readable, without_arguments, without_copy_suffix};
use zymase_core::ir::{Effect, Frame, Medium, Summary};

const ALLOCATION_CHECK: &str = "__rust_no_alloc_shim_is_unstable";

const PATHS: &[Row] = &[
    Names(&["__rustc::__rust_alloc", "__rustc::__rust_alloc_zeroed"], Rule::allocate(0, Some(1))),
    Names(
        &["__rustc::__rust_realloc"],
        Rule::Effect(Effect::Reallocate { old_size: Some(1), size: 3, align: Some(2) }),
    ),
    Names(&["__rustc::__rust_dealloc"], Rule::Effect(Effect::Free { size: Some(1) })),
    Names(
        &[
            "std::io::stdio::stdout",
            "std::io::stdio::stderr",
            "std::time::*",
            "std::sys::thread_local::destructors::*",
            "std::sys::thread_local::guard::*",
            "std::panicking::panic_count::*",
            "std::panicking::catch_unwind::cleanup",
            "std::sys::random::*",
            "std::thread::current::*",
            "std::thread::functions::available_parallelism*",
            "std_detect::*",
        ],
        Rule::opaque(HARMLESS),
    ),
    Names(&["__rustc::__rust_no_alloc_shim_is_unstable*"], Rule::opaque(Summary { is_repeatable: true, ..HARMLESS })),
    Names(&["std::sys::sync::mutex::*", "std::sys::sync::rwlock::*"], Rule::opaque(INERT)),
    Names(
        &[
            "core::num::dec2flt::*",
            "core::num::float_parse::*",
            "core::num::imp::dec2flt::*",
            "<f32 as core::str::traits::FromStr>::*",
            "<f64 as core::str::traits::FromStr>::*",
        ],
        Rule::opaque(PARSE),
    ),
    // The others are generic, and so run the program's own `AsRef` and `Drop`.
    Names(
        &[
            "std::env::_*",
            "std::env::args*",
            "std::env::vars*",
            "std::env::current_*",
            "std::env::home_dir",
            "std::env::temp_dir",
            "std::sys::env::*",
        ],
        Rule::opaque(INERT),
    ),
    Names(
        &[
            "std::thread::functions::park*",
            "std::thread::functions::sleep*",
            "std::thread::functions::yield_now*",
            "std::sys::sync::condvar::*",
            "std::sync::barrier::Barrier::wait",
        ],
        Rule::opaque(Summary::WAIT),
    ),
    Names(
        &["std::sys::thread::*", "<std::sys::thread::*", "std::sync::mpmc::*", "<std::sync::mpmc::*"],
        Rule::opaque(SPAWN),
    ),
];

pub const LIBRARY: Library = Library {
    overrides,
    paths: Rules { rows: PATHS, computed: rule_for_method },
    symbols: Rules::rows(&[
        Words("rust_eh_personality", Rule::opaque(HARMLESS)),
        Words(scoped::IDLE_THREAD, Rule::opaque(INERT)),
    ]),
    has: |name, property| match property {
        Property::IsPrivateClosure => is_private_closure(name),
        Property::IsGlobalAllocator => readable(name).starts_with("__rustc::"),
        Property::ChecksAllocator | Property::RunsOnGpu => name.contains(ALLOCATION_CHECK),
        _ => panics::has(name, property) || threads::has(name, property),
    },
    thread_use: threads::thread_use,
    forks: Some(Forks {
        in_symbols: "thread",
        at: threads::fork_at,
        is_glue: threads::is_glue,
        make_model: scoped::make_model,
        is_detached: scoped::is_detached,
    }),
    rewrite: floats::restore_rules,
    ..Library::new(
        "std",
        &[Tested::System("Rust", &["1.94.0", "1.95.0"])],
        &[
            Canary::SelfTest("allocator"),
            Canary::SelfTest("filled_vec"),
            Canary::SelfTest("float_methods"),
            Canary::SelfTest("collections"),
            Canary::SelfTest("shared_state"),
            Canary::SelfTest("printing"),
            Canary::SelfTest("unwinding"),
            Canary::SelfTest("scoped_threads"),
            Canary::SelfTest("parsing"),
            Canary::SelfTest("parsing_of_written_text"),
            Canary::SelfTest("files"),
            Canary::SelfTest("channels"),
        ],
    )
};

/// A `fmt` method is a part of formatting, whichever library's type it is of.
fn overrides(path: &str) -> Option<Verdict> {
    threads::overrides(path).or_else(|| {
        let path = without_arguments(path);
        formatting::summary_of(path).or_else(|| input_and_output(path)).map(Rule::opaque).map(Verdict::Rule)
    })
}

fn rule_for_method(path: &str) -> Option<Rule> {
    if path.ends_with(" as alloc::vec::is_zero::IsZero>::is_zero") {
        return Some(Rule::IsZero);
    }
    match path.split("::").collect::<Vec<_>>()[..] {
        ["std" | "core", "f32" | "f64", _, name] | ["<f32>" | "<f64>", name] => floats::method(name).map(Rule::Math),
        _ => None,
    }
}

/// Whether a function of std's files and streams takes input.
fn is_reading(path: &str) -> bool {
    path.rsplit("::").next().is_some_and(|name| ["read", "fill_buf", "recv", "next"].iter().any(|it| name.contains(it)))
}

fn input_and_output(path: &str) -> Option<Summary> {
    let is_in = |modules: &[&str]| modules.iter().any(|it| path.trim_start_matches(['<', '&']).starts_with(it));
    if is_in(&["std::io::stdio::"]) {
        let (sends, receives) = (Some(Medium::Terminal), Some(Medium::Terminal));
        return Some(if is_reading(path) { Summary { receives, ..INERT } } else { Summary { sends, ..INERT } });
    }
    is_in(&["std::fs::", "std::sys::fs::"]).then(|| if is_reading(path) { reads(Medium::File) } else { SYSTEM })
}

/// For a function of Rust that has no code here. Only std has such functions, and it names no callback.
pub fn summary_without_code(symbol: &str) -> Option<Summary> {
    let path = format!("{:#}", rustc_demangle::try_demangle(without_copy_suffix(symbol)).ok()?);
    Some(if is_reading(&path) { reads(Medium::File) } else { SYSTEM })
}

/// Whether it is the closure that std wraps `main` in, or the initialiser of a `Once`.
fn is_private_closure(symbol: &str) -> bool {
    let owners = [("4Once", "std::sync::once::Once::call_once"), ("10lang_start", "std::rt::lang_start")];
    let is_it = |path: String, owner| path.starts_with(owner) && path.ends_with("{{closure}}");
    owners.into_iter().any(|(mangled, owner)| symbol.contains(mangled) && is_it(plain_path(symbol), owner))
}

/// Whether the place is in the code of a value that is made only once.
pub fn is_in_once(frame: &Frame) -> bool {
    frame.file.contains("/once") || frame.file.contains("/lazy")
}
