//! What can go wrong with a GPU.

use std::fmt;

/// Why a GPU cannot be used, or why work on it failed. Functions that return no `Result` panic with this text.
///
/// ```
/// use zymase::gpu::{Device, Error};
///
/// assert_eq!("tpu".parse::<Device>(), Err(Error::UnknownDevice("tpu".to_owned())));
/// ```
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The text names no device.
    UnknownDevice(String),
    /// NVIDIA's driver is not installed.
    NoDriver,
    /// The driver sees no GPU of that number.
    NoDevice {
        /// The number that was asked for.
        asked: usize,
        /// How many it sees.
        visible: usize,
    },
    /// The driver supports only this CUDA version, as 1000 × major + 10 × minor.
    OldDriver(i32),
    /// This GPU is older than compute capability 7.0.
    OldDevice(String),
    /// An allocation failed.
    OutOfMemory {
        /// In bytes.
        asked: usize,
        /// In bytes.
        free: usize,
        /// The GPU's number and name.
        device: String,
    },
    /// A kernel panicked, or has no derivative. The text has its place in the source.
    Kernel(String),
    /// Another failure of the driver, cuBLAS or cuSOLVER.
    Driver(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownDevice(text) => write!(f, "{text:?} is no device: write `cpu`, `gpu` or `gpu:NUMBER`"),
            Self::NoDriver => {
                write!(
                    f,
                    "NVIDIA's driver (libcuda.so.1) was not found, or is the toolkit's stub: install it, or choose the device `cpu`"
                )
            }
            Self::NoDevice { visible: 0, .. } => {
                write!(
                    f,
                    "the driver sees no GPU: check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or choose the device `cpu`"
                )
            }
            Self::NoDevice { asked, visible } => {
                write!(f, "there is no GPU {asked}: the driver sees {visible}, counted from 0")
            }
            Self::OldDriver(version) => {
                let (major, minor) = (version / 1000, version % 1000 / 10);
                write!(f, "NVIDIA's driver is for CUDA {major}.{minor}: update it to one for CUDA 11.4 or later")
            }
            Self::OldDevice(name) => write!(f, "{name} is too old: kernels need compute capability 7.0 or later"),
            Self::OutOfMemory { asked, free, device } => {
                write!(f, "{device} is out of memory: {asked} bytes were asked for, and {free} are free")
            }
            Self::Kernel(text) | Self::Driver(text) => f.write_str(text),
        }
    }
}

/// `main` and `unwrap` print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
