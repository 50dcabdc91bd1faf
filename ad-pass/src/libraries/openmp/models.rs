//! The models of OpenMP's parallel regions.
//!
//! A region's value may depend on the size of its team, so a model keeps the team. It runs the region one
//! [phase](super::phases) at a time, for each thread, with `support/openmp.rs` in place of the runtime.

use super::phases::{self, OPENMP_PREFIX, routine};
use crate::libraries::common::edits::{begin, call, callee, calls_in};
use crate::libraries::common::forks::{ForkModel, pair};
use crate::llvm::{Emitter, LlvmError, ModuleExt, Ty, Value, inline, link_library};
use crate::spelling::marks::Flag;
use crate::support;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::{LLVMAvailableExternallyLinkage, LLVMExternalLinkage, LLVMInternalLinkage};
use rustc_hash::FxHashSet;
use zymase_core::ir::Fork;

pub const FORK_CALL: &str = "__kmpc_fork_call";
/// Our own function that forks one region.
pub const OPENMP_FORK: &str = "zymase.openmp.fork";

/// The operands of `__kmpc_fork_call` before the region's own: a place, their number, and the region's function.
const FORK_OPERANDS: usize = 3;
/// Those of a region's function: the addresses of two numbers of its thread.
const REGION_OPERANDS: usize = 2;

/// The size of the library's `Member`.
const MEMBER_SIZE: u64 = zymase_abi::models::team_member::SIZE as u64;

/// How deep the calls may be between a region and its worksharing.
const MOST_CALLS: usize = 16;

/// Returns the models.
pub fn add_models<'ctx>(module: &Module<'ctx>) -> Result<Vec<Value<'ctx>>, LlvmError> {
    let calls_of = |name| module.symbol(name).into_iter().flat_map(Value::calls).collect::<Vec<_>>();
    let mut bodies: Vec<_> = calls_of(FORK_CALL).into_iter().filter_map(region_of).collect();
    let mut seen = FxHashSet::default();
    bodies.retain(|&body| seen.insert(body));
    if bodies.is_empty() && calls_of("__kmpc_barrier").is_empty() {
        return Ok(Vec::new());
    }
    let own: FxHashSet<_> = module.functions().into_iter().filter(|it| !it.is_declaration()).collect();
    link_library(module, support::OPENMP)?;
    // Nothing in it unwinds, and a program in C does not have Rust's personality.
    module
        .functions()
        .into_iter()
        .filter(|it| !own.contains(it) && !it.is_declaration())
        .for_each(Value::remove_personality);
    let e = &Emitter::new(module);
    let regions: Vec<_> = bodies.into_iter().map(|body| Region::take(module, e, body)).collect();

    let mut models = Vec::new();
    for region in regions {
        let Some(driver) = phases::drive(module, region.for_one_thread(module, e)?)? else { continue };
        // What clang makes of `if (false)`.
        for alone in region.declaration.calls() {
            let args = [&[e.int(64, 1)], &alone.arguments()[REGION_OPERANDS..]].concat();
            alone.redirect_call(&module.get_context().create_builder(), driver.as_function().expect("it is"), &args);
        }
        let model = begin(e, region.fork.function_type(), driver);
        let mut args = model.params();
        args[0] = call(e, routine(module, "team_size"), &args[..1]).expect("it has a result");
        e.ret(call(e, driver, &args));
        model.remove_attribute("alwaysinline");
        let synchronises = Flag::Synchronises.is_on(driver);
        pair(region.fork, ForkModel { fork: Fork::Team { synchronises }, function: model });
        models.push(model);
    }
    for barrier in calls_of("__kmpc_barrier") {
        e.move_before(barrier);
        call(e, routine(module, "check_alone"), &[]);
    }
    let is_ours = |function: &Value<'_>| function.name().starts_with(OPENMP_PREFIX) && !function.is_declaration();
    module.functions().into_iter().filter(is_ours).for_each(|function| function.set_linkage(LLVMInternalLinkage));
    module.transform(c"globaldce")?;
    Ok(models)
}

/// The function that a fork runs, if the program has it too.
fn region_of(fork: Value<'_>) -> Option<Value<'_>> {
    let args = fork.arguments();
    let body = args.get(FORK_OPERANDS - 1).copied().filter(|it| it.is_function() && !it.is_declaration())?;
    let (params, given) = (body.params(), args[FORK_OPERANDS..].iter().map(|arg| arg.ty()));
    let fits = params.get(REGION_OPERANDS..)?.iter().map(|param| param.ty()).eq(given);
    (fits && body.linkage() == LLVMAvailableExternallyLinkage).then_some(body)
}

struct Region<'ctx> {
    body: Value<'ctx>,
    /// The program's own copy of `body`.
    declaration: Value<'ctx>,
    /// Forks that, given a place and the region's operands.
    fork: Value<'ctx>,
}

