//! The instructions that must not run, because the derivative would be wrong with no sign of it.

use super::{Help, Problem};
use crate::analysis::Analysis;
use crate::analysis::fact::Marks;
use crate::analysis::instances::{Node, Site};
use crate::analysis::memory::Tick;
use crate::ir::*;
use zymase_abi::rules::Lack;

const DETACH: Help = Help::by_stopping("if the result should not depend on it, pass it through `stop_gradient` first");
const DEFINE: &str = "define it in this file or link with -flto, register a rule for it, or declare it inactive";
const RULE: Help = Help {
    rust: "give it a `#[zymase::rule]`, or use `stop_gradient` if the result should not depend on the value",
    c: DEFINE,
};
const ROUND_TRIP_IN_C: &str =
    "register a rule for the function that writes and reads, or declare the one that writes inactive";
const UPDATE: &str = "update Zymase, or use an older compiler";
const THREADS: Help = Help {
    rust: "use `zymase::par`, rayon or `thread::scope`, or call `grad` on each thread and add the gradients",
    c: "use an OpenMP region, or take the derivative on each thread and add the gradients",
};

pub fn no_rule(what: &str) -> Problem {
    Problem::new(format!("{what} has no derivative, and the result depends on it"), DETACH)
}

pub fn broken_bits() -> Problem {
    Problem::new(
        "the result depends on a value made from the bits or the text of an active float",
        Help::by_stopping("use float arithmetic, or pass the float through `stop_gradient` first"),
    )
}

/// A handle does not say how it was broken, so this goes by what the loss does.
pub fn broken_handle(has_published: bool, calls_inactive: bool) -> Problem {
    if has_published {
        return answer();
    }
    let mut problem = broken_bits();
    if calls_inactive {
        problem.cause += ", or on one that an inactive function has overwritten";
    }
    problem
}

fn answer() -> Problem {
    Problem::new(
        "the result depends on a value that may be another thread's answer to an active value, or was made from \
                the bits or the text of one",
        Help::by_stopping(
            "pass what other threads can see through `stop_gradient`, or read the constant before you store it",
        ),
    )
}

pub fn comes_back(what: &str) -> Problem {
    Problem::new(
        format!("{what} may read back an active value that has been written out"),
        Help {
            rust: "pass the value through `stop_gradient` before you write it, or give the whole exchange a rule",
            c: ROUND_TRIP_IN_C,
        },
    )
}

pub fn lack(lack: Option<Lack>) -> Problem {
    match lack {
        Some(Lack::Tie) => Problem::new(
            "the result depends on the vectors of tied or zero singular values, or of tied eigenvalues, which have no derivative",
            Help::by_stopping(
                "use a symmetric function of the values alone, or pass the vectors through `stop_gradient`",
            ),
        ),
        Some(Lack::CurvatureAtTie) => Problem::new(
            "the result is a second derivative through tied eigenvalues, or tied or zero singular values",
            "use `zymase::linalg`, whose factorisations follow how a tie splits",
        ),
        Some(Lack::RandomChoice) => Problem::new(
            "the result depends on a random draw whose sampler chooses by an active parameter, so its slope would be biased",
            Help::by_stopping(
                "draw by the inverse of the distribution function, or pass the parameter through `stop_gradient`",
            ),
        ),
        Some(Lack::Bisection) => Problem::new(
            "the result depends on a root that was found by bisection, whose steps have no slope",
            "find it with `zymase::implicit::root`",
        ),
        Some(Lack::AtRest) => Problem::new(
            "the result depends on a solution with a component that stays at rest, so the solver's steps are too long for its derivative",
            "limit the steps to the fastest time scale: set `h_max` in ode_solvers, or `h0` and `ode_options.fixed_step` in diffsol",
        ),
        Some(Lack::OtherValue) => Problem::new(
            "an untested version of a crate gives another value than the one that Zymase's rule is for",
            TESTED_VERSION,
        ),
        Some(Lack::Singular) => Problem::new(
            "the result depends on the factors of a singular matrix, which have no derivative",
            "for a determinant, call the matrix's own `determinant`",
        ),
        None => Problem::new("the result depends on a value that a library's rule has no derivative for", DETACH),
    }
}

pub const ACCEPT: Help = Help {
    rust: "remove the special case. If its slope is right, compare `stop_gradient(x)`, or call the code inside `zymase::accept_branches`",
    c: "remove the special case. If its slope is right, call the code from a function whose name starts with `zymase_accept_branches`",
};

const ACCEPT_THEIRS: Help = Help {
    rust: "start from another point, or give the function a `#[zymase::rule(of = …)]`. If its slope is right, call it inside `zymase::accept_branches`",
    c: "start from another point, or register a rule for the function. If its slope is right, call it from a function whose name starts with `zymase_accept_branches`",
};

/// `owner` is the function of a dependency that has the test.
pub fn shortcut(owner: Option<String>) -> Problem {
    let help = if owner.is_some() { ACCEPT_THEIRS } else { ACCEPT };
    let code = owner.map_or("the code".to_owned(), |name| format!("`{name}`"));
    let cause = "takes a shortcut at exactly this value and not at the points around it, so its slope may be wrong";
    Problem::new(format!("{code} {cause}"), help)
}

