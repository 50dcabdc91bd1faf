//! A global allocator whose blocks the system's `free` would not accept.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;

use zymase_tests::assert_close;
use zymase_tests::modes::grad;

/// Keeps each block's size in a header, and fills new blocks with a pattern so that nothing can rely on zeros.
struct WithHeaders;

#[global_allocator]
static ALLOCATOR: WithHeaders = WithHeaders;

thread_local! {
    static LIVE_BLOCKS: Cell<isize> = const { Cell::new(0) };
}

/// The blocks that this thread has allocated, less those that it has freed.
pub fn live_blocks() -> isize {
    LIVE_BLOCKS.get()
}

/// The layout of a block with its header, and where the caller's part starts.
fn with_header(layout: Layout) -> Option<(Layout, usize)> {
    Layout::new::<usize>().extend(layout).ok()
}

// SAFETY: each block is the suitably aligned tail of one of the system's, which is freed with its own layout.
unsafe impl GlobalAlloc for WithHeaders {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some((whole, offset)) = with_header(layout) else { return std::ptr::null_mut() };
        unsafe {
            let header = System.alloc(whole);
            if header.is_null() {
                return header;
            }
            LIVE_BLOCKS.set(LIVE_BLOCKS.get() + 1);
            header.write_bytes(0x41, whole.size());
            header.cast::<usize>().write(layout.size());
            header.add(offset)
        }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        let Some((whole, offset)) = with_header(layout) else { std::process::abort() };
        LIVE_BLOCKS.set(LIVE_BLOCKS.get() - 1);
        unsafe {
            let header = pointer.sub(offset);
            if header.cast::<usize>().read() != layout.size() {
                std::process::abort();
            }
            System.dealloc(header, whole);
        }
    }
}

#[test]
fn growing_shrinking_and_over_aligned_blocks_are_all_given_back() {
    #[repr(align(128))]
    struct Line(f64);

    let round = || {
        let loss = |&x: &f64| {
            let mut lines = Vec::new();
            (0..50).for_each(|index| lines.push(Line(x * f64::from(index))));
            lines.truncate(4);
            lines.shrink_to_fit();
            let mut sparse = vec![0.0; black_box(100)];
            sparse[7] = x;
            lines.iter().map(|line| line.0 * line.0).sum::<f64>() + sparse.iter().sum::<f64>()
        };
        assert_close(&grad(loss, &2.0), &[57.0]);
    };
    // The first call leaves a tape for later ones to reuse.
    round();
    let before = live_blocks();
    round();
    assert_eq!(live_blocks(), before);
}
