//! diffsol's solvers, whose vectors are in diffsol-la.

use super::common::library::{Canary, Library, Tested};
use super::common::sources::sources;

pub const LIBRARY: Library = Library {
    sources: &[
        sources!("diffsol": "common/rest" "diffsol/solve" "diffsol/steps"),
        sources!("diffsol-la": "diffsol_la/norms"),
    ],
    ..Library::new(
        "diffsol",
        &[Tested::Crate("diffsol", &["0.20.3"]), Tested::Crate("diffsol-la", &["0.3.1"])],
        &[Canary::Test("crates/more/tests/more/diffsol.rs", "stiff_kinetics")],
    )
};
