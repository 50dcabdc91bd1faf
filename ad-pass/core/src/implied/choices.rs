//! Two choices that put one point on opposite sides single it out, as `if x < 0 { … } else if x > 0 { … }` does.

use super::equalities::decided_by_equality;
use super::uses::Uses;
use super::{Before, insert};
use crate::ir::*;
use rustc_hash::FxHashMap;

/// A branch, or a select of floats, that goes one way where the first float is at most the second.
pub struct Choice {
    pub place: Before,
    pub floats: [Value; 2],
    pub origin: Option<Origin>,
}

/// Each choice comes after those that dominate it.
pub fn mark_opposed(function: &mut Function, choices: &[Choice]) {
    let mut by_floats = FxHashMap::<_, Vec<&Choice>>::default();
    let mut pairs = Vec::new();
    for choice in choices {
        let opposite = by_floats.get(&[choice.floats[1], choice.floats[0]]);
        pairs.extend(opposite.map(|earlier| (earlier.clone(), choice)));
        by_floats.entry(choice.floats).or_default().push(choice);
    }
    if pairs.is_empty() {
        return;
    }
    let uses = Uses::new(function);
    let both_count = |first: &Choice, second: &Choice| match (first.place, second.place) {
        // LLVM computes the selects of all the arms of a `match`, of which only one counts.
        (Before::Inst(first), Before::Inst(second)) => {
            uses.are_combined(&function.insts[first].results, &function.insts[second].results)
        }
        (first, second) => uses.cfg.dominators.dominates(first.block(function), second.block(function)),
    };
    pairs.retain(|(earlier, choice)| earlier.iter().any(|first| both_count(first, choice)));
    for (_, &Choice { place, floats, origin }) in pairs {
        let selector = *selector_at(function, place);
        *selector_at(function, place) = insert(function, place, origin, |b| decided_by_equality(b, selector, floats));
    }
}

fn selector_at(function: &mut Function, place: Before) -> &mut Value {
    match place {
        Before::Inst(inst) => &mut function.insts[inst].args[0],
        Before::Exit(block) => &mut function.blocks[block].exit.args[0],
    }
}
