//! sprs's sparse matrices, and sprs-ldl's solver for them.

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use super::common::sources::{file_in, sources};

pub const LIBRARY: Library = Library {
    // Its one test is for a pivot of zero, where there is no solution to differentiate.
    has: |name, property| property == Property::MeansItsBranches && file_in(name, "sprs-ldl").is_some(),
    sources: &[sources!("sprs": "sprs/zeros"), sources!("sprs-ldl": "common/arrays" "sprs_ldl/solve")],
    ..Library::new(
        "sprs",
        &[Tested::Crate("sprs", &["0.11.6"]), Tested::Crate("sprs-ldl", &["0.10.0"])],
        &[
            Canary::Test("crates/tests/crates/sprs.rs", "entries_that_are_zero_keep_their_slopes"),
            Canary::Test("crates/tests/crates/sprs.rs", "a_solve_in_every_mode"),
        ],
    )
};
