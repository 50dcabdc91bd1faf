//! The calls that we make of NVIDIA's driver and libraries, which are loaded when they are first needed.
//!
//! A crate of bindings would tie a program to one CUDA version through cargo's features, and clash with other users.

use std::ffi::{c_char, c_int, c_uint, c_void};

use libloading::Library;

/// A status other than success. Each CUDA version adds some, so it is no enum.
#[derive(Clone, Copy, PartialEq)]
pub struct Code(pub c_int);

/// A context, module, function, pool or library's state. Each is used only while its card is locked.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Handle(usize);

/// All work goes to this stream, in order.
pub const STREAM: Handle = Handle(0);

/// It is never unloaded, since NVIDIA's libraries start threads.
pub fn open(file: &str) -> Result<&'static Library, libloading::Error> {
    // SAFETY: their initialisers have no conditions.
    unsafe { Library::new(file) }.map(|library| &*Box::leak(Box::new(library)))
}

macro_rules! bindings {
    ($Library:ident: $($function:ident($($parameter:ident: $ty:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct $Library {
            $($function: unsafe extern "C" fn($($ty),*) -> c_int,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl $Library {
            pub fn bind(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the signatures of NVIDIA's headers.
                unsafe { Ok(Self { $($function: *library.get(stringify!($function).as_bytes())?,)* }) }
            }

            $(pub unsafe fn $function(&self, $($parameter: $ty),*) -> Result<(), Code> {
                match unsafe { (self.$function)($($parameter),*) } {
                    0 => Ok(()),
                    code => Err(Code(code)),
                }
            })*
        }
    };
}

// A driver that is too old for the rest still has this.
bindings! { AnyDriver:
    cuDriverGetVersion(version: *mut c_int);
}

bindings! { Driver:
    cuInit(flags: c_uint);
    cuGetErrorName(code: c_int, name: *mut *const c_char);
    cuGetErrorString(code: c_int, text: *mut *const c_char);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut c_int, number: c_int);
    cuDeviceGetName(name: *mut u8, capacity: c_int, device: c_int);
    cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
    cuDeviceGetUuid_v2(uuid: *mut [u8; 16], device: c_int);
    cuDeviceGetDefaultMemPool(pool: *mut Handle, device: c_int);
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: c_int);
    cuCtxSetCurrent(context: Handle);
    cuCtxGetLimit(value: *mut usize, limit: c_int);
    cuCtxSetLimit(limit: c_int, value: usize);
    cuMemPoolSetAttribute(pool: Handle, attribute: c_int, value: *const u64);
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemAlloc_v2(address: *mut u64, bytes: usize);
    cuMemAllocAsync(address: *mut u64, bytes: usize, stream: Handle);
    cuMemFree_v2(address: u64);
    cuMemFreeAsync(address: u64, stream: Handle);
    cuMemsetD8Async(address: u64, byte: u8, count: usize, stream: Handle);
    cuMemcpyHtoD_v2(to: u64, from: *const u8, bytes: usize);
    cuMemcpyDtoH_v2(to: *mut u8, from: u64, bytes: usize);
    cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle);
    cuModuleLoadData(module: *mut Handle, image: *const c_char);
    cuModuleGetGlobal_v2(address: *mut u64, bytes: *mut usize, module: Handle, name: *const c_char);
    cuModuleGetFunction(function: *mut Handle, module: Handle, name: *const c_char);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut c_int, function: Handle, threads: c_int, shared: usize);
    cuLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared: c_uint, stream: Handle, parameters: *const *const c_void, extra: *const c_void
    );
}

#[cfg(feature = "ndarray")]
bindings! { Blas:
    cublasCreate_v2(handle: *mut Handle);
    cublasSgemm_v2(
        handle: Handle, turns_a: c_int, turns_b: c_int, m: c_int, n: c_int, k: c_int, alpha: *const f32, a: u64,
        step_a: c_int, b: u64, step_b: c_int, beta: *const f32, c: u64, step_c: c_int
    );
    cublasDgemm_v2(
        handle: Handle, turns_a: c_int, turns_b: c_int, m: c_int, n: c_int, k: c_int, alpha: *const f64, a: u64,
        step_a: c_int, b: u64, step_b: c_int, beta: *const f64, c: u64, step_c: c_int
    );
}

#[cfg(feature = "linalg")]
bindings! { Solver:
    cusolverDnCreate(handle: *mut Handle);
    cusolverDnSgesvd_bufferSize(handle: Handle, m: c_int, n: c_int, room: *mut c_int);
    cusolverDnDgesvd_bufferSize(handle: Handle, m: c_int, n: c_int, room: *mut c_int);
    cusolverDnSgesvd(
        handle: Handle, job_u: u8, job_vt: u8, m: c_int, n: c_int, a: u64, step_a: c_int, values: u64, u: u64,
        step_u: c_int, vt: u64, step_vt: c_int, work: u64, room: c_int, spare: u64, status: u64
    );
    cusolverDnDgesvd(
        handle: Handle, job_u: u8, job_vt: u8, m: c_int, n: c_int, a: u64, step_a: c_int, values: u64, u: u64,
        step_u: c_int, vt: u64, step_vt: c_int, work: u64, room: c_int, spare: u64, status: u64
    );
    cusolverDnSgesvdaStridedBatched_bufferSize(
        handle: Handle, job: c_int, rank: c_int, m: c_int, n: c_int, a: u64, step_a: c_int, next_a: i64, values: u64,
        next_values: i64, u: u64, step_u: c_int, next_u: i64, v: u64, step_v: c_int, next_v: i64, room: *mut c_int,
        batch: c_int
    );
    cusolverDnSgesvdaStridedBatched(
        handle: Handle, job: c_int, rank: c_int, m: c_int, n: c_int, a: u64, step_a: c_int, next_a: i64, values: u64,
        next_values: i64, u: u64, step_u: c_int, next_u: i64, v: u64, step_v: c_int, next_v: i64, work: u64,
        room: c_int, status: u64, residuals: *mut f64, batch: c_int
    );
}
