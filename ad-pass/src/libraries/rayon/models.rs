//! The models of rayon's forks, made of rayon's own generic code with the scheduler's calls taken out.
//!
//! Every parallel iterator ends in `join_context`, so [`super::iterators`] is only there for speed.

use super::names::{BOOKKEEPING, SECOND_ONLY, fork_at, hands_on, is_bridges_closure, is_glue};
use crate::libraries::common::edits::{begin, call, callee, calls_in, dissolve, divert, placeholder, skip};
use crate::libraries::common::forks::{ForkModel, ForkSite, runner_for};
use crate::libraries::common::iterations;
use crate::libraries::rust_std::panics::{Panic, change_catches};
use crate::llvm::names::{is_drop_glue, plain_path, readable};
use crate::llvm::{Emitter, ModuleExt, Ty, Value};
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use rustc_hash::FxHashSet;
use zymase_core::ir::Fork;

const PREFIX: &str = "rayon_core::";

/// They queue jobs and signal their ends, or are never reached once no job is queued.
const SCHEDULER: &[&str] = &[
    "job::JobFifo::push",
    "job::JobRef::id",
    "latch::CountLatch::increment",
    "latch::SpinLatch::new",
    "latch::SpinLatch as rayon_core::latch::Latch::set",
    "registry::Registry::inject",
    "registry::Registry::inject_or_push",
    "registry::WorkerThread::execute",
    "registry::WorkerThread::index",
    "registry::WorkerThread::push",
    "registry::WorkerThread::take_local_job",
    "registry::WorkerThread::wait_until",
];

pub fn make_model<'ctx>(ForkSite { module, path, fork, body, .. }: ForkSite<'_, 'ctx>) -> Option<ForkModel<'ctx>> {
    let mut editor = Editor { module, e: Emitter::new(module), seen: FxHashSet::default() };
    if !path.ends_with("::in_worker") {
        editor.edit(body, if fork == Fork::Task { Panic::Passes } else { Panic::IsHeld })?;
        return Some(ForkModel { fork, function: body });
    }
    let (site, name) = calls_in(body).into_iter().find(|(_, name)| is_glue(name) && name.ends_with("{{closure}}"))?;
    let (closure, is_join) = (callee(site), name.starts_with("rayon_core::join::"));
    // Both forms of `in_worker` may call one closure.
    if !closure.has_function_attribute("alwaysinline") {
        editor.edit(closure, if is_join { Panic::Passes } else { Panic::IsHeld })?;
        if is_join {
            editor.run_both(closure, runner_for(module, body))?;
        }
        dissolve(closure);
    }

    // The closure takes what `in_worker` takes apart from a registry, then a worker and whether it has moved.
    let e = &editor.e;
    let model = begin(e, body.function_type(), body);
    let mut args = model.params();
    if path.contains("::Registry::") {
        args.remove(usize::from(!args.is_empty() && body.type_attribute(1, "sret").is_some()));
    }
    args.extend([placeholder(e, e.pointer_type())?, e.int(1, 0)]);
    let types: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
    if closure.function_type() != Ty::function(body.function_type().result(), &types) {
        e.unreachable();
        return None;
    }
    e.ret(call(e, closure, &args));
    Some(ForkModel { fork: if is_join { Fork::Join } else { Fork::Pool }, function: model })
}

/// A job drops a guard that aborts on a panic, and the result that it does not have yet.
fn is_needless_drop(caller: Value<'_>, callee: Value<'_>) -> bool {
    let name = readable(&callee.name());
    plain_path(&caller.name()).ends_with("Job::execute")
        && is_drop_glue(&callee.name())
        && ["<rayon_core::unwind::AbortIfPanic", "<rayon_core::job::JobResult"].iter().any(|it| name.contains(it))
}

fn joins_an_iterator(first_half: Value<'_>) -> bool {
    let (mut pending, mut seen) = (vec![first_half], FxHashSet::default());
    while let Some(function) = pending.pop() {
        let path = plain_path(&function.name());
        if is_bridges_closure(&path) {
            return true;
        } else if hands_on(&path) && seen.insert(function) {
            pending.extend(function.references());
        }
    }
    false
}

struct Editor<'m, 'ctx> {
    module: &'m Module<'ctx>,
    e: Emitter<'ctx>,
    seen: FxHashSet<Value<'ctx>>,
}

