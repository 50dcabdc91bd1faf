//! Sums of one float, which need no memory, and of anything else.

use std::mem::{transmute_copy, zeroed};
use std::ptr::{self, null_mut};

use super::blocks::{Blocks, FEW, Shared, Writes};
use super::collect::collect;
use crate::values::differentiable::Owned;
use crate::values::float::Float;
use crate::values::walk::{Visitor, Walk};
use crate::values::witness::floats_in;

/// `None` if there is no term to take a shape from.
#[inline]
#[track_caller]
pub fn sum<T: Owned + Send>(n: usize, term: &(impl Fn(usize) -> T + Sync)) -> Option<T> {
    const { assert!(!T::CONTENT.is_inert(), "par::sum adds floats, and this type has none") };
    if const { T::CONTENT.is_flat() && floats_in::<T>() == 1 && T::CONTENT.is_f32() } {
        // SAFETY: `T` is one `f32`.
        unsafe { Some(transmute_copy(&(of_floats(n, |index| transmute_copy::<T, f32>(&term(index)).into()) as f32))) }
    } else if const { T::CONTENT.is_flat() && floats_in::<T>() == 1 } {
        // SAFETY: `T` is one `f64`.
        unsafe { Some(transmute_copy(&of_floats(n, |index| transmute_copy(&term(index))))) }
    } else if const { T::CONTENT.is_flat() } {
        // SAFETY: `T` is nothing but floats of that width.
        Some(unsafe {
            if const { T::CONTENT.is_f32() } { of_flat::<T, f32>(n, term) } else { of_flat::<T, f64>(n, term) }
        })
    } else {
        // Each block keeps a term, which may be large.
        of_values(Blocks::of_length(n, n.div_ceil(FEW)), term)
    }
}

#[inline]
fn of_floats(n: usize, term: impl Fn(usize) -> f64 + Sync) -> f64 {
    let blocks = Blocks::of(n);
    let block = move |block: usize| {
        let mut sum = 0.0;
        for index in blocks.range(block) {
            sum += term(index);
        }
        sum
    };
    blocks.run(&block, Writes::Only, null_mut(), 0)
}

/// The first float is the loop's own result. So a loss with constant metrics beside it needs no more memory than alone.
///
/// # Safety
/// `T` is nothing but `F`s.
#[inline]
unsafe fn of_flat<T: Owned + Send, F: Float>(n: usize, term: &(impl Fn(usize) -> T + Sync)) -> T {
    // SAFETY: the caller vouches for `T`.
    let (zero, first_of) = (|| unsafe { zeroed::<T>() }, |sum: &mut T| ptr::from_mut(sum).cast::<F>());
    let blocks = Blocks::of(n);
    let mut parts: Vec<T> = Vec::with_capacity(blocks.count);
    let start = Shared(parts.as_mut_ptr());
    let block = move |block: usize| {
        let mut sum = zero();
        for index in blocks.range(block) {
            add(&mut sum, &term(index));
        }
        // SAFETY: each block has its own place in the vector.
        unsafe {
            let first = first_of(&mut sum).replace(F::narrow(0.0));
            start.at(block).write(sum);
            first.widen()
        }
    };
    let (first, mut sum) =
        (blocks.run(&block, Writes::Only, start.at(0).cast(), blocks.count * size_of::<T>()), zero());
    // SAFETY: all blocks have finished.
    unsafe {
        parts.set_len(blocks.count);
        parts.iter().for_each(|part| add(&mut sum, part));
        first_of(&mut sum).write(F::narrow(first));
    }
    sum
}

#[inline]
#[track_caller]
fn of_values<T: Owned + Send>(blocks: Blocks, term: &(impl Fn(usize) -> T + Sync)) -> Option<T> {
    let of_block = move |block: usize| {
        let mut sum = None;
        // The term has one call site, so that it is differentiated once.
        for index in blocks.range(block) {
            add_to(&mut sum, term(index));
        }
        sum.expect("no block is empty")
    };
    let mut sum = None;
    for part in collect(Blocks::of_length(blocks.count, 1), &of_block) {
        add_to(&mut sum, part);
    }
    sum
}

#[inline]
#[track_caller]
fn add_to<T: Owned>(sum: &mut Option<T>, term: T) {
    match sum {
        Some(sum) => add(sum, &term),
        None => *sum = Some(term),
    }
}

#[inline]
#[track_caller]
pub fn add<T: Owned>(sum: &mut T, term: &T) {
    struct Add;
    impl Visitor<1, 1> for Add {
        #[inline]
        fn visit<F: Float>(&mut self, [sum]: [&mut F; 1], [term]: [&F; 1]) -> Walk {
            *sum = F::narrow(sum.widen() + term.widen());
            Ok(())
        }
    }
    if let Err(stop) = T::zip([sum], [term], &mut Add) {
        stop.raise("the terms of a parallel sum differ", "term");
    }
}
