//! The driver, and one context for each GPU that the program uses.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::{Mutex, OnceLock};

use zymase_abi::gpu::Status;
use zymase_abi::gpu::library::{DRIVER, IS_STUB, NO_DEVICE, OLDEST_CAPABILITY, OLDEST_DRIVER};

use super::bindings::{self, AnyDriver, Code, Driver, Handle, STREAM};
use super::queue::State;
use crate::parallel::gpu::Error;

const MULTIPROCESSOR_COUNT: c_int = 16;
const CAPABILITY_MAJOR: c_int = 75;
const MEMORY_POOLS_SUPPORTED: c_int = 115;
const RELEASE_THRESHOLD: c_int = 4;
const ILLEGAL_ADDRESS: Code = Code(700);
const HARDWARE_STACK_ERROR: Code = Code(714);

/// A card's status, and after it the numbers that a launch leaves for the host.
pub const STATUS_BYTES: usize = size_of::<Status>();
pub const REPORT_BYTES: usize = 1 << 19;

pub struct Card {
    pub driver: &'static Driver,
    pub label: String,
    pub uuid: [u8; 16],
    pub multiprocessors: usize,
    pub has_pool: bool,
    pub status: u64,
    context: Handle,
    pub state: Mutex<State>,
}

fn failure(driver: &Driver, doing: &str, Code(code): Code) -> Error {
    let (mut name, mut reason) = (ptr::null(), ptr::null());
    // SAFETY: each gives a static string, or leaves null.
    let [name, reason] = unsafe {
        _ = (driver.cuGetErrorName(code, &mut name), driver.cuGetErrorString(code, &mut reason));
        [name, reason].map(|it: *const c_char| if it.is_null() { c"unknown" } else { CStr::from_ptr(it) })
    };
    let (name, reason) = (name.to_string_lossy(), reason.to_string_lossy());
    Error::Driver(format!("NVIDIA's driver cannot {doing}: {reason} ({name}, {code})"))
}

struct Machine {
    driver: Driver,
    cards: Vec<OnceLock<Result<Card, Error>>>,
}

fn machine() -> Result<&'static Machine, Error> {
    static MACHINE: OnceLock<Result<Machine, Error>> = OnceLock::new();
    MACHINE.get_or_init(start_driver).as_ref().map_err(Clone::clone)
}

fn start_driver() -> Result<Machine, Error> {
    let library = bindings::open(DRIVER).map_err(|_| Error::NoDriver)?;
    let incomplete = |error| Error::Driver(format!("NVIDIA's driver is incomplete: {error}"));
    let (mut version, mut count) = (0, 0);
    // SAFETY: it only writes the number.
    if unsafe { AnyDriver::bind(library).map_err(incomplete)?.cuDriverGetVersion(&mut version) } == Err(Code(IS_STUB)) {
        return Err(Error::NoDriver);
    }
    if version < OLDEST_DRIVER {
        return Err(Error::OldDriver(version));
    }
    let driver = Driver::bind(library).map_err(incomplete)?;
    // SAFETY: it only writes the number.
    match unsafe { driver.cuInit(0).and_then(|()| driver.cuDeviceGetCount(&mut count)) } {
        Ok(()) | Err(Code(NO_DEVICE)) => Ok(Machine { driver, cards: (0..count).map(|_| OnceLock::new()).collect() }),
        Err(code) => Err(failure(&driver, "start", code)),
    }
}

pub fn count() -> Result<usize, Error> {
    machine().map(|machine| machine.cards.len())
}

#[inline(never)]
pub fn open(number: usize) -> Result<&'static Card, Error> {
    let Machine { driver, cards } = machine()?;
    let slot = cards.get(number).ok_or(Error::NoDevice { asked: number, visible: cards.len() })?;
    slot.get_or_init(|| Card::new(driver, number)).as_ref().map_err(Clone::clone)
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
    fn new(driver: &'static Driver, number: usize) -> Result<Self, Error> {
        let failed = |code| failure(driver, &format!("open GPU {number}"), code);
        let (mut device, mut name, mut uuid, mut status) = (0, [0; 256], [0; 16], 0);
        let (mut context, mut pool) = Default::default();
        // SAFETY: each call writes only the variable that it is given, and the context is current when it is needed.
        unsafe {
            driver.cuDeviceGet(&mut device, number as c_int).map_err(failed)?;
            driver.cuDeviceGetName(name.as_mut_ptr(), 255, device).map_err(failed)?;
            let label = format!("gpu:{number} ({})", CStr::from_ptr(name.as_ptr().cast()).to_string_lossy());
            let attribute = |which| {
                let mut value = 0;
                driver.cuDeviceGetAttribute(&mut value, which, device).map(|()| value).map_err(failed)
            };
            if attribute(CAPABILITY_MAJOR)? < OLDEST_CAPABILITY {
                return Err(Error::OldDevice(label));
            }
            // This version tells apart the slices of one card.
            driver.cuDeviceGetUuid_v2(&mut uuid, device).map_err(failed)?;
            driver.cuDevicePrimaryCtxRetain(&mut context, device).map_err(failed)?;
            driver.cuCtxSetCurrent(context).map_err(failed)?;
            let has_pool = attribute(MEMORY_POOLS_SUPPORTED)? != 0;
            if has_pool {
                // Otherwise each wait would hand back the memory that the next step needs again.
                driver.cuDeviceGetDefaultMemPool(&mut pool, device).map_err(failed)?;
                driver.cuMemPoolSetAttribute(pool, RELEASE_THRESHOLD, &u64::MAX).map_err(failed)?;
            }
            driver.cuMemAlloc_v2(&mut status, STATUS_BYTES + REPORT_BYTES).map_err(failed)?;
            driver.cuMemsetD8Async(status, 0, STATUS_BYTES, STREAM).map_err(failed)?;
            let multiprocessors = attribute(MULTIPROCESSOR_COUNT)? as usize;
            Ok(Self {
                driver,
                label,
                uuid,
                multiprocessors,
                has_pool,
                status,
                context,
                state: Mutex::new(State::new()),
            })
        }
    }

    pub fn make_current(&self) -> Result<(), Error> {
        // SAFETY: the context is never released.
        unsafe { self.driver.cuCtxSetCurrent(self.context) }.map_err(|code| self.failure("select its context", code))
    }

    pub fn failure(&self, doing: &str, code: Code) -> Error {
        let failure = failure(self.driver, &format!("{doing} on {}", self.label), code);
        match code {
            ILLEGAL_ADDRESS | HARDWARE_STACK_ERROR => Error::Driver(format!(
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
