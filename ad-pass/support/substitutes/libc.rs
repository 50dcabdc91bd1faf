//! Allocation, copies, sorting and `dynamic_cast`.

use core::ffi::c_int;
use core::ptr::{copy, copy_nonoverlapping, null_mut, write_bytes};

const ENOMEM: c_int = 12;
const EINVAL: c_int = 22;

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut u8;
    safe fn memalign(align: usize, size: usize) -> *mut u8;
    fn realloc(old: *mut u8, size: usize) -> *mut u8;
    fn free(old: *mut u8);
    fn write(file: c_int, bytes: *const u8, length: usize) -> isize;
    safe fn abort() -> !;
    fn __dynamic_cast(object: *mut u8, from: *const u8, to: *const u8, distance: isize) -> *mut u8;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn zymase_substitute_posix_memalign(to: *mut *mut u8, align: usize, size: usize) -> c_int {
    if align < size_of::<usize>() || align & (align - 1) != 0 {
        return EINVAL;
    }
    let block = memalign(align, size);
    if block.is_null() {
        return ENOMEM;
    }
    unsafe { *to = block };
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn zymase_substitute_reallocarray(old: *mut u8, count: usize, size: usize) -> *mut u8 {
    unsafe { realloc(old, count.saturating_mul(size)) }
}

/// These stay calls under `-fno-builtin` and `_FORTIFY_SOURCE`.
macro_rules! ranges {
    ($($plain:ident $checked:ident($to:ident, $with:ident: $ty:ty, $size:ident) = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $plain($to: *mut u8, $with: $ty, $size: usize) -> *mut u8 {
            unsafe { $body };
            $to
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $checked(to: *mut u8, with: $ty, size: usize, room: usize) -> *mut u8 {
            if size > room { abort() } else { unsafe { $plain(to, with, size) } }
        }
    )*};
}

ranges! {
    zymase_substitute_memcpy zymase_substitute___memcpy_chk(to, from: *const u8, size) = copy_nonoverlapping(from, to, size);
    zymase_substitute_memmove zymase_substitute___memmove_chk(to, from: *const u8, size) = copy(from, to, size);
    zymase_substitute_memset zymase_substitute___memset_chk(to, byte: c_int, size) = write_bytes(to, byte as u8, size);
}

type Comparison = unsafe extern "C" fn(*const u8, *const u8) -> c_int;

/// A merge sort, which orders equal items as glibc's does.
#[unsafe(no_mangle)]
unsafe extern "C" fn zymase_substitute_qsort(items: *mut u8, count: usize, size: usize, compare: Comparison) {
    if count < 2 {
        return;
    }
    let (merged, mut run) = (malloc(count * size), 1);
    if merged.is_null() {
        abort();
    }
    while run < count {
        let mut next = 0;
        while next < count {
            let middle = if count - next > run { next + run } else { count };
            let end = if count - middle > run { middle + run } else { count };
            let (mut left, mut right) = (next, middle);
            while next < end {
                unsafe {
                    let is_left = right == end
                        || (left < middle && compare(items.add(left * size), items.add(right * size)) <= 0);
                    copy_nonoverlapping(
                        items.add(if is_left { left } else { right } * size),
                        merged.add(next * size),
                        size,
                    );
                    (left, right, next) = (left + is_left as usize, right + !is_left as usize, next + 1);
                }
            }
        }
        unsafe { copy_nonoverlapping(merged, items, count * size) };
        run *= 2;
    }
    unsafe { free(merged) };
}

/// Where the compiler knows how far apart the two classes are, the result is a known offset from the argument.
#[unsafe(no_mangle)]
unsafe extern "C" fn zymase_substitute___dynamic_cast(
    object: *mut u8,
    from: *const u8,
    to: *const u8,
    distance: isize,
) -> *mut u8 {
    let found = unsafe { __dynamic_cast(object, from, to, distance) };
    if distance < 0 {
        return found;
    }
    let expected = object.wrapping_offset(-distance);
    if found.is_null() {
        null_mut()
    } else if found == expected {
        expected
    } else {
        const TEXT: &str = "error: a derivative cannot follow a `dynamic_cast` to another branch of a class\n";
        unsafe { write(2, TEXT.as_ptr(), TEXT.len()) };
        abort()
    }
}
