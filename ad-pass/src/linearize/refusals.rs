//! The instructions that must not run, because the derivative would be wrong with no sign of it.

use crate::analysis::Analysis;
use crate::analysis::accesses::Content;
use crate::analysis::instances::{Node, Site};
use crate::analysis::memory::{ANY_SIZE, Kind, Tick};
use crate::ir::*;
use crate::report::Problem;

const DETACH: &str = "if the result should not depend on it, pass it through `stop_gradient` first";
const THREADS: &str = "run this part of the loss on one thread, or call `grad` on each thread and add the gradients";

pub fn no_rule(what: &str) -> Problem {
    Problem { cause: format!("{what} has no derivative, and the result depends on it"), help: DETACH }
}

pub fn broken_bits() -> Problem {
    Problem {
        cause: "the result depends on a value made from the bits or the text of an active float".to_owned(),
        help: "use float arithmetic, or pass the float through `stop_gradient` first",
    }
}

pub fn caught_panic() -> Problem {
    Problem {
        cause: "a panic was caught inside the loss".to_owned(),
        help: "catch it outside the derivative, or return a `Result`",
    }
}

pub fn refusal(analysis: &Analysis<'_>, source: &dyn Source, site: Site<'_>) -> Option<Problem> {
    let flow = &analysis.flow;
    let what = || site.data.origin.map(|origin| source.describe(origin)).unwrap_or_default();
    let refuse = |cause: String, help| Some(Problem { cause, help });
    let to_thread = || refuse("an active value reaches another thread".to_owned(), THREADS);
    let varies = |node: Node| flow.facts[node].lanes.vary();
    let is_outside = |node: Node| flow.facts[node].objects().any(|object| object == flow.outside);
    match site.data.op {
        Op::Foreign(Effect::Unknown(barrier)) if flow.leaks(site) => match barrier {
            Barrier::NoBody => {
                refuse(format!("an active value is passed to {}, whose code is not available", what()), DETACH)
            }
            Barrier::Assembly => refuse("an active value is passed to inline assembly".to_owned(), DETACH),
            Barrier::Text => refuse(
                format!("{} may read back the text of an active value, or overwrite one", what()),
                "read the text before the derivative is taken",
            ),
            Barrier::Thread { .. } => to_thread(),
            Barrier::Pointer => refuse(
                "an active value is passed through a function pointer or `dyn` object whose code was not found"
                    .to_owned(),
                "call the function directly, or make the parameter generic",
            ),
        },
        Op::Foreign(Effect::Wait) => {
            let shared = flow.memory.reach([flow.outside], site.tick);
            shared.into_iter().any(|object| flow.memory.varies(object, site.tick)).then(to_thread)?
        }
        Op::Foreign(Effect::Exchange) => {
            let stored = site.args().last()?;
            (varies(stored) || analysis.activity.has_shadow(&flow.facts[stored])).then(to_thread)?
        }
        Op::Store(access) if varies(site.arg(1)) && access.ordered && is_outside(site.arg(0)) => {
            polls_after(analysis, site.tick).then(to_thread)?
        }
        Op::Store(_) if varies(site.arg(1)) && flow.facts[site.arg(0)].targets.is_empty() => {
            refuse("an active value is stored through an address that was made from an integer".to_owned(), DETACH)
        }
        _ if super::certainty::spoils_result(analysis, site) => Some(broken_bits()),
        _ => untyped_caller_memory(analysis, site),
    }
}

/// Whether the loss may spin on an atomic, which is how it would get another thread's answer without a wait.
fn polls_after(analysis: &Analysis<'_>, tick: Tick) -> bool {
    let instances = &analysis.flow.instances;
    let is_atomic_read = |site: &Site<'_>| {
        matches!(site.data.op, Op::Load(Access { ordered: true, .. }) | Op::Foreign(Effect::Exchange))
    };
    let repeats = |site: Site<'_>| {
        instances.call_chain(site.instance, site.inst).any(|(cfg, data)| cfg.innermost[data.block].is_some())
    };
    instances.sites().filter(|site| site.tick >= tick && is_atomic_read(site)).any(repeats)
}

/// A C caller's memory has only the types that the code shows, so bytes that leave it untyped may hide floats.
fn untyped_caller_memory(analysis: &Analysis<'_>, site: Site<'_>) -> Option<Problem> {
    let flow = &analysis.flow;
    let is_untyped = |site: Site<'_>, pointer: Node, size: i64| {
        let from_caller =
            flow.facts[pointer].objects().any(|object| matches!(flow.memory.kind(object), Kind::Caller { .. }));
        let covers = |byte: i64| {
            let mut cells = flow.memory.overlaps(&flow.facts[pointer], size, site.tick);
            cells.any(|overlap| overlap.from.within(byte + 1 - overlap.cell.size, byte).is_some())
        };
        // A copy of unknown length is typed if its start and a point far into it are.
        from_caller
            && if size == ANY_SIZE {
                ![0, 4, 720_720 << 8].into_iter().all(covers)
            } else {
                !(0..size.min(4096)).step_by(4).all(covers)
            }
    };
    let loaded_untyped = |value: Value| match site.function.values[value].def {
        Def::Result(inst) if matches!(site.function.ty(value), Type::Int(32..)) => {
            let load = flow.instances.site(site.instance, inst);
            flow.read_at(load).is_some_and(|size| is_untyped(load, load.arg(0), size))
        }
        _ => false,
    };
    let hides_floats = match (site.data.op, flow.write_at(site)) {
        (Op::Cast(Cast::Reinterpret), _) => loaded_untyped(site.data.args[0]),
        (Op::Store(_), _) => loaded_untyped(site.data.args[1]) && site.function.ty(site.data.args[1]).bits() >= 64,
        (_, Some(write)) => matches!(write.content, Content::Copied(from) if is_untyped(site, from, write.size)),
        _ => false,
    };
    hides_floats.then(|| Problem {
        cause: "bytes of a duplicated argument are copied, and nothing shows whether they are floats".to_owned(),
        help: "copy the fields one by one, or mark the argument `enzyme_const`",
    })
}
