//! Marks the loops that wait for another thread without saying so.
//!
//! Such a loop reads a lock or an atomic, and has a path back to its start that changes nothing that could end it, or
//! ends only when it finds a flag set.

use crate::libraries::{Property, has_property, rule_for};
use crate::llvm::{BasicBlock, Emitter, ModuleExt, Value};
use crate::spelling::marks::Signal;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::*;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};
use zymase_core::ir::Barrier;

type Blocks<'ctx> = FxHashSet<BasicBlock<'ctx>>;

/// What an instruction is to a loop.
#[derive(PartialEq)]
enum Role {
    Nothing,
    /// It may see what another thread has done.
    Looks,
    /// It gives way to other threads.
    Pauses,
    Works,
}

pub fn mark(module: &Module<'_>) {
    let e = Emitter::new(module);
    for function in module.functions().into_iter().filter(|it| it.instructions().any(|it| role(it) == Role::Looks)) {
        let blocks = returning(function);
        let live = &blocks.iter().copied().collect();
        for idle in idle_cycles(&blocks, live).into_iter().chain(cycles_until_flag(&blocks, live)) {
            let all = || idle.iter().flat_map(|block| block.instructions());
            let first = |wanted: Role| all().find(|&instruction| role(instruction) == wanted);
            let is_marked = all().any(|it| Signal::of_call(it) == Some(Signal::Poll));
            // A scope waits only for threads that were checked when they were spawned.
            let is_scopes = all().filter_map(Value::callee).any(|it| has_property(&it.name(), Property::WaitsForScope));
            if let Some(look) = first(Role::Looks).filter(|_| !is_marked && !is_scopes) {
                // Not while a lock is held, which an error at the mark would leave locked.
                let takes_lock = all().find(|it| it.opcode() == Some(LLVMAtomicCmpXchg));
                e.move_before(takes_lock.or(first(Role::Pauses)).unwrap_or(look));
                e.call_named(Signal::Poll.name(), &[], e.result_type(&[]), None);
            }
        }
    }
}

fn role(instruction: Value<'_>) -> Role {
    match instruction.opcode() {
        Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) => Role::Looks,
        Some(LLVMLoad) if instruction.is_ordered() => Role::Looks,
        Some(LLVMStore) if !instruction.operand(0).is_constant() => Role::Works,
        Some(LLVMCall | LLVMInvoke) => role_of_callee(instruction.callee().expect("it is a call")),
        _ => Role::Nothing,
    }
}

fn role_of_callee(callee: Value<'_>) -> Role {
    let name = callee.name();
    let is_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    if !callee.is_function() || !callee.is_declaration() {
        return Role::Works;
    }
    if name.starts_with("llvm.") || callee.number_attribute(None, "memory") == Some(0) {
        let moves_bytes = is_any(&["llvm.memcpy", "llvm.memmove"]);
        return if is_any(&[".pause"]) {
            Role::Pauses
        } else if moves_bytes {
            Role::Works
        } else {
            Role::Nothing
        };
    }
    if has_property(&name, Property::Synchronises) {
        return Role::Looks;
    }
    if has_property(&name, Property::Pauses) || Signal::named(&name) == Some(Signal::Poll) {
        return Role::Pauses;
    }
    if has_property(&name, Property::TriesToReceive)
        && matches!(rule_for(&name).and_then(|it| it.summary()?.barrier()), Some(Barrier::Thread { .. }))
    {
        return Role::Looks;
    }
    if has_property(&name, Property::IsPartOfLock) { Role::Nothing } else { Role::Works }
}

fn cycles<'ctx>(blocks: &[BasicBlock<'ctx>]) -> Vec<Vec<BasicBlock<'ctx>>> {
    let mut graph = DiGraph::<BasicBlock<'ctx>, ()>::new();
    let nodes: FxHashMap<_, _> = blocks.iter().map(|&block| (block, graph.add_node(block))).collect();
    for block in blocks {
        let targets = block.terminator().successors().into_iter().filter_map(|to| nodes.get(&to));
        targets.for_each(|&to| _ = graph.add_edge(nodes[block], to, ()));
    }
    let found = kosaraju_scc(&graph).into_iter().filter(|it| it.len() > 1 || graph.contains_edge(it[0], it[0]));
    found.map(|cycle| cycle.into_iter().map(|node| graph[node]).collect()).collect()
}

