//! What the analysis has to tell the user about a request as a whole.

use crate::analysis::Analysis;
use crate::analysis::instances::Site;
use crate::analysis::memory::Kind;
use crate::diagnostic::{Diagnostic, Severity};
use crate::ir::{Marker, Op};
use crate::linearize::refusals::refusal;
use crate::report::{Problem, Reporter};

pub fn of(analysis: &Analysis<'_>, reporter: &Reporter<'_>) -> Vec<Diagnostic> {
    let (flow, instances) = (&analysis.flow, &analysis.flow.instances);
    let mut found = Vec::new();
    if ignores_argument(analysis, reporter) {
        let cause = "the loss does not depend on its argument, so its gradient is always zero".to_owned();
        let help = "compute the loss from the closure's parameter, inside the closure: captured values are constants";
        found.push(reporter.with_frames(Vec::new(), Severity::Warning, Problem { cause, help }));
    }
    let callers = flow.memory.objects.iter().filter(|(_, data)| matches!(data.kind, Kind::Caller { .. }));
    if let Some(demotion) = callers.filter_map(|(object, _)| analysis.classes.demotion(analysis.activity.object_node(object))).next() {
        let cause = format!("the types in a duplicated argument cannot be decided: {}", demotion.reason);
        let help = "read and write each of its fields with one type, or mark the argument `enzyme_const`";
        found.push(reporter.at(instances, demotion.place, Severity::Error, Problem { cause, help }));
    }
    let mut demotions: Vec<_> = analysis.classes.demotions().collect();
    demotions.sort_by_key(|demotion| demotion.place);
    for demotion in demotions {
        let cause = format!("slow path: memory is tracked float by float, because {}", demotion.reason);
        found.push(reporter.at(instances, demotion.place, Severity::Remark, Problem { cause, help: "" }));
    }
    found
}

/// A loss that stops its gradient means to ignore its argument, and one that is refused may not ignore it at all.
fn ignores_argument(analysis: &Analysis<'_>, reporter: &Reporter<'_>) -> bool {
    let flow = &analysis.flow;
    let excuses = |site: Site<'_>| match site.data.op {
        Op::Marker(Marker::Seed) => analysis.activity.is_active(site.arg(0)),
        Op::Marker(Marker::Detach) => true,
        _ => refusal(analysis, reporter.source, site).is_some(),
    };
    let has_seed = flow.instances.sites().any(|site| site.data.op == Op::Marker(Marker::Seed));
    has_seed && !flow.instances.sites().any(excuses)
}
