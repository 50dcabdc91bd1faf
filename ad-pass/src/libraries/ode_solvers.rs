//! The adaptive solvers of ode_solvers.

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use super::common::sources::{file_in, sources};

pub const LIBRARY: Library = Library {
    // Its tests only choose the steps.
    has: |name, property| property == Property::MeansItsBranches && file_in(name, "ode_solvers").is_some(),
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
