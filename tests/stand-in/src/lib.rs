//! A stand-in for NVIDIA's driver, cuBLAS and cuSOLVER, for tests without a GPU. It interprets PTX strictly.
//!
//! Link the shared library as `libcuda.so`, `libcublas.so` and `libcusolver.so` in a folder on `LD_LIBRARY_PATH`.
//! They must be links to one file, since copies would not share their devices.
//!
//! | Variable, read once | Default | Meaning |
//! |---|---|---|
//! | `ZYMASE_STAND_IN_DEVICES` | 2 | Physical cards, at most 16 |
//! | `ZYMASE_STAND_IN_MEMORY` | 4 GiB | Bytes on each |
//! | `ZYMASE_STAND_IN_MULTIPROCESSORS` | 2 | On each card, with 2048 resident threads each. An H100 has 132. |
//! | `ZYMASE_STAND_IN_VERSION` | 12040 | The driver's version, which limits that of PTX. 0 is NVIDIA's stub. |
//! | `ZYMASE_STAND_IN_DUMP` | | A folder that receives each loaded module as `HASH.ptx` |
//! | `CUDA_VISIBLE_DEVICES` | all | Indices or UUIDs |
//!
//! `zymase_stand_in_count(name)` reads a counter of the calling thread. `zymase_stand_in_reset()` zeroes them, but
//! for `live_bytes`, to which it sets `peak_bytes`.
//!
//! | Counter | Counts |
//! |---|---|
//! | `launches`, `cublas_calls`, `cusolver_calls` | Kernels, products and decompositions |
//! | `synchronisations` | Calls that wait: `*Synchronize`, copies to the host, `cuMemcpyHtoD`, `cuMemFree`, `gesvd` |
//! | `bytes_to_device`, `bytes_to_host` | Copies |
//! | `allocations`, `live_bytes`, `peak_bytes` | `cuMemAlloc` and `cuMemAllocAsync` |
//! | `warp_instructions`, `shuffles`, `barriers` | Once for each warp |
//! | `global_atomics`, `shared_atomics`, `device_mallocs` | Once for each lane |
//!
//! Work runs when it is submitted, so a missing dependence between streams goes unnoticed. Blocks run one at a time,
//! and each launch draws a new order of blocks and warps. Memory that was never written has all bits set, a NaN.

// The layers, lowest first. Each may use only those above it in this list.

/// A card's addresses, memory, counters and error codes.
mod card;

/// PTX, parsed into a form that runs a warp at a time.
mod ptx;

/// Runs a kernel's grid.
mod machine;

/// NVIDIA's driver API.
mod driver;

/// cuBLAS and cuSOLVER.
mod libraries;

/// Tests through the C interface.
#[cfg(test)]
mod tests;
