//! The losses of the example programs. None of them knows that it will be differentiated.

pub mod mlp;
pub mod reshape_broadcast;
pub mod word2vec;
