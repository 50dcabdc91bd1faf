//! The copy of a bridge that queues both halves, has the queue worked off, and then fetches their results.

use super::queue::Field;
use super::{Bridge, answer};
use crate::libraries::common::edits::{begin, call, callee, calls_in, dissolve};
use crate::libraries::common::forks::{model_for, runner_for};
use crate::libraries::rayon::names::{SECOND_ONLY, hands_on, is_bridges_closure};
use crate::libraries::rust_std::scoped::is_detached;
use crate::llvm::{Layout, LlvmError, ModuleExt, Overlap, Passes, Ty, Value, inline};
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::{LLVMAdd, LLVMAlloca};

/// How deep the calls may be between a bridge and itself.
const MOST_LEVELS: usize = 12;
const LEAVE: &str = "zymase.leave";

impl<'ctx> Bridge<'_, 'ctx> {
    /// `split(queue, index)` makes a queued call with a copy of the bridge. Returns the runner.
    pub(super) fn write_split(
        &self,
        split: Value<'ctx>,
        work_off: Value<'ctx>,
    ) -> Result<Option<Value<'ctx>>, LlvmError> {
        let (e, queue, index) = (&self.e, split.params()[0], split.params()[1]);
        e.move_to(e.add_block(split));
        let mut args = self.operands(queue, index);
        // This call is known to split, and so LLVM drops the code for one that does not.
        args[self.splits - 1] = e.int(1, 0);
        args[self.splits] = e.call_named("llvm.umax.i64", &[args[self.splits], e.int(64, 1)], e.int_type(64), None);
        if self.is_indexed {
            args[self.splits + 1] = e.int(64, 0);
        }
        let site = self.make_call(queue, index, &args);
        e.ret(None);
        inline(self.module, vec![site])?;
        let is_join = |path: &str| path == "rayon_core::join::join_context";
        inline(self.module, calls_in(split).into_iter().filter(|it| is_join(&it.1)).map(|it| it.0).collect())?;
        let forks = calls_in(split)
            .into_iter()
            .filter_map(|(site, _)| Some((site, model_for(self.module, site, is_detached)?)));
        let [(fork, join)] = forks.collect::<Vec<_>>()[..] else { return Ok(None) };
        let Some(runner) = runner_for(self.module, callee(fork)) else { return Ok(None) };

        // The closures only pass their captures on, so copies of them can be run for each half's operands.
        let types: Vec<_> =
            fork.arguments().into_iter().map(Value::ty).chain([e.pointer_type(), e.int_type(64)]).collect();
        let mut passes = Vec::new();
        for half in [Some(0), Some(1), None] {
            let Some(pass) = self.pass_over(join, &types, half)? else { return Ok(None) };
            passes.push(pass);
        }
        let whole = begin(e, Ty::function(fork.ty(), &types[..types.len() - 1]), self.function);
        let mut params = whole.params();
        let queue = params.pop().expect("it is the last");
        let left = self.get(queue, Field::Length);
        for &pass in &passes[..2] {
            let copy = |(&param, arg): (&Value<'ctx>, Value<'ctx>)| {
                if arg.opcode() != Some(LLVMAlloca) {
                    return param;
                }
                let (copy, size) = (
                    e.alloca(arg.allocated_type(), arg.alignment()),
                    Layout::of(self.module).size(arg.allocated_type()),
                );
                e.copy(copy, param, e.int(64, size as u128), arg.alignment(), Overlap::Never);
                copy
            };
            call(e, pass, &params.iter().zip(fork.arguments()).map(copy).chain([queue, left]).collect::<Vec<_>>());
        }
        call(e, work_off, &[queue]);
        e.ret(call(e, passes[2], &[&params[..], &[queue, left]].concat()));
        passes.into_iter().for_each(dissolve);
        let args = [fork.arguments(), vec![split.params()[0]]].concat();
        fork.redirect_call(&self.module.get_context().create_builder(), whole.as_function().expect("it is"), &args);
        self.module.transform(c"always-inline")?;

        // Queued operands point to locals of the first two passes.
        calls_in(split).into_iter().filter(|it| it.1.starts_with("llvm.lifetime")).for_each(|it| it.0.erase());
        Ok(Some(runner))
    }

    /// A copy of a join that also takes a queue and the place there of its first half. It queues the call of one
    /// `half` and stops, or else fetches the results of both.
    fn pass_over(
        &self,
        join: Value<'ctx>,
        types: &[Ty<'ctx>],
        half: Option<u128>,
    ) -> Result<Option<Value<'ctx>>, LlvmError> {
        let (e, result) =
            (&self.e, if half.is_some() { self.e.result_type(&[]) } else { join.function_type().result() });
        let pass = e.add_function("zymase.pass", Ty::function(result, types));
        pass.inherit_from(self.function);
        e.move_to(e.add_block(pass));
        let params = pass.params();
        let (own, extra) = params.split_at(params.len() - 2);
        e.ret(call(e, join, own).filter(|_| half.is_none()));
        for _ in 0..MOST_LEVELS {
            let is_between = |(site, path): &(Value<'ctx>, String)| {
                callee(*site) == join || hands_on(path) || is_bridges_closure(path)
            };
            if !inline(self.module, calls_in(pass).into_iter().filter(is_between).map(|it| it.0).collect())? {
                break;
            }
        }
        let markers = calls_in(pass).into_iter().filter(|it| it.1 == SECOND_ONLY).map(|it| it.0);
        answer(markers.collect(), e.int(1, (half == Some(1)).into()));
        Passes::default().run(self.module, Some(pass), c"sccp,unreachableblockelim")?;

        let code = pass.entry_block().reach(|_| false).into_iter().flat_map(|block| block.instructions());
        let halves: Vec<_> = code.filter(|it| it.callee() == Some(self.function)).collect();
        let is_known = halves.len() == if half == Some(1) { 1 } else { 2 };
        for (index, &site) in halves.iter().enumerate().filter(|_| is_known) {
            let args = [&site.arguments()[..], extra].concat();
            let stand_in = begin(e, Ty::function(site.ty(), &args.iter().map(|it| it.ty()).collect::<Vec<_>>()), pass);
            let params = stand_in.params();
            let [ref operands @ .., queue, left] = params[..] else { unreachable!("two were added") };
            if half.is_some() {
                self.enqueue(queue, operands);
                e.call_named(LEAVE, &[], e.result_type(&[]), None).set_attribute(None, "nounwind", 0);
                e.unreachable();
            } else {
                e.ret(self.fetch(queue, e.binary(LLVMAdd, left, e.int(64, index as u128)), operands));
            }
            site.redirect_call(
                &self.module.get_context().create_builder(),
                stand_in.as_function().expect("it is"),
                &args,
            );
        }
        self.module.transform(c"always-inline")?;
        for (marker, _) in calls_in(pass).into_iter().filter(|it| it.1 == LEAVE) {
            let block = marker.block();
            [block.terminator(), marker].into_iter().for_each(Value::erase);
            e.move_to(block);
            e.ret(None);
        }
        pass.set_linkage(LLVMInternalLinkage);
        Ok(is_known.then_some(pass))
    }
}
