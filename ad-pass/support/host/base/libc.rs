//! The part of libc that the support library uses.

use core::ffi::{c_char, c_int, c_uint};

pub const READ_WRITE: c_int = 3;
pub const PRIVATE_ANONYMOUS: c_int = 0x22;
pub const UNRESERVED: c_int = 0x4000;
pub const O_CLOEXEC: c_int = 1 << 19;

/// Larger than any libc's `pthread_mutex_t`. All zeros is unlocked.
pub type Mutex = [u64; 8];

unsafe extern "C" {
    pub safe fn malloc(size: usize) -> *mut u8;
    pub safe fn calloc(count: usize, size: usize) -> *mut u8;
    pub safe fn memalign(align: usize, size: usize) -> *mut u8;
    pub fn malloc_usable_size(block: *mut u8) -> usize;
    pub fn mmap(hint: *mut u8, size: usize, protection: c_int, flags: c_int, file: c_int, offset: i64) -> *mut u8;
    pub fn munmap(start: *mut u8, size: usize) -> c_int;
    pub fn realloc(old: *mut u8, size: usize) -> *mut u8;
    pub fn free(old: *mut u8);
    pub fn memcmp(a: *const u8, b: *const u8, length: usize) -> c_int;
    pub fn strlen(text: *const c_char) -> usize;
    pub fn snprintf(text: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    pub fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    pub fn read(file: c_int, bytes: *mut u8, length: usize) -> isize;
    pub fn close(file: c_int) -> c_int;
    pub fn write(file: c_int, bytes: *const u8, length: usize) -> isize;
    pub safe fn abort() -> !;
    pub fn pthread_mutex_lock(mutex: *mut Mutex) -> c_int;
    pub fn pthread_mutex_unlock(mutex: *mut Mutex) -> c_int;
    pub fn pthread_once(once: *mut c_int, run: extern "C" fn()) -> c_int;
    pub fn pthread_key_create(key: *mut c_uint, at_exit: extern "C" fn(*mut u8)) -> c_int;
    pub fn pthread_getspecific(key: c_uint) -> *mut u8;
    pub fn pthread_setspecific(key: c_uint, value: *mut u8) -> c_int;
}
