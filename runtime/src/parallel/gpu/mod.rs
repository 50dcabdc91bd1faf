//! Sums and maps whose terms run on the CPU's threads or on an NVIDIA GPU, chosen at run time.
//!
//! A term is plain Rust. `cargo ad` compiles it and its derivative to PTX, so the program needs a driver and no toolkit.
//!
//! ```
//! use zymase::gpu::{Buffer, Device};
//!
//! let device: Device = std::env::var("DEVICE").unwrap_or("cpu".to_owned()).parse()?; // or "gpu", "gpu:1"
//! let points = device.upload(&[[0.0, 1.0], [1.0, 3.0], [2.0, 5.0]]);
//! let loss = |line: &Buffer<f64>| {
//!     device.sum(points.len(), (line, &points), |i, (line, points)| {
//!         let [x, y] = points[i];
//!         (line[0] * x + line[1] - y).powi(2)
//!     })
//! };
//!
//! let mut line = device.zeros(2);
//! for _ in 0..500 {
//!     let gradient = zymase::grad(loss, &line);
//!     line = device.map(2, (&line, &gradient), |i, (line, gradient)| line[i] - 0.05 * gradient[i]);
//! }
//! assert!((line.get(0) - 2.0).abs() < 1e-9);
//! # Ok::<(), zymase::gpu::Error>(())
//! ```

mod activity;
mod buffer;
mod device;
mod differentiable;
mod error;
mod host;
mod kernels;
mod launch;
#[cfg(feature = "ndarray")]
mod matrix;
mod operands;
mod rule;

pub use buffer::{Buffer, Element};
pub use bytemuck;
pub use device::Device;
pub use error::Error;
pub use launch::Term;
#[cfg(feature = "ndarray")]
pub use matrix::{Matrix, Real};
pub use operands::Operands;
