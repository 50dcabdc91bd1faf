//! The checked shadows of one argument. A single direction uses the caller's memory, and several are interleaved.

use crate::modes::batch::{Batch, Mismatch};
use crate::values::argument::{Accumulator, Argument};
use crate::values::pairing::{Entry, Pairing, Shadows, pair_direction};
use crate::values::walk::Stop;

pub struct Paired<const N: usize> {
    pairing: Pairing,
    batch: Option<Batch<N>>,
}

/// Where adjoints go during the request.
pub enum Destination {
    /// Straight to the caller's one shadow.
    Caller,
    /// To a buffer of their own, which starts from zero.
    Buffer,
}

#[cold]
#[track_caller]
pub fn mismatch(name: &str, stop: Stop) -> ! {
    stop.raise("a shadow does not match its argument", name)
}

impl<const N: usize> Paired<N> {
    #[inline]
    #[track_caller]
    pub fn tangents<X: Argument + ?Sized>(name: &str, x: &X, dx: [&X; N]) -> Self {
        let mut paired = Self { pairing: Pairing::default(), batch: None };
        if const { N > 1 } {
            match Batch::of_directions(x, dx) {
                Ok(batch) => paired.batch = Some(batch),
                Err(Mismatch { stop, .. }) => mismatch(name, stop),
            }
        } else if let Err(stop) = pair_direction(x, dx[0], &mut paired.pairing) {
            mismatch(name, stop);
        }
        // SAFETY: `dx` is still borrowed.
        unsafe { paired.pairing.load() };
        paired
    }

    #[inline]
    #[track_caller]
    pub fn adjoints<X: Accumulator<X> + ?Sized>(name: &str, x: &X, dx: [&mut X; N], destination: Destination) -> Self {
        let mut pairing = Pairing::default();
        for dx in dx {
            pairing = checked_pairing(name, x, dx);
        }
        Self { batch: matches!(destination, Destination::Buffer).then(|| Batch::zeros(&pairing.entries)), pairing }
    }

    /// Calls `call` on `x`, with its floats varying.
    ///
    /// # Safety
    /// This runs inside a request of the right mode, and the values that `self` was made from are still borrowed.
    #[inline]
    pub unsafe fn enter<'a, X: Argument + ?Sized, R>(&self, x: &'a X, call: impl FnOnce(&'a X) -> R) -> R {
        // The varying reference has the address of `x`, so it may live as long.
        unsafe { x.with_varying(&mut Shadows::new(self.entries().as_ptr(), N), |x| call(&*std::ptr::from_ref(x))) }
    }

    /// Adds the adjoints to `dx`.
    ///
    /// # Safety
    /// `self` was made by `adjoints` from the same values, and the request has ended.
    #[inline]
    pub unsafe fn add_to<X: Accumulator<X> + ?Sized>(self, name: &str, x: &X, dx: [*mut X; N]) {
        let Some(batch) = &self.batch else { return unsafe { self.pairing.finish() } };
        unsafe { batch.add_to(dx.map(|dx| checked_pairing(name, x, &mut *dx))) };
    }

    #[inline]
    fn entries(&self) -> &[Entry] {
        self.batch.as_ref().map_or(&self.pairing.entries, Batch::entries)
    }
}

#[inline]
#[track_caller]
fn checked_pairing<X: Accumulator<X> + ?Sized>(name: &str, x: &X, dx: &mut X) -> Pairing {
    let mut pairing = Pairing::default();
    if let Err(stop) = dx.pair_with(x, &mut pairing) {
        mismatch(name, stop);
    }
    pairing
}
