//! What the analysis has to tell the user about a request as a whole.

use super::{Help, Problem, Reporter};
use crate::analysis::Analysis;
use crate::analysis::classes::Demotion;
use crate::analysis::instances::{Instance, Site};
use crate::analysis::stopped::Stopped;
use crate::ir::mode::Nesting;
use crate::ir::{Inst, Marker, Op};
use crate::report::diagnostic::{Diagnostic, Severity};
use crate::report::refusals::{self, refusal};
use rustc_hash::FxHashSet;

const SPEED_UP: &str =
    "if this is in a hot loop, keep its floats in arrays or plain structs that the loss itself creates";

pub fn of(analysis: &Analysis<'_>, reporter: &Reporter<'_>, nesting: Nesting) -> Vec<Diagnostic> {
    let (flow, instances) = (&analysis.flow, &analysis.flow.instances);
    let mut found = Vec::new();
    // An inner derivative may well be constant.
    if !nesting.is_outer && ignores_argument(analysis, reporter) {
        let cause = "the loss does not depend on its argument, so its gradient is always zero".to_owned();
        let help = Help {
            rust: "compute the loss from the closure's parameter, inside the closure: captured values are constants, \
                    and comparisons and rounding have no slope",
            c: "constants, comparisons and rounding have no slope",
        };
        found.push(reporter.with_frames(Vec::new(), Severity::Warning, Problem::new(cause, help)));
    }
    let shared = flow.memory.objects.keys().filter(|&object| flow.memory.objects[object].is_caller_owned);
    if let Some(demotion) = shared.filter_map(|it| analysis.demotion_of(it)).next() {
        let cause = format!("the types in a duplicated argument cannot be decided: {}", demotion.reason);
        let help = "read and write each of its fields with one type, copy it to a local first, \
                    or mark the argument `enzyme_const`";
        found.push(reporter.at(instances, demotion.place, Severity::Error, Problem::new(cause, help)));
    }
    found
}

/// A remark on each line whose floats are tracked by handles.
pub fn slow_paths(analysis: &Analysis<'_>, reporter: &Reporter<'_>) -> Vec<Diagnostic> {
    let (instances, mut found) = (&analysis.flow.instances, Vec::new());
    let mut places = FxHashSet::default();
    let causes = analysis.classes.demotions().map(|demotion| (demotion.place, demotion));
    let mut slow: Vec<_> =
        causes.chain(instances.sites().filter_map(|site| Some((site.place(), slow_access(analysis, site)?)))).collect();
    slow.sort_by_key(|&(place, demotion)| (place != demotion.place, place));
    for (place, demotion) in slow {
        let cause = format!("slow path: memory is tracked float by float, because {}", demotion.reason);
        let remark = reporter.at(
            instances,
            place,
            Severity::Remark,
            Problem::new(cause, if place == demotion.place { SPEED_UP } else { "" }),
        );
        if places.insert(remark.chain.first().map(|frame| (frame.file.clone(), frame.line))) {
            found.push(remark);
        }
    }
    found
}

/// Why an instruction that moves active floats to or from memory uses handles, if it does.
fn slow_access(analysis: &Analysis<'_>, site: Site<'_>) -> Option<Demotion> {
    let flow = &analysis.flow;
    let read = flow.read_at(site).filter(|_| analysis.activity.is_active(site.result())).map(|_| site.arg(0));
    let written = || analysis.float_write(site).map(|write| write.to);
    analysis.demotion_behind(read.or_else(written)?)
}

/// A loss that stops its argument's gradient means to ignore it, and one that is refused may not ignore it at all.
fn ignores_argument(analysis: &Analysis<'_>, reporter: &Reporter<'_>) -> bool {
    let flow = &analysis.flow;
    let excuses = |site: Site<'_>| match site.data.op {
        Op::Marker(marker) if marker.takes_result() => analysis.activity.is_active(site.arg(0)),
        Op::Marker(Marker::MayIgnoreArgument) => true,
        _ if flow.applies_rule(site) => true,
        _ => refusal(analysis, reporter.source, site).is_some(),
    };
    let has_seed =
        flow.instances.sites().any(|site| matches!(site.data.op, Op::Marker(marker) if marker.takes_result()));
    // A duplicated argument is a result too.
    let has_outputs = flow.memory.objects.values().any(|data| data.is_caller_owned);
    has_seed && !has_outputs && !flow.instances.sites().any(excuses) && !Stopped::find(flow).hides_argument
}

/// A remark for each equality that makes the derivative carry probes.
pub fn probed(analysis: &Analysis<'_>, reporter: &Reporter<'_>, equalities: &[(Instance, Inst)]) -> Vec<Diagnostic> {
    let remark = |&place: &(Instance, Inst)| {
        let cause = "this test may be a shortcut, so what leads to it is also computed at a point nearby";
        reporter.at(&analysis.flow.instances, place, Severity::Remark, Problem::new(cause, refusals::ACCEPT))
    };
    equalities.iter().map(remark).collect()
}
