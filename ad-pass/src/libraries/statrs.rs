//! statrs's special functions and distributions.

use super::common::library::{Canary, Library, Tested};
use super::common::sources::sources;

pub const LIBRARY: Library = Library {
    sources: &[sources!("statrs": "common/incomplete" "common/series" "statrs/distributions" "statrs/functions")],
    ..Library::new(
        "statrs",
        &[Tested::Crate("statrs", &["0.19.1"])],
        &[Canary::Test("crates/tests/crates/statrs.rs", "special_arguments")],
    )
};
