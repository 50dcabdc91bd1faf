//! A thread's part of the memory that the host allocates for a launch: its long tapes, and its heap.
//!
//! A thread that lacks room says how much it wants and exits. The host then launches the kernel again.

use crate::{__zymase_device_block, __zymase_device_global, __zymase_device_thread, Context, STATUS, zymase_warp_exit};
use core::ffi::c_char;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use zymase_abi::gpu::{BLOCK, Room, WARP};
use zymase_abi::support::{TAPES, Tape};

/// The heap starts with a list of the free blocks of each power of two.
const LISTS: usize = 64 * size_of::<*mut Block>();

/// In the order of the status's `wanted`.
enum Lack {
    Heap,
    Tape,
    Tapes,
}

#[repr(C)]
struct Part {
    room: Room,
    /// A warp's tapes are interleaved word by word, so that its accesses coalesce.
    tapes: usize,
    tapes_in_use: usize,
    heap: usize,
    heap_in_use: usize,
}

const _: () = assert!(BLOCK * size_of::<Part>() == 14336, "`warps.ll` has this size");

/// Lies just before a block.
#[repr(C)]
struct Block {
    next_free: *mut Block,
    /// The block has two to this power of bytes.
    class: usize,
}

unsafe extern "C" {
    /// In shared memory, one for each thread.
    safe fn zymase_warp_parts() -> *mut Part;
}

fn own_part() -> *mut Part {
    zymase_warp_parts().wrapping_add(__zymase_device_thread())
}

#[inline(never)]
fn ask_for(lack: Lack, amount: usize) -> ! {
    unsafe { (*STATUS).wanted[lack as usize].fetch_max(amount as u64, Relaxed) };
    zymase_warp_exit()
}

/// LLVM drops all this from a kernel that never reads it.
#[unsafe(no_mangle)]
extern "C" fn __zymase_device_begin(workspace: usize, heap: usize, tape: usize, tapes: usize) {
    let thread = __zymase_device_block() * BLOCK + __zymase_device_thread();
    let (lane, of_warp) = (thread % WARP, workspace + (thread - thread % WARP) * (heap + tape * tapes));
    let part = own_part();
    unsafe {
        ((*part).room.heap, (*part).room.tape, (*part).room.tapes) = (heap, tape, tapes);
        ((*part).tapes, (*part).tapes_in_use) = (of_warp + 4 * lane, 0);
        ((*part).heap, (*part).heap_in_use) = (of_warp + WARP * tape * tapes + lane * heap, 0);
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_begin_tape(context: &mut Context, number: usize, least: usize) {
    let part = unsafe { &mut *own_part() };
    if part.room.tape < least {
        ask_for(Lack::Tape, least);
    }
    if part.tapes_in_use == part.room.tapes {
        ask_for(Lack::Tapes, part.tapes_in_use + 1);
    }
    let span = WARP * part.room.tape;
    let base = __zymase_device_global(part.tapes + part.tapes_in_use * span);
    part.tapes_in_use += 1;
    context.tapes[number % TAPES] = Tape { base, top: base, end: base.wrapping_add(span) };
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_end_tape() {
    unsafe { (*own_part()).tapes_in_use -= 1 };
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_outgrow_tape(_: &Context, _: usize, _: *mut u8, _: usize, _: *const c_char) -> ! {
    ask_for(Lack::Tape, 4 * unsafe { (*own_part()).room.tape })
}

/// The pass puts it in the place of `malloc`.
#[unsafe(no_mangle)]
extern "C" fn zymase_workspace_allocate(size: usize) -> *mut u8 {
    let part = unsafe { &mut *own_part() };
    let class = (usize::BITS - (size.clamp(16, 1 << 56) - 1).leading_zeros()) as usize;
    let heap = __zymase_device_global(part.heap);
    let lists = heap.cast::<*mut Block>();
    unsafe {
        if part.heap_in_use != 0 && !(*lists.add(class)).is_null() {
            let block = *lists.add(class);
            *lists.add(class) = (*block).next_free;
            return block.add(1).cast();
        }
        let start = part.heap_in_use.max(LISTS);
        let end = start + size_of::<Block>() + (1 << class);
        if end > part.room.heap {
            ask_for(Lack::Heap, (2 * end).max(4 * part.room.heap));
        }
        if core::mem::replace(&mut part.heap_in_use, end) == 0 {
            lists.write_bytes(0, LISTS / size_of::<*mut Block>());
        }
        let block = heap.add(start).cast::<Block>();
        block.write(Block { next_free: null_mut(), class });
        block.add(1).cast()
    }
}

/// The pass puts it in the place of `free`.
#[unsafe(no_mangle)]
extern "C" fn zymase_workspace_free(start: *mut Block) {
    unsafe {
        let block = start.sub(1);
        let list = __zymase_device_global((*own_part()).heap).cast::<*mut Block>().add((*block).class);
        (*block).next_free = list.replace(block);
    }
}
