//! The value of an example's `--device`: zymase's with the feature `cuda`, and otherwise one that no text gives.

#[cfg(feature = "cuda")]
pub use zymase::gpu::Device;

#[cfg(not(feature = "cuda"))]
#[derive(Clone, Copy)]
pub enum Device {}

#[cfg(not(feature = "cuda"))]
impl std::str::FromStr for Device {
    type Err = &'static str;

    fn from_str(_: &str) -> Result<Self, Self::Err> {
        Err("build this example with `--features cuda` to choose a device")
    }
}
