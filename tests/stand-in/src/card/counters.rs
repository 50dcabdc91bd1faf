//! What the calling thread has asked of the devices.

use std::cell::Cell;
use std::ffi::{CStr, c_char};

#[derive(Clone, Copy)]
pub enum Counter {
    Launches,
    Synchronisations,
    BytesToDevice,
    BytesToHost,
    Allocations,
    LiveBytes,
    PeakBytes,
    WarpInstructions,
    Shuffles,
    Barriers,
    GlobalAtomics,
    SharedAtomics,
    DeviceMallocs,
    CublasCalls,
    CusolverCalls,
}

const NAMES: [&CStr; 15] = [
    c"launches",
    c"synchronisations",
    c"bytes_to_device",
    c"bytes_to_host",
    c"allocations",
    c"live_bytes",
    c"peak_bytes",
    c"warp_instructions",
    c"shuffles",
    c"barriers",
    c"global_atomics",
    c"shared_atomics",
    c"device_mallocs",
    c"cublas_calls",
    c"cusolver_calls",
];

thread_local! {
    static COUNTS: [Cell<u64>; NAMES.len()] = const { [const { Cell::new(0) }; NAMES.len()] };
}

impl Counter {
    pub fn get(self) -> u64 {
        COUNTS.with(|counts| counts[self as usize].get())
    }

    fn set(self, value: u64) {
        COUNTS.with(|counts| counts[self as usize].set(value));
    }

    pub fn add(self, amount: u64) {
        self.set(self.get() + amount);
    }
}

pub fn allocated(bytes: usize) {
    Counter::Allocations.add(1);
    Counter::LiveBytes.add(bytes as u64);
    Counter::PeakBytes.set(Counter::PeakBytes.get().max(Counter::LiveBytes.get()));
}

/// Saturates, because another thread may have made the allocation.
pub fn freed(bytes: usize) {
    Counter::LiveBytes.set(Counter::LiveBytes.get().saturating_sub(bytes as u64));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn zymase_stand_in_count(name: *const c_char) -> u64 {
    let name = unsafe { CStr::from_ptr(name) };
    let index = NAMES.iter().position(|known| *known == name).unwrap_or_else(|| panic!("no counter is named {name:?}"));
    COUNTS.with(|counts| counts[index].get())
}

#[unsafe(no_mangle)]
pub extern "C" fn zymase_stand_in_reset() {
    let live = Counter::LiveBytes.get();
    COUNTS.with(|counts| counts.iter().for_each(|count| count.set(0)));
    Counter::LiveBytes.set(live);
    Counter::PeakBytes.set(live);
}
