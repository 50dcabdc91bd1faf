//! Twins that turn the recursion behind rayon's iterators into one parallel loop.
//!
//! rayon's *bridge* splits its work, joins two calls of itself, and reduces their results. The twin keeps a queue of
//! such calls. It takes the first, and runs a copy of the bridge that queues both halves, works off the rest of the
//! queue, and then finds their results. Once no call is worth splitting, those that are left run as rounds, each
//! through the bridge itself. Every split and every reduction still happens once, and in rayon's own tree.

use super::edits::{begin, call, callee, calls_in, dissolve, inline};
use super::rayon::{SECOND_ONLY, hands_on};
use super::{LEAF, pair, rounds, runner_for, twin_for};
use crate::llvm::{Emitter, Layout, LlvmError, ModuleExt, Passes, Shape, Ty, Value};
use crate::names::plain_path;
use crate::rules::forks::{Fork, LEAVES, is_bridge};
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::*;

/// Each split is a level of recursion, so there are at most 128 rounds. A round may split further.
const MOST_CALLS: u128 = 255;
/// The bytes for each operand of a queued call.
const SLOT: u64 = 16;
const CACHE_LINE: u64 = 64;
/// How deep the calls may be between a bridge and itself.
const MOST_LEVELS: usize = 12;
const LEAVE: &str = "zymase.leave";

/// The words of a queue.
#[derive(Clone, Copy)]
enum Field {
    Length,
    Capacity,
    /// The first call that has not begun.
    Next,
    /// rayon's least length of a part.
    Least,
    Calls,
    Results,
}

/// Returns the twins, and their bridges.
pub fn add_twins<'ctx>(module: &Module<'ctx>) -> Result<Vec<Value<'ctx>>, LlvmError> {
    let mut kept = Vec::new();
    let is_one =
        |it: &Value<'ctx>| !it.is_declaration() && it.name().contains("bridge_") && is_bridge(&plain_path(&it.name()));
    for function in module.functions().into_iter().filter(is_one).collect::<Vec<_>>() {
        let Some(bridge) = Bridge::new(module, function) else { continue };
        if let Some(twin) = bridge.twin()? {
            pair(function, Fork::Iterator, twin);
            kept.extend([function, twin]);
        }
    }
    let e = Emitter::new(module);
    module.symbol(SECOND_ONLY).into_iter().for_each(|marker| answer(marker.calls(), e.int(1, 0)));
    Ok(kept)
}

fn answer<'ctx>(calls: Vec<Value<'ctx>>, value: Value<'ctx>) {
    for site in calls {
        site.replace_uses(value);
        site.erase();
    }
}

struct Bridge<'m, 'ctx> {
    module: &'m Module<'ctx>,
    e: Emitter<'ctx>,
    function: Value<'ctx>,
    /// 1 if its first operand is the place for its result.
    first: usize,
    result: Ty<'ctx>,
    /// The position of the count of splits that are left. Before it is whether the call was stolen.
    splits: usize,
    /// Then the first operand is a length, and the least length follows `splits`.
    is_indexed: bool,
}

