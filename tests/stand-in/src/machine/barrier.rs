//! What happens when no warp of a block can run: a barrier opens, or the block is stuck.

use super::warp::{Group, State, Warp};
use super::{Block, Outcome, each};
use crate::card::counters::Counter;
use crate::card::status::ILLEGAL_INSTRUCTION;
use crate::ptx::{Barrier, Function, Operation, Vote};

impl<'a> Block<'a> {
    pub fn pass_barrier(&mut self, warps: &mut [Warp]) -> Outcome {
        let (mut name, mut threads, mut votes) = (None, 0, 0);
        for warp in &*warps {
            let stuck = |group: &Group, cause| {
                Err(self.fault(warp, group, group.lanes.trailing_zeros() as usize, ILLEGAL_INSTRUCTION, cause))
            };
            if let Some(group) = warp.groups.iter().find(|group| group.state == State::WaitsForLanes) {
                return stuck(group, "lanes of the member mask never arrive with the same mask");
            }
            for group in &warp.groups {
                let (function, barrier) = self.barrier(warp, group);
                if *name.get_or_insert(barrier.name) != barrier.name {
                    return stuck(group, "the block's threads wait at barriers of different names");
                }
                if barrier.is_aligned && group.lanes != warp.live {
                    return stuck(group, "only part of the warp is at this aligned barrier");
                }
                if let Some((_, _, predicate)) = barrier.vote {
                    let values = warp.frames[group.frame].read(function, predicate);
                    votes += each(group.lanes).map(|lane| values[lane] & 1).sum::<u64>();
                }
                threads += u64::from(group.lanes.count_ones());
            }
        }
        for warp in warps {
            Counter::Barriers.add((warp.live != 0).into());
            for group in std::mem::take(&mut warp.groups) {
                let (function, barrier) = self.barrier(warp, &group);
                if let Some((vote, to, _)) = barrier.vote {
                    let result = match vote {
                        Vote::Count => votes,
                        Vote::All => (votes == threads).into(),
                        Vote::Any => (votes != 0).into(),
                    };
                    each(group.lanes).for_each(|lane| warp.frames[group.frame].registers[to][lane] = result);
                }
                let at = group.at + 1;
                warp.park(Group { at, rank: function.code[at].rank, state: State::Ready, ..group });
            }
        }
        self.shared.pass_barrier();
        self.clock.pass_block_barrier();
        Ok(())
    }

    fn barrier(&self, warp: &Warp, group: &Group) -> (&'a Function, &'a Barrier) {
        let function = &self.launch.module.functions[warp.frames[group.frame].function];
        match &function.code[group.at].operation {
            Operation::Barrier(barrier) => (function, barrier),
            _ => unreachable!("only a barrier waits for the block"),
        }
    }
}
