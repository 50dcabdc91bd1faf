//! glam's rotations.

use super::common::library::{Canary, Library, Tested};
use super::common::sources::sources;

pub const LIBRARY: Library = Library {
    sources: &[sources!("glam": "common/rotations" "common/series" "glam/geometry" "glam/kinks" "glam/types")],
    ..Library::new(
        "glam",
        &[Tested::Crate("glam", &["0.30.10", "0.34.4"])],
        &[Canary::Test("crates/tests/crates/glam.rs", "rotations_at_and_near_the_identity")],
    )
};
