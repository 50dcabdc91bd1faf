//! Native functions by which the support library calls the program.

use super::{Callee, Machine};
use crate::datum::{Datum, fault};
use crate::support::Context;
use std::cell::Cell;
use std::mem::offset_of;
use zymase_abi::request as abi;
use zymase_core::ir::Type;

thread_local! {
    static CURRENT: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
}

/// While it lives, callbacks go to its machine.
pub struct Entered(*const ());

impl Entered {
    pub fn new(machine: &Machine<'_>) -> Self {
        Entered(CURRENT.replace(std::ptr::from_ref(machine).cast()))
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

fn current<'a>() -> &'a Machine<'a> {
    unsafe { &*CURRENT.get().cast() }
}

/// No callback has more parameters, or floats among them.
type Native = extern "C-unwind" fn(u64, u64, u64, u64, u64) -> f64;

extern "C-unwind" fn enter<const SLOT: usize>(a: u64, b: u64, c: u64, d: u64, e: u64) -> f64 {
    let (machine, words) = (current(), [a, b, c, d, e].map(Datum::int));
    let callee = machine.callbacks.borrow()[SLOT];
    let results = match callee {
        Callee::Input(_) => machine.invoke(callee, None, &words),
        Callee::Generated(_) => machine.invoke(callee, Some(Context(a)), &words[1..]),
    };
    results.first().map_or(0.0, |result| result.as_float(Type::F64))
}

macro_rules! slots {
    ($($slot:literal)*) => { &[$(enter::<$slot>),*] };
}
const SLOTS: &[Native] = slots!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

impl Machine<'_> {
    pub(super) fn address_of(&self, callee: Callee) -> u64 {
        let mut callbacks = self.callbacks.borrow_mut();
        let slot = callbacks.iter().position(|&known| known == callee).unwrap_or_else(|| {
            callbacks.push(callee);
            callbacks.len() - 1
        });
        let native = SLOTS.get(slot).unwrap_or_else(|| fault("too many functions have their addresses taken"));
        *native as usize as u64
    }
}

/// It runs the last iteration first, so that a derivative that depends on their order is wrong.
pub extern "C-unwind" fn runner(count: u64, iteration: extern "C-unwind" fn(u64, u64) -> f64, env: u64) -> f64 {
    let results: Vec<f64> = (0..count).rev().map(|index| iteration(env, index)).collect();
    results.iter().rev().fold(0.0, |sum, result| sum + result)
}

/// An [`abi::Allocator`] whose functions may unwind with a fault.
#[repr(C)]
pub struct Allocator {
    allocate: extern "C-unwind" fn(u64, u64) -> u64,
    free: extern "C-unwind" fn(u64, u64, u64),
}

const _: () = assert!(size_of::<Allocator>() == size_of::<abi::Allocator>());
const _: () = assert!(offset_of!(Allocator, free) == offset_of!(abi::Allocator, free));

pub static ALLOCATOR: Allocator = Allocator { allocate, free };

extern "C-unwind" fn allocate(size: u64, align: u64) -> u64 {
    current().memory.allocate(size, align)
}

extern "C-unwind" fn free(block: u64, _size: u64, _align: u64) {
    current().memory.free(block);
}
