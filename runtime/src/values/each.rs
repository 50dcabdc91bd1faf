//! `map` for the small arrays of references that a walk carries.
//!
//! Each use of std's brings hundreds of instructions into a derivative's code, which made up a third of a rule's.
//! These leak what they hold if `f` panics.

use std::mem::{ManuallyDrop, MaybeUninit};

/// `array.each_mut().map(f)`
#[inline(always)]
pub fn each_mut<'a, A, B, const N: usize>(array: &'a mut [A; N], mut f: impl FnMut(&'a mut A) -> B) -> [B; N] {
    let mut mapped = [const { MaybeUninit::uninit() }; N];
    if const { N != 0 } {
        let (mut rest, mut index): (&mut [A], usize) = (array, 0);
        while let [first, others @ ..] = rest {
            mapped[index] = MaybeUninit::new(f(first));
            (rest, index) = (others, index.wrapping_add(1));
        }
    }
    // SAFETY: each element has been written.
    unsafe { (&raw const mapped).cast::<[B; N]>().read() }
}

/// `array.map(f)`
#[inline(always)]
pub fn each<A, B, const N: usize>(array: [A; N], mut f: impl FnMut(A) -> B) -> [B; N] {
    // SAFETY: each element is read once, and not dropped.
    each_mut(&mut ManuallyDrop::new(array), |element| f(unsafe { (&raw const *element).read() }))
}
