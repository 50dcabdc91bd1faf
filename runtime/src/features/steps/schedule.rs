//! Chooses between taping a step and making a checkpoint, from what the latest of each has cost.

use super::binomial::Costs;

#[derive(Clone, Copy)]
pub enum Move {
    /// A step, and then more for as long as they save at most this many bytes each on average.
    Tape { pace: usize },
    /// Around this many steps.
    Checkpoint(usize),
}

/// The choices of one taped run. `held` is what `__zymase_saved_bytes` gives.
#[derive(Clone, Copy)]
pub struct Schedule {
    budget: usize,
    /// What `held` is when the budget is used up.
    ceiling: usize,
    /// The steps of the whole loop, or zero if that is not known.
    count: usize,
    length: Length,
    /// The latest, and the first. Each is zero until it has been measured.
    costs: Costs,
    first: Costs,
    /// The slots that the rest is meant to take, at these costs.
    slots: Option<usize>,
    /// This run has not yet taped a step to see whether the cost that it was told is still right.
    may_probe: bool,
    /// What was held when the rest ceased to fit.
    short_since: Option<usize>,
    has_failed: bool,
}

#[derive(Clone, Copy)]
enum Length {
    /// The run ends before this index.
    Until(usize),
    /// Each depth gets half of the room that is left, so that there is some however long the loop turns out to be.
    Unknown { depths_begun: usize, room_kept: usize },
}

/// What an error says of a budget that was too small.
pub struct Sizes {
    pub budget: usize,
    /// Zero if the number of steps is not known.
    pub count: usize,
    pub costs: Costs,
}

impl Schedule {
    #[inline]
    pub fn new(budget: usize, held: usize, count: Option<usize>) -> Self {
        Schedule {
            budget,
            ceiling: held.saturating_add(budget),
            count: count.unwrap_or(0),
            length: count.map_or(Length::Unknown { depths_begun: 0, room_kept: usize::MAX }, Length::Until),
            costs: Costs::default(),
            first: Costs::default(),
            slots: None,
            may_probe: true,
            short_since: None,
            has_failed: false,
        }
    }

    /// For the replay of the checkpoint that has just been chosen.
    #[inline]
    pub fn for_stretch(self, end: usize) -> Self {
        Schedule { length: Length::Until(end), may_probe: true, has_failed: false, ..self }
    }

    #[inline]
    pub fn choose(&mut self, held: usize, next: usize) -> Move {
        let room = self.ceiling.saturating_sub(held);
        match self.length {
            _ if self.has_failed => Move::Checkpoint(usize::MAX),
            _ if self.costs.step == 0 => Move::Tape { pace: 0 },
            Length::Until(end) => {
                let left = end.saturating_sub(next);
                let fits = self.slots.is_none() && left.saturating_mul(self.costs.step) <= self.usable_share(room);
                if fits || left <= 1 { Move::Tape { pace: self.costs.step } } else { self.divide(held, room, left) }
            }
            Length::Unknown { depths_begun, room_kept } => self.extend(room, depths_begun, room_kept),
        }
    }

    /// Costs that have risen may rise again, so half of the room is then kept back.
    #[inline]
    fn usable_share(&self, room: usize) -> usize {
        // The loop itself tapes a few bytes, and not the same number in each iteration.
        let has_risen = |now: usize, first: usize| now > first + first / 4 + 32;
        let Schedule { costs, first, .. } = self;
        if has_risen(costs.step, first.step) || has_risen(costs.state, first.state) { room / 2 } else { room }
    }

    /// The next move of a binomial schedule for `left` steps.
    fn divide(&mut self, held: usize, room: usize, left: usize) -> Move {
        let costs = self.costs;
        if costs.state == 0 {
            return Move::Checkpoint(1);
        }
        let slots_in = |room: usize| costs.enough_slots(room / costs.state, left);
        let kept = self.slots.filter(|&slots| slots <= room / costs.state);
        self.slots = kept.or_else(|| slots_in(self.usable_share(room))).or_else(|| slots_in(room));
        let Some((slots, depth)) = self.slots.and_then(|slots| Some((slots, costs.depth_for(slots, left)?))) else {
            // Halving takes the least memory, and holds one step's tape at a time whatever that costs.
            self.slots = None;
            self.short_since.get_or_insert(held);
            return Move::Checkpoint(left / 2);
        };
        self.short_since = None;
        if depth == 0 {
            self.slots = None;
            return Move::Tape { pace: costs.step };
        }
        if std::mem::take(&mut self.may_probe) && costs.step <= (room - slots * costs.state) / 4 {
            return Move::Tape { pace: 0 };
        }
        self.slots = Some(slots - 1);
        Move::Checkpoint(costs.capacity(slots - 1, depth - 1).clamp(1, left))
    }

    /// The next stretch of a loop whose length is not known. Its replay will know how long it was.
    fn extend(&mut self, room: usize, mut depths_begun: usize, room_kept: usize) -> Move {
        let costs = self.costs;
        if costs.state == 0 {
            return Move::Checkpoint(1);
        }
        if room.saturating_sub(costs.state) < room_kept {
            depths_begun += 1;
            self.length = Length::Unknown { depths_begun, room_kept: room / costs.state / 2 * costs.state };
        }
        let (slots, depth) = ((room / costs.state).saturating_sub(1), depths_begun - 1);
        let longest = (0..=depth.min(slots / 2)).map(|depth| costs.capacity(slots, depth)).fold(0, usize::max);
        // With so little room left, one more copy for all the rest is best.
        Move::Checkpoint(if longest == 0 || depth > slots / 2 { usize::MAX } else { longest })
    }