impl<'ctx> Editor<'_, 'ctx> {
    /// Fails at any part of the scheduler that it does not know.
    fn edit(&mut self, function: Value<'ctx>, panic: Panic) -> Option<()> {
        if !self.seen.insert(function) {
            return Some(());
        }
        change_catches(&self.e, function, panic);
        for (site, path) in calls_in(function) {
            let (e, target) = (&self.e, callee(site));
            match path.strip_prefix(PREFIX) {
                _ if is_needless_drop(function, target) => skip(e, site),
                None => {}
                Some("latch::SpinLatch::probe") => {
                    divert(e, site);
                    e.ret(Some(e.int(1, 1)));
                }
                Some("registry::Registry::current_thread") => {
                    divert(e, site);
                    e.ret(Some(e.zero(site.ty())));
                }
                Some("job::HeapJob::into_job_ref") => {
                    let execute = self.executor(target)?;
                    let params = divert(&self.e, site);
                    call(&self.e, execute, &params);
                    self.e.ret(placeholder(&self.e, site.ty()));
                }
                Some("job::StackJob::as_job_ref" | "registry::WorkerThread::current") => {}
                // A task that was never counted.
                Some("latch::CountLatch as rayon_core::latch::Latch::set") if panic == Panic::Passes => skip(e, site),
                Some("scope::Scope::new" | "scope::ScopeFifo::new" | "latch::CountLatch::wait") => {
                    self.give_owner(site)
                }
                Some(name) if SCHEDULER.contains(&name) => skip(e, site),
                _ if target.has_function_attribute("noreturn") => {}
                _ if BOOKKEEPING.contains(&path.as_str()) || fork_at(&path).is_some() => {}
                _ if is_glue(&path) && !target.is_declaration() => {
                    dissolve(target);
                    self.edit(target, panic)?;
                }
                _ => return None,
            }
        }
        Some(())
    }

    /// A scope belongs to the thread that is really running, which need not be a worker.
    fn give_owner(&self, site: Value<'ctx>) {
        let is_it =
            |function: &Value<'ctx>| plain_path(&function.name()) == "rayon_core::registry::WorkerThread::current";
        if let Some(current) = self.module.functions().into_iter().find(is_it) {
            self.e.move_before(site);
            site.set_operand(1, self.e.call(current.function_type(), current, &[], None));
        }
    }

    /// The function that runs a job, from one that refers to the job.
    fn executor(&mut self, refers: Value<'ctx>) -> Option<Value<'ctx>> {
        let mut reached = refers.references().into_iter().flat_map(Value::references);
        let execute = reached.find(|it| !it.is_declaration() && plain_path(&it.name()).ends_with("Job::execute"))?;
        dissolve(execute);
        self.edit(execute, Panic::Passes)?;
        Some(execute)
    }

    /// Runs the second half of a join with the first, so that it is then found as if a thief had run it.
    fn run_both(&mut self, closure: Value<'ctx>, runner: Option<Value<'ctx>>) -> Option<()> {
        let calls = calls_in(closure);
        let find = |name: &str| calls.iter().find(|(_, path)| path.strip_prefix(PREFIX) == Some(name)).map(|it| it.0);
        let (refer, first) = (find("job::StackJob::as_job_ref")?, find("unwind::halt_unwinding")?);
        let (job, execute) = (refer.operand(0), self.executor(callee(refer))?);
        let e = &self.e;
        skip(e, refer);

        let args = [first.arguments(), vec![job]].concat();
        let both = begin(e, Ty::function(first.ty(), &args.iter().map(|arg| arg.ty()).collect::<Vec<_>>()), closure);
        let is_iterators = joins_an_iterator(callee(first));
        match runner.filter(|_| !is_iterators) {
            Some(runner) => as_two_iterations(e, both, [callee(first), execute], runner),
            None => in_turn(e, both, [callee(first), execute], is_iterators),
        }
        first.redirect_call(&self.module.get_context().create_builder(), both.as_function()?, &args);

        // An iterator splits a half that was stolen down to single items.
        for made in
            self.module.functions().into_iter().filter(|it| plain_path(&it.name()) == "rayon_core::FnContext::new")
        {
            made.calls().into_iter().for_each(|site| site.set_operand(0, e.int(1, 0)));
        }
        Some(())
    }
}

/// `both` takes the operands of the first half, and then the one of the second.
fn in_turn<'ctx>(e: &Emitter<'ctx>, both: Value<'ctx>, [first, second]: [Value<'ctx>; 2], is_iterators: bool) {
    let params = both.params();
    let (own, job) = params.split_at(params.len() - 1);
    if is_iterators {
        let (only, usual) = (e.add_block(both), e.add_block(both));
        let marker = e.call_named(SECOND_ONLY, &[], e.int_type(1), None);
        marker.set_attribute(None, "nounwind", 0);
        e.branch(marker, only, usual);
        e.move_to(only);
        call(e, second, job);
        e.unreachable();
        e.move_to(usual);
    }
    let result = call(e, first, own);
    call(e, second, job);
    e.ret(result);
}

fn as_two_iterations<'ctx>(
    e: &Emitter<'ctx>,
    both: Value<'ctx>,
    [first, second]: [Value<'ctx>; 2],
    runner: Value<'ctx>,
) {
    let (ty, start) = (both.function_type().result(), e.current_block());
    let result = e.alloca(if ty.is_void() { e.int_type(8) } else { ty }, 16);
    let shared = [both.params(), vec![result]].concat();
    let env = iterations::pack(e, &shared);
    let iteration = iterations::define(e, both, &shared, |index, shared| {
        let [ref own @ .., job, result] = *shared else { unreachable!("both were added") };
        let iteration = index.as_parameter().expect("it is").0;
        let [left, right, end] = [(); 3].map(|()| e.add_block(iteration));
        e.branch(e.compare_ints(LLVMIntEQ, index, e.int(64, 0)), left, right);
        e.move_to(left);
        call(e, first, own).into_iter().for_each(|value| _ = e.store(result, value, 16));
        e.jump(end);
        e.move_to(right);
        call(e, second, &[job]);
        e.jump(end);
        e.move_to(end);
    });
    e.move_to(start);
    iterations::run(e, e.int(64, 2), iteration, env, runner);
    e.ret((!ty.is_void()).then(|| e.load(ty, result, 16)));
}
