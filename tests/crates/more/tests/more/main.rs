//! What CI has no time for. `scripts/test --all` runs it.

mod diffsol;
mod faer_dense;
mod faer_sparse;
#[path = "../../../tests/crates/glam.rs"]
mod glam;
#[path = "../../../tests/crates/nalgebra_factors.rs"]
mod nalgebra_factors;
#[path = "../../../tests/crates/nalgebra_rotations.rs"]
mod nalgebra_rotations;
mod simba;
mod sparse_solve;
