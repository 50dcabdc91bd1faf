//! How results cross the C interface: error codes and output arguments.

use std::ffi::{CStr, c_char};
use std::num::NonZeroU32;

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub struct Error(NonZeroU32);

/// Rust guarantees this the ABI of a `u32` that is zero on success.
pub type Status = Result<(), Error>;

impl Error {
    pub const fn new(code: u32) -> Self {
        Self(NonZeroU32::new(code).unwrap())
    }
}

macro_rules! driver_errors {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        $(pub const $name: Error = Error::new($code);)*

        /// An error's name and description, each ending in a zero byte.
        fn describe(status: Status) -> Option<[&'static str; 2]> {
            match status {
                Ok(()) => Some(["CUDA_SUCCESS\0", "no error\0"]),
                $(Err($name) => Some([concat!("CUDA_ERROR_", stringify!($name), "\0"), concat!($text, "\0")]),)*
                Err(_) => None,
            }
        }
    };
}

driver_errors! {
    INVALID_VALUE = 1, "invalid argument";
    OUT_OF_MEMORY = 2, "out of memory";
    NOT_INITIALIZED = 3, "initialization error";
    STUB_LIBRARY = 34, "CUDA driver is a stub library";
    NO_DEVICE = 100, "no CUDA-capable device is detected";
    INVALID_DEVICE = 101, "invalid device ordinal";
    INVALID_IMAGE = 200, "device kernel image is invalid";
    INVALID_CONTEXT = 201, "invalid device context";
    UNSUPPORTED_LIMIT = 215, "limit is not supported on this architecture";
    INVALID_PTX = 218, "a PTX JIT compilation failed";
    UNSUPPORTED_PTX_VERSION = 222, "the provided PTX was compiled with an unsupported toolchain.";
    SHARED_OBJECT_INIT_FAILED = 303, "shared object initialization failed";
    INVALID_HANDLE = 400, "invalid resource handle";
    NOT_FOUND = 500, "named symbol not found";
    ILLEGAL_ADDRESS = 700, "an illegal memory access was encountered";
    CONTEXT_IS_DESTROYED = 709, "context is destroyed";
    HARDWARE_STACK_ERROR = 714, "hardware stack error";
    ILLEGAL_INSTRUCTION = 715, "an illegal instruction was encountered";
    MISALIGNED_ADDRESS = 716, "misaligned address";
    INVALID_ADDRESS_SPACE = 717, "operation not supported on global/shared address space";
    INVALID_PC = 718, "invalid program counter";
    LAUNCH_FAILED = 719, "unspecified launch failure";
    NOT_SUPPORTED = 801, "operation not supported";
}

pub fn require(condition: bool, error: Error) -> Status {
    if condition { Ok(()) } else { Err(error) }
}

/// An output argument: null, or valid for writes.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(self, value: T) -> Status {
        require(!self.0.is_null(), INVALID_VALUE)?;
        unsafe { self.0.write(value) };
        Ok(())
    }

    pub fn set_if_wanted(self, value: T) {
        let _ = self.set(value);
    }

    /// Calls a function with one output, as a C caller would.
    #[cfg(test)]
    pub fn receive(call: impl FnOnce(Self) -> Status) -> Result<T, Error>
    where
        T: Default,
    {
        let mut value = T::default();
        call(Self(&raw mut value)).map(|()| value)
    }
}

/// Writes as much of `text` as fits before a zero byte, and returns its length.
pub unsafe fn write_text(text: &str, buffer: *mut c_char, capacity: usize) -> usize {
    if buffer.is_null() || capacity == 0 {
        return 0;
    }
    let length = text.len().min(capacity - 1);
    unsafe {
        buffer.copy_from(text.as_ptr().cast(), length);
        buffer.add(length).write(0);
    }
    length
}

pub unsafe fn read_text<'a>(text: *const c_char) -> Result<&'a str, Error> {
    require(!text.is_null(), INVALID_VALUE)?;
    unsafe { CStr::from_ptr(text) }.to_str().map_err(|_| INVALID_VALUE)
}

fn give_text(text: Option<&'static str>, out: Out<*const u8>) -> Status {
    out.set(text.map_or(std::ptr::null(), str::as_ptr))?;
    require(text.is_some(), INVALID_VALUE)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(status: Status, name: Out<*const u8>) -> Status {
    give_text(describe(status).map(|[name, _]| name), name)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(status: Status, text: Out<*const u8>) -> Status {
    give_text(describe(status).map(|[_, text]| text), text)
}