/// Takes away the blocks that make progress, for as long as there are any. An inner loop's exits show only then.
fn idle_cycles<'ctx>(blocks: &[BasicBlock<'ctx>], live: &Blocks<'ctx>) -> Vec<Vec<BasicBlock<'ctx>>> {
    let mut idle = Vec::new();
    for cycle in cycles(blocks) {
        let within: FxHashSet<_> = cycle.iter().copied().collect();
        let progresses = |block: &BasicBlock<'ctx>| {
            block.instructions().any(|it| role(it) == Role::Works)
                || (is_exit(block.terminator(), &within, live) && has_moving_condition(block.terminator(), &within))
        };
        let rest: Vec<_> = cycle.iter().copied().filter(|block| !progresses(block)).collect();
        if rest.len() == cycle.len() { idle.push(cycle) } else { idle.extend(idle_cycles(&rest, live)) }
    }
    idle
}

/// Whether a branch of the cycle has a condition that each iteration moves: a counter, a ticket or a retried update.
fn has_moving_condition<'ctx>(branch: Value<'ctx>, within: &Blocks<'ctx>) -> bool {
    let moves = |value: Value<'ctx>| match value.opcode() {
        Some(LLVMPHI) => sources(value, within).contains(&value),
        Some(LLVMAtomicRMW) => value.is_counting(),
        Some(LLVMAtomicCmpXchg) => !value.operand(2).is_constant(),
        _ => false,
    };
    sources(branch, within).into_iter().any(moves)
}

/// Neither a bounds check nor an overflow check is a way out.
fn is_exit<'ctx>(branch: Value<'ctx>, within: &Blocks<'ctx>, live: &Blocks<'ctx>) -> bool {
    matches!(branch.opcode(), Some(LLVMBr | LLVMSwitch))
        && branch.successors().into_iter().any(|to| !within.contains(&to) && live.contains(&to))
}

fn cycles_until_flag<'ctx>(blocks: &[BasicBlock<'ctx>], live: &Blocks<'ctx>) -> Vec<Vec<BasicBlock<'ctx>>> {
    let mut found = Vec::new();
    for cycle in cycles(blocks) {
        let within: FxHashSet<_> = cycle.iter().copied().collect();
        let exits: Vec<_> =
            cycle.iter().map(|block| block.terminator()).filter(|&it| is_exit(it, &within, live)).collect();
        let is_flag = |value: &Value<'ctx>| value.opcode() == Some(LLVMLoad) && value.is_ordered();
        let needs_flag =
            |&exit: &Value<'ctx>| sources(exit, &within).iter().any(is_flag) && !has_moving_condition(exit, &within);
        found.extend((!exits.is_empty() && exits.iter().all(needs_flag)).then_some(cycle));
        found.extend(cycles_until_flag(
            &blocks.iter().copied().filter(|it| within.contains(it)).skip(1).collect::<Vec<_>>(),
            live,
        ));
    }
    found
}

/// The blocks that can reach a return without unwinding, each loop's header before its other blocks.
fn returning(function: Value<'_>) -> Vec<BasicBlock<'_>> {
    let (mut blocks, mut preds) = (function.entry_block().reach(|_| false), FxHashMap::<_, Vec<_>>::default());
    for &block in &blocks {
        let normal = if block.terminator().opcode() == Some(LLVMInvoke) { 1 } else { usize::MAX };
        block
            .terminator()
            .successors()
            .into_iter()
            .take(normal)
            .for_each(|to| preds.entry(to).or_default().push(block));
    }
    let mut pending: Vec<_> = blocks.iter().copied().filter(|it| it.terminator().opcode() == Some(LLVMRet)).collect();
    let mut found: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(block) = pending.pop() {
        pending.extend(preds.remove(&block).into_iter().flatten().filter(|&pred| found.insert(pred)));
    }
    blocks.retain(|block| found.contains(block));
    blocks
}

/// The instructions of a cycle that one is computed from.
fn sources<'ctx>(start: Value<'ctx>, within: &Blocks<'ctx>) -> FxHashSet<Value<'ctx>> {
    let (mut pending, mut found) = (vec![start], FxHashSet::default());
    while let Some(value) = pending.pop() {
        let inside =
            value.operands().filter(|it| !it.is_constant() && it.opcode().is_some() && within.contains(&it.block()));
        pending.extend(inside.filter(|&operand| found.insert(operand)));
    }
    found
}
