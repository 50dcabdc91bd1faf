//! The choice of where buffers live and terms run.

use std::fmt;
use std::str::FromStr;

use zymase_macros::Differentiable;

use super::{Error, host};

/// The CPU's threads, or one GPU. Parse it from `cpu`, `gpu` or `gpu:NUMBER`.
///
/// Nothing ever falls back to the CPU: a GPU that cannot be used is an error here.
///
/// ```
/// use zymase::gpu::Device;
///
/// assert_eq!("cpu".parse(), Ok(Device::cpu()));
/// assert!("tpu".parse::<Device>().is_err());
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Differentiable)]
pub struct Device {
    /// One more than the GPU's number, or zero.
    code: usize,
}

impl Device {
    /// rayon's threads, as for [`par`](crate::par).
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().to_string(), "cpu");
    /// ```
    #[inline]
    pub const fn cpu() -> Self {
        Self { code: 0 }
    }

    /// This process's own GPU: under MPI or Slurm, the one of its rank within the node, and otherwise the first.
    ///
    /// If the scheduler shows a rank fewer GPUs than that, the count wraps around. With the feature `mpi`, all ranks
    /// must make their first call together, and a warning names those that share a card.
    ///
    /// ```
    /// use zymase::gpu::Device;
    ///
    /// let device = Device::gpu().unwrap_or(Device::cpu());
    /// assert_eq!(device.upload(&[1.0, 2.0]).to_vec(), [1.0, 2.0]);
    /// ```
    ///
    /// # Errors
    /// If there is no driver or no GPU, or either is too old.
    pub fn gpu() -> Result<Self, Error> {
        Self::numbered(host::placement::own_gpu()?)
    }

    /// The GPU that the driver counts as `number`, from 0.
    ///
    /// ```
    /// assert!(zymase::gpu::Device::numbered(1000).is_err());
    /// ```
    ///
    /// # Errors
    /// As for [`gpu`](Self::gpu).
    pub fn numbered(number: usize) -> Result<Self, Error> {
        host::card::open(number).map(|_| Self { code: number + 1 })
    }

    /// The GPU's number, or `None` for the CPU.
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().number(), None);
    /// ```
    #[inline]
    pub fn number(self) -> Option<usize> {
        self.code.checked_sub(1)
    }

    /// Waits for all the work that has been given to the device.
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().synchronize(), Ok(()));
    /// ```
    ///
    /// # Errors
    /// If a kernel has panicked, and no other call has reported that.
    #[inline]
    pub fn synchronize(self) -> Result<(), Error> {
        let Some(number) = self.number() else { return Ok(()) };
        host::card::synchronize(number)
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text, text.strip_prefix("gpu:").and_then(|number| number.parse().ok())) {
            ("cpu", _) => Ok(Self::cpu()),
            ("gpu", _) => Self::gpu(),
            (_, Some(number)) => Self::numbered(number),
            _ => Err(Error::UnknownDevice(text.to_owned())),
        }
    }
}

/// `cpu`, or the likes of `gpu:0 (NVIDIA H100)`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.number().map_or("cpu", |number| &host::card::get(number).label))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
