//! Shuffles, votes and matches between the lanes of a warp.

use super::step::Step;
use super::warp::State;
use super::{Outcome, each, mask};
use crate::card::counters::Counter;
use crate::card::memory::GARBAGE;
use crate::card::status::ILLEGAL_INSTRUCTION;
use crate::ptx::{Collective, Exchange};

impl Step<'_, '_> {
    /// Returns the lanes that must wait for other members. Lanes that have exited are not waited for.
    pub fn collective(&mut self, collective: &Collective, lanes: u32) -> Outcome<u32> {
        let masks = self.read(collective.members).map(|members| members as u32);
        if let Some(lane) = each(lanes).find(|&lane| masks[lane] >> lane & 1 == 0) {
            let cause = format!("the lane is not in its own member mask, {:#010x}", masks[lane]);
            return Err(self.fault(lane, ILLEGAL_INSTRUCTION, &cause));
        }
        let (mut unseen, mut waiting) = (lanes, 0);
        while let Some(first) = each(unseen).next() {
            let present = lanes & mask(|lane| masks[lane] == masks[first]);
            unseen &= !present;
            if present == masks[first] & self.warp.live {
                self.exchange(collective, present);
                // Shuffles, votes and matches don't order memory.
                if collective.exchange == Exchange::Nothing {
                    self.block.clock.pass_warp_barrier(self.warp.index, present);
                }
            } else {
                waiting |= present;
            }
        }
        if waiting != lanes && is_shuffle(collective.exchange) {
            Counter::Shuffles.add(1);
        }
        self.wait(waiting, State::WaitsForLanes);
        Ok(waiting)
    }

    fn exchange(&mut self, collective: &Collective, members: u32) {
        let [a, b, c] = collective.from.map(|operand| self.read(operand));
        let ballot = members & mask(|lane| a[lane] & 1 == 1);
        let matching = |lane: usize, bits: u32| members & mask(|other| (a[other] ^ a[lane]) << (64 - bits) == 0);
        let (mut values, mut predicates) = ([0; 32], [0; 32]);
        for lane in each(members) {
            let (value, predicate) = match collective.exchange {
                Exchange::Nothing => (0, false),
                Exchange::All => ((ballot == members).into(), false),
                Exchange::Any => ((ballot != 0).into(), false),
                Exchange::Uniform => ((ballot == 0 || ballot == members).into(), false),
                Exchange::Ballot => (ballot.into(), false),
                Exchange::MatchAny(bits) => (matching(lane, bits).into(), false),
                Exchange::MatchAll(bits) if matching(lane, bits) == members => (members.into(), true),
                Exchange::MatchAll(_) => (0, false),
                shuffle => match source_lane(shuffle, lane, b[lane] as usize, c[lane] as usize) {
                    Some(source) => (if members >> source & 1 == 1 { a[source] } else { GARBAGE }, true),
                    None => (a[lane], false),
                },
            };
            (values[lane], predicates[lane]) = (value, predicate.into());
        }
        self.write(collective.to[0], members, &values);
        self.write(collective.to[1], members, &predicates);
    }
}

fn is_shuffle(exchange: Exchange) -> bool {
    matches!(
        exchange,
        Exchange::ShuffleUp | Exchange::ShuffleDown | Exchange::ShuffleButterfly | Exchange::ShuffleIndexed
    )
}

/// `bounds` packs the mask that splits the warp into segments, and the limit within a segment.
fn source_lane(shuffle: Exchange, lane: usize, operand: usize, bounds: usize) -> Option<usize> {
    let (operand, segment) = (operand & 31, bounds >> 8 & 31);
    let limit = lane & segment | bounds & 31 & !segment;
    let source = match shuffle {
        Exchange::ShuffleUp => return lane.checked_sub(operand).filter(|&source| source >= limit),
        Exchange::ShuffleDown => lane + operand,
        Exchange::ShuffleButterfly => lane ^ operand,
        _ => lane & segment | operand & !segment,
    };
    (source <= limit).then_some(source)
}
