//! num-complex's roots and powers.

use super::common::library::{Canary, Library, Tested};
use super::common::sources::sources;

pub const LIBRARY: Library = Library {
    sources: &[sources!("num-complex": "common/generic" "num_complex/powers")],
    ..Library::new(
        "num-complex",
        &[Tested::Crate("num-complex", &["0.4.6"])],
        &[Canary::Test("crates/tests/crates/num_complex.rs", "roots_on_the_axes_and_zeroth_powers")],
    )
};
