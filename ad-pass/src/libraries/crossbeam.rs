//! The `crossbeam-channel` crate, which hands values to threads that outlive the call.

use super::common::library::{Canary, Library, Tested};
use super::common::rule::Row::Names;
use super::common::rule::{Rule, Rules};
use super::common::summaries::SPAWN;

pub const LIBRARY: Library = Library {
    paths: Rules::rows(&[Names(&["crossbeam_channel::*", "<crossbeam_channel::*"], Rule::opaque(SPAWN))]),
    ..Library::new(
        "crossbeam-channel",
        &[Tested::Crate("crossbeam-channel", &["0.5.17"])],
        &[Canary::Test("crates/tests/crates/locks.rs", "a_value_that_comes_back_through_a_channel_is_refused")],
    )
};
