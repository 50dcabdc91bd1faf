//! The `half` crate, whose floats of 16 bits are integers to the compiler.

use super::common::library::{Canary, Library, Tested};
use super::common::rule::Row::Names;
use super::common::rule::{Rule, Rules};
use super::common::sources::sources;
use super::common::summaries::HARMLESS;
use zymase_core::ir::{Barrier, Carries, Summary};

/// A `const fn` can have no rule. These would turn a small active value into a constant zero.
const ROUND_TO_ZERO: &[&str] = &[
    "half::binary16::arch::f32_to_f16_fallback",
    "half::binary16::arch::f64_to_f16_fallback",
    "half::bfloat::convert::f64_to_bf16",
];
const REFUSED: Summary = Summary { carries: Carries::Anything(Barrier::NoRule), is_repeatable: true, ..HARMLESS };

pub const LIBRARY: Library = Library {
    paths: Rules::rows(&[Names(ROUND_TO_ZERO, Rule::opaque(REFUSED))]),
    sources: &[sources!("half": "half/casts")],
    ..Library::new(
        "half",
        &[Tested::Crate("half", &["2.7.1"])],
        &[Canary::Test("crates/tests/crates/half.rs", "casts_and_arithmetic_in_every_mode")],
    )
};
