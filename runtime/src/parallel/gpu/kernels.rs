//! The code around a term that runs on a GPU. The pass compiles it to PTX (`docs/internals/requests.md`).

use std::ptr;

use zymase_abi::gpu::NOWHERE;

use super::activity::varies;
use super::operands::MOST_OPERANDS;
use super::{Element, Operands};
use crate::calls::primitives::__zymase_shared_shadows;
use crate::calls::request::{fail, request};
use crate::values::float::Width;
use crate::values::witness::floats_in;

pub const MOST_TERM_FLOATS: usize = 32;
pub const NOT_STAGED: usize = usize::MAX;

/// One operand, as a kernel sees it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slot {
    pub start: *const u8,
    pub length: usize,
    pub scalar: f64,
    /// Null if the operand is constant.
    pub shadow: *mut u8,
    /// Where in shared memory a block adds up its part of the shadow.
    pub staged_at: usize,
    pub floats: usize,
    pub width: usize,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Arguments {
    pub count: usize,
    /// A sum's total for each block, a map's items, or their adjoints.
    pub results: *mut u8,
    pub staged_bytes: usize,
    pub slots: [Slot; MOST_OPERANDS],
}

/// A kernel's one parameter.
#[repr(C)]
pub struct Frame<F, R> {
    pub term: F,
    pub arguments: Arguments,
    /// The adjoint of a sum.
    pub seed: R,
}

/// The pass knows these by name, and gives them their code on a GPU.
macro_rules! only_on_gpu {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {$(
        #[unsafe(no_mangle)]
        #[inline(never)]
        extern "C" fn $name($(_: $parameter),*) $(-> $result)? {
            // A body that never returns would let rustc drop what follows the call.
            Default::default()
        }
    )*};
}

only_on_gpu! {
    __zymase_device_frame(usize, usize);
    __zymase_device_thread() -> usize;
    __zymase_device_threads() -> usize;
    __zymase_device_block() -> usize;
    __zymase_device_blocks() -> usize;
    __zymase_device_shared() -> *mut u8;
    __zymase_device_global(*const u8) -> *mut u8;
    __zymase_device_barrier();
    __zymase_device_block_total(f64) -> f64;
    __zymase_device_add_f32(*mut f32, f32);
    __zymase_device_add_f64(*mut f64, f64);
}

#[inline(always)]
fn stride(first: usize, count: usize, step: usize, mut visit: impl FnMut(usize)) {
    let mut index = first;
    while index < count {
        visit(index);
        index = index.saturating_add(step);
    }
}

#[inline(always)]
fn across_grid(count: usize, visit: impl FnMut(usize)) {
    let threads = __zymase_device_threads();
    let first = __zymase_device_block().wrapping_mul(threads).wrapping_add(__zymase_device_thread());
    stride(first, count, __zymase_device_blocks().wrapping_mul(threads), visit);
}

#[inline(always)]
fn across_block(count: usize, visit: impl FnMut(usize)) {
    stride(__zymase_device_thread(), count, __zymase_device_threads(), visit);
}

/// A copy in registers, which tells LLVM that the operands are in global memory.
#[inline(always)]
fn slots_of<O: Operands>(arguments: &Arguments) -> [Slot; MOST_OPERANDS] {
    let mut slots = arguments.slots;
    slots[..O::COUNT].iter_mut().for_each(|slot| slot.start = __zymase_device_global(slot.start));
    slots
}

/// # Safety
/// `R` is flat, and has that many floats.
#[inline(always)]
unsafe fn float_at<R: Element>(value: *const R, index: usize) -> f64 {
    unsafe {
        if const { R::CONTENT.is_f32() } {
            (*value.cast::<f32>().add(index)).into()
        } else {
            *value.cast::<f64>().add(index)
        }
    }
}

