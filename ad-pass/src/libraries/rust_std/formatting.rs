//! Rust's formatting, which runs the program's own `Display` and `Debug` through pointers.
//!
//! It is large and seldom matters, so it is read only as far as the analysis asks ([`Depth`]).

use crate::libraries::common::summaries::{formats, prints};
use crate::llvm::names::{plain_path, readable, without_arguments};
use serde::{Deserialize, Serialize};
use zymase_core::ir::{CallsBack, Medium, Summary};

/// How much of it a request's module holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Depth {
    #[default]
    Nothing,
    /// All that is compiled with the program, to learn what it does.
    Formatters,
    /// Also the code of std that calls those, since one of them changes something.
    Drivers,
}

/// std's functions that print, and those of the runtime that do the same with formatting that can be read.
pub const PRINTERS: [(&str, &str); 2] =
    [("std::io::stdio::_print", "__zymase_print"), ("std::io::stdio::_eprint", "__zymase_eprint")];

const FORMATTER: [&str; 2] = ["core::fmt::Formatter", "core::fmt::builders::"];

/// `path` has no generic arguments at its end.
pub(super) fn summary_of(path: &str) -> Option<Summary> {
    let plain = path.trim_start_matches('<');
    let summary = if path.starts_with("zymase::calls::print::text") {
        return Some(prints(Medium::Terminal));
    } else if PRINTERS.iter().any(|printer| printer.0 == path) {
        prints(Medium::Terminal)
    } else if is_fmt_method(path) || path.starts_with("core::fmt::float::") || path.starts_with("core::fmt::num::") {
        formats(u8::from(is_fmt_method(path)))
    } else if is_write_fmt(path) && path.contains("stdio::") {
        Summary { sends: Some(Medium::Terminal), ..formats(0) }
    } else if is_write_fmt(path) {
        Summary { sends: path.contains("io::").then_some(Medium::File), ..formats(0) }
    } else if FORMATTER.iter().any(|it| plain.starts_with(it))
        || ["core::fmt::write", "alloc::fmt::format::format_inner"].contains(&path)
    {
        formats(0)
    } else {
        return None;
    };
    Some(Summary { calls_back: if only_writes(path) { CallsBack::Writers } else { CallsBack::Formatters }, ..summary })
}

/// Whether it makes the text of a number or a string, and so runs no other formatter.
fn only_writes(path: &str) -> bool {
    let of = path.strip_prefix('<').and_then(|rest| rest.split_once(" as ")).map_or("", |parts| parts.0);
    let of = of.trim_start_matches('&');
    let is_number = of.starts_with(['f', 'i', 'u']) && (of.ends_with("size") || of[1..].parse::<u8>().is_ok());
    is_number
        || ["bool", "char", "str", "alloc::string::String"].contains(&of)
        || of == "core::fmt::builders::PadAdapter"
        || ["core::fmt::float::", "core::fmt::num::"].iter().any(|it| path.starts_with(it))
        || (path.contains(FORMATTER[0]) && (path.contains("::pad") || path.ends_with("::write_str")))
}

fn is_fmt_method(path: &str) -> bool {
    path.ends_with(">::fmt") && path.contains("core::fmt::")
}

/// `io::Write` moved from std to core after Rust 1.97.
fn is_write_fmt(path: &str) -> bool {
    let is_of_io = ["std::io::", "core::io::"].iter().any(|it| path.contains(it));
    is_of_io && (path.ends_with("::write_fmt") || path.ends_with("::default_write_fmt"))
}

fn path_of(symbol: &str) -> Option<String> {
    let path = symbol.contains("fmt").then(|| readable(symbol))?;
    Some(without_arguments(&path).to_owned())
}

/// Whether it is a part of formatting that can be read as ordinary code.
pub fn can_be_read(symbol: &str) -> bool {
    let is_number = |path: &str| ["core::fmt::float::", "core::fmt::num::"].iter().any(|it| path.starts_with(it));
    path_of(symbol).is_some_and(|path| summary_of(&path).is_some() && !is_number(&path))
}

/// Whether it is one of std's that call the formatters that they are given.
pub fn drives(symbol: &str) -> bool {
    let is_leaf = |path: &str| is_fmt_method(path) || path.contains("::pad") || path.ends_with("::write_str");
    // The legacy mangling does not say whose formatter these call.
    let forwards = |path: &str| path.starts_with("<&T as ") || path.starts_with("<&mut T as ");
    can_be_read(symbol) && path_of(symbol).is_some_and(|path| !is_leaf(&path) || forwards(&path))
}

/// Whether it is the one through which all formatters are called.
pub fn is_main_driver(symbol: &str) -> bool {
    readable(symbol) == "core::fmt::write"
}

pub fn is_formatter(symbol: &str) -> bool {
    path_of(symbol).is_some_and(|path| is_fmt_method(&path))
}

pub fn is_writer(symbol: &str) -> bool {
    let is_method = ["::write_str", "::write_char"].iter().any(|it| plain_path(symbol).ends_with(it));
    symbol.contains("write_") && is_method
}
