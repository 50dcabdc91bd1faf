//! The adaptive solvers of ode_solvers.

use super::common::library::{Canary, Library, Tested};
use super::common::sources::sources;

pub const LIBRARY: Library = Library {
    sources: &[sources!("ode_solvers": "common/rest" "ode_solvers/control" "ode_solvers/model")],
    ..Library::new(
        "ode_solvers",
        &[Tested::Crate("ode_solvers", &["0.6.2"])],
        &[Canary::Test(
            "crates/tests/crates/ode_solvers.rs",
            "adaptive_steps_from_rest_are_refused_until_their_length_is_limited",
        )],
    )
};