    /// Notes what a move has cost. Returns false, once, if even a whole budget would not have held it.
    #[inline]
    pub fn learn(&mut self, made: Move, before: usize, held: usize) -> bool {
        let (cost, expected) = (held.saturating_sub(before), self.costs);
        let (latest, first) = match made {
            Move::Tape { .. } => (&mut self.costs.step, &mut self.first.step),
            Move::Checkpoint(_) => (&mut self.costs.state, &mut self.first.state),
        };
        *latest = cost;
        if *first == 0 {
            *first = cost;
        }
        if self.costs != expected {
            self.slots = None;
        }
        let is_over = held.saturating_sub(self.short_since.unwrap_or(before)) > self.budget;
        !is_over || std::mem::replace(&mut self.has_failed, true)
    }

    pub fn sizes(&self) -> Sizes {
        Sizes { budget: self.budget, count: self.count, costs: self.costs }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET: usize = 100_000;
    const COUNT: usize = 3000;

    /// A loop whose steps and states have these costs, by index.
    struct Model {
        step: fn(usize) -> usize,
        state: fn(usize) -> usize,
        peak: usize,
        most_runs: usize,
        has_failed: bool,
    }

    impl Model {
        fn reversed(step: fn(usize) -> usize, state: fn(usize) -> usize, count: Option<usize>) -> Self {
            let mut model = Model { step, state, peak: 0, most_runs: 0, has_failed: false };
            model.tape(Schedule::new(BUDGET, 0, count), 0..COUNT, 0, 1);
            model
        }

        /// A taped run, with the replays of its checkpoints.
        fn tape(&mut self, mut schedule: Schedule, mut steps: std::ops::Range<usize>, mut held: usize, runs: usize) {
            while !steps.is_empty() && !self.has_failed {
                let (chosen, mut before, mut due) = (schedule.choose(held, steps.start), held, held);
                match chosen {
                    Move::Tape { pace } => {
                        while held <= due
                            && let Some(index) = steps.next()
                        {
                            (before, held, due) = (held, held + (self.step)(index), due + pace);
                        }
                    }
                    Move::Checkpoint(length) => {
                        let end = steps.start.saturating_add(length).min(steps.end);
                        held += (self.state)(steps.start);
                        self.tape(schedule.for_stretch(end), steps.start..end, held, runs + 1);
                        steps.start = end;
                    }
                }
                self.has_failed |= !schedule.learn(chosen, before, held);
            }
            (self.peak, self.most_runs) = (self.peak.max(held), self.most_runs.max(runs));
        }
    }

    #[test]
    fn the_budget_holds_however_the_costs_change() {
        let steps: [fn(usize) -> usize; 8] = [
            |_| 1000,
            |index| if index < 2 { 8 } else { 2000 },
            |index| if index < 50 { 0 } else { 2000 },
            |index| if index < 2 { 20_000 } else { 50 },
            |index| index,
            |index| 1 << (index / 250),
            |index| if index < 2900 { 30 } else { 4000 },
            |index| if index % 97 == 96 { 5000 } else { 10 },
        ];
        let states: [fn(usize) -> usize; 4] =
            [|_| 200, |_| 2000, |index| 100 + index, |index| if index < 2000 { 100 } else { 2000 }];
        for (row, step) in steps.into_iter().enumerate() {
            for (column, state) in states.into_iter().enumerate() {
                for count in [Some(COUNT), None] {
                    let Model { peak, has_failed, .. } = Model::reversed(step, state, count);
                    // Steps that turn dear when the room is all but used up must still be reversed somewhere.
                    assert!(peak <= BUDGET + BUDGET / 5 && !has_failed, "{row} {column} {count:?}: {peak}");
                }
            }
        }
    }

    #[test]
    fn equal_steps_are_computed_as_seldom_as_the_binomial_allows() {
        // The budget holds 3333, 100 and 40 copies. C(3333, 1), C(100, 2) and C(40, 3) are the first to pass 3000.
        let costs: [fn(usize) -> usize; 3] = [|_| 30, |_| 1000, |_| 2500];
        for (cost, runs) in costs.into_iter().zip(1..) {
            let model = Model::reversed(cost, cost, Some(COUNT));
            assert!(model.peak <= BUDGET && model.most_runs == runs, "{} {}", model.peak, model.most_runs);
        }
    }

    #[test]
    fn a_budget_fails_if_a_late_step_or_the_copies_of_a_late_state_pass_it() {
        for count in [Some(COUNT), None] {
            assert!(Model::reversed(|index| if index == 1500 { BUDGET + 1 } else { 100 }, |_| 100, count).has_failed);
            assert!(Model::reversed(|_| 5000, |index| if index < 1500 { 100 } else { BUDGET / 3 }, count).has_failed);
        }
    }
}
