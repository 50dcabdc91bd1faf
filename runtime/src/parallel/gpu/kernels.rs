//! The code around a term that runs on a GPU. The pass compiles it to PTX (`docs/internals/requests.md`).

use zymase_abi::gpu::{BLOCK, Room, Stage};

use super::activity::varies;
use super::operands::MOST_OPERANDS;
use super::{Element, Operands};
use crate::calls::constants::stop_gradient;
use crate::calls::primitives::__zymase_shared_shadows;
use crate::calls::request::{fail, request};
use crate::values::float::Width;
use crate::values::witness::floats_in;

pub const MOST_TERM_FLOATS: usize = 32;

/// One operand, as a kernel sees it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Slot {
    pub start: *const u8,
    pub length: usize,
    pub scalar: f64,
    /// Where terms add their adjoints: nowhere, in bins, in `f64`s that stand for `f32`s, or straight to the gradient.
    pub shadow: *mut u8,
    /// From one copy of the bins to the next.
    pub copy_step: usize,
    pub floats: usize,
    pub width: usize,
    /// The gradient that the stages after the terms add to, or null.
    pub target: *mut u8,
    /// Where a gradient is kept until its seed is known, or null.
    pub totals: *mut f64,
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Arguments {
    pub stage: Stage,
    pub count: usize,
    /// The terms are dealt out to this many blocks. The grid may have fewer, which then each stand for several.
    pub blocks: usize,
    /// A sum's total for each block, a map's items, or their adjoints. A sum's gradient may leave it null.
    pub results: *mut u8,
    pub workspace: usize,
    pub room: Room,
    /// Of the bins, and a power of two.
    pub copies: usize,
    pub factor: f64,
    /// Spare lanes reverse a sum's last term with a seed of zero, since a warp with gaps adds up slowly.
    pub fills_warps: bool,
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
    __zymase_device_begin(usize, usize, usize, usize);
    __zymase_device_thread() -> usize;
    __zymase_device_lane() -> usize;
    __zymase_device_block() -> usize;
    __zymase_device_blocks() -> usize;
    __zymase_device_elements(usize) -> *mut u8;
    __zymase_device_rejoin();
    __zymase_device_block_total(f64) -> f64;
    __zymase_device_finish(Stage, usize, f64, *mut u8, usize, usize, usize, usize, *mut u8, *mut f64);
}

#[inline(always)]
fn stride(first: usize, count: usize, step: usize, mut visit: impl FnMut(usize)) {
    let mut index = first;
    while index < count {
        visit(index);
        index = index.saturating_add(step);
    }
}

/// With a loop, each thread would copy the whole frame to its local memory.
#[inline(always)]
fn for_each_operand<O: Operands>(mut visit: impl FnMut(usize)) {
    macro_rules! visit {
        ($($index:literal)*) => {$(if const { $index < O::COUNT } { visit($index) })*};
    }
    visit!(0 1 2 3 4 5 6 7);
}

#[inline(always)]
fn for_each_block(arguments: &Arguments, visit: impl FnMut(usize)) {
    let Room { heap, tape, tapes } = arguments.room;
    __zymase_device_begin(arguments.workspace, heap, tape, tapes);
    stride(__zymase_device_block(), arguments.blocks, __zymase_device_blocks(), visit);
}

/// Whether a lane has a term of its own.
#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Own,
    /// It is past the end, and is given the last term.
    Spare,
}

/// A warp starts each round of terms together, or it could not add up their adjoints together.
#[inline(always)]
fn for_each_term(arguments: &Arguments, block: usize, mut visit: impl FnMut(usize, Lane)) {
    let (count, lane) = (arguments.count, __zymase_device_lane());
    let of_warp = block.wrapping_mul(BLOCK).wrapping_add(__zymase_device_thread()).wrapping_sub(lane);
    stride(of_warp, count, arguments.blocks.wrapping_mul(BLOCK), |first| {
        let last = count.wrapping_sub(first).wrapping_sub(1);
        if lane <= last || arguments.fills_warps {
            visit(first.wrapping_add(lane.min(last)), if lane <= last { Lane::Own } else { Lane::Spare });
        }
        __zymase_device_rejoin();
    });
}

