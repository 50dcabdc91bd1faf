//! The `rand` and `fastrand` crates are read as ordinary code. Their thread-locals hold only seeds, so a scoped thread
//! that uses them may run on its caller's thread.

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use crate::llvm::names::is_within;

pub const LIBRARY: Library = Library {
    has: |name, property| {
        property == Property::IsSameOnAnyThread && (is_within(name, "rand::") || is_within(name, "fastrand::"))
    },
    ..Library::new(
        "rand and fastrand",
        &[Tested::Crate("rand", &["0.10.5"]), Tested::Crate("fastrand", &["2.5.0"])],
        &[Canary::Test("tests/forks/threads.rs", "a_thread_draws_from_its_own_generators")],
    )
};
