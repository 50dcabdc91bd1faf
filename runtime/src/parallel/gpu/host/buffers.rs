//! What the handle of a buffer on a GPU stands for.

use std::sync::{Arc, Weak};
use std::{ptr, slice};

use super::adjoints::{Adjoint, Step};
use super::memory::Memory;
use super::{Layout, Made, card, raise};
use crate::parallel::gpu::Error;
use crate::parallel::gpu::activity::Activity;

/// One value. Clones have nodes of their own, so that a constant clone of the argument stays constant.
pub struct Node {
    pub memory: Arc<Memory>,
    /// The step that made the value keeps this alive for as long as a derivative needs it.
    pub adjoint: Weak<Adjoint>,
}

impl Node {
    pub fn of<'a>(handle: usize) -> &'a Self {
        // SAFETY: the caller's buffer holds a share of it.
        unsafe { &*ptr::with_exposed_provenance(handle) }
    }

    pub fn handle(memory: Arc<Memory>, adjoint: Weak<Adjoint>) -> usize {
        Arc::into_raw(Arc::new(Self { memory, adjoint })).expose_provenance()
    }

    pub fn constant(memory: Arc<Memory>) -> usize {
        Self::handle(memory, Weak::new())
    }
}

#[inline(never)]
pub fn release(handle: usize) {
    // SAFETY: the caller gives up its share.
    unsafe { Arc::decrement_strong_count(ptr::with_exposed_provenance::<Node>(handle)) }
}

#[inline(never)]
pub fn share(handle: usize, activity: Activity) -> usize {
    if !activity.varies() {
        return Node::constant(Node::of(handle).memory.clone());
    }
    // SAFETY: the caller holds a share.
    unsafe { Arc::increment_strong_count(ptr::with_exposed_provenance::<Node>(handle)) };
    handle
}

fn is_shared(handle: usize) -> bool {
    // SAFETY: the caller's share is not given up.
    let node = std::mem::ManuallyDrop::new(unsafe { Arc::from_raw(ptr::with_exposed_provenance::<Node>(handle)) });
    Arc::strong_count(&node) > 1 || Arc::strong_count(&node.memory) > 1
}

fn replace(handle: usize, memory: Arc<Memory>) -> usize {
    release(handle);
    Node::constant(memory)
}

/// Trades the handle for one to the same floats, in memory that may be written.
#[inline(never)]
pub fn unshare(handle: usize) -> usize {
    let memory = &Node::of(handle).memory;
    if is_shared(handle) {
        replace(handle, raise(memory.card.queue().and_then(|it| it.duplicate(memory))))
    } else {
        handle
    }
}

/// Trades the handle for one to as many zeros.
#[inline(never)]
pub fn clear(handle: usize) -> usize {
    let (is_shared, memory) = (is_shared(handle), Node::of(handle).memory.clone());
    let cleared = memory
        .card
        .queue()
        .and_then(|queue| if is_shared { queue.zeros(memory.bytes) } else { queue.set_zero(&memory).map(|()| memory) });
    replace(handle, raise(cleared))
}

#[inline(never)]
#[track_caller]
pub fn zeros(number: usize, bytes: usize) -> usize {
    Node::constant(raise(card::get(number).queue().and_then(|queue| queue.zeros(bytes))))
}

fn copy_in(number: usize, from: *const u8, bytes: usize) -> Result<Arc<Memory>, Error> {
    // SAFETY: these are the bytes of a slice of elements, which have no padding.
    card::get(number).queue()?.upload(unsafe { slice::from_raw_parts(from, bytes) })
}

#[inline(never)]
pub fn try_upload(number: usize, from: *const u8, bytes: usize) -> Result<usize, Error> {
    copy_in(number, from, bytes).map(Node::constant)
}

#[inline(never)]
#[track_caller]
pub fn upload(number: usize, from: *const u8, length: usize, layout: Layout, activity: Activity) -> Made {
    let memory = raise(copy_in(number, from, length * layout.size));
    let step = activity.varies().then(|| {
        Step::new(memory.card, Vec::new(), move |queue, pull| {
            let adjoint = pull.adjoint.expect("the step has made a buffer");
            let mut bytes = vec![0; adjoint.bytes];
            queue.download(adjoint, &mut bytes)?;
            pull.floats.iter_mut().zip(layout.widen(&bytes)).for_each(|(place, float)| *place = float);
            Ok(())
        })
    });
    Step::finish_with_buffer(step, memory, layout)
}

/// Returns the step.
#[inline(never)]
#[track_caller]
pub fn download(handle: usize, to: *mut u8, layout: Layout, activity: Activity) -> usize {
    let memory = &Node::of(handle).memory;
    // SAFETY: the caller has made room for the elements.
    let to = unsafe { slice::from_raw_parts_mut(to, memory.bytes) };
    raise(memory.card.queue().and_then(|mut queue| queue.download(memory, to)));
    Step::finish(activity.varies().then(|| {
        Step::new(memory.card, vec![Some(handle)], move |queue, pull| {
            let Some(target) = &pull.targets[0] else { return Ok(()) };
            let mut sums = pull.seeds.to_vec();
            if !target.is_fresh {
                let mut bytes = vec![0; target.memory.bytes];
                queue.download(&target.memory, &mut bytes)?;
                sums.iter_mut().zip(layout.widen(&bytes)).for_each(|(sum, before)| *sum += before);
            }
            queue.overwrite(&target.memory, &layout.narrow(&sums))
        })
    }))
}
