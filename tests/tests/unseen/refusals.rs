//! A refusal at run time leaves the program as any panic would.

use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{RwLock, TryLockError};
use zymase::grad;
use zymase_tests::{assert_close, assert_panics};

struct Counted<'a>(&'a Cell<usize>);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

#[test]
fn destructors_run_locks_open_and_containers_stay_whole() {
    static BITS: AtomicU64 = AtomicU64::new(0);
    let (drops, lock) = (Cell::new(0), RwLock::new(()));
    let originals: Vec<Rc<u32>> = (0..16).map(|index| Rc::new(index / 2)).collect();
    let mut items = originals.clone();
    let mut loss = |&x: &f64| {
        let (_counted, _held) = (Counted(&drops), lock.write().unwrap_or_else(|poisoned| poisoned.into_inner()));
        items.dedup_by(|later, earlier| {
            if **later == black_box(5) && x > 0.0 {
                BITS.fetch_xor(x.to_bits(), Relaxed);
            }
            later == earlier
        });
        x * x
    };
    assert_panics("refusals.rs:", || grad(&mut loss, &1.0));
    assert_close(&grad(&mut loss, &-1.0), &[-2.0]);
    assert_eq!(drops.get(), 2);
    assert!(!matches!(lock.try_write(), Err(TryLockError::WouldBlock)));
    drop(items);
    assert!(originals.iter().all(|item| Rc::strong_count(item) == 1));
}
