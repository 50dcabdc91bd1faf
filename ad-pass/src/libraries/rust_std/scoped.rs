//! The models of `std::thread::scope` and of its threads, which run where they are spawned.

use super::panics::{Panic, change_catches};
use crate::libraries::common::edits::{call, callee, calls_in, dissolve, divert, skip};
use crate::libraries::common::forks::{ForkModel, ForkSite};
use crate::llvm::names::plain_path;
use crate::llvm::{Emitter, Layout, ModuleExt, Shape, Ty, Value};
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::{LLVMAlloca, LLVMGetElementPtr, LLVMIntToPtr, LLVMStore};
use zymase_core::ir::Fork;

/// std's `ThreadInit` is a handle and a boxed closure.
const INIT_SIZE: u128 = 24;
const INIT_CLOSURE: i64 = 8;
const INIT_VTABLE: i64 = 16;

/// Starts a thread that does nothing.
pub const IDLE_THREAD: &str = "zymase.idle_thread";

pub fn make_model<'ctx>(ForkSite { module, fork, body, is_glue, .. }: ForkSite<'_, 'ctx>) -> Option<ForkModel<'ctx>> {
    match fork {
        Fork::ThreadScope => change_catches(&Emitter::new(module), body, Panic::IsHeld),
        _ => run_on_the_spot(module, body, is_glue)?,
    }
    Some(ForkModel { fork, function: body })
}

/// The operands of `spawn_unchecked` that say whether to skip the hooks, and which scope the thread is of.
fn hooks_and_scope<'ctx>(operands: &[Value<'ctx>]) -> Option<[Value<'ctx>; 2]> {
    let flag = operands.iter().position(|operand| matches!(operand.ty().shape(), Shape::Int(1)))?;
    Some([operands[flag], operands.get(flag + 1).copied().filter(|scope| scope.ty().is_pointer())?])
}

/// A thread of no scope may never end.
pub fn is_detached(fork: Fork, call: Value<'_>) -> bool {
    fork == Fork::Thread && hooks_and_scope(&call.arguments()).is_none_or(|[_, scope]| scope.is_constant())
}

fn run_on_the_spot<'ctx>(module: &Module<'ctx>, body: Value<'ctx>, is_glue: fn(&str) -> bool) -> Option<()> {
    let e = &Emitter::new(module);
    let named = |path: &str| module.functions().into_iter().find(|it| plain_path(&it.name()) == path);
    let [no_hooks, scope] = hooks_and_scope(&body.params())?;
    let (start, _) = calls_in(body).into_iter().find(|(_, path)| path == "std::sys::thread::unix::Thread::new")?;
    let (pointer, size) = (e.pointer_type(), e.int_type(64));
    let start_type = Ty::function(Ty::structure(&[size, pointer]), &[size, pointer]);
    let vtable = closure_vtable(Layout::of(module), body).filter(|_| start.function_type() == start_type)?;
    let run = vtable.operands().last().filter(|run| run.is_function() && !run.is_declaration())?;
    let (allocate, free) = (named("__rustc::__rust_alloc")?, named("__rustc::__rust_dealloc")?);
    let idle = idle_thread(module, e, callee(start), allocate)?;

    let_panics_pass(e, run, is_glue);
    // The hooks would change this thread's state.
    no_hooks.replace_uses(e.int(1, 1));
    let hooks = named("std::thread::spawnhook::ChildSpawnHooks::run");
    hooks.into_iter().flat_map(Value::calls).for_each(|site| skip(e, site));
    // The scope has nothing to wait for, so it gets its reference back at once.
    scope.replace_uses(e.zero(scope.ty()));
    e.move_before(body.instructions().find(|it| it.opcode() != Some(LLVMAlloca))?);
    e.count_down(scope);

    let params = divert(e, start);
    let field = |ty, base, offset| e.load(ty, e.offset(base, offset), 8);
    let [handle, closure, table] = [0, INIT_CLOSURE, INIT_VTABLE].map(|offset| field(pointer, params[1], offset));
    call(e, free, &[params[1], e.int(64, INIT_SIZE), e.int(64, 8)]);
    call(e, run, &[closure]);
    call(e, free, &[closure, field(size, table, 8), field(size, table, 16)]);
    // An error would share its place in the result with the pointer to the thread's value, and blur that.
    e.ret(Some(e.insert(call(e, idle, &[params[0], handle])?, 0, e.int(64, 0))));
    Some(())
}

/// The contents of the vtable that goes into a `ThreadInit`, if that has the layout that we know.
fn closure_vtable<'ctx>(layout: Layout<'ctx>, body: Value<'ctx>) -> Option<Value<'ctx>> {
    let is_in_init = |store: &Value<'ctx>| {
        let (mut address, mut offset) = (store.operand(1), 0);
        while address.opcode() == Some(LLVMGetElementPtr) {
            (address, offset) = (address.operand(0), offset + address.operand(1).as_int().unwrap_or(1 << 20));
        }
        let is_init = address.opcode() == Some(LLVMAlloca) && layout.size(address.allocated_type()) == INIT_SIZE as i64;
        is_init && offset == INIT_VTABLE
    };
    let stores = body.instructions().filter(|it| it.opcode() == Some(LLVMStore) && it.operand(0).is_variable());
    stores.filter(is_in_init).find_map(|store| store.operand(0).initializer())
}

fn let_panics_pass<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>, is_glue: fn(&str) -> bool) {
    dissolve(function);
    change_catches(e, function, Panic::Passes);
    let glue = calls_in(function).into_iter().filter(|(site, path)| is_glue(path) && !callee(*site).is_declaration());
    glue.for_each(|(site, _)| let_panics_pass(e, callee(site), is_glue));
}

/// A function from a stack size and a handle to a real thread, for the caller to join or detach.
fn idle_thread<'ctx>(
    module: &Module<'ctx>,
    e: &Emitter<'ctx>,
    start: Value<'ctx>,
    allocate: Value<'ctx>,
) -> Option<Value<'ctx>> {
    if let Some(known) = module.symbol(IDLE_THREAD) {
        return Some(known);
    }
    let pointer = e.pointer_type();
    let nothing = e.add_function("zymase.nothing", Ty::function(e.result_type(&[]), &[pointer]));
    e.move_to(e.add_block(nothing));
    e.ret(None);

    let idle = e.add_function(IDLE_THREAD, start.function_type());
    e.move_to(e.add_block(idle));
    [nothing, idle].into_iter().for_each(|function| function.set_linkage(LLVMInternalLinkage));
    let one = e.cast(LLVMIntToPtr, e.int(64, 1), pointer);
    // No drop, no size, an alignment of one, and `call_once`.
    let vtable = e.table(&[e.zero(pointer), e.zero(pointer), one, nothing]);
    let init = call(e, allocate, &[e.int(64, INIT_SIZE), e.int(64, 8)])?;
    for (offset, value) in [(0, idle.params()[1]), (INIT_CLOSURE, one), (INIT_VTABLE, vtable)] {
        e.store(e.offset(init, offset), value, 8);
    }
    let result = call(e, start, &[idle.params()[0], init])?;
    let (started, failed) = (e.add_block(idle), e.add_block(idle));
    e.branch(e.compare_ints(LLVMIntEQ, e.extract(result, 0), e.int(64, 0)), started, failed);
    e.move_to(failed);
    e.call_named("abort", &[], e.result_type(&[]), None);
    e.unreachable();
    e.move_to(started);
    e.ret(Some(result));
    Some(idle)
}