impl<'m, 'ctx> Bridge<'m, 'ctx> {
    fn new(module: &'m Module<'ctx>, function: Value<'ctx>) -> Option<Self> {
        let (params, in_memory) =
            (function.params(), function.params().first().and_then(|_| function.type_attribute(1, "sret")));
        let (first, is_indexed) = (usize::from(in_memory.is_some()), plain_path(&function.name()).ends_with("helper"));
        let widths: &[u32] = if is_indexed { &[64, 1, 64, 64] } else { &[1, 64] };
        let has_width =
            |(param, &width): (&Value<'ctx>, &u32)| matches!(param.ty().shape(), Shape::Int(bits) if bits == width);
        let is_known = params.get(first..first + widths.len())?.iter().zip(widths).all(has_width);
        let fits = params.iter().all(|param| Layout::of(module).size(param.ty()) <= SLOT as i64)
            && in_memory.and_then(|_| function.number_attribute(Some(1), "align")).is_none_or(|it| it <= CACHE_LINE);
        let (result, splits) =
            (in_memory.unwrap_or(function.function_type().result()), first + 1 + usize::from(is_indexed));
        (is_known && fits).then(|| Bridge {
            module,
            e: Emitter::new(module),
            function,
            first,
            result,
            splits,
            is_indexed,
        })
    }

    fn twin(&self) -> Result<Option<Value<'ctx>>, LlvmError> {
        let e = &self.e;
        let declare = |name, params: &[Ty<'ctx>]| {
            let function = e.add_function(name, Ty::function(e.result_type(&[]), params));
            function.inherit_from(self.function);
            function
        };
        let split = declare("zymase.split", &[e.pointer_type(), e.int_type(64)]);
        let work_off = declare("zymase.work_off", &[e.pointer_type()]);
        let runner = self.write_split(split, work_off)?;
        split.set_linkage(LLVMInternalLinkage);
        let Some(runner) = runner else { return Ok(None) };
        self.write_work_off(work_off, split, runner);

        let twin = begin(e, self.function.function_type(), self.function);
        let (params, queue) = (twin.params(), e.alloca(e.bytes_type(8 * (Field::Results as u64 + 1)), 8));
        // Each level halves `splits`, until it is zero.
        let most =
            e.call_named("llvm.umin.i64", &[params[self.splits], e.int(64, MOST_CALLS / 4)], e.int_type(64), None);
        let capacity = e.binary(LLVMAdd, e.binary(LLVMMul, most, e.int(64, 4)), e.int(64, 3));
        let blocks = [self.call_size(), self.result_size()].map(|size| {
            let args = [e.int(64, CACHE_LINE.into()), e.binary(LLVMMul, capacity, e.int(64, size.into()))];
            e.call_named("aligned_alloc", &args, e.pointer_type(), None)
        });
        let (zero, least) = (e.int(64, 0), params[self.splits + usize::from(self.is_indexed)]);
        for (index, value) in [zero, capacity, zero, least, blocks[0], blocks[1]].into_iter().enumerate() {
            e.store(e.address(e.int_type(64), queue, e.int(64, index as u128), 0), value, 8);
        }
        self.enqueue(queue, &params);
        call(e, work_off, &[queue]);
        let result = self.fetch(queue, zero, &params);
        blocks.into_iter().for_each(|block| _ = e.call_named("free", &[block], e.result_type(&[]), None));
        e.ret(result);
        Ok(Some(twin))
    }

    /// `split(queue, index)` makes a queued call with a copy of the bridge. Returns the runner.
    fn write_split(&self, split: Value<'ctx>, work_off: Value<'ctx>) -> Result<Option<Value<'ctx>>, LlvmError> {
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
        let forks = calls_in(split).into_iter().filter_map(|(site, _)| Some((site, twin_for(self.module, site)?)));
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
                e.copy(copy, param, e.int(64, size as u128), arg.alignment(), true);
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

    /// `work_off(queue)` makes all the calls that have not begun.
    fn write_work_off(&self, work_off: Value<'ctx>, split: Value<'ctx>, runner: Value<'ctx>) {
        let (e, queue) = (&self.e, work_off.params()[0]);
        let round = rounds::define(e, self.function, &[], |index, _| {
            let queue = index.as_parameter().expect("it is").0.params()[0];
            // `Next` has been moved to the end.
            let index = e.binary(LLVMSub, e.binary(LLVMSub, self.get(queue, Field::Length), e.int(64, 1)), index);
            self.make_call(queue, index, &self.operands(queue, index)).set_text_attribute(LEAF, "yes");
        });
        round.rename(LEAVES);

        let [entry, top, look, divide, run, end] = [(); 6].map(|()| e.add_block(work_off));
        work_off.set_linkage(LLVMInternalLinkage);
        e.move_to(entry);
        e.jump(top);
        e.move_to(top);
        let [next, length, capacity] = [Field::Next, Field::Length, Field::Capacity].map(|it| self.get(queue, it));
        e.branch(e.compare_ints(LLVMIntULT, next, length), look, end);

        e.move_to(look);
        let args = self.operands(queue, next);
        let has_room = e.compare_ints(LLVMIntULE, e.binary(LLVMAdd, length, e.int(64, 2)), capacity);
        let mut splits = e.binary(LLVMAnd, has_room, e.compare_ints(LLVMIntNE, args[self.splits], e.int(64, 0)));
        if self.is_indexed {
            let half = e.binary(LLVMLShr, args[self.first], e.int(64, 1));
            splits = e.binary(LLVMAnd, splits, e.compare_ints(LLVMIntUGE, half, args[self.splits + 1]));
        }
        e.branch(splits, divide, run);

        e.move_to(divide);
        self.set(queue, Field::Next, e.binary(LLVMAdd, next, e.int(64, 1)));
        call(e, split, &[queue, next]);
        e.jump(top);

        e.move_to(run);
        self.set(queue, Field::Next, length);
        rounds::run(e, e.binary(LLVMSub, length, next), round, queue, runner);
        e.jump(end);
        e.move_to(end);
        e.ret(None);
    }

