//! Loads each kernel once on each card.

use std::ffi::{CStr, CString, c_int};
use std::{env, ptr};

use zymase_abi::gpu::{BLOCK, ERROR_PREFIX, KERNEL_SYMBOL, Room, WARP, note};

use super::bindings::Handle;
use super::queue::Queue;
use crate::parallel::gpu::Error;

const STATUS_SYMBOL: &str = zymase_abi::gpu_status_symbol!();
const STACK_SIZE: c_int = 0;
/// A block adds up its warps' totals there.
pub const SHARED_BYTES: usize = BLOCK / WARP * size_of::<f64>();

#[derive(Clone, Copy)]
pub struct Loaded {
    pub function: Handle,
    /// The blocks that the card runs at once.
    pub resident: usize,
    pub needs_true_seed: bool,
    /// If it uses the workspace, what its next launch starts with.
    pub room: Option<Room>,
}

pub fn load(queue: &mut Queue, ptx: usize) -> Result<&mut Loaded, Error> {
    if !queue.state.kernels.contains_key(&ptx) {
        // SAFETY: it is a constant C string.
        let loaded = compile(queue, unsafe { CStr::from_ptr(ptr::with_exposed_provenance(ptx)) })?;
        queue.state.kernels.insert(ptx, loaded);
    }
    Ok(queue.state.kernels.get_mut(&ptx).expect("it has been loaded"))
}

fn compile(queue: &Queue, code: &CStr) -> Result<Loaded, Error> {
    let (driver, text) = (queue.driver, code.to_string_lossy());
    if let Some(error) = text.strip_prefix(ERROR_PREFIX) {
        return Err(Error::Kernel(format!("a term has no derivative on a GPU: {error}")));
    }
    let has = |note: &str| text.lines().any(|line| line == note);
    if has(note::RECURSES) {
        make_room_for_recursion(queue)?;
    }
    let [status_name, kernel_name] =
        [STATUS_SYMBOL, KERNEL_SYMBOL].map(|name| CString::new(name).expect("a name has no zero"));
    let (failed, (mut module, mut function, mut status, mut blocks)) =
        (|code| queue.failure("load a kernel", code), Default::default());
    // SAFETY: the module is never unloaded, and its status is one pointer.
    unsafe {
        driver.cuModuleLoadData(&mut module, code.as_ptr()).map_err(failed)?;
        if text.lines().skip(1).any(|line| line.contains(STATUS_SYMBOL)) {
            driver.cuModuleGetGlobal_v2(&mut status, &mut 0, module, status_name.as_ptr()).map_err(failed)?;
            driver.cuMemcpyHtoD_v2(status, queue.status.to_ne_bytes().as_ptr(), size_of::<u64>()).map_err(failed)?;
        }
        driver.cuModuleGetFunction(&mut function, module, kernel_name.as_ptr()).map_err(failed)?;
        driver
            .cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function, BLOCK as c_int, SHARED_BYTES)
            .map_err(failed)?;
    }
    Ok(Loaded {
        function,
        resident: blocks.max(1) as usize * queue.multiprocessors,
        needs_true_seed: has(note::NEEDS_TRUE_SEED),
        room: has(note::USES_WORKSPACE).then(Room::default),
    })
}

/// Another library in the program may have asked for more.
fn make_room_for_recursion(queue: &Queue) -> Result<(), Error> {
    let text = env::var_os("ZYMASE_GPU_STACK_KB").unwrap_or("8".into());
    let bytes = text.to_str().and_then(|text| text.parse::<usize>().ok()?.checked_mul(1 << 10));
    let bytes =
        bytes.ok_or_else(|| Error::Driver(format!("ZYMASE_GPU_STACK_KB is {text:?}, and must be a whole number")))?;
    let (driver, mut limit) = (queue.driver, 0);
    // SAFETY: the card is current.
    unsafe {
        driver.cuCtxGetLimit(&mut limit, STACK_SIZE).and_then(|()| driver.cuCtxSetLimit(STACK_SIZE, bytes.max(limit)))
    }
    .map_err(|code| queue.failure("make room for recursion", code))
}
