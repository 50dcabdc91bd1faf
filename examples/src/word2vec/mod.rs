//! Skip-gram word embeddings with negative sampling.

pub mod corpus;
pub mod loss;
pub mod neighbours;
#[cfg(feature = "cuda")]
pub mod on_device;
