//! The driver, and one context for each GPU that the program uses.

use std::sync::{Mutex, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{DriverError, result};
use zymase_abi::gpu::Status;

use super::queue::State;
use crate::parallel::gpu::Error;

const OLDEST_DRIVER: i32 = 11040;
/// A card's status, and after it the numbers that a launch leaves for the host.
pub const STATUS_BYTES: usize = size_of::<Status>();
pub const REPORT_BYTES: usize = 1 << 19;

pub struct Card {
    pub label: String,
    pub uuid: [u8; 16],
    pub multiprocessors: usize,
    pub has_pool: bool,
    pub status: u64,
    context: Raw<sys::CUctx_st>,
    pub state: Mutex<State>,
}

/// A handle of NVIDIA's, which any thread may use.
pub struct Raw<T>(pub *mut T);

// SAFETY: each is used only while its card is locked.
unsafe impl<T> Send for Raw<T> {}
unsafe impl<T> Sync for Raw<T> {}

pub fn failure(doing: &str, error: DriverError) -> Error {
    let reason = error.error_string().map_or("no reason given".into(), |text| text.to_string_lossy());
    Error::Driver(format!("NVIDIA's driver cannot {doing}: {reason} ({:?})", error.0))
}

type Slot = OnceLock<Result<Card, Error>>;

fn slots() -> Result<&'static [Slot], Error> {
    static SLOTS: OnceLock<Result<Vec<Slot>, Error>> = OnceLock::new();
    SLOTS.get_or_init(|| Ok((0..start_driver()?).map(|_| Slot::new()).collect())).as_deref().map_err(Clone::clone)
}

/// Returns the number of GPUs.
fn start_driver() -> Result<i32, Error> {
    let mut version = 0;
    // SAFETY: cudarc would panic on a missing library or symbol, so these two come first.
    unsafe {
        if !sys::is_culib_present() {
            return Err(Error::NoDriver);
        }
        sys::cuDriverGetVersion(&mut version).result().map_err(|error| failure("tell its version", error))?;
    }
    if version < OLDEST_DRIVER {
        return Err(Error::OldDriver(version));
    }
    match result::init().and_then(|()| result::device::get_count()) {
        Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Ok(0),
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => Err(Error::NoDriver),
        count => count.map_err(|error| failure("start", error)),
    }
}

pub fn count() -> Result<usize, Error> {
    slots().map(<[_]>::len)
}

#[inline(never)]
pub fn open(number: usize) -> Result<&'static Card, Error> {
    let slots = slots()?;
    let slot = slots.get(number).ok_or(Error::NoDevice { asked: number, visible: slots.len() })?;
    slot.get_or_init(|| Card::new(number)).as_ref().map_err(Clone::clone)
}

#[inline(never)]
pub fn get(number: usize) -> &'static Card {
    open(number).expect("a device has been opened")
}

#[inline(never)]
pub fn synchronize(number: usize) -> Result<(), Error> {
    let mut queue = get(number).queue()?;
    queue.read_report(0).map(drop)
}

impl Card {
    fn new(number: usize) -> Result<Self, Error> {
        let failed = |error| failure(&format!("open GPU {number}"), error);
        let device = result::device::get(number as i32).map_err(failed)?;
        let label = format!("gpu:{number} ({})", result::device::get_name(device).map_err(failed)?);
        // SAFETY: the driver is new enough for these calls, and the context is current when it is needed.
        unsafe {
            let attribute = |which| result::device::get_attribute(device, which).map_err(failed);
            if attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? < 7 {
                return Err(Error::OldDevice(label));
            }
            // This version tells apart the slices of one card.
            let mut uuid = sys::CUuuid { bytes: [0; 16] };
            sys::cuDeviceGetUuid_v2(&mut uuid, device).result().map_err(failed)?;
            let context = result::primary_ctx::retain(device).map_err(failed)?;
            result::ctx::set_current(context).map_err(failed)?;
            let has_pool = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
            if has_pool {
                // Otherwise each wait would hand back the memory that the next step needs again.
                let (pool, mut most) = (result::device::get_default_mem_pool(device).map_err(failed)?, u64::MAX);
                let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
                sys::cuMemPoolSetAttribute(pool, threshold, (&raw mut most).cast()).result().map_err(failed)?;
            }
            let status = result::malloc_sync(STATUS_BYTES + REPORT_BYTES).map_err(failed)?;
            result::memset_d8_async(status, 0, STATUS_BYTES, result::stream::null()).map_err(failed)?;
            Ok(Self {
                label,
                uuid: bytemuck::cast(uuid.bytes),
                multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
                has_pool,
                status,
                context: Raw(context),
                state: Mutex::new(State::new()),
            })
        }
    }

    pub fn make_current(&self) -> Result<(), Error> {
        // SAFETY: the context is never released.
        unsafe { result::ctx::set_current(self.context.0) }.map_err(|error| self.failure("select its context", error))
    }

    pub fn failure(&self, doing: &str, error: DriverError) -> Error {
        let failure = failure(&format!("{doing} on {}", self.label), error);
        match error.0 {
            CUresult::CUDA_ERROR_ILLEGAL_ADDRESS | CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR => Error::Driver(format!(
                "{failure}\n  help: a kernel followed a pointer to the host's memory, or recursed past \
                 ZYMASE_GPU_STACK_KB; this process cannot use the GPU again"
            )),
            _ => failure,
        }
    }

    pub fn report(&self) -> u64 {
        self.status + STATUS_BYTES as u64
    }
}
