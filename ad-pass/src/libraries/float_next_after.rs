//! The `float_next_after` crate, which steps to a neighbouring float by adding to its bits.

use super::common::library::{Canary, Library, Tested};
use super::common::rule::Row::Names;
use super::common::rule::{Rule, Rules};

pub const LIBRARY: Library = Library {
    paths: Rules::rows(&[
        Names(&["<f32 as float_next_after::NextAfter>::next_after"], Rule::Model("zymase_model_next_after_f32")),
        Names(&["<f64 as float_next_after::NextAfter>::next_after"], Rule::Model("zymase_model_next_after_f64")),
    ]),
    ..Library::new(
        "float_next_after",
        &[Tested::Crate("float_next_after", &["2.0.0"])],
        &[
            Canary::Test("crates/tests/crates/float_next_after.rs", "a_step_has_slope_one_and_the_crates_value"),
            Canary::Test("crates/tests/crates/float_next_after.rs", "a_narrow_step_does_too"),
        ],
    )
};
