//! Contexts and memory.

use super::*;
use crate::card::counters::Counter;
use crate::card::status::*;
use crate::driver::device::cuDeviceTotalMem_v2;

fn allocate(size: usize) -> Result<u64, Error> {
    Out::receive(|out| cuMemAlloc_v2(out, size))
}

#[test]
fn memory_is_limited_and_starts_as_garbage() {
    let device = Device::new();
    let most = Out::receive(|out| cuDeviceTotalMem_v2(out, 0)).unwrap() / 8 * 5;
    let before = Counter::LiveBytes.get();
    let address = allocate(most).unwrap();
    assert!(device.download::<f64>(address + most as u64 - 8, 1).unwrap()[0].is_nan());
    assert_eq!(allocate(most), Err(OUT_OF_MEMORY));
    cuMemFree_v2(address).unwrap();
    assert_eq!(cuMemFree_v2(address), Err(INVALID_VALUE));
    allocate(8).unwrap();
    assert_eq!([Counter::LiveBytes, Counter::PeakBytes].map(|counter| counter.get() - before), [8, most as u64]);
}

#[test]
fn a_fault_shows_at_the_next_wait_and_stays() {
    let device = Device::new();
    let kernel = device.load("", "trap;").unwrap();
    assert_eq!(device.launch(kernel, 1, 1025, 0), Err(INVALID_VALUE));
    assert_eq!(device.launch(kernel, 1, 1, 0), Ok(()));
    assert!(allocate(8).is_ok());
    assert_eq!(cuCtxSynchronize(), Err(LAUNCH_FAILED));
    assert_eq!(allocate(8), Err(LAUNCH_FAILED));
}

#[test]
fn a_thread_needs_a_context() {
    let _device = Device::new();
    assert_eq!(std::thread::spawn(|| allocate(8)).join().unwrap(), Err(INVALID_CONTEXT));
}

#[test]
fn a_device_cannot_reach_the_memory_of_another() {
    let device = Device::new();
    let address = device.upload(&[0u32]);
    cuCtxSetCurrent(Out::receive(|out| cuDevicePrimaryCtxRetain(out, 1)).unwrap()).unwrap();
    device.launch(device.load("", "st.u32 [%rd0], 1;").unwrap(), 1, 1, address).unwrap();
    assert_eq!(cuCtxSynchronize(), Err(ILLEGAL_ADDRESS));
    cuDevicePrimaryCtxRelease_v2(1).unwrap();
}

#[test]
fn version_zero_is_the_toolkits_stub() {
    if is_child_with("ZYMASE_STAND_IN_VERSION", "0") {
        assert_eq!(Out::receive(|out| crate::driver::cuDriverGetVersion(out)), Err(Error::new(34)));
        assert_eq!(cuInit(0), Err(STUB_LIBRARY));
    }
}
