//! Loads each kernel once on each card.

use std::ffi::{CStr, CString};
use std::{env, ptr};

use cudarc::driver::{result, sys};
use zymase_abi::gpu::{ERROR_PREFIX, KERNEL_SYMBOL, RECURSIVE_LINE};

use super::card::Raw;
use super::queue::Queue;
use crate::parallel::gpu::Error;

const STATUS_SYMBOL: &str = zymase_abi::gpu_status_symbol!();

pub struct Loaded {
    pub function: Raw<sys::CUfunc_st>,
    pub uses_heap: bool,
}

pub fn load(queue: &mut Queue, ptx: usize) -> Result<&Loaded, Error> {
    if !queue.state.kernels.contains_key(&ptx) {
        // SAFETY: the pass has made a constant C string.
        let code = unsafe { CStr::from_ptr(ptr::with_exposed_provenance(ptx)) };
        let (card, text) = (queue.card, code.to_string_lossy());
        if let Some(error) = text.strip_prefix(ERROR_PREFIX) {
            return Err(Error::Kernel(format!("a term has no derivative on a GPU: {error}")));
        }
        let (uses_heap, failed) =
            (text.lines().any(|line| line.starts_with(".extern") && line.ends_with(" malloc")), |error| {
                card.failure("load a kernel", error)
            });
        if uses_heap && !queue.state.has_heap {
            // The driver refuses once any kernel has used the heap, which then stays as it is.
            _ = result::ctx::set_limit(
                sys::CUlimit::CU_LIMIT_MALLOC_HEAP_SIZE,
                setting("ZYMASE_GPU_HEAP_MB", 256, 1 << 20)?,
            );
            queue.state.has_heap = true;
        }
        if text.ends_with(RECURSIVE_LINE) {
            let (limit, bytes) = (sys::CUlimit::CU_LIMIT_STACK_SIZE, setting("ZYMASE_GPU_STACK_KB", 8, 1 << 10)?);
            result::ctx::set_limit(limit, bytes).map_err(|error| card.failure("make room for recursion", error))?;
        }
        let [status_name, kernel_name] =
            [STATUS_SYMBOL, KERNEL_SYMBOL].map(|name| CString::new(name).expect("a name has no zero"));
        // SAFETY: the module is never unloaded, and its status is one pointer.
        let function = unsafe {
            let (module, mut status) = (result::module::load_data(code.as_ptr().cast()).map_err(failed)?, 0);
            if text.lines().skip(1).any(|line| line.contains(STATUS_SYMBOL)) {
                sys::cuModuleGetGlobal_v2(&mut status, &mut 0, module, status_name.as_ptr())
                    .result()
                    .map_err(failed)?;
                result::memcpy_htod_sync(status, &[card.status]).map_err(failed)?;
            }
            result::module::get_function(module, kernel_name).map_err(failed)?
        };
        queue.state.kernels.insert(ptx, Loaded { function: Raw(function), uses_heap });
    }
    Ok(&queue.state.kernels[&ptx])
}

/// In bytes.
fn setting(variable: &str, default: usize, unit: usize) -> Result<usize, Error> {
    let Some(text) = env::var_os(variable) else { return Ok(default * unit) };
    let bytes = text.to_str().and_then(|text| text.parse::<usize>().ok()?.checked_mul(unit));
    bytes.ok_or_else(|| Error::Driver(format!("{variable} is {text:?}, and must be a whole number")))
}
