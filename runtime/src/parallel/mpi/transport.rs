//! All that a loss calls of MPI. The pass knows this module by name: it reads none of it, and no checkpoint runs it twice.
//!
//! So results are single numbers, which a checkpoint can log, and nothing here may be inlined.

use std::cell::RefCell;

use ::mpi::collective::SystemOperation;
use ::mpi::topology::SimpleCommunicator;
use ::mpi::traits::{Communicator, CommunicatorCollectives, Root};

use super::collective::{Collective, Kind};
use super::job::{self, Job};
use super::message::Message;
use crate::calls::ranks;
use crate::values::differentiable::Differentiable;

/// MPI counts in 32 bits.
const MOST_FLOATS: usize = 1 << 27;

thread_local! {
    static RECEIVED: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

#[inline(never)]
pub fn rank() -> usize {
    Job::get().rank
}

#[inline(never)]
pub fn size() -> usize {
    Job::get().size
}

#[inline(never)]
pub fn local_rank() -> usize {
    Job::get().local_rank
}

/// Leaves the result's floats for [`received`].
#[inline(never)]
pub fn exchange<X: Differentiable + ?Sized>(collective: &Collective, x: &X) {
    let (job, mut message) = (Job::get(), Message::of(x, RECEIVED.take()));
    job.require_own_thread(collective);
    ranks::note_collective(job.size);
    if job.size > 1 {
        let signature = (collective.kind, collective.sweep, message.shape);
        job::agree(signature, || format!("is in {collective}, with {}", Message::describe(x)));
        message.in_common_order(|floats| {
            floats.chunks_mut(MOST_FLOATS).for_each(|part| move_floats(collective.kind, job, part))
        });
    }
    RECEIVED.set(message.floats);
}

#[inline(never)]
pub fn received(index: usize) -> f64 {
    RECEIVED.with_borrow(|floats| floats[index])
}

fn move_floats(kind: Kind, job: &Job, floats: &mut [f64]) {
    let (world, sum) = (SimpleCommunicator::world(), SystemOperation::sum());
    match kind {
        Kind::AllReduce => world.all_reduce_into(&floats.to_vec()[..], floats, sum),
        Kind::Broadcast { root } => world.process_at_rank(root as i32).broadcast_into(floats),
        Kind::Reduce { root } if root == job.rank => {
            world.this_process().reduce_into_root(&floats.to_vec()[..], floats, sum)
        }
        Kind::Reduce { root } => {
            world.process_at_rank(root as i32).reduce_into(&*floats, sum);
            floats.fill(0.0);
        }
    }
}
