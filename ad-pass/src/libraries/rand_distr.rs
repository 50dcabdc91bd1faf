//! rand_distr's samplers that reject draws. Differentiating their steps would give a biased slope.

use super::common::library::{Canary, Library, Tested};
use super::common::sources::sources;

pub const LIBRARY: Library = Library {
    sources: &[sources!("rand_distr":
        "common/generic" "common/incomplete" "rand_distr/chi_squared" "rand_distr/draws" "rand_distr/gamma"
    )],
    ..Library::new(
        "rand_distr",
        &[Tested::Crate("rand_distr", &["0.6.0"])],
        &[Canary::Test("crates/tests/crates/rand_distr.rs", "a_draw_keeps_its_quantile")],
    )
};
