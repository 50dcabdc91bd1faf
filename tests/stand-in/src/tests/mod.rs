//! Tests through the C interface.

mod driver;
mod faults;
mod kernels;
mod libraries;
mod limits;
mod races;

use crate::card::counters::zymase_stand_in_reset;
use crate::card::status::{Error, Out, Status};
use crate::driver::context::*;
use crate::driver::function::cuLaunchKernel;
use crate::driver::module::{cuModuleGetFunction, cuModuleLoadData};
use crate::driver::transfer::*;
use crate::driver::{Handle, cuInit};
use std::ffi::CString;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A fresh context on the first device. A fault spoils a context, so tests take turns.
struct Device {
    _turn: MutexGuard<'static, ()>,
}

/// Declares registers, and loads the kernel's one argument into `%rd0` and the thread's index into `%r0`.
const PROLOGUE: &str = ".reg .pred %p<8>; .reg .b32 %r<16>; .reg .b64 %rd<16>;
    ld.param.u64 %rd0, [data]; mov.u32 %r0, %tid.x; mad.wide.u32 %rd1, %r0, 4, %rd0;";

impl Device {
    fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        zymase_stand_in_reset();
        cuInit(0).unwrap();
        cuCtxSetCurrent(Out::receive(|out| cuDevicePrimaryCtxRetain(out, 0)).unwrap()).unwrap();
        Self { _turn: turn }
    }

    fn upload<T>(&self, values: &[T]) -> u64 {
        let address = Out::receive(|out| cuMemAlloc_v2(out, size_of_val(values))).unwrap();
        unsafe { cuMemcpyHtoD_v2(address, values.as_ptr().cast(), size_of_val(values)) }.unwrap();
        address
    }

    fn download<T: Clone + Default>(&self, address: u64, length: usize) -> Result<Vec<T>, Error> {
        let mut values = vec![T::default(); length];
        unsafe { cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), address, size_of_val(&values[..])) }.map(|()| values)
    }

    fn load(&self, globals: &str, body: &str) -> Result<Handle, Error> {
        let header = ".version 7.0\n.target sm_70\n.address_size 64";
        let text = format!("{header}\n{globals}\n.visible .entry test(.param .u64 data) {{ {PROLOGUE}\n{body}\n}}");
        let text = CString::new(text).unwrap();
        let module = Out::receive(|out| unsafe { cuModuleLoadData(out, text.as_ptr()) })?;
        Out::receive(|out| unsafe { cuModuleGetFunction(out, module, c"test".as_ptr()) })
    }

    fn launch(&self, kernel: Handle, blocks: u32, threads: u32, data: u64) -> Status {
        self.launch_sharing(kernel, blocks, threads, 0, data)
    }

    fn launch_sharing(&self, kernel: Handle, blocks: u32, threads: u32, bytes: u32, data: u64) -> Status {
        let (arguments, extra) = ([(&raw const data).cast()], std::ptr::null());
        unsafe { cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, bytes, Handle::NULL, arguments.as_ptr(), extra) }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        cuDevicePrimaryCtxRelease_v2(0).unwrap();
    }
}

/// Runs one block with a thread for each word of `data`, whose address is in `%rd1`.
fn run(globals: &str, body: &str, data: &[u32]) -> Result<Vec<u32>, Error> {
    let device = Device::new();
    let address = device.upload(data);
    device.launch(device.load(globals, body)?, 1, data.len() as u32, address).expect("a launch reports no fault");
    device.download(address, data.len())
}

const HEAP: &str =
    ".extern .func (.param .b64 result) malloc(.param .b64 size); .extern .func free(.param .b64 address);";
/// Frees `%rd2`.
const FREE: &str = "{ .param .b64 address; st.param.b64 [address], %rd2; call free, (address); }";

/// Allocates into `%rd2`.
fn malloc(size: usize) -> String {
    format!(
        "{{ .param .b64 size; .param .b64 result; st.param.b64 [size], {size:#x};
        call (result), malloc, (size); ld.param.b64 %rd2, [result]; }}"
    )
}

/// Settings are read once, so this runs the calling test again in a process that has the variable.
fn is_child_with(variable: &str, value: &str) -> bool {
    if std::env::var(variable).is_ok_and(|found| found == value) {
        return true;
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap()]).env(variable, value);
    let text = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(text.contains("ok. 1 passed"), "{text}");
    false
}
