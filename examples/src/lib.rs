//! The losses of the example programs. None of them knows that it will be differentiated.

pub mod device;
pub mod mlp;
pub mod ranks;
pub mod reshape_broadcast;
pub mod sliced_isl;
#[cfg(feature = "linalg")]
pub mod spectral_norm;
pub mod word2vec;
