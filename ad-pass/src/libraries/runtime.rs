//! Our own side: the `zymase` crate, the calls of `docs/internals/requests.md`, and those that the pass adds.

use super::common::library::{Canary, Library, Tested};
use super::common::property::Property;
use super::common::rule::Row::Names;
use super::common::rule::{Rule, Rules, Verdict};
use super::common::summaries::{FORK, HARMLESS, INERT};
use crate::llvm::Value;
use crate::llvm::names::{is_within, plain_path, readable, without_arguments};
use crate::spelling::contract::{
    APPLY_RULE, DECLARATIONS, DEVICE_PREFIX, IS_DIFFERENTIATED, OPAQUE_PREFIX, PARALLEL, REQUEST_PREFIX,
};
use crate::spelling::guards;
use crate::spelling::marks::{Made, Signal};
use zymase_core::ir::{Barrier, Effect, Frame, Marker, Summary};

/// The runner of parallel loops on rayon's threads.
const RUNNER: &str = "zymase::parallel::par::blocks::on_rayon";
/// By this a derivative asks whether it spans MPI's ranks.
const COLLECTIVES: &str = "zymase::calls::ranks::collectives";
/// It says how two values differ in shape, such as a rule's result and its function's.
const MISMATCH: &str = "zymase::values::walk::difference";

pub const LIBRARY: Library = Library {
    paths: Rules::rows(&[
        Names(
            &[
                "zymase::calls::links::unlink",
                "zymase::calls::loans::*",
                "zymase::calls::ranks::*",
                "zymase::features::implicit::gmres::solve",
                "zymase::parallel::gpu::host::*",
                "zymase::parallel::mpi::transport::*",
            ],
            Rule::opaque(HARMLESS),
        ),
        Names(&[RUNNER], Rule::opaque(FORK)),
    ]),
    overrides: |path| {
        let is_untested = without_arguments(path).ends_with("::zymase_rules::attach::untested");
        is_untested.then_some(Verdict::Rule(Rule::opaque(Summary::behind(Barrier::Untested))))
    },
    symbols: Rules::computed(rule_for_symbol),
    has: |name, property| match property {
        Property::IsRunner => name.contains("on_rayon") && readable(name) == RUNNER,
        Property::IsZeroOnGpu => readable(name) == COLLECTIVES,
        Property::PanicsOnGpu => name.contains("difference") && plain_path(name) == MISMATCH,
        Property::IsSameOnAnyThread => is_within(name, "zymase::"),
        Property::AcceptsBranches => name.contains("zymase_accept") && accepts_branches(&readable(name)),
        _ => false,
    },
    ..Library::new(
        "zymase",
        &[Tested::Crate("zymase", &[env!("CARGO_PKG_VERSION")])],
        &[
            Canary::SelfTest("control_flow"),
            Canary::Test("tests/rules/own.rs", "an_inlinable_identity_keeps_its_rule"),
            Canary::Test("tests/forks/iterators.rs", "iterators_and_joins_keep_their_threads"),
            Canary::Test("tests/algebra/implicit.rs", "a_fixed_point_of_several_unknowns_from_an_active_start"),
        ],
    )
};

fn rule_for_symbol(symbol: &str) -> Option<Rule> {
    match (Signal::named(symbol), Made::read(symbol)) {
        (Some(Signal::Lock), _) => Some(Rule::opaque(INERT)),
        (Some(Signal::Rethrown | Signal::SharedBarrier), _) => Some(Rule::opaque(HARMLESS)),
        (Some(Signal::Poll), _) => Some(Rule::opaque(Summary::WAIT)),
        (_, Some((Made::Unlisted, _))) => Some(Rule::opaque(Summary::behind(Barrier::Unlisted))),
        (_, Some((Made::Primitive, "product_f32"))) => Some(Rule::Model("zymase_model_product_f32")),
        (_, Some((Made::Primitive, "product_f64"))) => Some(Rule::Model("zymase_model_product_f64")),
        (_, Some((Made::Primitive, name))) if name.starts_with("value_") => Some(Rule::Effect(Effect::LibraryValue)),
        _ if symbol == guards::TEST => Some(Rule::Effect(Effect::Discrete)),
        _ => rule_in_contract(symbol),
    }
}

fn rule_in_contract(symbol: &str) -> Option<Rule> {
    Some(match symbol {
        _ if symbol.starts_with(REQUEST_PREFIX) => Rule::Request,
        "__zymase_checkpoint" => Rule::Checkpoint,
        PARALLEL => Rule::Parallel,
        IS_DIFFERENTIATED => Rule::IsDifferentiated,
        "__zymase_has_anchors" => Rule::HasAnchors,
        APPLY_RULE => Rule::Model("zymase_model_apply_rule"),
        _ if symbol.starts_with(OPAQUE_PREFIX) => Rule::Model("zymase_model_opaque"),
        _ if symbol.starts_with(DEVICE_PREFIX) => Rule::opaque(HARMLESS),
        _ if DECLARATIONS.contains(&symbol) => Rule::Declaration,
        _ => Rule::Marker(marker(symbol.strip_prefix("__zymase_")?)?),
    })
}

fn marker(name: &str) -> Option<Marker> {
    let named = |name: &str| Marker::NAMES.iter().find(|row| row.0 == name).map(|row| row.1);
    let has_width = |marker: &Marker| matches!(marker, Marker::Input | Marker::Seed | Marker::Output);
    let stem = ["_f32", "_f64", "_f80"].iter().find_map(|width| name.strip_suffix(width));
    named(name).filter(|it| !has_width(it)).or_else(|| named(stem?).filter(has_width))
}

/// Whether a program without the `zymase` crate has named the function for that.
fn accepts_branches(name: &str) -> bool {
    without_arguments(name).rsplit("::").next().is_some_and(|last| last.starts_with("zymase_accept_branches"))
}

/// Whether the frame is that of `zymase::accept_branches`. Debug information may give a name without its path.
pub fn is_accepting_frame(frame: &Frame) -> bool {
    accepts_branches(&frame.function)
        || (frame.file.ends_with("src/calls/constants.rs")
            && without_arguments(&frame.function).ends_with("accept_branches"))
}

/// If the frame lies in a rule of ours, whether the tests that it leads to are meant. A function's own body runs from
/// `attach.rs`, and is not part of its rule.
pub fn verdict_of_rule(frame: &Frame) -> Option<bool> {
    let (_, file) = frame.file.rsplit_once("/zymase_rules/")?;
    (file != "attach.rs").then(|| !frame.function.ends_with("forbid_moving"))
}

/// Whether the frame is one of those between a user's call and its request.
pub fn is_runtime_frame(frame: &Frame) -> bool {
    let name = &frame.function;
    is_within(name, "zymase::") || is_within(name, "core::ops::function::") || name.contains(" as zymase::")
}

/// A body that the `zymase` crate wrote lies among that crate's sources.
pub fn runtime_folder(body: Value<'_>) -> Option<String> {
    let mut frames = body.instructions().filter_map(|instruction| instruction.frames().pop());
    let is_ours = Made::of(body).is_none() && readable(&body.name()).starts_with("zymase::");
    let file = frames.find(|frame| frame.line > 0).filter(|_| is_ours)?.file;
    Some(file.rsplit_once("src/")?.0.to_owned() + "src/")
}
