//! The gradient of a sum or a map, and where its kernel adds it up.

use std::ops::RangeInclusive;
use std::sync::Arc;

use zymase_abi::gpu::{Bins, Stage, WARP, widened};

use super::adjoints::Pull;
use super::device_pointer;
use super::job::{Job, blocks_for};
use super::load::load;
use super::memory::Memory;
use super::queue::Queue;
use crate::parallel::gpu::Error;
use crate::parallel::gpu::kernels::{Arguments, Slot};
use crate::parallel::gpu::operands::MOST_OPERANDS;

/// The bins of a longer operand would take over 30 MB, which each launch would clear and read.
const MOST_BINNED_F32: usize = 1 << 18;
const MOST_BINNED_F64: usize = 1 << 15;
/// Additions to one address take turns, so a long launch spreads them over copies of the bins.
const TERMS_PER_COPY: usize = 1 << 16;
const MOST_COPIES: usize = 16;
const MOST_COPIED_BYTES: usize = 8 << 20;

/// It is large, so that an adjoint which is normal under the true seed does not underflow. An overflow shows.
const PROVISIONAL_SEED: f64 = (1_u64 << 32) as f64;
const SCALABLE_SEEDS: RangeInclusive<f64> = f64::MIN_POSITIVE * PROVISIONAL_SEED..=PROVISIONAL_SEED;
/// A provisional gradient is kept until the reverse sweep, for every sum of a loop.
const MOST_KEPT_FLOATS: usize = 1 << 14;

/// A sum's gradient for [`PROVISIONAL_SEED`], in `f64`, one varied operand after another.
pub struct Provisional(Arc<Memory>);

fn is_binned(floats: usize, width: usize) -> bool {
    floats <= if width == 4 { MOST_BINNED_F32 } else { MOST_BINNED_F64 }
}

/// Gives cleared bins to the slots of these operands.
fn give_bins(queue: &Queue, arguments: &mut Arguments, operands: &[usize]) -> Result<Arc<Memory>, Error> {
    let slots = || operands.iter().map(|&index| (arguments.slots[index], Bins { width: arguments.slots[index].width }));
    let one_copy: usize = slots().map(|(slot, bins)| slot.floats.div_ceil(WARP) * bins.group_bytes()).sum();
    let to_align: usize = slots().map(|(_, bins)| bins.group_bytes()).sum();
    let copies = (arguments.count / TERMS_PER_COPY).min(MOST_COPIED_BYTES / one_copy.max(1)).clamp(1, MOST_COPIES);
    arguments.copies = 1 << copies.ilog2();
    let memory = queue.zeros(arguments.copies * one_copy + to_align)?;
    let mut next = queue.read(&memory)? as usize;
    for &index in operands {
        let slot = &mut arguments.slots[index];
        let (bins, groups) = (Bins { width: slot.width }, slot.floats.div_ceil(WARP));
        let start = next.next_multiple_of(bins.group_bytes());
        (slot.shadow, slot.copy_step) = (device_pointer(bins.shadow_of(start) as u64), groups * WARP * slot.width);
        next = start + arguments.copies * groups * bins.group_bytes();
    }
    Ok(memory)
}

impl Job {
    fn varied(&self) -> impl Iterator<Item = usize> {
        (0..self.operands.len()).filter(|&index| self.operands[index].port.is_varied)
    }

    fn varied_floats(&self) -> usize {
        self.varied().map(|index| self.operands[index].floats()).sum()
    }

    /// The gradient's kernel computes the terms anyway, so a sum over many samples then runs only that one.
    pub fn can_reverse_at_once(&self, queue: &mut Queue) -> bool {
        (1..=self.count.min(MOST_KEPT_FLOATS)).contains(&self.varied_floats())
            && load(queue, self.kernels.reverse).is_ok_and(|kernel| !kernel.needs_true_seed)
    }

    /// Returns each block's part of the sum, and the gradient unless it has overflowed.
    pub fn reverse_at_once(&self, queue: &mut Queue) -> Result<(Vec<u8>, Option<Provisional>), Error> {
        // The report starts with whether a total is not finite.
        let (mut arguments, flag) = (self.arguments(queue, queue.report() + 8)?, queue.report());
        let bins = give_bins(queue, &mut arguments, &Vec::from_iter(self.varied()))?;
        let seed = self.kernels.result.narrow(&[PROVISIONAL_SEED]);
        self.run_undoing(queue, self.kernels.reverse, arguments, &seed, |queue| queue.set_zero(&bins))?;

        let gradient = Provisional(queue.allocate(self.varied_floats() * size_of::<f64>())?);
        self.point_at(queue, &gradient, &mut arguments)?;
        queue.clear(flag, 8)?;
        self.finish(queue, Arguments { stage: Stage::Keep, results: device_pointer(flag), ..arguments })?;
        let mut report = queue.read_report(8 + arguments.blocks * size_of::<f64>())?;
        Ok((report.split_off(8), (report == [0; 8]).then_some(gradient)))
    }

