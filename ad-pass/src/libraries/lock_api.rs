//! The `lock_api` crate, which `parking_lot`'s locks are made with.

use super::common::library::{Canary, Library, Tested};
use super::common::locks::takes_lock;
use super::common::property::Property;

pub const LIBRARY: Library = Library {
    has: |name, property| property == Property::TakesLock && takes_lock(name, "lock_api::"),
    ..Library::new(
        "lock_api",
        &[Tested::Crate("lock_api", &["0.4.14"]), Tested::Crate("parking_lot", &["0.12.5"])],
        &[Canary::Test("crates/tests/crates/locks.rs", "a_workspace_under_a_lock_keeps_its_slopes")],
    )
};
