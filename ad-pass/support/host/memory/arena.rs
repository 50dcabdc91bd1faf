//! Shadow blocks. They outlive their primal memory, so they live until the call ends or their loop rewinds.

use crate::base::{libc, limits};
use crate::context::Context;
use crate::long_sums::spills::zymase_put_back_range;
use core::ptr::null_mut;

pub struct Arena {
    chunk: *mut Chunk,
    next: *mut u8,
    end: *mut u8,
    /// The size of all chunks, now or in the largest call so far.
    capacity: usize,
    /// Counts the bytes handed out. Only its differences mean anything.
    pub handed_out: usize,
}

struct Chunk {
    previous: *mut Chunk,
    end: *mut u8,
}

/// Room for a block's size, which C's `realloc` does not pass.
const HEADER: usize = size_of::<usize>();

impl Arena {
    /// Keeps a lone chunk. Several are freed, and the next call gets one as large as all of them.
    pub fn reset(&mut self) {
        match unsafe { self.chunk.as_ref() } {
            Some(chunk) if chunk.previous.is_null() => self.next = self.chunk.wrapping_add(1).cast(),
            _ => self.destroy(),
        }
    }

    fn chunks(&self) -> impl Iterator<Item = &Chunk> {
        core::iter::successors(unsafe { self.chunk.as_ref() }, |chunk| unsafe { chunk.previous.as_ref() })
    }

    pub fn holds(&self, address: *const u8) -> bool {
        self.chunks().any(|chunk| (core::ptr::from_ref(chunk).addr()..chunk.end.addr()).contains(&address.addr()))
    }

    pub fn destroy(&mut self) {
        while let Some(chunk) = unsafe { self.chunk.as_ref() } {
            unsafe { libc::free(core::mem::replace(&mut self.chunk, chunk.previous).cast()) };
        }
        (self.next, self.end) = (null_mut(), null_mut());
    }
}

fn put_back(context: &mut Context, chunk: *const Chunk) {
    zymase_put_back_range(context, chunk.cast_mut().cast(), unsafe { (*chunk).end }.addr() - chunk.addr());
}

/// Comes before the end of a worker's `arena`, in whose blocks `context` may have summed.
pub fn put_back_all(context: &mut Context, arena: &Arena) {
    arena.chunks().for_each(|chunk| put_back(context, chunk));
}

#[cold]
#[inline(never)]
fn add_chunk(context: &mut Context, needed: usize) {
    let old = &context.arena;
    let usual = if old.chunk.is_null() { old.capacity } else { old.capacity / 2 };
    let needed = needed.saturating_add(64);
    let Some(size) = limits::afford(needed, needed.max(usual).max(1 << 16)) else { context.errors.out_of_memory() };
    let capacity = if old.chunk.is_null() { size } else { old.capacity.saturating_add(size) };
    let start = context.errors.checked(libc::malloc(size));
    let chunk = start.cast::<Chunk>();
    unsafe { chunk.write(Chunk { previous: old.chunk, end: start.wrapping_add(size) }) };
    context.arena =
        Arena { chunk, next: chunk.wrapping_add(1).cast(), end: start.wrapping_add(size), capacity, ..*old };
}

/// A zeroed block. `align` is a power of two.
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C-unwind" fn zymase_shadow_allocate(context: &mut Context, size: usize, align: usize) -> *mut u8 {
    let align = align.max(16);
    let needed = size.saturating_add(align + HEADER);
    if context.arena.end.addr() - context.arena.next.addr() < needed {
        add_chunk(context, needed);
    }
    let block = context.arena.next.map_addr(|next| (next + HEADER + align - 1) & !(align - 1));
    context.arena.next = block.wrapping_add(size);
    context.arena.handed_out += needed;
    unsafe {
        block.cast::<usize>().sub(1).write(size);
        block.write_bytes(0, size);
    }
    block
}

/// The size of a block, or zero for null.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_shadow_size(_: &Context, block: *mut usize) -> usize {
    if block.is_null() { 0 } else { unsafe { block.sub(1).read() } }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_arena_mark(context: &Context) -> *mut u8 {
    context.arena.next
}

/// Takes back all the blocks that came after the mark. The newest chunk stays, and serves from its start.
#[unsafe(no_mangle)]
#[inline(never)]
pub extern "C-unwind" fn zymase_arena_rewind(context: &mut Context, mark: *mut u8) {
    let holds_mark = |chunk: *mut Chunk| unsafe { chunk.is_null() || (chunk.cast() < mark && mark <= (*chunk).end) };
    let newest = context.arena.chunk;
    if holds_mark(newest) {
        zymase_put_back_range(context, mark, context.arena.next.addr().wrapping_sub(mark.addr()));
        return context.arena.next = mark;
    }
    unsafe {
        put_back(context, newest);
        while let previous = (*newest).previous
            && !holds_mark(previous)
        {
            put_back(context, previous);
            (*newest).previous = (*previous).previous;
            libc::free(previous.cast());
        }
    }
    context.arena.next = newest.wrapping_add(1).cast();
}
