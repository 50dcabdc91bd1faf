//! What changes when code is to run on an NVIDIA GPU (`docs/requests.md`).

mod host_pointers;
mod kernel;
pub(crate) mod library;
pub(crate) mod math;
mod panics;
mod portability;

pub use crate::rules::known::DEVICE_PREFIX as PREFIX;
pub use kernel::Kernel;
pub use math::{MATH_PREFIX, link_math};
pub use portability::converts_wide_integer;
