//! Whether this processor can run the loops that were compiled for wide vectors.

use core::arch::asm;
use core::arch::x86_64::{__cpuid, __cpuid_count};
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

const UNKNOWN: u8 = 2;
static ANSWER: AtomicU8 = AtomicU8::new(UNKNOWN);

/// One if it has AVX2 and FMA, and the system saves their registers. The context may be null.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_has_wide_vectors(_: *const u8) -> usize {
    let known = ANSWER.load(Relaxed);
    if known == UNKNOWN { ask() } else { known }.into()
}

#[cold]
#[inline(never)]
fn ask() -> u8 {
    const FMA_OSXSAVE_AVX: u32 = 1 << 12 | 1 << 27 | 1 << 28;
    const AVX2: u32 = 1 << 5;
    const XMM_YMM: u32 = 1 << 1 | 1 << 2;
    let saved_registers = || {
        let low: u32;
        unsafe { asm!("xgetbv", in("ecx") 0, out("eax") low, out("edx") _, options(nomem, nostack)) };
        low
    };
    let answer = __cpuid(0).eax >= 7
        && __cpuid(1).ecx & FMA_OSXSAVE_AVX == FMA_OSXSAVE_AVX
        && __cpuid_count(7, 0).ebx & AVX2 != 0
        && saved_registers() & XMM_YMM == XMM_YMM;
    ANSWER.store(answer.into(), Relaxed);
    answer.into()
}
