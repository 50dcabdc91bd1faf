//! The rules for the functions of Rust's standard library and of crates, by path.

use super::known::{Library, Rule, libm_function};
use super::summaries::*;
use super::{forks, formatting};
use crate::names::{plain_path, without_copy_suffix};
use zymase_core::ir::{Effect, Math, Medium, Summary, Type};

/// Rust paths by prefix, without generic arguments. The first match wins.
const PATHS: &[(&[&str], Rule)] = &[
    (
        &["__rustc::__rust_alloc$", "__rustc::__rust_alloc_zeroed$"],
        Rule::Effect(Effect::Allocate { size: 0, count: None, unit: 1, align: Some(1), on_stack: false }),
    ),
    (&["__rustc::__rust_realloc$"], Rule::Effect(Effect::Reallocate { old_size: Some(1), size: 3, align: Some(2) })),
    (&["__rustc::__rust_dealloc$"], Rule::Effect(Effect::Free { size: Some(1) })),
    (&["matrixmultiply::gemm::sgemm$"], Rule::Product(Library::Named("sgemm", Type::F32))),
    (&["matrixmultiply::gemm::dgemm$"], Rule::Product(Library::Named("dgemm", Type::F64))),
    (&["matrixmultiply::gemm::cgemm$"], Rule::Product(Library::Named("cgemm", Type::F32))),
    (&["matrixmultiply::gemm::zgemm$"], Rule::Product(Library::Named("zgemm", Type::F64))),
    (&["faer::linalg::matmul::matmul_imp$"], Rule::Product(Library::Faer)),
    (&["libm::math::frexp::frexp$"], Rule::Model("zymase_model_frexp")),
    (&["libm::math::frexpf::frexpf$", "libm::math::frexp::frexpf$"], Rule::Model("zymase_model_frexpf")),
    (&["libm::math::modf::modf$"], Rule::Model("zymase_model_modf")),
    (&["libm::math::modff::modff$", "libm::math::modf::modff$"], Rule::Model("zymase_model_modff")),
    (&["libm::math::sincos::sincos$"], Rule::Model("zymase_model_sincos")),
    (&["libm::math::sincosf::sincosf$"], Rule::Model("zymase_model_sincosf")),
    (
        &[
            "std::io::stdio::stdout$",
            "std::io::stdio::stderr$",
            "std::time::",
            "<std::time::",
            "std::sys::thread_local::destructors::",
            "std::sys::thread_local::guard::",
            "std::panicking::panic_count::",
            "std::panicking::catch_unwind::cleanup$",
            "std::sys::random::",
            "std::thread::current::",
            "std::thread::functions::available_parallelism",
            "std_detect::",
            "zymase::calls::links::unlink$",
            "zymase::calls::ranks::",
            "zymase::features::implicit::gmres::solve$",
            "zymase::parallel::gpu::host::",
            "zymase::parallel::mpi::transport::",
            "rayon_core::current_num_threads$",
            "__rustc::__rust_no_alloc_shim_is_unstable",
        ],
        Rule::opaque(HARMLESS),
    ),
    (
        &[
            "std::sys::sync::mutex::",
            "<std::sys::sync::mutex::",
            "std::sys::sync::rwlock::",
            "<std::sys::sync::rwlock::",
        ],
        Rule::opaque(INERT),
    ),
    (
        &[
            "core::num::dec2flt::",
            "core::num::float_parse::",
            "core::num::imp::dec2flt::",
            "<f32 as core::str::traits::FromStr>::",
            "<f64 as core::str::traits::FromStr>::",
        ],
        Rule::opaque(PARSE),
    ),
    (&["std::env::"], Rule::opaque(INERT)),
    (
        &[
            "std::thread::functions::park",
            "std::thread::functions::sleep",
            "std::thread::functions::yield_now",
            "std::sys::sync::condvar::",
            "<std::sys::sync::condvar::",
            "std::sync::barrier::Barrier::wait$",
            "<std::sync::barrier::Barrier>::wait$",
        ],
        Rule::opaque(Summary::WAIT),
    ),
    (
        &[
            "std::sys::thread::",
            "<std::sys::thread::",
            "std::sync::mpmc::",
            "<std::sync::mpmc::",
            "crossbeam_channel::",
            "rayon_core::spawn::",
        ],
        Rule::opaque(SPAWN),
    ),
    (&["zymase::parallel::par::blocks::on_rayon$"], Rule::opaque(FORK)),
    (&["rayon_core::", "<rayon_core::"], Rule::opaque(FORK)),
];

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

/// Whether it takes the lock at its first parameter, and gives a guard for the value that lies there too.
pub fn takes_lock(symbol: &str) -> bool {
    let path = if symbol.contains("Mutex") || symbol.contains("RwLock") { plain_path(symbol) } else { return false };
    let Some((owner, method)) = path.rsplit_once("::") else { return false };
    (owner.starts_with("std::sync::") || owner.starts_with("lock_api::"))
        && (owner.ends_with("::Mutex") || owner.ends_with("::RwLock"))
        && ["lock", "read", "write"].contains(&method.trim_start_matches("try_"))
}

pub(super) fn without_arguments(path: &str) -> &str {
    path.split_once("::<").filter(|(_, rest)| !rest.starts_with("impl ")).map_or(path, |(path, _)| path)
}

pub(super) fn rule_for_path(path: &str) -> Option<Rule> {
    if let Some(rule) = forks::rule_for_path(path) {
        return rule;
    }
    let path = without_arguments(path);
    if let Some(summary) = formatting::summary_of(path).or_else(|| input_and_output(path)) {
        return Some(Rule::opaque(summary));
    }
    let matches =
        |pattern: &&str| pattern.strip_suffix('$').map_or_else(|| path.starts_with(pattern), |whole| path == whole);
    if let Some((_, rule)) = PATHS.iter().find(|(patterns, _)| patterns.iter().any(matches)) {
        return Some(*rule);
    }
    if path.ends_with(" as alloc::vec::is_zero::IsZero>::is_zero") {
        return Some(Rule::IsZero);
    }
    match path.split("::").collect::<Vec<_>>()[..] {
        ["std" | "core", "f32" | "f64", _, name] | ["<f32>" | "<f64>", name] => float_method(name).map(Rule::Math),
        ["libm", "math", .., name] => libm_function(name).map(Rule::Math),
        _ => None,
    }
}

/// The methods of `f32` and `f64` whose code does not have their derivative everywhere.
pub fn float_method(name: &str) -> Option<Math> {
    match name {
        "asinh" => Some(Math::Asinh),
        "atanh" => Some(Math::Atanh),
        "acosh" => Some(Math::Acosh),
        "next_up" | "next_down" => Some(Math::Neighbour),
        _ => None,
    }
}
