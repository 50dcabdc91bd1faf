//! How many steps of one cost fit in how many copies of the state.
//!
//! With room for `s` copies of the state, a stretch of steps is run under a checkpoint and then has `s - 1` copies'
//! room for its own replay, and so on inwards. The steps that `d` levels of that can hold grow as `s` to the `d + 1`.

/// In bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Costs {
    /// What one step saves when it is taped.
    pub step: usize,
    /// What one checkpoint saves, which is the size of a *slot*.
    pub state: usize,
}

impl Costs {
    /// Rounding up lets the stretches cover all the steps, and one step's room is kept free for it.
    fn usable(self, slots: usize) -> usize {
        slots.saturating_sub(self.step.div_ceil(self.state))
    }

    /// How many steps fit if each may be computed `depth` more times.
    pub fn capacity(self, slots: usize, depth: usize) -> usize {
        let usable = self.usable(slots);
        let choose = |ways: u128, k: usize| Some(ways.checked_mul(usable.saturating_sub(k) as u128)? / (k as u128 + 1));
        let bytes = (0..=depth).try_fold(self.state as u128, choose);
        bytes.and_then(|bytes| bytes.div_ceil(self.step as u128).try_into().ok()).unwrap_or(usize::MAX)
    }

    pub fn depth_for(self, slots: usize, length: usize) -> Option<usize> {
        (0..=self.usable(slots) / 2).find(|&depth| self.capacity(slots, depth) >= length)
    }

    /// The fewest slots that hold the steps at the depth that `most` slots allow.
    ///
    /// That is no more work, stays nearer the cache, and leaves room for steps that turn out dearer.
    pub fn enough_slots(self, most: usize, length: usize) -> Option<usize> {
        let depth = self.depth_for(most, length)?;
        let (mut too_few, mut enough) = (0, most);
        while enough - too_few > 1 {
            let middle = too_few + (enough - too_few) / 2;
            if self.capacity(middle, depth) >= length {
                enough = middle;
            } else {
                too_few = middle;
            }
        }
        Some(enough)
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
