//! Random programs, each differentiated in every way and compared with dual numbers. So forward mode agrees with
//! reverse mode, every planning with the plain one, handles with direct shadows, and batches with single directions.
//!
//! `ZYMASE_SEEDS=1000..5000` runs other seeds. A failure prints its seed and its text.

mod program;
mod samples;

use crate::harness::*;
use std::collections::BTreeMap;
use std::ops::Range;
use zymase_core::ir::{ExitKind, FloatComparison, Function, Space};
use zymase_core::report::diagnostic::Severity;

/// The seeds are dealt out to this many tests, so that they run side by side.
const SHARES: usize = 2;

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("ZYMASE_SEEDS") else { return 0..60 };
    let (first, end) = range.split_once("..").expect("ZYMASE_SEEDS is a range, such as 0..100");
    first.parse().unwrap()..end.parse().unwrap()
}

type Generate = fn(u64) -> (String, Type);

fn loss_for(generate: Generate, seed: u64) -> Loss {
    let (text, float) = generate(seed);
    let loss = Loss::of(&format!("known @seed({seed})\n{text}"), float);
    loss.within(if float == Type::F32 { 1e-4 } else { 1e-10 }).at(&[POINT, &[0.0, 1.0, 1.0, 0.0, -2.0, 1.0]])
}

fn check_each(seeds: impl Iterator<Item = u64>, generate: Generate, ways: &[Way]) {
    for seed in seeds {
        let passed = std::panic::catch_unwind(|| drop(loss_for(generate, seed).only(ways).check()));
        assert!(passed.is_ok(), "seed {seed} fails; ZYMASE_SEEDS={seed}..{} runs it alone", seed + 1);
    }
}

fn check_share(share: usize) {
    check_each(seeds().skip(share).step_by(SHARES), program::generate, &Way::ALL);
}

#[test]
fn the_first_share_of_the_programs() {
    check_share(0);
}

#[test]
fn the_second_share_of_the_programs() {
    check_share(1);
}

/// The programs themselves never do.
fn branches_on_equality(function: &Function) -> bool {
    let exits = function.blocks.values().map(|block| &block.exit).filter(|exit| exit.kind == ExitKind::Branch);
    let mut tests = exits.filter_map(|exit| function.def_inst(exit.args[0]));
    tests.any(|test| test.op == Op::CompareFloats(FloatComparison::EQUAL))
}

/// The plans that make no remark are told by how the derivative differs from the plain one.
fn features_reached(loss: &Loss) -> Vec<(&'static str, bool)> {
    let [tuned, plain] = [Way::REVERSE, Way::PLAIN].map(|way| loss.derivative(way));
    let says = |words: &str| tuned.diagnostics.iter().any(|remark| remark.cause.contains(words));
    let has_more = |is_counted: fn(Op) -> bool| tuned.count(is_counted) > plain.count(is_counted);
    let [run, plain_run] = [&tuned, &plain].map(|derivative| derivative.gradient(POINT).unwrap().1);
    let is_early = says("reversed at once") || says("in strips");
    // Only a stencil's additions lose their alignment.
    let gathers =
        has_more(|op| matches!(op, Op::Store(it) if it.space == Space::Shadow && it.align == 1 && it.zone.is_some()));
    let skips = tuned.functions().into_iter().any(branches_on_equality);
    let (additions, plain_additions) = (run.trace.shadow_stores.len(), plain_run.trace.shadow_stores.len());
    vec![
        ("at once", says("each iteration is reversed at once")),
        ("strips", says("reversed in strips")),
        ("scratch that is not refilled", says("may leave active floats in memory")),
        ("snapshot", has_more(|op| matches!(op, Op::PushBytes(_)))),
        ("skip", skips),
        ("gather", gathers),
        ("hoist", !gathers && !skips && additions < plain_additions),
        ("upwards", !is_early && additions == plain_additions && run.stores != plain_run.stores),
        ("checkpoint", run.trace.calls(Routine::BeginReplay) > 0),
        ("threads", says("both sweeps run on threads")),
        ("handles", says("slow path")),
    ]
}

#[test]
fn the_programs_reach_each_plan() {
    let mut counts = BTreeMap::new();
    for (feature, is_reached) in (0..60).flat_map(|seed| features_reached(&loss_for(program::generate, seed))) {
        *counts.entry(feature).or_insert(0) += usize::from(is_reached);
    }
    println!("{counts:?}");
    assert!(counts.values().all(|&count| count >= 2), "{counts:?}");
}

#[test]
fn sums_over_samples() {
    check_each(
        seeds(),
        samples::generate,
        &[Way::LANES, Way::WIDE_LANES, Way { fast_math: true, ..Way::LANES }, Way::FORWARD_LANES, Way::BATCH],
    );
}

#[test]
fn most_sums_over_samples_run_in_lanes() {
    let mut counts = BTreeMap::new();
    for seed in seeds() {
        let remarks = loss_for(samples::generate, seed).diagnostics(Way::LANES, Severity::Remark);
        let is_over_samples = |line: &&str| line.contains("loop:") && !line.contains("reversed with no tape");
        let outermost = remarks.lines().find(is_over_samples).unwrap_or("none");
        *counts.entry(outermost.rsplit("; ").next().unwrap().to_owned()).or_insert(0) += 1;
    }
    println!("{counts:#?}");
    assert!(2 * counts["2 iterations run side by side, in vector lanes"] > seeds().count(), "{counts:#?}");
}
