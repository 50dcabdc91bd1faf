//! Runs a request in which one argument varies.

use crate::calls::request::{Mode, Reverse, differentiate};
use crate::calls::stack::with_room_if;
use crate::values::argument::{Accumulator, Argument};
use crate::values::pairing::{Entry, Pairing, Shadows};

/// Runs `evaluate`, which marks its own results, on a varying `x`.
///
/// # Safety
/// `entries` come from pairing `x`, and point to live shadows of `M`'s width, which are writable in reverse mode.
#[inline]
pub unsafe fn vary<M: Mode, X: Argument + ?Sized, R>(evaluate: impl FnOnce(&X) -> R, x: &X, entries: &[Entry]) -> R {
    let (count, entries) = (entries.len(), entries.as_ptr());
    // SAFETY: the caller vouches for the entries.
    unsafe {
        let varied = move || x.with_varying(&mut Shadows::new(entries, M::WIDTH), evaluate);
        with_room_if!(X::MAY_BE_DEEP, count, differentiate::<M, _, R>(varied))
    }
}

/// Runs `evaluate`, which seeds its own results, and adds the adjoint of `x` to `dx`.
#[inline]
#[track_caller]
pub fn accumulate<X, G, R>(evaluate: impl FnOnce(&X) -> R, x: &X, dx: &mut G) -> R
where
    X: Argument + ?Sized,
    G: Accumulator<X> + ?Sized,
{
    if const { X::CONTENT.is_flat() } {
        // SAFETY: the only accumulator of a flat type is that type. With no pairing, nesting has less to do.
        return unsafe { vary::<Reverse<1>, X, R>(evaluate, x, &[Entry::of_gradient::<X, G>(dx)]) };
    }
    let mut pairing = Pairing::default();
    #[cfg(feature = "cuda")]
    pairing.links.allow();
    pair_gradient(x, dx, &mut pairing);
    // SAFETY: the pairing was made from `x` and `dx`, which stay borrowed.
    unsafe {
        let result = vary::<Reverse<1>, X, R>(evaluate, x, &pairing.entries);
        pairing.finish();
        result
    }
}

/// The pairing that sends the adjoints of `x` to `dx`.
#[inline]
#[track_caller]
pub fn gradient_pairing<X: ?Sized, G: Accumulator<X> + ?Sized>(x: &X, dx: &mut G) -> Pairing {
    let mut pairing = Pairing::default();
    pair_gradient(x, dx, &mut pairing);
    pairing
}

#[inline]
#[track_caller]
fn pair_gradient<X: ?Sized, G: Accumulator<X> + ?Sized>(x: &X, dx: &mut G, pairing: &mut Pairing) {
    if let Err(stop) = dx.pair_with(x, pairing) {
        stop.raise("cannot take the gradient", "x");
    }
}
