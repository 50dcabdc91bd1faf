//! Time-stepping loops whose gradients keep to a memory budget.
//!
//! Only a taped run shows what a step saves, so each taped run of a stretch places its own checkpoints, and an untaped
//! run places none. A replay therefore takes another path through this module than the first run did. That is safe
//! because the path shows in neither the log nor the shadows: this module reads only its own locals, allocates nothing,
//! and calls every step from the same place.

mod binomial;
mod schedule;

use crate::calls::primitives::{
    __zymase_hindsight, __zymase_is_differentiated, __zymase_keep_whole, __zymase_over_budget, __zymase_saved_bytes,
};
use crate::features::checkpoint::checkpoint;
use schedule::{Move, Schedule, Sizes};

/// Calls `step(0)` to `step(count - 1)`, in such a way that a gradient keeps at most about `budget` bytes for them.
///
/// `step` changes the state that it captures. Steps are computed again as seldom as the budget allows, and their
/// effects happen once, as under [`checkpoint`]. Steps may differ in cost, and the state may grow: the schedule
/// measures both as it goes.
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
/// The gradient panics if the budget cannot hold a step and enough copies of the state for that many steps.
#[inline]
pub fn steps(count: usize, budget: usize, mut step: impl FnMut(usize)) {
    let step = |index| {
        step(index);
        true
    };
    start(Some(count), budget, step);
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
/// The gradient panics if the steps outlast what the budget can hold.
#[inline]
pub fn steps_while(budget: usize, step: impl FnMut(usize) -> bool) {
    start(None, budget, step);
}

#[inline]
fn start<F: FnMut(usize) -> bool>(count: Option<usize>, budget: usize, mut step: F) {
    let end = count.unwrap_or(usize::MAX);
    if !__zymase_is_differentiated() {
        _ = (0..end).all(step);
        return;
    }
    // Inlined copies would be optimised and analysed apart, and might log different things.
    __zymase_keep_whole(run::<F> as *const ());
    __zymase_keep_whole(take_step::<F> as *const ());
    run(&mut step, 0, end, Schedule::new(budget, __zymase_saved_bytes(), count));
}

struct Progress {
    /// The index after the last step that ran.
    next: usize,
    goes_on: bool,
}

/// Runs the steps from `next` up to `end`.
#[inline(never)]
fn run<F: FnMut(usize) -> bool>(step: &mut F, mut next: usize, end: usize, mut schedule: Schedule) -> Progress {
    let mut goes_on = true;
    while goes_on && next < end {
        // This is zero where nothing is taped, and then all the steps run in one go.
        let mut held = __zymase_saved_bytes();
        let (mut before, mut due) = (held, held);
        let chosen = if held == 0 { Move::Tape { pace: 0 } } else { schedule.choose(held, next) };
        match chosen {
            Move::Tape { pace } => loop {
                (goes_on, next) = (take_step(step, next), next + 1);
                (before, held, due) = (held, __zymase_saved_bytes(), due.wrapping_add(pace));
                if !goes_on || next == end || held > due {
                    break;
                }
            },
            Move::Checkpoint(length) => {
                let (step, inner, end) = (&mut *step, schedule, next.saturating_add(length).min(end));
                Progress { next, goes_on } = checkpoint(move || {
                    let reached = run(step, next, end, inner.for_stretch(__zymase_hindsight(end)));
                    __zymase_hindsight(reached.next);
                    reached
                });
                held = __zymase_saved_bytes();
            }
        }
        if held != 0 && !schedule.learn(chosen, before, held) {
            let Sizes { budget, count, costs } = schedule.sizes();
            __zymase_over_budget(budget, count.max(next), costs.state, costs.step);
        }
    }
    Progress { next, goes_on }
}

#[inline(never)]
fn take_step<F: FnMut(usize) -> bool>(step: &mut F, index: usize) -> bool {
    step(index)
}
