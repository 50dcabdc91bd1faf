//! Cuts the code of one thread of a team into *phases*, from one barrier to the next, and runs each for all threads.
//!
//! ```text
//! a; barrier; b        for each thread { a; save what b needs }    for each thread { fetch that; b }
//! ```

use super::frames::Frames;
use crate::libraries::common::edits::{begin, call, calls_in, dissolve};
use crate::libraries::common::iterations;
use crate::llvm::{BasicBlock, Emitter, LlvmError, ModuleExt, Passes, Ty, Value};
use crate::spelling::marks::Flag;
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::LLVMIntNE;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::*;
use rustc_hash::FxHashSet;

/// Of the functions of `support/openmp.rs`.
pub const OPENMP_PREFIX: &str = "zymase_omp_";
const ENDS: &str = "zymase_phase_ends";
const TAKES_TURNS: &str = "zymase_phase_takes_turns";

/// A thread's function takes its number, the size of the team, a word that the team shares, the phase, and a table of
/// the blocks of its [frames](Frames).
pub const OPERANDS: usize = 5;
pub const MEMBER_FIELDS: usize = zymase_abi::models::team_member::GIVEN_WORDS;
const PHASE: usize = 3;

pub fn operand_types<'ctx>(e: &Emitter<'ctx>) -> [Ty<'ctx>; OPERANDS] {
    [e.int_type(64), e.int_type(64), e.pointer_type(), e.int_type(64), e.pointer_type()]
}

/// A barrier: the block that ends at it, and the one after it.
#[derive(Clone, Copy)]
pub struct Cut<'ctx> {
    pub before: BasicBlock<'ctx>,
    pub after: BasicBlock<'ctx>,
    next_takes_turns: bool,
}

struct Phase {
    /// One past the last phase stands for the end.
    next: Vec<usize>,
    is_parallel: bool,
    synchronises: bool,
}

pub fn routine<'ctx>(module: &Module<'ctx>, name: &str) -> Value<'ctx> {
    module.symbol(&format!("{OPENMP_PREFIX}{name}")).expect("the library has it")
}

/// A function of the team's size and the region's operands that runs the whole team, unless it cannot take turns.
pub fn drive<'ctx>(module: &Module<'ctx>, thread: Value<'ctx>) -> Result<Option<Value<'ctx>>, LlvmError> {
    let run = |pipeline| Passes::default().run(module, Some(thread), pipeline);
    run(c"sroa<preserve-cfg>,sccp,unreachableblockelim,dce,sroa<preserve-cfg>,dce")?;
    let locals = Frames::allocas(thread);
    run(c"reg2mem")?;
    thread.set_linkage(LLVMInternalLinkage);

    let cuts = cuts_of(thread);
    let e = &Emitter::new(module);
    let start = thread.entry_block().terminator().successors()[0];
    let phases = describe(start, &cuts);
    let frames = (!holds_lock_over(thread, &cuts)).then(|| Frames::new(module, thread, &locals, &cuts)).flatten();
    let Some(frames) = frames else { return Ok(None) };
    calls_in(thread).into_iter().filter(|(_, name)| name == TAKES_TURNS).for_each(|(site, _)| site.erase());

    let exits = thread.instructions().filter(|it| it.opcode() == Some(LLVMRet)).collect::<Vec<_>>();
    for exit in exits {
        e.move_before(exit);
        frames.finish(e, phases.len());
    }
    let mut cases = Vec::new();
    for (phase, cut) in (1..).zip(&cuts) {
        let is_end = |it: &Value<'ctx>| it.callee().is_some_and(|callee| callee.name() == ENDS);
        let end = cut.before.instructions().find(is_end).expect("it ends a phase");
        end.replace_uses(e.int(1, 0));
        [end, cut.before.terminator()].into_iter().for_each(Value::erase);
        e.move_to(cut.before);
        frames.save(e, phase);
        e.ret(None);

        cases.push((e.int(64, phase as u128), e.add_block(thread)));
        e.move_to(cases[phase - 1].1);
        frames.fetch(e, phase);
        e.jump(cut.after);
    }
    thread.entry_block().terminator().erase();
    e.move_to(thread.entry_block());
    e.switch(thread.params()[PHASE], &cases, start);
    dissolve(thread);
    Ok(Some(driver(module, thread, &phases, &frames)))
}

fn cuts_of<'ctx>(thread: Value<'ctx>) -> Vec<Cut<'ctx>> {
    let ends = calls_in(thread).into_iter().filter(|(_, name)| name == ENDS);
    let cut = |(end, _): (Value<'ctx>, String)| {
        let goes_on = |to: &BasicBlock<'_>| {
            to.instructions().filter_map(Value::callee).all(|it| it.name() != "zymase_phase_ended")
        };
        let after = end.block().terminator().successors().into_iter().find(goes_on).expect("the library branches");
        Cut { before: end.block(), after, next_takes_turns: !end.operand(0).is_zero() }
    };
    ends.map(cut).collect()
}

