//! Gives an `f64` adjoint to an `f32` variable that a loop uses, and may hand on to the next iteration as it is.
//!
//! In `for .. { if rarely { a = .. }; total += a * x }`, the adjoint of `a` sums the terms of all the iterations that
//! hold it.

use crate::ir::cfg::{Cfg, Loop};
use crate::ir::{Slope, Type};
use crate::linearize::linear::{Linear, Linearized, Tangent};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

type Steps = FxHashMap<Tangent, Vec<Tangent>>;

pub fn widen(code: &mut Linearized, cfg: &Cfg) {
    if code.tangents.values().all(|tangent| tangent.ty != Type::F32) {
        return;
    }
    let held: FxHashSet<Tangent> = cfg.loops.keys().flat_map(|of| held_in(code, cfg, of)).collect();
    held.iter().for_each(|&tangent| code.tangents[tangent].ty = Type::F64);
    // Memory and callees get the tangent's own width.
    for &block in cfg.order.iter().filter(|_| !held.is_empty()) {
        for mut op in std::mem::take(&mut code.ops[block]) {
            for input in op.consumes_mut().iter_mut().filter(|input| held.contains(input)) {
                let out = code.new_tangent(block, Type::F32);
                code.ops[block]
                    .push(Linear::Sum { out, terms: smallvec![(std::mem::replace(input, out), Slope::One)] });
            }
            code.ops[block].push(op);
        }
    }
}

fn held_in(code: &Linearized, cfg: &Cfg, of: Loop) -> Vec<Tangent> {
    let ops = || cfg.loops[of].blocks.iter().flat_map(|&block| &code.ops[block]);
    let is_unscaled = |slope: Slope| slope == Slope::One || slope.choice().is_some();
    // For each tangent: those that may be it, those that it may be, and those that it is a plain sum of.
    let [mut copies, mut originals, mut addends] = [(); 3].map(|()| Steps::default());
    let mut step = |out: Tangent, input: Tangent, is_copy: bool| {
        addends.entry(out).or_default().push(input);
        if is_copy {
            copies.entry(input).or_default().push(out);
            originals.entry(out).or_default().push(input);
        }
    };
    for op in ops() {
        op.moves().iter().filter_map(|&(out, input)| Some((out, input?))).for_each(|it| step(it.0, it.1, true));
        if let Linear::Sum { out, terms } = op {
            let is_choice = terms.iter().all(|term| term.1.choice().is_some());
            terms.iter().filter(|term| is_unscaled(term.1)).for_each(|term| step(*out, term.0, is_choice));
        }
    }
    let shape = cfg.shape(&code.function, of);
    let carried = code.ops[shape.latch].iter().flat_map(Linear::moves).map(|&(out, _)| out);
    let mut held = Vec::new();
    for start in carried.filter(|&it| code.tangents[it].block == shape.preheader && code.tangents[it].ty == Type::F32) {
        let cycle = &reach(&copies, start) & &reach(&originals, start);
        if cycle.is_empty() || code.results.iter().any(|result| cycle.contains(result)) {
            continue;
        }
        // The adjoint of a sum that only grows is the same in each iteration.
        let own_sum = reach(&addends, start);
        let is_use = |op: &Linear| match op {
            Linear::Sum { out, terms } => {
                terms.iter().any(|term| cycle.contains(&term.0) && !(is_unscaled(term.1) && own_sum.contains(out)))
            }
            _ => op.consumes().iter().any(|input| cycle.contains(input)),
        };
        if ops().any(is_use) {
            held.extend(cycle);
        }
    }
    held
}

/// Where one or more steps lead.
fn reach(steps: &Steps, start: Tangent) -> FxHashSet<Tangent> {
    let (mut pending, mut found) = (vec![start], FxHashSet::default());
    while let Some(tangent) = pending.pop() {
        pending.extend(steps.get(&tangent).into_iter().flatten().filter(|&&next| found.insert(next)));
    }
    found
}