pub unsafe extern "C-unwind" fn value<O, R, F, const IS_MAP: bool>(frame: *const u8)
where
    O: Operands,
    R: Element,
    F: for<'a> Fn(usize, O::Views<'a>) -> R,
{
    __zymase_device_frame(const { size_of::<Frame<F, R>>() }, const { size_of::<F>() });
    // SAFETY: the host has made the frame for these types, with room for the results.
    unsafe {
        let Frame { term, arguments, .. } = &*frame.cast::<Frame<F, R>>();
        let views = O::on_gpu::<false>(slots_of::<O>(arguments).as_ptr());
        if IS_MAP {
            return across_grid(arguments.count, |index| {
                arguments.results.cast::<R>().add(index).write(term(index, views))
            });
        }
        let (floats, mut totals) = (const { floats_in::<R>() }, [0.0; MOST_TERM_FLOATS]);
        let totals = totals.get_unchecked_mut(..floats);
        across_grid(arguments.count, |index| {
            let term = term(index, views);
            totals.iter_mut().enumerate().for_each(|(index, total)| *total += float_at(&term, index));
        });
        let results = arguments.results.cast::<f64>().add(__zymase_device_block().wrapping_mul(floats));
        for (index, &total) in totals.iter().enumerate() {
            let total = __zymase_device_block_total(total);
            if __zymase_device_thread() == 0 {
                results.add(index).write(total);
            }
        }
    }
}

struct Iteration<F, R> {
    term: *const F,
    slots: *const Slot,
    index: usize,
    seed: *const R,
}

/// The code that is differentiated.
unsafe extern "C-unwind" fn iteration<O, R, F>(env: *const u8)
where
    O: Operands,
    R: Element,
    F: for<'a> Fn(usize, O::Views<'a>) -> R,
{
    unsafe {
        __zymase_shared_shadows();
        let Iteration { term, slots, index, seed } = env.cast::<Iteration<F, R>>().read();
        let result = (*term)(index, O::on_gpu::<true>(slots));
        if const { R::CONTENT.is_inert() } {
            return assert!(!varies(&result), "a map gives integers that hold the bits of floats which vary");
        }
        for index in 0..const { floats_in::<R>() } {
            if const { R::CONTENT.is_f32() } {
                (*(&raw const result).cast::<f32>().add(index)).seed(float_at(seed, index));
            } else {
                (*(&raw const result).cast::<f64>().add(index)).seed(float_at(seed, index));
            }
        }
    }
}

/// Each term is computed again and reversed at once, so nothing is kept between launches.
pub unsafe extern "C-unwind" fn reverse<O, R, F, const IS_MAP: bool>(frame: *const u8)
where
    O: Operands,
    R: Element,
    F: for<'a> Fn(usize, O::Views<'a>) -> R,
{
    __zymase_device_frame(const { size_of::<Frame<F, R>>() }, const { size_of::<F>() });
    // SAFETY: the host has made the frame for these types, and has asked for the shared memory.
    unsafe {
        let Frame { term, arguments, seed } = &*frame.cast::<Frame<F, R>>();
        let shared = __zymase_device_shared();
        across_block(arguments.staged_bytes / 8, |index| shared.cast::<u64>().add(index).write(0));
        __zymase_device_barrier();

        let mut slots = slots_of::<O>(arguments);
        for slot in slots.get_unchecked_mut(..O::COUNT) {
            if slot.shadow.is_null() {
                slot.shadow = ptr::without_provenance_mut(NOWHERE as usize);
            } else if slot.staged_at != NOT_STAGED {
                slot.shadow = shared.add(slot.staged_at);
            }
        }
        across_grid(arguments.count, |index| {
            let seed = if IS_MAP { arguments.results.cast_const().cast::<R>().add(index) } else { seed };
            let env = Iteration { term, slots: slots.as_ptr(), index, seed };
            request(iteration::<O, R, F>, (&raw const env).cast(), fail);
        });

        __zymase_device_barrier();
        for slot in arguments.slots.get_unchecked(..O::COUNT).iter().filter(|slot| slot.staged_at != NOT_STAGED) {
            add_block_part(slot, shared.add(slot.staged_at));
        }
    }
}

#[inline(always)]
unsafe fn add_block_part(slot: &Slot, part: *const u8) {
    across_block(slot.floats, |index| unsafe {
        if slot.width == size_of::<f32>() {
            let amount = *part.cast::<f32>().add(index);
            if amount != 0.0 {
                __zymase_device_add_f32(slot.shadow.cast::<f32>().add(index), amount);
            }
        } else {
            let amount = *part.cast::<f64>().add(index);
            if amount != 0.0 {
                __zymase_device_add_f64(slot.shadow.cast::<f64>().add(index), amount);
            }
        }
    });
}