#[inline(always)]
unsafe fn write_block_total(to: *mut f64, total: f64) {
    let total = __zymase_device_block_total(total);
    if __zymase_device_thread() == 0 {
        unsafe { to.write(total) };
    }
}

/// The operands' slots, with what LLVM should know of their addresses.
#[inline(always)]
fn slots_of<O: Operands>(arguments: &Arguments) -> [Slot; MOST_OPERANDS] {
    let mut slots = arguments.slots;
    for_each_operand::<O>(|index| slots[index].start = __zymase_device_elements(slots[index].start.addr()));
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
        let (views, floats) = (O::on_gpu::<false>(slots_of::<O>(arguments).as_ptr()), const { floats_in::<R>() });
        for_each_block(arguments, |block| {
            if IS_MAP {
                return for_each_term(arguments, block, |index, _| {
                    arguments.results.cast::<R>().add(index).write(term(index, views))
                });
            }
            let mut totals = [0.0; MOST_TERM_FLOATS];
            let totals = totals.get_unchecked_mut(..floats);
            for_each_term(arguments, block, |index, _| {
                let term = term(index, views);
                totals.iter_mut().enumerate().for_each(|(index, total)| *total += float_at(&term, index));
            });
            let results = arguments.results.cast::<f64>().add(block.wrapping_mul(floats));
            totals.iter().enumerate().for_each(|(index, &total)| write_block_total(results.add(index), total));
        });
    }
}

struct Iteration<F, R> {
    term: *const F,
    slots: *const Slot,
    index: usize,
    seed: *const R,
    value: *mut f64,
}

/// Whether the gradient's kernel can stand in for the value's.
const fn gives_value<R: Element, const IS_MAP: bool>() -> bool {
    !IS_MAP && floats_in::<R>() == 1
}

/// The code that is differentiated.
unsafe extern "C-unwind" fn iteration<O, R, F, const IS_MAP: bool>(env: *const u8)
where
    O: Operands,
    R: Element,
    F: for<'a> Fn(usize, O::Views<'a>) -> R,
{
    unsafe {
        __zymase_shared_shadows();
        let Iteration { term, slots, index, seed, value } = env.cast::<Iteration<F, R>>().read();
        let result = (*term)(index, O::on_gpu::<true>(slots));
        if const { R::CONTENT.is_inert() } {
            return assert!(!varies(&result), "a map gives integers that hold the bits of floats which vary");
        }
        if const { gives_value::<R, IS_MAP>() } {
            *value = stop_gradient(float_at(&result, 0));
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
    // SAFETY: the host has made the frame for these types, with room for the results.
    unsafe {
        let Frame { term, arguments, seed } = &*frame.cast::<Frame<F, R>>();
        if arguments.stage != Stage::Terms {
            let Arguments { stage, results, copies, factor, ref slots, .. } = *arguments;
            return for_each_operand::<O>(|index| {
                let Slot { shadow, copy_step, floats, width, target, totals, .. } = *slots.get_unchecked(index);
                __zymase_device_finish(
                    stage,
                    copies,
                    factor,
                    results,
                    shadow.addr(),
                    copy_step,
                    floats,
                    width,
                    target,
                    totals,
                );
            });
        }
        let (mut slots, copy) = (slots_of::<O>(arguments), __zymase_device_block() & arguments.copies.wrapping_sub(1));
        for_each_operand::<O>(|index| {
            let slot = slots.get_unchecked_mut(index);
            slot.shadow = slot.shadow.wrapping_add(copy.wrapping_mul(slot.copy_step));
        });
        for_each_block(arguments, |block| {
            let mut total = 0.0;
            for_each_term(arguments, block, |index, lane| {
                let of_sum = if !IS_MAP && lane == Lane::Own { *seed } else { R::zeroed() };
                let seed =
                    if IS_MAP { arguments.results.cast_const().cast::<R>().add(index) } else { &raw const of_sum };
                let mut value = 0.0;
                let env = Iteration { term, slots: slots.as_ptr(), index, seed, value: &raw mut value };
                request(iteration::<O, R, F, IS_MAP>, (&raw const env).cast(), fail);
                total += if lane == Lane::Own { value } else { 0.0 };
            });
            if const { gives_value::<R, IS_MAP>() } && !arguments.results.is_null() {
                write_block_total(arguments.results.cast::<f64>().add(block), total);
            }
        });
    }
}
