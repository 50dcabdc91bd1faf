//! Long sums in a thread's own `f32` shadows. Like terms round the same way, so a plain sum's error grows with their
//! number.
//!
//! At first, an addition of a small term rounds up as often as its remainder calls for. That needs no memory, and the
//! error grows only with the root of the number. Before even that matters, each remainder is kept for the next addition.

use crate::Context;
use crate::heap::{zymase_device_allocate, zymase_device_free};
use crate::sums::{FEW, scramble, unit_of};
use core::ptr::null_mut;

/// Their errors come to a few parts in a million.
const MOST_RANDOM: u64 = 1 << 16;
const FIRST_CAPACITY: usize = 16;

/// All zeros is empty.
pub struct Digits {
    /// How many additions have lost some of a small term.
    roundings: u64,
    remainders: *mut Table,
}

/// A hash table with linear probing. Its entries follow it.
#[repr(C)]
struct Table {
    capacity: usize,
    length: usize,
}

#[derive(Clone, Copy)]
struct Entry {
    /// Zero if the entry is free.
    address: usize,
    remainder: f32,
}

fn entries(table: *mut Table) -> *mut Entry {
    table.wrapping_add(1).cast()
}

/// The entry that has this address, or the free one that it would take.
fn entry_for(table: *mut Table, address: usize) -> *mut Entry {
    let mut index = (scramble(address as u64) >> 32) as usize;
    loop {
        let entry = entries(table).wrapping_add(index & (unsafe { (*table).capacity } - 1));
        if unsafe { (*entry).address == address || (*entry).address == 0 } {
            return entry;
        }
        index += 1;
    }
}

fn grown(old: *mut Table) -> *mut Table {
    let &Table { capacity, length } = unsafe { old.as_ref() }.unwrap_or(&Table { capacity: 0, length: 0 });
    let larger = (2 * capacity).max(FIRST_CAPACITY);
    let table: *mut Table = zymase_device_allocate(size_of::<Table>() + larger * size_of::<Entry>(), 16).cast();
    unsafe {
        table.write(Table { capacity: larger, length });
        for entry in (0..capacity).map(|index| *entries(old).add(index)).filter(|entry| entry.address != 0) {
            *entry_for(table, entry.address) = entry;
        }
    }
    free(old);
    table
}

fn free(table: *mut Table) {
    if !table.is_null() {
        zymase_device_free(table.cast(), 0, 0);
    }
}

/// Takes the table by value, so that the context can stay in registers.
#[inline(never)]
fn keep_remainder(mut table: *mut Table, address: usize, nearest: f32, remainder: f32) -> (*mut Table, f32) {
    if unsafe { table.as_ref() }.is_none_or(|table| 2 * table.length >= table.capacity) {
        table = grown(table);
    }
    let entry = unsafe { &mut *entry_for(table, address) };
    unsafe { (*table).length += usize::from(entry.address == 0) };
    // A larger one was left by an earlier sum at this address.
    let owed = remainder + if entry.remainder.abs() <= unit_of(nearest) { entry.remainder } else { 0.0 };
    let sum = nearest + owed;
    *entry = Entry { address, remainder: owed - (sum - nearest) };
    (table, sum)
}

impl Digits {
    pub fn release(&mut self) {
        free(core::mem::replace(&mut self.remainders, null_mut()));
    }
}

#[unsafe(no_mangle)]
extern "C" fn zymase_device_add_with_digits(context: &mut Context, address: *mut f32, amount: f64) {
    let (digits, held, amount) = (&mut context.digits, unsafe { *address }, amount as f32);
    let mut sum = held + amount;
    let remainder = amount - (sum - held);
    // The remainder of an infinite sum is NaN.
    if amount.abs() * FEW < held.abs() && remainder.abs() > 0.0 {
        digits.roundings += 1;
        if digits.roundings <= MOST_RANDOM {
            let noise = (scramble(digits.roundings) >> 32) as i32 as f32 / (1u64 << 32) as f32;
            sum += remainder + noise * unit_of(sum);
        } else {
            (digits.remainders, sum) = keep_remainder(digits.remainders, address.addr(), sum, remainder);
        }
    }
    unsafe { *address = sum };
}
