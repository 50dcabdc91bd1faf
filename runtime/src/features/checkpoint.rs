//! Trading time for memory.

use std::alloc::{Layout, alloc, dealloc};
use std::mem::{ManuallyDrop, MaybeUninit};

use zymase_abi::request::Allocator;

use crate::calls::primitives::{__zymase_checkpoint, __zymase_trim};
use crate::calls::request::{Reverse, differentiate};

/// Returns `f()`. A gradient saves nothing from inside `f`, and computes it again when the reverse sweep gets there.
///
/// What it saves instead is a copy of the loss's own memory that `f` can reach. `f` may change that memory, allocate,
/// and hold further checkpoints. Its effects happen once: what it reads from outside the loss, such as random numbers,
/// is played back.
///
/// ```
/// let loss = |&rate: &f64| {
///     let mut cells = vec![1.0; 100];
///     for _ in 0..30 {
///         zymase::checkpoint(|| (0..30).for_each(|_| cells.iter_mut().for_each(|cell| *cell *= rate)));
///     }
///     cells.iter().sum::<f64>()
/// };
/// assert_eq!(zymase::grad(loss, &1.0), 90_000.0);
/// ```
#[inline]
pub fn checkpoint<F: FnOnce() -> R, R>(f: F) -> R {
    let mut env = Env { f: ManuallyDrop::new(f), result: MaybeUninit::uninit() };
    // SAFETY: `body` takes the closure out of `env`, and writes the result unless it unwinds. A replay runs it again,
    // but on memory that the pass has put back as it was, and undoes all that it does.
    unsafe {
        __zymase_checkpoint((&raw mut env).cast(), body::<F, R>, (&raw const ALLOCATOR).cast());
        env.result.assume_init()
    }
}

struct Env<F, R> {
    f: ManuallyDrop<F>,
    result: MaybeUninit<R>,
}

unsafe extern "C-unwind" fn body<F: FnOnce() -> R, R>(env: *mut u8) {
    // SAFETY: `checkpoint` made it, and does not use the closure again.
    let (f, result) = unsafe {
        let Env { f, result } = &mut *env.cast::<Env<F, R>>();
        (ManuallyDrop::take(f), result)
    };
    result.write(f());
}

/// How the derivative frees the blocks that it has kept for a replay.
static ALLOCATOR: Allocator = Allocator { allocate, free };

unsafe extern "C" fn allocate(size: usize, align: usize) -> *mut u8 {
    // SAFETY: the layout is that of a block that the program allocated.
    unsafe { alloc(Layout::from_size_align_unchecked(size, align)) }
}

unsafe extern "C" fn free(block: *mut u8, size: usize, align: usize) {
    // SAFETY: the program allocated the block with this layout, and is done with it.
    unsafe { dealloc(block, Layout::from_size_align_unchecked(size, align)) }
}

/// Gives back the memory that this thread's derivatives keep for their next call.
///
/// A tape is reused from call to call, so one huge call leaves a huge tape behind until its thread ends.
///
/// ```
/// let gradient = zymase::grad(|&x: &f64| (0..100_000).fold(x, |state, _| state.sin()), &0.0);
/// zymase::release_memory();
/// assert_eq!(gradient, 1.0);
/// ```
#[inline]
pub fn release_memory() {
    // SAFETY: the request names no shadow.
    unsafe { differentiate::<Reverse<1>, _, _>(|| __zymase_trim()) }
}
