//! Losses that run on threads, on MPI ranks and on GPUs. Each of those builds on the ones before it.

#[cfg(feature = "cuda")]
pub mod gpu;
#[cfg(feature = "mpi")]
pub mod mpi;
#[cfg(feature = "par")]
pub mod par;
