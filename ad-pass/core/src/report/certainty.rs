//! Finds bit tricks that are sure to fail when they run, so that the build can fail instead.

use crate::analysis::Analysis;
use crate::analysis::instances::{Instances, Site};
use crate::analysis::memory::Kind;
use crate::ir::*;
use rustc_hash::FxHashSet;

/// Whether this is `from_bits` of a float's bits changed by a constant, between the argument and the result.
pub fn spoils_result(analysis: &Analysis<'_>, site: Site<'_>) -> bool {
    let function = site.function;
    let spoiled = || {
        let change = function.def_inst(site.data.args[0])?;
        let (constant, sign) = (function.as_bits(*change.args.get(1)?)?, 1 << (function.ty(change.args[0]).bits() - 1));
        let to_bits = function.def_inst(change.args[0]).filter(|inst| inst.op == Op::Cast(Cast::Reinterpret))?;
        let spoils = match change.op {
            Op::Int(IntOp::Add | IntOp::Sub, _) => true,
            Op::Int(IntOp::And, _) => ![0, sign - 1].contains(&(constant & (sign - 1))),
            _ => false,
        };
        spoils.then(|| to_bits.args[0])
    };
    let is_from_bits = site.data.op == Op::Cast(Cast::Reinterpret) && function.ty(site.data.results[0]).is_float();
    let Some(float) = (is_from_bits && site.instance == Instances::ROOT).then(spoiled).flatten() else { return false };
    let is_argument = |inst: &InstData| match inst.op {
        Op::Load(_) => analysis.flow.facts[site.node(inst.args[0])]
            .objects()
            .map(|object| analysis.flow.memory.kind(object))
            .eq([Kind::Bound(function.ty(inst.results[0]))]),
        op => op == Op::Marker(Marker::Input),
    };
    let cfg = analysis.flow.instances.cfg(site.instance);
    let seeds = function
        .insts
        .values()
        .filter(|inst| matches!(inst.op, Op::Marker(marker) if marker.takes_result()) && cfg.always_runs(inst.block));
    formula(function, vec![float]).into_iter().filter_map(|value| function.def_inst(value)).any(is_argument)
        && formula(function, seeds.map(|seed| seed.args[0]).collect()).contains(&site.data.results[0])
}

/// The values that these are computed from with no choice between them.
fn formula(function: &Function, mut pending: Vec<Value>) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let is_plain = |op| {
            matches!(
                op,
                Op::Math(Math::Add | Math::Sub | Math::Mul | Math::Div | Math::Neg, _) | Op::Cast(Cast::ResizeFloat)
            )
        };
        pending.extend(
            function
                .def_inst(value)
                .filter(|inst| found.insert(value) && is_plain(inst.op))
                .into_iter()
                .flat_map(|inst| &inst.args),
        );
    }
    found
}
