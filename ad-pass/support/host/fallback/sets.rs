//! Pattern mode's sets of inputs. The caller keeps them; generated code knows only their numbers.

use crate::context::Context;
use crate::fallback::tables::table;
use zymase_abi::request::UNKNOWN_SET;

type Join = extern "C-unwind" fn(sets: *mut u8, a: u32, b: u32) -> u32;

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_attach_sets(context: *mut Context, number: usize, _unit: usize, sets: *mut u8) {
    unsafe { (*table(context, number)).sets = sets };
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_join(context: *mut Context, number: usize, _unit: usize, a: u64, b: u64) -> u64 {
    if a == b || a == 0 || b == 0 || a == UNKNOWN_SET || b == UNKNOWN_SET {
        return a | b;
    }
    unsafe {
        let sets = (*table(context, number)).sets;
        sets.cast::<Join>().read()(sets, a as u32, b as u32).into()
    }
}
