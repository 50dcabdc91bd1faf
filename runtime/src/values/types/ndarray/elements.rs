//! What is done with an array's elements, whatever holds them.

use ndarray::{Array, ArrayRef, Dimension, IntoDimension, ShapeBuilder};
use smallvec::SmallVec;

use super::storage::Run;
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::each::{each, each_mut};
use crate::values::pairing::{Entry, Pairing};
use crate::values::types::sequences::flat_zeros;
use crate::values::walk::{Stop, Visitor, Walk, all_equal, equal};

/// Whether `A` is flat. The only other elements allowed are those with no floats.
const fn varies<A: Owned>() -> bool {
    assert!(!A::CONTENT.is_mixed(), "an ndarray array's elements must be floats of one width; use a `Vec` for others");
    A::CONTENT.is_flat()
}

/// Zeros in `x`'s own layout where that is contiguous, so that adjoints can go straight to them.
#[inline]
pub fn zeros_like<A: Owned + Clone, D: Dimension>(x: &ArrayRef<A, D>) -> Array<A, D> {
    if const { !varies::<A>() } {
        return x.to_owned();
    }
    // SAFETY: `A` is flat, and both shapes reach exactly `x.len()` distinct elements.
    unsafe {
        let zeros = flat_zeros(x.len());
        if x.is_standard_layout() || x.as_slice_memory_order().is_none() {
            return Array::from_shape_vec_unchecked(x.raw_dim(), zeros);
        }
        let mut strides = x.raw_dim();
        for (stride, &own) in strides.slice_mut().iter_mut().zip(x.strides()) {
            *stride = own.cast_unsigned();
        }
        Array::from_shape_vec_unchecked(x.raw_dim().strides(strides), zeros)
    }
}

#[inline]
pub fn pair<A: Owned, D: Dimension>(
    x: &ArrayRef<A, D>,
    run: Run,
    gradient: &mut ArrayRef<A, D>,
    pairing: &mut Pairing,
) -> Walk {
    if const { !varies::<A>() } {
        return Ok(());
    }
    equal("a gradient of shape", x.shape(), gradient.shape())?;
    let first = gradient.as_mut_ptr();
    push_entry(x, run, gradient, first, pairing)
}

#[inline]
pub fn pair_direction<A: Owned, D: Dimension>(
    x: &ArrayRef<A, D>,
    run: Run,
    direction: &ArrayRef<A, D>,
    pairing: &mut Pairing,
) -> Walk {
    if const { !varies::<A>() } {
        return Ok(());
    }
    equal("shape", x.shape(), direction.shape())?;
    push_entry(x, run, direction, direction.as_ptr().cast_mut(), pairing)
}

/// Makes one entry for `run`: the memory of `partner`, whose first element is at `first`, when it mirrors the run,
/// and otherwise a temporary.
#[inline]
fn push_entry<A: Owned, D: Dimension>(
    x: &ArrayRef<A, D>,
    run: Run,
    partner: &ArrayRef<A, D>,
    first: *mut A,
    pairing: &mut Pairing,
) -> Walk {
    if !x.is_standard_layout() && overlaps(x.shape(), x.strides()) {
        return Err(Stop::new(
            "this view shows the same element at several indices, as a broadcast does, so they cannot vary separately; \
             pass the array that it was made from and broadcast inside the loss, or pass `.to_owned()`",
        ));
    }
    // With no overlap, an array that fills its run is contiguous, and so is one with the same strides.
    let shadow = if run.length == x.len() && same_strides(x, partner) {
        first.wrapping_sub(run.origin).cast()
    } else {
        pairing.scratch.allocate(x, run, partner.strides(), first)
    };
    pairing.entries.push(Entry { origin: run.origin, ..Entry::new::<A>(shadow, run.length * size_of::<A>()) });
    Ok(())
}

/// The shapes are equal. An axis of length one may have any stride.
#[inline]
fn same_strides<A, D: Dimension>(a: &ArrayRef<A, D>, b: &ArrayRef<A, D>) -> bool {
    (0..a.ndim()).all(|axis| a.shape()[axis] <= 1 || a.strides()[axis] == b.strides()[axis])
}

/// Whether two indices may share an element, by the rule that ndarray applies to writable arrays.
fn overlaps(shape: &[usize], strides: &[isize]) -> bool {
    if shape.contains(&0) {
        return false;
    }
    let axes = strides.iter().map(|stride| stride.unsigned_abs()).zip(shape.iter().copied());
    let mut axes: SmallVec<[_; 6]> = axes.filter(|&(_, count)| count > 1).collect();
    axes.sort_unstable();
    let mut reach = 0;
    axes.iter().any(|&(stride, count)| {
        let collides = stride <= reach;
        reach += stride * (count - 1);
        collides
    })
}

#[inline]
pub fn zip<A: Owned, D: Dimension, V: Visitor<M, N>, const M: usize, const N: usize>(
    targets: [&mut ArrayRef<A, D>; M],
    sources: [&ArrayRef<A, D>; N],
    visitor: &mut V,
) -> Walk {
    if const { !varies::<A>() } {
        return Ok(());
    }
    all_equal("shape", &targets, &sources, |x| x.shape())?;
    if V::SHAPES_ONLY {
        return Ok(());
    }
    let first = &*targets[0];
    let mirrors = |x: &ArrayRef<A, D>| same_strides(first, x) && x.as_slice_memory_order().is_some();
    let order_suits = !V::ORDERED || !V::MAY_STOP && first.is_standard_layout();
    if order_suits && targets.iter().all(|x| mirrors(x)) && sources.iter().all(|x| mirrors(x)) {
        let targets = each(targets, |x| x.as_slice_memory_order_mut().expect("it is contiguous"));
        return <[A]>::zip(targets, each(sources, |x| x.as_slice_memory_order().expect("it is contiguous")), visitor);
    }
    // By index: in ndarray's iterators a pointer shares its bytes with a length, which would slow a derivative down.
    let (indices, mut targets) = (ndarray::indices(first.raw_dim()), targets);
    for index in indices.into_iter().map(IntoDimension::into_dimension) {
        let targets = each_mut(&mut targets, |x| &mut x[index.clone()]);
        A::zip(targets, each(sources, |x| &x[index.clone()]), visitor)
            .map_err(|stop| stop.at_indices(index.slice()))?;
    }
    Ok(())
}
