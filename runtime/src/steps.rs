//! Time-stepping loops whose gradients keep to a memory budget, by binomial checkpointing.
//!
//! With room for `s` copies of the state, a stretch of steps is run under a checkpoint and then has `s - 1` copies'
//! room for its own replay, and so on inwards. The steps that `d` levels of that can hold grow as `s` to the `d + 1`.

use crate::checkpoint;
use crate::primitives::__zymase_saved_bytes;

/// Calls `step(0)` to `step(count - 1)`, in such a way that a gradient keeps at most about `budget` bytes for them.
///
/// `step` changes the state that it captures. Steps are computed again as seldom as the budget allows, and their
/// effects happen once, as under [`checkpoint`]. The first step is measured and taken to be typical.
///
/// ```
/// let loss = |&rate: &f64| {
///     let mut cells = vec![1.0; 1000];
///     zymase::steps(5000, 1 << 20, |_| cells.iter_mut().for_each(|cell| *cell *= rate));
///     cells.iter().sum::<f64>()
/// };
/// assert_eq!(zymase::grad(loss, &1.0), 5e6);
/// ```
///
/// # Panics
/// If the budget holds too few copies of the state for that many steps.
#[inline]
#[track_caller]
pub fn steps(count: usize, budget: usize, mut step: impl FnMut(usize)) {
    let step = |index| {
        step(index);
        index + 1 < count
    };
    let mut stepper = Stepper { step, next: 0, goes_on: count > 0 };
    let Some(costs) = stepper.measure() else { return };
    let (slots, rest) = (costs.slots(budget), count - stepper.next);
    let depth = costs.depth_for(slots, rest).unwrap_or_else(|| costs.too_small(budget, count));
    // Less memory at the same depth is no more work, and stays nearer the cache.
    let enough = (0..slots).find(|&slots| costs.capacity(slots, depth) >= rest);
    stepper.run(costs, rest, enough.unwrap_or(slots));
}

/// [`steps`] for a loop whose length is not known: calls `step(0)`, `step(1)` and so on until one returns `false`.
///
/// ```
/// let loss = |&rate: &f64| {
///     let mut level = 1.0;
///     zymase::steps_while(1 << 20, |_| {
///         level *= rate;
///         level < 1000.0
///     });
///     level
/// };
/// assert_eq!(zymase::grad(loss, &2.0), 10.0 * 512.0);
/// ```
///
/// # Panics
/// If the steps outlast what the budget can hold.
#[inline]
#[track_caller]
pub fn steps_while(budget: usize, step: impl FnMut(usize) -> bool) {
    let mut stepper = Stepper { step, next: 0, goes_on: true };
    let Some(costs) = stepper.measure() else { return };
    // Each depth gets half of the slots that are left, so that there is room however long the loop turns out to be.
    let (mut slots, mut depth) = (costs.slots(budget), 0);
    while stepper.goes_on {
        let (keep, before) = (slots / 2, stepper.next);
        while stepper.goes_on && slots > keep {
            slots -= 1;
            let length = (0..=depth.min(slots / 2)).map(|depth| costs.capacity(slots, depth)).fold(0, usize::max);
            checkpoint(|| stepper.run(costs, length, slots));
        }
        if stepper.goes_on && stepper.next == before {
            costs.too_small(budget, stepper.next + 1);
        }
        depth += 1;
    }
}

struct Stepper<F> {
    step: F,
    next: usize,
    goes_on: bool,
}

impl<F: FnMut(usize) -> bool> Stepper<F> {
    #[inline]
    fn advance(&mut self, length: usize) {
        let end = self.next.saturating_add(length);
        while self.goes_on && self.next < end {
            self.goes_on = (self.step)(self.next);
            self.next += 1;
        }
    }

    /// Runs two steps to find their costs. Where checkpoints are not in effect, it runs them all.
    #[inline]
    fn measure(&mut self) -> Option<Costs> {
        let at_first = __zymase_saved_bytes();
        self.advance(1);
        let after_step = __zymase_saved_bytes();
        if after_step == at_first {
            self.advance(usize::MAX);
            return None;
        }
        checkpoint(|| self.advance(1));
        let state = __zymase_saved_bytes().wrapping_sub(after_step).max(1);
        self.goes_on.then_some(Costs { step: after_step.wrapping_sub(at_first), state })
    }

    /// Runs `length` steps that `slots` can hold.
    fn run(&mut self, costs: Costs, mut length: usize, mut slots: usize) {
        while let Some(depth @ 1..) = costs.depth_for(slots, length).filter(|_| self.goes_on) {
            slots -= 1;
            let stretch = costs.capacity(slots, depth - 1).clamp(1, length);
            checkpoint(|| self.run(costs, stretch, slots));
            length -= stretch;
        }
        self.advance(length);
    }
}

/// In bytes.
#[derive(Clone, Copy)]
struct Costs {
    /// What one step saves when it is taped.
    step: usize,
    /// What one checkpoint saves, which is the size of a *slot*.
    state: usize,
}

impl Costs {
    /// The slots that are left after the two steps that were measured.
    fn slots(self, budget: usize) -> usize {
        budget.saturating_sub(self.step + self.state) / self.state
    }

    /// How many steps fit if each may be computed `depth` more times.
    fn capacity(self, slots: usize, depth: usize) -> usize {
        // Rounding up lets the stretches cover all the steps, and one step's room is kept free for it.
        let usable = slots.saturating_sub(self.step.div_ceil(self.state));
        let choose = |ways: u128, k: usize| Some(ways.checked_mul(usable.saturating_sub(k) as u128)? / (k as u128 + 1));
        let bytes = (0..=depth).try_fold(self.state as u128, choose);
        bytes.and_then(|bytes| bytes.div_ceil(self.step as u128).try_into().ok()).unwrap_or(usize::MAX)
    }

    fn depth_for(self, slots: usize, length: usize) -> Option<usize> {
        (0..=slots / 2).find(|&depth| self.capacity(slots, depth) >= length)
    }

    #[cold]
    #[track_caller]
    fn too_small(self, budget: usize, count: usize) -> ! {
        let Costs { step, state } = self;
        panic!(
            "a budget of {budget} bytes is too small for {count} steps: the state takes {state} bytes, and a step saves {step}"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The most memory that reversing `length` steps holds at once, and the most times that any is computed.
    fn simulate(costs: Costs, mut length: usize, mut slots: usize) -> (usize, usize) {
        let (mut held, mut peak, mut runs) = (0, 0, 1);
        while let depth @ 1.. = costs.depth_for(slots, length).expect("what fits at first fits throughout") {
            (slots, held) = (slots - 1, held + costs.state);
            let stretch = costs.capacity(slots, depth - 1).clamp(1, length);
            let (inner_peak, inner_runs) = simulate(costs, stretch, slots);
            (peak, runs, length) = (peak.max(held + inner_peak), runs.max(inner_runs + 1), length - stretch);
        }
        (peak.max(held + length * costs.step), runs)
    }

    #[test]
    fn a_schedule_keeps_to_its_slots_and_its_depth() {
        for (step, state) in [(100, 100), (8, 100), (250, 100), (99, 100), (1000, 7)] {
            let costs = Costs { step, state };
            for slots in [12, 40, 300] {
                for (depth, length) in (0..4).map(|depth| (depth, costs.capacity(slots, depth).min(200_000))) {
                    let (peak, runs) = simulate(costs, length, slots);
                    assert!(
                        peak <= slots * state && runs <= depth + 1,
                        "{step} {state} {slots} {depth}: {peak} {runs}"
                    );
                }
            }
        }
    }
}
