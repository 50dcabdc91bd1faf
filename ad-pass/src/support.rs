//! The bitcode of `support/`, which the pass links into the code that it reads or generates.
//!
//! LLVM reads only bitcode of its own release or an earlier one. So `scripts/build-support` makes these files with the
//! oldest Rust that we serve, and they do not depend on the rustc that compiles the pass.

pub const HOST: &[u8] = include_bytes!("../support/bitcode/support.bc");
pub const DEVICE: &[u8] = include_bytes!("../support/bitcode/device.bc");
pub const MATH: &[u8] = include_bytes!("../support/bitcode/math.bc");
pub const MODELS: &[u8] = include_bytes!("../support/bitcode/models.bc");
pub const OPENMP: &[u8] = include_bytes!("../support/bitcode/openmp.bc");
pub const SUBSTITUTES: &[u8] = include_bytes!("../support/bitcode/substitutes.bc");
