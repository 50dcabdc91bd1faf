//! What the programs do: `cargo ad`, the rustc wrapper and the linker of its builds, and `ad-opt`.

pub mod cargo;
mod doctor;
mod link_job;
pub mod linker;
pub mod opt;
mod roles;
pub mod wrapper;
