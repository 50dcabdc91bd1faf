//! What the program's own functions do when opaque code calls them: formatters, writers and users' rules.
//!
//! Each is analysed by itself, and its [`Conduct`] then worsens the summary of every call that may run it.

use super::accesses::Content;
use super::fact::Object;
use super::flow::Flow;
use super::instances::{Instances, Site};
use crate::ir::*;
use rustc_hash::FxHashMap;

/// A call of opaque code, and the functions that it may call back.
type Call = ((FuncId, Inst), Vec<Global>);

/// Returns false if formatting code that has not been imported may run.
pub fn resolve(program: &mut Program, root: FuncId) -> bool {
    let calls_back = |data: &InstData| data.op.summary().is_some_and(is_formatting);
    let is_live = |function: &Function| {
        let order = cfg::Cfg::new(function).order;
        order.iter().flat_map(|&block| &function.blocks[block].insts).any(|&inst| calls_back(&function.insts[inst]))
    };
    if !program.functions.values().any(|it| it.insts.values().any(calls_back) && is_live(it)) {
        return true;
    }
    let (mut conducts, mut found) =
        (FxHashMap::<FuncId, Conduct>::default(), FxHashMap::<FuncId, Vec<Call>>::default());
    let mut pending = vec![root];
    while !pending.is_empty() {
        while let Some(function) = pending.pop() {
            let flow = if function == root { Flow::apart(program, root) } else { Flow::of_callback(program, function) };
            let Some(calls) = calls_of(&flow) else { return false };
            conducts.insert(function, conduct(&flow));
            for body in calls.iter().flat_map(|call| &call.1).filter_map(|&global| body_of(program, global)) {
                pending.extend((!conducts.contains_key(&body) && !pending.contains(&body)).then_some(body));
            }
            found.insert(function, calls);
            program.is_coarse |= function == root && flow.memory.is_coarse();
        }
        for (&function, calls) in &found {
            let changed = calls.iter().filter(|call| worsen(program, call, &conducts)).count() > 0;
            pending.extend(changed.then_some(function));
        }
    }
    true
}

/// `None` if a part of it has not been imported.
pub fn conduct_of(program: &mut Program, function: FuncId) -> Option<Conduct> {
    resolve(program, function).then(|| conduct(&Flow::of_callback(program, function)))
}

fn is_formatting(summary: Summary) -> bool {
    matches!(summary.calls_back, CallsBack::Writers | CallsBack::Formatters)
}

fn body_of(program: &Program, global: Global) -> Option<FuncId> {
    if let GlobalKind::Code(body) = program.globals[global].kind { body } else { None }
}

/// A value and a `Formatter` in, and a `fmt::Result` out. A dispatcher takes the callee besides.
fn is_shaped_as_formatter(function: &Function) -> bool {
    let params = function.params();
    params.len() == 2 + usize::from(function.dispatches())
        && params.iter().all(|&param| function.ty(param) == Type::Ptr)
        && function.results == [Type::BOOL]
}

/// Whether a formatter hands its `Formatter` on to a `dyn` object, as under `dbg!`. That object's methods are among the
/// callbacks of the call that gave it.
fn forwards(flow: &Flow<'_>, site: Site<'_>, params: &[Option<Object>]) -> bool {
    is_shaped_as_formatter(flow.instances.function(Instances::ROOT))
        && site.function.dispatches()
        && is_shaped_as_formatter(site.function)
        && flow.facts[site.arg(1)].objects().map(Some).eq([params[1]])
}

fn calls_of(flow: &Flow<'_>) -> Option<Vec<Call>> {
    let (program, mut calls) = (flow.instances.program, Vec::new());
    for site in flow.instances.sites() {
        let summary = site.data.op.summary().filter(|&it| is_formatting(it) && !flow.is_never_dispatched(site));
        let Some(Summary { calls_back, .. }) = summary else { continue };
        // A dispatcher's last operand is the callee, which may be any of its candidates.
        let operands = site.args().take(site.data.args.len() - usize::from(site.function.dispatches()));
        let reached = flow.memory.reach(operands.flat_map(|arg| flow.facts[arg].objects()), site.tick);
        let known = site.function.known_callees.iter().filter(|it| it.0 == site.inst).map(|it| it.1);
        let given = flow.globals.iter().filter(|it| reached.contains(it.1)).map(|it| *it.0);
        let may_run = |&global: &Global| match program.globals[global].role {
            Role::Writer | Role::Unread => true,
            _ if calls_back == CallsBack::Writers => false,
            Role::Formatter => true,
            Role::Nothing => body_of(program, global).is_some_and(|it| is_shaped_as_formatter(&program.functions[it])),
        };
        let callbacks: Vec<Global> = given.chain(known).filter(may_run).collect();
        if callbacks.iter().any(|&it| program.globals[it].role == Role::Unread)
            || site.data.origin.is_some_and(|origin| program.unread.contains(&origin))
        {
            return None;
        }
        calls.push(((flow.instances.all[site.instance].function, site.inst), callbacks));
    }
    Some(calls)
}

