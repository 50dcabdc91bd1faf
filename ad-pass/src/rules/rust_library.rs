//! The rules for the functions of Rust's standard library and of crates, by path.

use super::forks;
use super::known::{FORK, FORMAT, INERT, Library, PARSE, Rule, SPAWN, libm_function};
use crate::ir::{Barrier, Effect, Math, Type};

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
            "std::io::stdio::_print",
            "std::io::stdio::_eprint",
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
            "log::__private_api::",
            "zymase::implicit::gmres::solve$",
            "zymase::gpu::host::",
            "zymase::mpi::transport::",
            "rayon_core::current_num_threads$",
            "__rustc::__rust_no_alloc_shim_is_unstable",
        ],
        Rule::Effect(Effect::Harmless),
    ),
    (
        &[
            "std::sys::sync::mutex::",
            "<std::sys::sync::mutex::",
            "std::sys::sync::rwlock::",
            "<std::sys::sync::rwlock::",
        ],
        Rule::Effect(INERT),
    ),
    (
        &[
            "core::fmt::write$",
            "alloc::fmt::format::format_inner$",
            "core::fmt::float::",
            "<f32 as core::fmt::",
            "<f64 as core::fmt::",
            "std::io::Write::write_fmt$",
            "std::io::default_write_fmt$",
            "core::io::write::Write::write_fmt$",
            "core::io::write::default_write_fmt$",
        ],
        Rule::Effect(FORMAT),
    ),
    (
        &[
            "core::num::dec2flt::",
            "core::num::float_parse::",
            "core::num::imp::dec2flt::",
            "<f32 as core::str::traits::FromStr>::",
            "<f64 as core::str::traits::FromStr>::",
        ],
        Rule::Effect(PARSE),
    ),
    (
        &["core::fmt::num::", "std::env::", "std::io::stdio::", "<std::io::stdio::", "<&std::io::stdio::"],
        Rule::Effect(INERT),
    ),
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
        Rule::Effect(Effect::Wait),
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
        Rule::Effect(SPAWN),
    ),
    (&["zymase::par::blocks::on_rayon$"], Rule::Effect(FORK)),
    // Bytes that go into a file can come back.
    (&["std::fs::", "<std::fs::", "std::sys::fs::"], Rule::Effect(Effect::Unknown(Barrier::NoBody))),
    (&["rayon_core::", "<rayon_core::"], Rule::Effect(FORK)),
];

/// Formatting methods, whatever the type.
const FORMATTERS: &[&str] =
    &["core::fmt::Formatter", "<core::fmt::Formatter", "core::fmt::builders::", "<core::fmt::builders::"];

/// `io::Write` moved from std to core after Rust 1.97.
const WRITE_FMT: [&str; 2] = [" as std::io::Write>::write_fmt", " as core::io::write::Write>::write_fmt"];

pub(super) fn rule_for_path(path: &str) -> Option<Rule> {
    if let Some(rule) = forks::rule_for_path(path) {
        return rule;
    }
    let path = path.split_once("::<").filter(|(_, rest)| !rest.starts_with("impl ")).map_or(path, |(path, _)| path);
    let matches =
        |pattern: &&str| pattern.strip_suffix('$').map_or_else(|| path.starts_with(pattern), |whole| path == whole);
    if let Some((_, rule)) = PATHS.iter().find(|(patterns, _)| patterns.iter().any(matches)) {
        return Some(*rule);
    }
    if path.ends_with(" as alloc::vec::is_zero::IsZero>::is_zero") {
        return Some(Rule::IsZero);
    }
    let is_fmt_method = path.ends_with(">::fmt") && path.contains("core::fmt::");
    if is_fmt_method || WRITE_FMT.iter().any(|method| path.ends_with(method)) || FORMATTERS.iter().any(matches) {
        return Some(Rule::Effect(FORMAT));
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
        "acosh" => Some(Math::Acosh),
        "next_up" | "next_down" => Some(Math::Neighbour),
        _ => None,
    }
}
