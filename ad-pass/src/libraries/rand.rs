//! The `rand` and `fastrand` crates are read as ordinary code. Their thread-locals hold only seeds, so a scoped thread
//! that uses them may run on its caller's thread.

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;

pub const LIBRARY: Library = Library {
    has: |name, property| {
        let is_in = |path: &&str| name.trim_start_matches('<').starts_with(path);
        property == Property::IsSameOnAnyThread && ["rand::", "fastrand::"].iter().any(is_in)
    },
    ..Library::new(
        "rand and fastrand",
        &[Tested::Crate("rand", &["0.9.5", "0.10.5"]), Tested::Crate("fastrand", &["2.5.0"])],
        &[Canary::Test("tests/forks/threads.rs", "a_thread_draws_from_its_own_generators")],
    )
};
