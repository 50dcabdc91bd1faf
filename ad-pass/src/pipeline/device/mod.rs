//! What changes when code is to run on an NVIDIA GPU (`docs/internals/requests.md`).

mod additions;
mod addresses;
mod atomics;
mod host_pointers;
mod kernel;
pub(super) mod library;
mod math;
mod panics;
mod portability;

pub use additions::{fuse_products, gather_additions};
pub use addresses::{compare_as_integers, hide_signed_indices};
pub use atomics::guard_atomics;
pub(super) use kernel::Kernel;
pub use library::{is_own_assembly, uses_workspace};
pub use math::link_math;
pub use portability::converts_wide_integer;