fn describe<'ctx>(start: BasicBlock<'ctx>, cuts: &[Cut<'ctx>]) -> Vec<Phase> {
    let cut_at = |block| cuts.iter().position(|cut| cut.before == block);
    let phase = |(start, takes_turns): (BasicBlock<'ctx>, bool)| {
        let blocks = start.reach(|block| cut_at(block).is_some());
        let next = |block: &BasicBlock<'ctx>| match block.terminator().opcode() {
            Some(LLVMRet) => Some(cuts.len() + 1),
            _ => cut_at(*block).map(|cut| cut + 1),
        };
        let code = || blocks.iter().flat_map(|block| block.instructions());
        let is_in_loop = |&block: &BasicBlock<'ctx>| {
            let from = |to: BasicBlock<'ctx>| to.reach(|block| cut_at(block).is_some()).contains(&block);
            cut_at(block).is_none() && block.terminator().successors().into_iter().any(from)
        };
        let calls_code = code().filter_map(Value::callee).any(|it| !it.is_function() || !it.is_declaration());
        let is_worth_threads = calls_code || blocks.iter().any(is_in_loop);
        let synchronises = synchronises(code());
        let is_parallel = !takes_turns && is_worth_threads && !synchronises;
        Phase { next: blocks.iter().filter_map(next).collect(), is_parallel, synchronises }
    };
    [(start, false)].into_iter().chain(cuts.iter().map(|cut| (cut.after, cut.next_takes_turns))).map(phase).collect()
}

/// Whether this code, or what it calls, may use an atomic or a lock.
fn synchronises<'ctx>(code: impl Iterator<Item = Value<'ctx>>) -> bool {
    let (mut pending, mut seen): (Vec<_>, _) = (code.collect(), FxHashSet::default());
    while let Some(instruction) = pending.pop() {
        let callee = instruction.callee().filter(|callee| callee.is_function() && seen.insert(*callee));
        let locks = |name: String| {
            ["__kmpc_critical", "__kmpc_flush", "omp_set_", "omp_test_", "pthread_", "__atomic_", TAKES_TURNS]
                .iter()
                .any(|prefix| name.starts_with(prefix))
        };
        match instruction.opcode() {
            Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) => return true,
            Some(LLVMLoad | LLVMStore) if instruction.is_ordered() => return true,
            _ if callee.map(Value::name).is_some_and(locks) => return true,
            _ => pending.extend(callee.into_iter().flat_map(Value::instructions)),
        }
    }
    false
}

/// The next thread to take its turn would wait for that lock for ever.
fn holds_lock_over<'ctx>(thread: Value<'ctx>, cuts: &[Cut<'ctx>]) -> bool {
    let calls = |block: BasicBlock<'ctx>, names: &[&str]| {
        block.instructions().filter_map(Value::callee).any(|it| names.iter().any(|name| it.name().starts_with(name)))
    };
    let unlocks = |block| calls(block, &["omp_unset_", "pthread_mutex_unlock"]);
    let blocks = thread.entry_block().reach(|_| false).into_iter();
    let mut held = blocks
        .filter(|&block| calls(block, &["omp_set_lock", "omp_set_nest_lock", "pthread_mutex_lock"]))
        .flat_map(|it| it.reach(unlocks));
    held.any(|block| !unlocks(block) && cuts.iter().any(|cut| cut.before == block))
}

fn driver<'ctx>(module: &Module<'ctx>, thread: Value<'ctx>, phases: &[Phase], frames: &Frames<'ctx>) -> Value<'ctx> {
    let e = &Emitter::new(module);
    let own = thread.params().into_iter().skip(OPERANDS).map(Value::ty);
    let types: Vec<_> = [e.int_type(64)].into_iter().chain(own).collect();
    let driver = begin(e, Ty::function(e.result_type(&[]), &types), thread);
    let (team, own) = (driver.params()[0], &driver.params()[1..]);
    if phases.iter().any(|phase| phase.synchronises) {
        Flag::Synchronises.set(driver);
    }
    let notice = e.alloca(e.pointer_type(), 8);
    let (table, blocks) = frames.allocate(e, team);
    let shared = [&[team, notice, table], own].concat();
    let env = iterations::pack(e, &shared);

    let starts: Vec<_> = (0..=phases.len()).map(|_| e.add_block(driver)).collect();
    e.jump(starts[0]);
    for (number, phase) in phases.iter().enumerate() {
        let run_one = |index, shared: &[Value<'ctx>]| {
            call(e, thread, &[&[index], &shared[..2], &[e.int(64, number as u128)], &shared[2..]].concat());
        };
        if phase.is_parallel {
            let iteration = iterations::define(e, thread, &shared, run_one);
            e.move_to(starts[number]);
            iterations::run(e, team, iteration, env, routine(module, "run"));
        } else {
            let (each, after) = (e.add_block(driver), e.add_block(driver));
            e.move_to(starts[number]);
            e.jump(each);
            e.move_to(each);
            let index = e.phi(e.int_type(64));
            run_one(index, &shared);
            let next = e.binary(LLVMAdd, index, e.int(64, 1));
            e.add_incoming(index, e.int(64, 0), starts[number]);
            e.add_incoming(index, next, each);
            e.branch(e.compare_ints(LLVMIntNE, next, team), each, after);
            e.move_to(after);
        }
        // All threads of a team come to the same barrier.
        let cases: Vec<_> = phase.next.iter().map(|&next| (e.int(64, next as u128), starts[next])).collect();
        match cases.split_last() {
            None => e.unreachable(),
            Some((only, [])) => e.jump(only.1),
            Some((last, others)) => e.switch(frames.next_phase(e, &blocks), others, last.1),
        };
    }
    e.move_to(starts[phases.len()]);
    blocks.into_iter().for_each(|block| _ = e.call_named("free", &[block], e.result_type(&[]), None));
    e.ret(None);
    driver
}