pub fn parted_sign() -> Problem {
    Problem::new(
        "the code takes the sign of a zero here and its absolute value elsewhere, so the slope of what it makes of the two may be wrong",
        Help {
            rust: "compute both from one variable in one function or closure, where `abs` follows the sign. If the slope is right, take the sign of `stop_gradient(x)`",
            c: "compute both from one variable in one function, where `abs` follows the sign. If the slope is right, call the code from a function whose name starts with `zymase_accept_branches`",
        },
    )
}

pub fn kink() -> Problem {
    Problem::new(
        "the result is a second derivative through a root or an absolute value at zero, an inverse cosine at one, or a tie, whose slope there would make it wrong",
        Help {
            rust: "write the formula without it, such as a sum of squares for a squared norm, or an `if` with a formula for each side. If you know that it drops out, call the code inside `zymase::accept_branches`",
            c: "write the formula without it, such as a sum of squares for a squared norm, or an `if` with a formula for each side. If you know that it drops out, call the code from a function whose name starts with `zymase_accept_branches`",
        },
    )
}

const TESTED_VERSION: &str = "use a version of the crate that the manual's page on libraries lists, or update Zymase";

pub fn rule_among_too_many_pointers() -> Problem {
    Problem::new(
        "a rule cannot be applied in a loss that has too many pointers to tell apart",
        "differentiate the loss in parts with `vjp`",
    )
}

pub fn argument_among_too_many_pointers() -> Problem {
    Problem::new(
        "the argument cannot be told apart from memory that code outside the loss can reach",
        "pass the floats as a slice, or move locks, printing and formatting out of the loss",
    )
}

/// The support library puts the sizes before it.
pub fn over_budget() -> Problem {
    let cause = "so the gradient cannot keep to it".to_owned();
    Problem::new(cause, "raise the budget, take smaller steps, or keep less in the state")
}

pub fn caught_panic() -> Problem {
    Problem::new(
        "a panic was caught inside the loss",
        Help {
            rust: "catch it outside the derivative, or return a `Result`",
            c: "let it leave the derivative, and catch it outside",
        },
    )
}

pub fn refusal(analysis: &Analysis<'_>, source: &dyn Source, site: Site<'_>) -> Option<Problem> {
    let flow = &analysis.flow;
    let what = || site.data.origin.map(|origin| source.describe(origin)).unwrap_or_default();
    let no_code = |help: Help| match flow.instances.guard(site) {
        Some(Guard::Replaced) => {
            Help { c: "compile and link both definitions with -flto and the plugin, or register a rule for it", ..help }
        }
        Some(Guard::UndefinedFlag) => {
            Help { c: "give the order and each transposition as one of the constants of cblas.h", ..help }
        }
        Some(Guard::Namesake) | None => Help { c: DEFINE, ..help },
    };
    let to_thread = || refuse("an active value reaches another thread", THREADS);
    let varies = |node: Node| flow.facts[node].variation.vary();
    let is_outside = |node: Node| flow.facts[node].objects().any(|object| object == flow.outside);
    if let Some(problem) = super::tasks::refusal(analysis, source, site) {
        return Some(problem);
    }
    match site.data.op {
        Op::Foreign(Effect::Opaque(summary)) if !summary.waits && flow.leaks(site) => match summary
            .barrier()
            .unwrap_or(Barrier::NoBody)
        {
            Barrier::NoBody if !flow.is_given_varying(site, site.tick) => refuse(
                format!("an active value is in a global that may be read by {}, whose code is not available", what()),
                no_code(DETACH),
            ),
            Barrier::NoBody | Barrier::Inactive => {
                refuse(format!("an active value is passed to {}, whose code is not available", what()), no_code(RULE))
            }
            Barrier::Untested => refuse(
                "an active value is passed to a function whose rule does not fit this version of its crate",
                TESTED_VERSION,
            ),
            Barrier::NoRule => refuse(
                format!("an active value is passed to {}, which takes shortcuts or iterates, and has no rule", what()),
                "use a function that the manual's page on libraries lists, or give its caller a `#[zymase::rule]`",
            ),
            Barrier::Unlisted => refuse(
                "an active value is passed to a generic function whose rule is for other types",
                "list this call's types in the rule's `instances(...)`, or add `skip_others` to the rule to \
                 differentiate the function's own code for them",
            ),
            Barrier::Assembly => refuse("an active value is passed to inline assembly", DETACH),
            Barrier::Opcode => refuse(
                format!("an active value reaches {}, which this version of Zymase does not know", what()),
                UPDATE,
            ),
            Barrier::Text => refuse(
                format!("{} may read back the text of an active value, or overwrite one", what()),
                Help { rust: "read the text before the derivative is taken", c: ROUND_TRIP_IN_C },
            ),
            Barrier::ReturnsTwice => {
                refuse("a derivative cannot follow `longjmp`", "call `setjmp` outside the derivative")
            }
            Barrier::Thread { .. } | Barrier::Join => to_thread(),
            Barrier::Callback => refuse(
                format!("{} is given an active value, and runs a formatter or a writer that changes something", what()),
                "make the text first, with `format!` or `to_string`",
            ),
            Barrier::Pointer => refuse(
                "an active value is passed through a function pointer or `dyn` object whose code was not found",
                Help {
                    rust: "call the function directly, or make the parameter generic",
                    c: "call the function directly, or define it in this file",
                },
            ),
        },
        Op::Foreign(Effect::Opaque(Summary { waits: true, .. })) => {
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
            refuse("an active value is stored through an address that was made from an integer", DETACH)
        }
        Op::Store(_) if varies(site.arg(1)) && flow.facts[site.arg(0)].marks.has(Marks::STRING) => {
            refuse("an active value is stored among the characters of a string", "keep it in a vector")
        }
        Op::Copy { .. } if flow.facts[site.arg(0)].marks.has(Marks::STRING) && writes_varying(analysis, site) => {
            refuse("an active value is stored among the characters of a string", "keep it in a vector")
        }
        Op::Store(_) | Op::Copy { .. } if flow.is_in_argument(site, site.arg(0)) && writes_varying(analysis, site) => {
            refuse(
                "an active value is stored in the argument, in a cell that is also read together with its floats",
                "put the cell behind an `Rc`, or keep it outside the argument",
            )
        }
        Op::Marker(Marker::Detach { is_hint: false })
            if flow.finds_stopped_shadow(site, |it| analysis.activity.is_shadowed(it)) =>
        {
            refuse(
                "`stop_gradient` cannot make these floats constant where they are: they were stored in captured memory, \
             or in what an earlier `stop_gradient` returned",
                Help::by_stopping("make a constant copy, as in `state = stop_gradient(&state).clone()`"),
            )
        }
        _ if flow.writes_behind_stop(site) => refuse(
            "a float is written through a reference that went through `stop_gradient`, and used by another way",
            Help::by_stopping("write through the original, and pass only what you read through `stop_gradient`"),
        ),
        _ if flow.rebuilds_pointer_to_argument(site) => refuse(
            "a pointer is made from the distance between two others, and may lead into the argument",
            "keep the pointer itself, or an index",
        ),
        Op::Marker(Marker::Constant) if varies(site.arg(0)) => refuse(
            "a function with a rule depends on an active value that the rule does not cover",
            Help::by_stopping("pass that value as one of the parameters that vary, or through `stop_gradient`"),
        ),
        _ if super::certainty::spoils_result(analysis, site) => Some(broken_bits()),
        Op::Foreign(Effect::Ruled(_)) if flow.applies_rule(site) => {
            rule_without_direct_shadows(analysis, site, &what())
        }
        _ => analysis.untyped.refused.contains(&site.place()).then(untyped_bytes),
    }
}