    fn point_at(&self, queue: &Queue, gradient: &Provisional, arguments: &mut Arguments) -> Result<(), Error> {
        let mut next = queue.read(&gradient.0)?;
        for index in self.varied() {
            arguments.slots[index].totals = device_pointer(next);
            next += (arguments.slots[index].floats * size_of::<f64>()) as u64;
        }
        Ok(())
    }

    /// Runs a stage that has a thread for each float.
    fn finish(&self, queue: &mut Queue, arguments: Arguments) -> Result<(), Error> {
        let takes_part = |slot: &&Slot| !slot.target.is_null() || !slot.totals.is_null();
        let count = arguments.slots.iter().filter(takes_part).map(|slot| slot.floats).max().unwrap_or(0);
        self.run(queue, self.kernels.reverse, Arguments { count, blocks: blocks_for(count), ..arguments })
    }

    pub fn reverse(&self, queue: &mut Queue, pull: Pull<'_>, gradient: Option<Provisional>) -> Result<(), Error> {
        let scalars: Vec<usize> = self.varied().filter(|&index| self.operands[index].port.handle == 0).collect();
        if scalars.is_empty() && pull.targets.iter().all(Option::is_none) {
            return Ok(());
        }
        let launch = queue.begin_launch();
        let mut arguments = self.arguments(queue, pull.adjoint.map_or(Ok(0), |adjoint| queue.read(adjoint))?)?;
        for (slot, target) in arguments.slots.iter_mut().zip(&pull.targets) {
            slot.target = device_pointer(target.as_ref().map_or(Ok(0), |it| queue.write(&it.memory, launch))?);
        }
        for &index in &scalars {
            arguments.slots[index].target = device_pointer(queue.report() + 8 * index as u64);
        }
        if !scalars.is_empty() {
            queue.clear(queue.report(), 8 * MOST_OPERANDS)?;
        }
        match gradient.filter(|_| SCALABLE_SEEDS.contains(&pull.seeds[0].abs())) {
            Some(gradient) => {
                self.point_at(queue, &gradient, &mut arguments)?;
                let factor = pull.seeds[0] / PROVISIONAL_SEED;
                self.finish(queue, Arguments { stage: Stage::AddKept, factor, ..arguments })?;
            }
            None => self.reverse_terms(queue, arguments, &pull)?,
        }
        if !scalars.is_empty() {
            let report = queue.read_report(8 * MOST_OPERANDS)?;
            for index in scalars {
                pull.floats[index] = self.operands[index].port.layout.widen(&report[8 * index..]).next().unwrap_or(0.0);
            }
        }
        Ok(())
    }

    fn reverse_terms(&self, queue: &mut Queue, mut arguments: Arguments, pull: &Pull<'_>) -> Result<(), Error> {
        let (binned, direct): (Vec<_>, Vec<_>) = (0..self.operands.len())
            .filter(|&index| !arguments.slots[index].target.is_null())
            .partition(|&index| is_binned(arguments.slots[index].floats, arguments.slots[index].width));
        let (bins, mut before) = (give_bins(queue, &mut arguments, &binned)?, Vec::new());
        let may_repeat = load(queue, self.kernels.reverse)?.room.is_some();
        for index in direct {
            let slot = &mut arguments.slots[index];
            let mut target = pull.targets[index].clone().expect("only a buffer is too long for bins");
            slot.shadow = std::mem::take(&mut slot.target);
            if slot.width == size_of::<f32>() {
                target = target.widened(queue)?;
                slot.shadow = device_pointer(widened::shadow_of(queue.read(&target.memory)? as usize) as u64);
            }
            if may_repeat {
                let copy = if target.is_fresh { None } else { Some(queue.duplicate(&target.memory)?) };
                before.push((target.memory, copy));
            }
        }
        let undo = |queue: &Queue| {
            before.iter().try_for_each(|(memory, copy)| match copy {
                Some(copy) => queue.copy(copy, memory),
                None => queue.clear(queue.read(memory)?, memory.bytes),
            })?;
            queue.set_zero(&bins)
        };
        let seed = if pull.adjoint.is_some() { Vec::new() } else { self.kernels.result.narrow(pull.seeds) };
        self.run_undoing(queue, self.kernels.reverse, arguments, &seed, undo)?;
        self.finish(queue, Arguments { stage: Stage::AddBins, ..arguments })
    }
}
