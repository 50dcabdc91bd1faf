//! The `log` crate. Its logger is chosen at run time, and may write to a file.

use super::common::library::{Canary, Library, Tested};
use super::common::rule::Row::Names;
use super::common::rule::{Rule, Rules};
use super::common::summaries::prints;
use zymase_core::ir::{CallsBack, Medium, Summary};

const LOGS: Summary = Summary { calls_back: CallsBack::Formatters, ..prints(Medium::File) };

pub const LIBRARY: Library = Library {
    paths: Rules::rows(&[Names(&["log::__private_api::*"], Rule::opaque(LOGS))]),
    ..Library::new(
        "log",
        &[Tested::Crate("log", &["0.4.35"])],
        &[Canary::Test("tests/everyday/effects.rs", "logging_to_an_installed_logger")],
    )
};
