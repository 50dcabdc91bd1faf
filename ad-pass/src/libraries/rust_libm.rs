//! The `libm` crate, whose code works on bits. Its functions have the names of [C's](super::libm).

use super::common::library::{Canary, Library, Tested};
use super::common::rule::Row::Names;
use super::common::rule::{Rule, Rules};
use super::common::sources::sources;
use super::libm::table::operation_named;

pub const LIBRARY: Library = Library {
    paths: Rules {
        rows: &[
            Names(&["libm::math::frexp::frexp"], Rule::Model("zymase_model_frexp")),
            Names(&["libm::math::frexpf::frexpf", "libm::math::frexp::frexpf"], Rule::Model("zymase_model_frexpf")),
            Names(&["libm::math::modf::modf"], Rule::Model("zymase_model_modf")),
            Names(&["libm::math::modff::modff", "libm::math::modf::modff"], Rule::Model("zymase_model_modff")),
            Names(&["libm::math::sincos::sincos"], Rule::Model("zymase_model_sincos")),
            Names(&["libm::math::sincosf::sincosf"], Rule::Model("zymase_model_sincosf")),
        ],
        computed: |path| operation_named(path.strip_prefix("libm::math::")?.rsplit("::").next()?).map(Rule::Math),
    },
    sources: &[sources!("libm": "libm/special")],
    ..Library::new(
        "the libm crate",
        &[Tested::Crate("libm", &["0.2.16"])],
        &[
            Canary::Test("crates/tests/crates/libm.rs", "elementary_functions"),
            Canary::Test("crates/tests/crates/libm.rs", "functions_with_integer_operands_or_two_results"),
        ],
    )
};