impl<'ctx> Region<'ctx> {
    fn take(module: &Module<'ctx>, e: &Emitter<'ctx>, body: Value<'ctx>) -> Self {
        let sites: Vec<_> =
            body.users().filter(|user| user.callee().is_some_and(|it| it.name() == FORK_CALL)).collect();
        let name = body.name();
        body.replace_by_declaration();
        body.set_linkage(LLVMExternalLinkage);
        body.rename("zymase.region");
        let own = |site: Value<'ctx>| [&site.arguments()[..1], &site.arguments()[FORK_OPERANDS..]].concat();
        let types: Vec<_> = own(sites[0]).into_iter().map(Value::ty).collect();
        let fork = e.add_function(OPENMP_FORK, Ty::function(e.result_type(&[]), &types));
        e.move_to(e.add_block(fork));
        let positions = [0].into_iter().chain(FORK_OPERANDS..);
        e.repeat(sites[0], &positions.zip(fork.params()).collect::<Vec<_>>(), None);
        e.ret(None);
        for site in sites {
            site.redirect_call(&module.get_context().create_builder(), fork.as_function().expect("it is"), &own(site));
        }
        Region { body, declaration: module.symbol(&name).expect("it was declared"), fork }
    }

    /// A function of [`phases::OPERANDS`] and the region's own, with all that bears on the team inlined.
    fn for_one_thread(&self, module: &Module<'ctx>, e: &Emitter<'ctx>) -> Result<Value<'ctx>, LlvmError> {
        let own = self.body.params().into_iter().skip(REGION_OPERANDS).map(Value::ty);
        let types: Vec<_> = phases::operand_types(e).into_iter().chain(own).collect();
        let thread = e.add_function("zymase.thread", Ty::function(e.result_type(&[]), &types));
        thread.inherit_from(self.body);
        let (params, entry, start) = (thread.params(), e.add_block(thread), e.add_block(thread));
        e.move_to(entry);
        let (member, number) = (e.alloca(e.bytes_type(MEMBER_SIZE), 8), e.alloca(e.int_type(32), 4));
        e.jump(start);

        e.move_to(start);
        for (index, &field) in params[..phases::MEMBER_FIELDS].iter().enumerate() {
            e.store(e.address(e.int_type(64), member, e.int(64, index as u128), 0), field, 8);
        }
        // Only `critical` still uses the runtime's number for the thread, and its phase runs on the one that forked.
        let real = e.call_named("__kmpc_global_thread_num", &[e.zero(e.pointer_type())], e.int_type(32), None);
        ["nounwind", "willreturn", "memory"].into_iter().for_each(|attribute| real.set_attribute(None, attribute, 0));
        e.store(number, real, 4);
        call(e, self.body, &[&[number; REGION_OPERANDS], &params[phases::OPERANDS..]].concat());
        e.ret(None);

        for _ in 0..MOST_CALLS {
            let bears = |function| function == self.body || bears_on_team(function, &mut FxHashSet::default());
            let calls = calls_in(thread).into_iter().map(|(site, _)| site);
            if !inline(module, calls.filter(|&site| !is_fork(callee(site)) && bears(callee(site))).collect())? {
                break;
            }
        }
        self.body.set_linkage(LLVMInternalLinkage);

        for (site, name) in calls_in(thread) {
            let args = [vec![member], site.arguments()].concat();
            let ty = Ty::function(site.ty(), &args.iter().map(|arg| arg.ty()).collect::<Vec<_>>());
            let stand_in = module.symbol(&format!("{OPENMP_PREFIX}{name}")).filter(|it| it.function_type() == ty);
            if let Some(stand_in) = stand_in.and_then(Value::as_function) {
                site.redirect_call(&module.get_context().create_builder(), stand_in, &args);
            } else if is_fork(callee(site)) {
                e.move_before(site);
                call(e, routine(module, "nest"), &args[..2]);
            }
        }
        let stand_ins = calls_in(thread).into_iter().filter(|(_, name)| name.starts_with(OPENMP_PREFIX));
        inline(module, stand_ins.map(|(site, _)| site).collect())?;
        Ok(thread)
    }
}

fn is_fork(function: Value<'_>) -> bool {
    function.name().starts_with(OPENMP_FORK)
}

fn bears_on_team<'ctx>(function: Value<'ctx>, seen: &mut FxHashSet<Value<'ctx>>) -> bool {
    let name = function.name();
    is_fork(function)
        || name.starts_with("__kmpc_")
        || ["omp_get_thread_num", "omp_get_num_threads", "omp_in_parallel"].contains(&name.as_str())
        || (!name.starts_with("zymase")
            && seen.insert(function)
            && function.instructions().filter_map(Value::callee).any(|it| it.is_function() && bears_on_team(it, seen)))
}
