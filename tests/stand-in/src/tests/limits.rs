//! The heap, the stack and local memory, as a card with many resident threads has them.

use super::*;
use crate::card::status::*;
use crate::driver::limits::*;

fn free_bytes() -> usize {
    Out::receive(|free| Out::receive(|total| cuMemGetInfo_v2(free, total)).map(drop)).unwrap()
}

fn leave_free(bytes: usize) -> u64 {
    Out::receive(|out| cuMemAlloc_v2(out, free_bytes() - bytes)).unwrap()
}

/// Each thread takes and frees `size` bytes twice. Returns how many found the heap full.
fn failures(device: &Device, blocks: u32, threads: u32, size: usize) -> u32 {
    let both = format!("{} {FREE}", malloc(size));
    let body = format!("{both} {both} setp.eq.u64 %p1, %rd2, 0; @%p1 red.add.u32 [%rd0], 1;");
    let count = device.upload(&[0u32]);
    device.launch(device.load(HEAP, &body).unwrap(), blocks, threads, count).unwrap();
    device.download(count, 1).unwrap()[0]
}

#[test]
fn resident_threads_hold_their_heap_together() {
    let device = Device::new();
    assert_eq!(failures(&device, 1, 64, 200_000), 64 - (8 << 20) / 200_016);
    // Two multiprocessors hold four blocks of 1024 threads, so each thread has 2 KiB of the 8 MiB.
    assert_eq!(failures(&device, 9, 1024, 2032), 0);
    assert_eq!(failures(&device, 3, 1024, 2048), 0);
    assert_eq!(failures(&device, 4, 1024, 2048), 32);
    assert_eq!(failures(&device, 1, 1, usize::MAX), 1);
}

#[test]
fn more_multiprocessors_hold_more_threads() {
    if is_child_with("ZYMASE_STAND_IN_MULTIPROCESSORS", "132") {
        let device = Device::new();
        assert_eq!(failures(&device, 9, 1024, 2032), 5 * 1024);
        let kernel = device.load("", ".local .b8 x[20000]; st.u32 [%rd0], %nsmid;").unwrap();
        assert_eq!(device.launch(kernel, 1, 1, 0), Err(OUT_OF_MEMORY));
        let count = device.upload(&[0u32]);
        device.launch(device.load("", "st.u32 [%rd0], %nsmid;").unwrap(), 1, 1, count).unwrap();
        assert_eq!(device.download(count, 1), Ok(vec![132u32]));
    }
}

#[test]
fn the_first_module_that_uses_the_heap_fixes_its_size_and_pays_for_it() {
    let device = Device::new();
    device.load(HEAP, "").unwrap();
    cuCtxSetLimit(MALLOC_HEAP_SIZE, 32 << 20).unwrap();
    let filler = leave_free(16 << 20);
    assert_eq!(device.load(HEAP, &malloc(8)).err(), Some(SHARED_OBJECT_INIT_FAILED));
    cuMemFree_v2(filler).unwrap();
    let before = free_bytes();
    device.load(HEAP, &malloc(8)).unwrap();
    device.load(HEAP, &malloc(16)).unwrap();
    assert_eq!(before - free_bytes(), 32 << 20);
    assert_eq!(cuCtxSetLimit(MALLOC_HEAP_SIZE, 64 << 20), Err(INVALID_VALUE));
}

#[test]
fn a_launch_reserves_local_memory_for_every_thread_that_the_card_holds() {
    let device = Device::new();
    let kernel = device.load("", ".local .b8 x[9216];").unwrap();
    let filler = leave_free(16 << 20);
    assert_eq!(device.launch(kernel, 1, 1, 0), Err(OUT_OF_MEMORY));
    assert_eq!(cuCtxSetLimit(STACK_SIZE, 9216), Err(OUT_OF_MEMORY));
    cuMemFree_v2(filler).unwrap();
    let before = free_bytes();
    device.launch(kernel, 1, 1, 0).unwrap();
    assert_eq!(before - free_bytes(), (9216 - STACK_BYTES) * 2 * 2048);
    assert_eq!(Out::receive(|out| cuCtxGetLimit(out, STACK_SIZE)), Ok(9216));
    cuCtxSetLimit(STACK_SIZE, STACK_BYTES).unwrap();
    assert_eq!(free_bytes(), before);
    let too_large = device.load(".func f() { .local .b8 y[300000]; }", ".local .b8 x[300000]; call f;").unwrap();
    assert_eq!(device.launch(too_large, 1, 1, 0), Err(INVALID_VALUE));
}

#[test]
fn recursion_shares_the_stack_with_the_frames_below_it() {
    let descend = ".func descend(.param .b32 n) {
        .local .b8 x[100]; .reg .pred %p; .reg .b32 %n; .param .b32 less;
        ld.param.b32 %n, [n]; setp.ne.u32 %p, %n, 0; sub.u32 %n, %n, 1; st.param.b32 [less], %n;
        @%p call descend, (less);
    }";
    for (kernel_bytes, limit, expected) in
        [(8, 1024, Ok(())), (800, 1024, Err(HARDWARE_STACK_ERROR)), (800, 2048, Ok(()))]
    {
        let device = Device::new();
        cuCtxSetLimit(STACK_SIZE, limit).unwrap();
        let body = format!(".local .b8 y[{kernel_bytes}]; .param .b32 n; st.param.b32 [n], 5; call descend, (n);");
        device.launch(device.load(descend, &body).unwrap(), 1, 1, 0).unwrap();
        assert_eq!(cuCtxSynchronize(), expected, "{kernel_bytes} of {limit}");
    }
}

#[test]
fn a_host_pointer_faults() {
    let on_host = [0u64; 4];
    for body in ["ld.u32 %r1, [%rd0];", "ld.global.nc.u32 %r1, [%rd0];", "st.u32 [%rd0], 1;", "red.add.u64 [%rd0], 1;"]
    {
        let device = Device::new();
        device.launch(device.load("", body).unwrap(), 1, 1, on_host.as_ptr() as u64).unwrap();
        assert_eq!(cuCtxSynchronize(), Err(ILLEGAL_ADDRESS), "{body}");
    }
}
