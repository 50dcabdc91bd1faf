//! Finds out whether the only tangents that a loop carries are sums, whose adjoints are the same in every iteration.

use super::Transposer;
use crate::analysis::regions::Obstacle;
use crate::ir::Slope;
use crate::ir::cfg::Loop;
use crate::linearize::linear::{Linear, Tangent};
use std::collections::BTreeMap;

const NOT_A_SUM: Obstacle = "a value other than a sum passes from one iteration to the next";
const MOST_STEPS: usize = 256;

/// The tangents of a loop that outlive an iteration.
pub struct Carried {
    /// For each that the loop assigns, the sum that it is a value of. A sum is a value of itself.
    pub sums: BTreeMap<Tangent, Tangent>,
    /// Those that the loop only uses, so that their adjoints add up over its iterations.
    pub invariants: Vec<Tangent>,
}

impl Transposer<'_, '_, '_> {
    pub(super) fn sums_carried(&self, of: Loop) -> Result<Carried, Obstacle> {
        let shape = self.cfg.shape(self.function, of);
        let at_latch = self.ops[shape.latch].iter().map(Linear::moves);
        let assigned: Vec<Tangent> = at_latch.flatten().map(|&(out, _)| out).collect();
        let starts = assigned.iter().filter(|&&out| self.tangents[out].block == shape.preheader);
        // The tangents that are a carried sum plus something else.
        let mut sum_of: BTreeMap<Tangent, Tangent> = starts.map(|&start| (start, start)).collect();
        let mut steps: Vec<(Tangent, Vec<(Tangent, Slope)>)> = Vec::new();
        for op in self.ops_in(of) {
            match op {
                Linear::Sum { out, terms } => steps.push((*out, terms.to_vec())),
                Linear::Moves(moves) => steps.extend(
                    moves
                        .iter()
                        .map(|&(out, input)| (out, input.map(|input| (input, Slope::One)).into_iter().collect())),
                ),
                _ => {}
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (out, terms) in &steps {
                if let Some(&sum) =
                    terms.iter().find_map(|term| sum_of.get(&term.0)).filter(|_| !sum_of.contains_key(out))
                {
                    changed = sum_of.insert(*out, sum).is_none();
                }
            }
            if sum_of.len() > MOST_STEPS {
                return Err(NOT_A_SUM);
            }
        }
        let adds_once = |(out, terms): &(Tangent, Vec<(Tangent, Slope)>)| {
            let Some(sum) = sum_of.get(out) else { return true };
            let carried: Vec<_> = terms.iter().copied().filter(|term| sum_of.contains_key(&term.0)).collect();
            let is_once = match carried[..] {
                [(_, Slope::One)] => true,
                [(_, Slope::When(condition, side)), (_, other)] => other == Slope::When(condition, !side),
                _ => false,
            };
            is_once
                && carried
                    .iter()
                    .all(|(input, _)| sum_of[input] == *sum && self.tangents[*input].ty == self.tangents[*out].ty)
        };
        let mut consumed = self.ops_in(of).flat_map(Linear::consumes);
        if !steps.iter().all(adds_once) || consumed.any(|input| sum_of.contains_key(input)) {
            return Err(NOT_A_SUM);
        }
        let sums: Option<_> = assigned.iter().map(|out| Some((*out, *sum_of.get(out)?))).collect();
        let invariants = self.carried_through(of).into_iter().filter(|tangent| !assigned.contains(tangent)).collect();
        Ok(Carried { sums: sums.ok_or(NOT_A_SUM)?, invariants })
    }
}
