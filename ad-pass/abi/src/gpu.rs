//! A module of PTX, and how its kernel reports a failure.

use core::ffi::c_char;
use core::sync::atomic::AtomicU32;

/// The name of a module's one kernel.
pub const KERNEL_SYMBOL: &str = "zymase_kernel";

/// The name of a module's pointer to its [`Status`], which the runtime sets when it loads the module.
///
/// It is a macro so that it can stand in an attribute.
#[macro_export]
macro_rules! gpu_status_symbol {
    () => {
        "zymase_status"
    };
}

/// Where the first thread that fails leaves its message. It starts as zeros.
#[repr(C)]
pub struct Status {
    pub text: [c_char; 1016],
    pub length: u32,
    pub has_failed: AtomicU32,
}

/// A spare kernel that could not be made is this, followed by the error, in place of its PTX.
pub const ERROR_PREFIX: &str = "error: ";

/// The last line of a kernel that may recurse, so that the driver cannot work out how much stack it needs.
pub const RECURSIVE_LINE: &str = "// zymase: recursive\n";

/// An adjoint that goes to an address with this bit set is dropped.
pub const IS_NOWHERE: u64 = 1 << 63;

/// The shadow of a constant. Any offset from it, up or down, keeps [`IS_NOWHERE`] set.
pub const NOWHERE: u64 = IS_NOWHERE | (IS_NOWHERE >> 1);
