//! Reads the program's blocks, of which some bytes may never have been written.
//!
//! Only the program's types tell padding, an absent payload or spare capacity from data. Such bytes decide at most how
//! much a checkpoint keeps, and never what its replay reads.

use crate::base::libc;

/// Valgrind's `VG_USERREQ__MAKE_MEM_DEFINED`.
const MAKE_DEFINED: usize = 0x4d43_0002;

/// A copy of `length` bytes, at most `N`, and then zeros. Each has a fixed value, to LLVM and to Memcheck.
#[inline(always)]
pub unsafe fn copy<const N: usize>(from: *const u8, length: usize) -> [u8; N] {
    let mut bytes = [0; N];
    let request = [MAKE_DEFINED, bytes.as_mut_ptr().expose_provenance(), N, 0, 0, 0];
    unsafe {
        from.copy_to_nonoverlapping(bytes.as_mut_ptr(), length);
        // This is Valgrind's client request. It changes nothing, but LLVM must take it to have written the bytes.
        core::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") request.as_ptr(), out("rdx") _, options(nostack),
        );
    }
    bytes
}

pub unsafe fn are_equal(a: *const u8, b: *const u8, size: usize) -> bool {
    const PART: usize = 256;
    (0..size).step_by(PART).all(|at| unsafe {
        let length = PART.min(size - at);
        let (a, b) = (copy::<PART>(a.add(at), length), copy::<PART>(b.add(at), length));
        libc::memcmp(a.as_ptr(), b.as_ptr(), PART) == 0
    })
}