    fn place(&self, queue: Value<'ctx>, field: Field) -> Value<'ctx> {
        self.e.address(self.e.int_type(64), queue, self.e.int(64, field as u128), 0)
    }

    fn get(&self, queue: Value<'ctx>, field: Field) -> Value<'ctx> {
        let is_pointer = matches!(field, Field::Calls | Field::Results);
        self.e.load(if is_pointer { self.e.pointer_type() } else { self.e.int_type(64) }, self.place(queue, field), 8)
    }

    fn set(&self, queue: Value<'ctx>, field: Field, value: Value<'ctx>) {
        self.e.store(self.place(queue, field), value, 8);
    }

    fn call_size(&self) -> u64 {
        (SLOT * self.function.params().len() as u64).next_multiple_of(CACHE_LINE)
    }

    fn result_size(&self) -> u64 {
        let size = if self.result.is_void() { 0 } else { Layout::of(self.module).size(self.result) as u64 };
        size.max(1).next_multiple_of(CACHE_LINE)
    }

    fn operand_place(&self, queue: Value<'ctx>, index: Value<'ctx>, position: usize) -> Value<'ctx> {
        let e = &self.e;
        let call = e.address(e.bytes_type(self.call_size()), self.get(queue, Field::Calls), index, 0);
        e.address(e.bytes_type(SLOT), call, e.int(64, position as u128), 0)
    }

    fn result_place(&self, queue: Value<'ctx>, index: Value<'ctx>) -> Value<'ctx> {
        self.e.address(self.e.bytes_type(self.result_size()), self.get(queue, Field::Results), index, 0)
    }

    fn enqueue(&self, queue: Value<'ctx>, operands: &[Value<'ctx>]) {
        let (e, index) = (&self.e, self.get(queue, Field::Length));
        for (position, &operand) in operands.iter().enumerate().skip(self.first) {
            e.store(self.operand_place(queue, index, position), operand, 8);
        }
        self.set(queue, Field::Length, e.binary(LLVMAdd, index, e.int(64, 1)));
    }

    fn operands(&self, queue: Value<'ctx>, index: Value<'ctx>) -> Vec<Value<'ctx>> {
        let operand = |(position, param): (usize, Value<'ctx>)| match position {
            _ if position < self.first => self.result_place(queue, index),
            _ if self.is_indexed && position == self.splits + 1 => self.get(queue, Field::Least),
            _ => self.e.load(param.ty(), self.operand_place(queue, index, position), 8),
        };
        self.function.params().into_iter().enumerate().map(operand).collect()
    }

    fn make_call(&self, queue: Value<'ctx>, index: Value<'ctx>, args: &[Value<'ctx>]) -> Value<'ctx> {
        let site = self.e.call(self.function.function_type(), self.function, args, None);
        site.adopt_convention(self.function);
        if !site.ty().is_void() {
            self.e.store(self.result_place(queue, index), site, 8);
        }
        site
    }

    /// Hands a queued call's result to a call with these operands.
    fn fetch(&self, queue: Value<'ctx>, index: Value<'ctx>, operands: &[Value<'ctx>]) -> Option<Value<'ctx>> {
        let (e, place) = (&self.e, self.result_place(queue, index));
        if self.first == 1 {
            e.copy(operands[0], place, e.int(64, Layout::of(self.module).size(self.result) as u128), 1, true);
            return None;
        }
        (!self.result.is_void()).then(|| e.load(self.result, place, 8))
    }
}

pub fn is_bridges_closure(path: &str) -> bool {
    path.strip_suffix("::{{closure}}").is_some_and(is_bridge)
}
