//! The values that are lent to rules, in any thread.
//!
//! The pass knows this module by name and reads none of it, so nothing here may be inlined.

use std::any::TypeId;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// No other loan ever has the same.
#[derive(Clone, Copy, PartialEq)]
pub struct Serial(u64);

struct Loan {
    serial: Serial,
    /// While a value is borrowed, no other has its address, size and type.
    value: (usize, usize, TypeId),
    lenders: usize,
    users: usize,
}

struct Loans {
    open: Vec<Loan>,
    made: u64,
}

static LOANS: Mutex<Loans> = Mutex::new(Loans { open: Vec::new(), made: 0 });
static USER_HAS_LEFT: Condvar = Condvar::new();

#[inline(never)]
fn loans() -> MutexGuard<'static, Loans> {
    LOANS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Each call needs one of [`end`], before the value stops being borrowed.
#[inline(never)]
pub fn begin(address: *const (), size: usize, ty: &TypeId) -> Serial {
    let (mut loans, value) = (loans(), (address.addr(), size, *ty));
    if let Some(loan) = loans.open.iter_mut().find(|loan| loan.value == value) {
        loan.lenders += 1;
        return loan.serial;
    }
    loans.made += 1;
    let serial = Serial(loans.made);
    loans.open.push(Loan { serial, value, lenders: 1, users: 0 });
    serial
}

/// The last lender waits for the rules that other threads are running on the value.
#[inline(never)]
pub fn end(serial: Serial) {
    let is_in_use = |loan: &Loan| loan.serial == serial && loan.lenders == 1 && loan.users > 0;
    let loans = USER_HAS_LEFT.wait_while(loans(), |loans| loans.open.iter().any(is_in_use));
    loans.unwrap_or_else(PoisonError::into_inner).open.retain_mut(|loan| {
        loan.lenders -= usize::from(loan.serial == serial);
        loan.lenders > 0
    });
}

/// If the value is not lent, no loan has the result.
#[inline(never)]
pub fn find(address: *const (), size: usize, ty: &TypeId) -> Serial {
    let value = (address.addr(), size, *ty);
    loans().open.iter().find(|loan| loan.value == value).map_or(Serial(0), |loan| loan.serial)
}

/// Returns whether the loan is open. It then stays so until [`leave`].
#[inline(never)]
pub fn enter(serial: Serial) -> bool {
    loans().open.iter_mut().find(|loan| loan.serial == serial).map(|loan| loan.users += 1).is_some()
}

#[inline(never)]
pub fn leave(serial: Serial) {
    loans().open.iter_mut().filter(|loan| loan.serial == serial).for_each(|loan| loan.users -= 1);
    USER_HAS_LEFT.notify_all();
}
