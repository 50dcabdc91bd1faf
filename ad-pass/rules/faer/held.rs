//! Factorisations in memory that only unread code uses. They are constants, and can outlive the loss.

use super::arrays::{Vec, vec};
use super::dense::Dense;
use super::types::fill_packed;
use super::unread::{number, plain, writing};
use alloc::{boxed::Box, sync::Arc};
use core::marker::PhantomData;
use core::sync::atomic::{AtomicUsize, Ordering};

trait Anything {}

impl<D> Anything for D {}

/// An *address* is that of a box with this in it.
type Share<'a> = Arc<dyn Anything + 'a>;

fn address_of(share: Share<'_>) -> usize {
    Box::into_raw(Box::new(share)) as usize
}

/// # Safety
/// The address is zero, or has not been released.
unsafe fn share(address: usize) -> usize {
    unsafe { (address as *const Share<'_>).as_ref() }.map_or(0, |share| address_of(share.clone()))
}

/// # Safety
/// The address is zero, or has not been released.
unsafe fn release(address: usize) -> usize {
    if address != 0 {
        drop(unsafe { Box::from_raw(address as *mut Share<'_>) });
    }
    0
}

/// # Safety
/// The address is that of a share in a `D`, which outlives the result.
unsafe fn content<'a, D>(address: usize) -> &'a D {
    unsafe { &*Arc::as_ptr(&*(address as *const Share<'_>)).cast() }
}

/// One share in a `D`, which borrows nothing.
pub struct Held<D>(usize, PhantomData<D>);

impl<D> Held<D> {
    pub fn try_new<E>(make: impl FnOnce() -> Result<D, E>) -> Result<Self, E> {
        plain(|| make().map(|made| address_of(Arc::new(made)))).map(|address| Held(address, PhantomData))
    }

    pub fn new(make: impl FnOnce() -> D) -> Self {
        Held(number(|| address_of(Arc::new(make()))), PhantomData)
    }

    /// `f` writes only constants.
    #[inline]
    pub fn with(&self, f: impl FnOnce(&D)) {
        let address = self.0;
        // SAFETY: this share keeps the `D` alive.
        writing(move || f(unsafe { content(address) }));
    }

    /// Only for unread code.
    pub fn get(&self) -> &D {
        // SAFETY: this share keeps the `D` alive.
        unsafe { content(self.0) }
    }

    pub fn fetch(&self, rows: usize, columns: usize, entry: impl Fn(&D, usize, usize) -> f64) -> Dense {
        let mut found = Dense { rows, columns, entries: vec![0.0; rows * columns] };
        self.with(|held| found.update(|i, j, _| entry(held, i, j)));
        found
    }

    pub fn fetch_packed(&self, size: usize, entry: impl Fn(&D, usize, usize) -> f64) -> Vec<f64> {
        let mut found = vec![0.0; size * (size + 1) / 2];
        self.with(|held| fill_packed(size, &mut found, |i, j| entry(held, i, j)));
        found
    }

    pub fn fetch_indices(&self, count: usize, indices: impl Fn(&D) -> &[usize]) -> Box<[usize]> {
        let mut found = vec![0; count].into_boxed_slice();
        self.with(|held| found.copy_from_slice(indices(held)));
        found
    }

    pub fn into_slot(self) -> Slot {
        Slot(AtomicUsize::new(core::mem::ManuallyDrop::new(self).0))
    }
}

impl<D> Drop for Held<D> {
    fn drop(&mut self) {
        let address = self.0;
        // SAFETY: this is the share's last use.
        number(move || unsafe { release(address) });
    }
}

/// Where one of faer's factorisations has a share in its held twin, once a derivative has needed that.
#[derive(Debug, Default)]
pub struct Slot(AtomicUsize);

impl Slot {
    /// # Safety
    /// The slot is a field of `owner`, and has only ever held a `D`.
    pub unsafe fn held<D: Clone>(&self, owner: &D) -> Held<D> {
        let fill_and_share = || {
            if self.0.load(Ordering::Acquire) == 0 {
                let copy = address_of(Arc::new(owner.clone()));
                if self.0.compare_exchange(0, copy, Ordering::AcqRel, Ordering::Acquire).is_err() {
                    // SAFETY: another thread was first, so nothing else has the copy.
                    unsafe { release(copy) };
                }
            }
            // SAFETY: the slot's own share lives as long as the slot.
            unsafe { share(self.0.load(Ordering::Acquire)) }
        };
        Held(number(fill_and_share), PhantomData)
    }
}

impl Clone for Slot {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: the slot's own share lives as long as the slot.
        Slot(AtomicUsize::new(number(|| unsafe { share(self.0.load(Ordering::Acquire)) })))
    }
}

impl Drop for Slot {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is the share's last use.
        number(|| unsafe { release(self.0.load(Ordering::Acquire)) });
    }
}