/// Returns whether the call's summary has changed.
fn worsen(program: &mut Program, ((function, inst), callbacks): &Call, conducts: &FxHashMap<FuncId, Conduct>) -> bool {
    let before = program.functions[*function].insts[*inst].op.summary().expect("it is opaque");
    let mut summary = before;
    for &global in callbacks {
        let Some(conduct) = body_of(program, global).map(|body| &conducts[&body]) else { continue };
        let (own, statics) = (conduct.params.first().copied().unwrap_or_default(), conduct.statics);
        let is_writer = program.globals[global].role == Role::Writer;
        // A writer is there to change its own memory, and seldom has a use for floats.
        let matters = |it: Handling| match is_writer {
            true => it.loads_floats || it.stores_floats,
            false => it.writes == Writes::Anything || it.escapes,
        };
        if matters(own) || matters(statics) || statics.loads_floats {
            summary = Summary {
                carries: Carries::Anything(Barrier::Callback),
                writes: Writes::Anything,
                result_size: 0,
                ..summary
            };
        }
        summary.writes = summary.writes.max(if is_writer { Writes::Nothing } else { own.writes });
        summary.writes_outside |= conduct.writes_outside || statics.may_change() || summary.barrier().is_some();
        summary.sends = summary.sends.max(conduct.sends);
    }
    program.functions[*function].insts[*inst].op = Op::opaque(summary);
    summary != before
}

fn conduct(flow: &Flow<'_>) -> Conduct {
    let params: Vec<Option<Object>> =
        flow.instances.params(Instances::ROOT).map(|it| flow.facts[it].objects().next()).collect();
    let mut conduct = Conduct { params: vec![Handling::default(); params.len()], ..Conduct::default() };
    for site in flow.instances.sites().filter(|&site| !flow.never_runs(site)) {
        let mut note = |objects: &mut dyn Iterator<Item = Object>, change: &dyn Fn(&mut Handling)| {
            for object in objects {
                match params.iter().position(|&param| param == Some(object)) {
                    Some(index) => change(&mut conduct.params[index]),
                    None if flow.globals.values().any(|&it| it == object) && !flow.memory.is_frozen(object) => {
                        change(&mut conduct.statics)
                    }
                    None => {}
                }
            }
        };
        let is_float = |value: &Value| site.function.ty(*value).is_float();
        let first = || site.args().take(1).flat_map(|pointer| flow.facts[pointer].objects());
        if let Some(write) = flow.write_at(site) {
            let writes = if only_counts(site, write.content) { Writes::Counters } else { Writes::Anything };
            let stores_floats = matches!(site.data.op, Op::Store(_)) && is_float(&site.data.args[1]);
            note(&mut flow.facts[write.to].objects(), &|it| {
                (it.writes, it.stores_floats) = (it.writes.max(writes), it.stores_floats || stores_floats)
            });
        }
        match site.data.op {
            Op::Load(_) if is_float(&site.data.results[0]) => note(&mut first(), &|it| it.loads_floats = true),
            op if op.frees() => note(&mut first(), &|it| it.writes = it.writes.max(Writes::Counters)),
            Op::Foreign(Effect::Opaque(_)) if forwards(flow, site, &params) => {}
            Op::Foreign(Effect::Opaque(summary)) => {
                if summary.writes != Writes::Nothing {
                    note(&mut flow.clobbers(site).objects.into_iter(), &|it| match summary.writes {
                        Writes::Anything => it.escapes = true,
                        writes => it.writes = it.writes.max(writes),
                    });
                }
                conduct.writes_outside |= summary.writes_outside;
                conduct.sends = conduct.sends.max(summary.sends);
            }
            _ => {}
        }
    }
    conduct
}

/// Whether a write can only be that of a counter, a lock or a flag. A wide constant may be a float's bits.
fn only_counts(site: Site<'_>, content: Content) -> bool {
    let (Content::Value(_), Some(&value)) = (content, site.data.args.last()) else { return false };
    let is_sum = |inst: &InstData| matches!(inst.op, Op::Int(IntOp::Add | IntOp::Sub, _));
    match site.function.ty(value) {
        Type::Int(..32) => true,
        Type::Int(_) => {
            site.data.op == Op::Foreign(Effect::Exchange) || site.function.def_inst(value).is_some_and(is_sum)
        }
        _ => false,
    }
}
