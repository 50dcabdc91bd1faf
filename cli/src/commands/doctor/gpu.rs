//! NVIDIA's driver, its devices, and the libraries for products and singular values.

use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::ffi::{CStr, c_int};
use zymase_abi::gpu::library::{BLAS, DRIVER, IS_STUB, NO_DEVICE, OLDEST_CAPABILITY, OLDEST_DRIVER, SOLVER};

const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;

/// Calls a function of the driver, and gives its status.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr => $type:ty),*)) => {{
        // SAFETY: each use gives the signature that cuda.h declares, and pointers to live variables.
        unsafe { $driver.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name).as_bytes())?($($argument),*) }
    }};
}

pub fn check_driver() -> Result<String> {
    let driver = open(&[DRIVER]).context("NVIDIA's driver (libcuda.so.1) was not found\nhelp: install the driver")?;
    let (mut version, mut count) = (0, 0);
    let status = call!(driver, cuDriverGetVersion(&raw mut version => *mut c_int));
    ensure!(
        status != IS_STUB,
        "{DRIVER} is the toolkit's stub\nhelp: install the driver, and take any `stubs` folder off LD_LIBRARY_PATH"
    );
    let name = format!("the driver for CUDA {}.{}", version / 1000, version % 1000 / 10);
    ensure!(version >= OLDEST_DRIVER, "{name} is too old\nhelp: update it to one for CUDA 11.4 or later");
    let status = call!(driver, cuInit(0 => u32));
    ensure!([0, NO_DEVICE].contains(&status), "{name} fails to start, with error {status}\nhelp: check `nvidia-smi`");
    call!(driver, cuDeviceGetCount(&raw mut count => *mut c_int));
    ensure!(count > 0, "{name} sees no GPU\nhelp: check `nvidia-smi` and CUDA_VISIBLE_DEVICES");

    let devices = (0..count).map(|number| describe(driver, number)).collect::<Result<Vec<_>>>()?;
    let text = devices.iter().fold(name, |text, device| format!("{text}\n{}", device.description));
    ensure!(
        devices.iter().any(|device| device.major_capability >= OLDEST_CAPABILITY),
        "{text}\nhelp: kernels need compute capability {OLDEST_CAPABILITY}.0 or later, so choose the device `cpu`"
    );
    Ok(text)
}

struct Device {
    description: String,
    major_capability: c_int,
}

fn describe(driver: &Library, number: c_int) -> Result<Device> {
    let (mut device, mut name, mut capability) = (0, [0_u8; 256], [0, 0]);
    call!(driver, cuDeviceGet(&raw mut device => *mut c_int, number => c_int));
    call!(driver, cuDeviceGetName(name.as_mut_ptr() => *mut u8, 255 => c_int, device => c_int));
    for (value, attribute) in capability.iter_mut().zip([CAPABILITY_MAJOR, CAPABILITY_MINOR]) {
        call!(driver, cuDeviceGetAttribute(value => *mut c_int, attribute => c_int, device => c_int));
    }
    let (name, [major, minor]) = (CStr::from_bytes_until_nul(&name)?.to_string_lossy(), capability);
    let description = format!("gpu:{number} is {name}, of compute capability {major}.{minor}");
    Ok(Device { description, major_capability: major })
}

pub fn check_libraries() -> Result<String> {
    let libraries = [("cuBLAS", &BLAS[..]), ("cuSOLVER", &SOLVER)].into_iter();
    let missing: Vec<_> = libraries.filter_map(|(name, files)| open(files).is_none().then_some(name)).collect();
    ensure!(
        missing.is_empty(),
        "without {}, a GPU's matrices go through the host\nhelp: put CUDA's libraries on LD_LIBRARY_PATH",
        missing.join(" and ")
    );
    Ok("it loads, and so does cuSOLVER".into())
}

/// It is never unloaded, since the driver starts threads.
fn open(files: &[&str]) -> Option<&'static Library> {
    // SAFETY: these are the libraries that a program with the feature `cuda` loads.
    let library = files.iter().find_map(|it| unsafe { Library::new(it) }.ok())?;
    Some(Box::leak(Box::new(library)))
}
