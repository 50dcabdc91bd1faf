//! Launching the kernels of sums and maps.

use std::slice;

use super::adjoints::Step;
use super::card::{self, Card};
use super::job::{Job, Launch};
use super::queue::Queue;
use super::reverse::Provisional;
use super::{Made, raise};
use crate::parallel::gpu::kernels::Arguments;
use crate::parallel::gpu::operands::{MOST_OPERANDS, Port};
use crate::parallel::gpu::{Device, Error};

#[inline(never)]
#[track_caller]
pub fn refuse_device(found: Device, expected: Device) -> ! {
    panic!("an operand is on {found}, but the work is on {expected}; copy it with `device.upload(&buffer.to_vec())`")
}

/// Writes the sum to `total`, and returns the step.
#[inline(never)]
#[track_caller]
pub fn sum(launch: &Launch, ports: &[Port], floats: &[f64; MOST_OPERANDS], total: *mut u8) -> usize {
    let (job, card, layout) = (Job::new(launch, ports, floats), card::get(launch.number), launch.kernels.result);
    let mut sums = vec![0.0; layout.size / layout.width];
    let (parts, gradient) = raise(card.queue().and_then(|mut queue| block_totals(&job, &mut queue, sums.len())));
    for (part, index) in parts.chunks_exact(8).zip((0..sums.len()).cycle()) {
        sums[index] += bytemuck::pod_read_unaligned::<f64>(part);
    }
    // SAFETY: `total` is one result.
    unsafe { slice::from_raw_parts_mut(total, layout.size) }.copy_from_slice(&layout.narrow(&sums));
    Step::finish(step(job, card, gradient))
}

fn block_totals(job: &Job, queue: &mut Queue, floats: usize) -> Result<(Vec<u8>, Option<Provisional>), Error> {
    queue.begin_launch();
    if floats == 1 && job.can_reverse_at_once(queue) {
        return job.reverse_at_once(queue);
    }
    let arguments = job.arguments(queue, queue.report())?;
    job.run(queue, job.kernels.value, arguments)?;
    Ok((queue.read_report(arguments.blocks * floats * size_of::<f64>())?, None))
}

#[inline(never)]
#[track_caller]
pub fn map(launch: &Launch, ports: &[Port], floats: &[f64; MOST_OPERANDS]) -> Made {
    let (job, card) = (Job::new(launch, ports, floats), card::get(launch.number));
    let items = raise(card.queue().and_then(|mut queue| {
        let (items, launch) =
            (queue.allocate(job.count.saturating_mul(job.kernels.result.size))?, queue.begin_launch());
        let results = queue.write(&items, launch)?;
        let arguments = job.arguments(&queue, results)?;
        if job.kernels.gives_integers && job.is_varied() {
            // The pass has decided it for all items.
            job.run(&mut queue, job.kernels.reverse, Arguments { count: job.count.min(1), blocks: 1, ..arguments })?;
        }
        job.run(&mut queue, job.kernels.value, arguments).map(|()| items)
    }));
    let layout = job.kernels.result;
    Step::finish_with_buffer(step(job, card, None), items, layout)
}

fn step(job: Job, card: &'static Card, gradient: Option<Provisional>) -> Option<Step> {
    let ports = job.operands.iter().map(|operand| operand.port);
    let handles = ports.map(|port| (port.is_varied && port.handle != 0).then_some(port.handle)).collect();
    let is_needed = job.is_varied() && !job.kernels.gives_integers;
    is_needed.then(|| Step::new(card, handles, move |queue, pull| job.reverse(queue, pull, gradient)))
}