fn refuse(cause: impl Into<String>, help: impl Into<Help>) -> Option<Problem> {
    Some(Problem::new(cause, help))
}

fn writes_varying(analysis: &Analysis<'_>, site: Site<'_>) -> bool {
    analysis.flow.write_at(site).is_some_and(|write| analysis.flow.written(site, write).variation.vary())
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

fn untyped_bytes() -> Problem {
    Problem::new(
        "bytes of a duplicated argument are copied, and nothing shows whether they are floats",
        "compile with -g, give the pointer a type, or mark the argument `enzyme_const`",
    )
}

pub fn rule_writes_constant(what: &str) -> Problem {
    Problem::new(
        format!("{what} has a rule, and writes to memory that has no shadow"),
        "give it memory that is local to the function or duplicated",
    )
}

pub fn rule_reads_stale(what: &str) -> Problem {
    Problem::new(
        format!("the reverse rule of {what} reads memory that has been overwritten since the call"),
        "copy what it needs to its tape, or give each call memory of its own",
    )
}

pub fn inactive_overwrites(what: &str) -> Problem {
    Problem::new(
        format!("{what} is inactive, and has overwritten an active float of the caller's"),
        "let it write to a local array, and copy that",
    )
}

pub fn inactive_moves() -> Problem {
    Problem::new(
        "inactive code moves active floats, as when a vector grows, and a second derivative cannot follow them"
            .to_owned(),
        "reserve the room beforehand, or move them outside the inactive code",
    )
}

/// A rule reads and writes shadows as numbers, where the values are.
fn rule_without_direct_shadows(analysis: &Analysis<'_>, site: Site<'_>, what: &str) -> Option<Problem> {
    let reached = analysis.flow.reach_of_args(site, site.tick).into_iter();
    let shadowed = reached.filter(|&object| analysis.activity.is_shadowed(object));
    let demotion = shadowed.filter_map(|it| analysis.demotion_of(it)).next()?;
    refuse(
        format!("the rule of {what} cannot be given a shadow, because {}", demotion.reason),
        "copy the floats one by one to a local array, and pass that",
    )
}

pub fn lost_seed() -> Problem {
    Problem::new(
        "the slopes of this sum's terms leave the range of floats before the slope of the loss makes up for it",
        "scale the terms to a moderate size, as by subtracting the largest exponent before `exp`",
    )
}
