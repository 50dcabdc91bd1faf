//! Models that turn the recursion behind rayon's iterators into one parallel loop.
//!
//! rayon's *bridge* splits its work, joins two calls of itself, and reduces their results. The model keeps a queue
//! of such calls. It takes the first, and runs a copy of the bridge that queues both halves, works off the rest of the
//! queue, and then finds their results. Once no call is worth splitting, those that are left run as iterations, each
//! through the bridge itself. Every split and every reduction still happens once, and in rayon's own tree.

mod queue;
mod split;

use super::names::{IN_BRIDGES, SECOND_ONLY, is_bridge};
use crate::libraries::common::edits::{begin, call};
use crate::libraries::common::forks::{ForkModel, pair};
use crate::libraries::common::iterations;
use crate::llvm::names::plain_path;
use crate::llvm::{Emitter, Layout, LlvmError, ModuleExt, Shape, Ty, Value};
use crate::spelling::marks::{Flag, Made};
use inkwell::module::Module;
use llvm_sys::LLVMIntPredicate::*;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::*;
use queue::{CACHE_LINE, Field, SLOT};
use zymase_core::ir::Fork;

/// Each split is a level of recursion, so there are at most 128 iterations. An iteration may split further.
const MOST_CALLS: u128 = 255;

/// Returns the models, and their bridges.
pub fn add_models<'ctx>(module: &Module<'ctx>) -> Result<Vec<Value<'ctx>>, LlvmError> {
    let mut kept = Vec::new();
    let is_one =
        |it: &Value<'ctx>| !it.is_declaration() && it.name().contains(IN_BRIDGES) && is_bridge(&plain_path(&it.name()));
    for function in module.functions().into_iter().filter(is_one).collect::<Vec<_>>() {
        let Some(bridge) = Bridge::new(module, function) else { continue };
        if let Some(model) = bridge.model()? {
            pair(function, ForkModel { fork: Fork::Iterator, function: model });
            kept.extend([function, model]);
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
        let (params, in_memory) = (function.params(), function.result_in_memory());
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

    fn model(&self) -> Result<Option<Value<'ctx>>, LlvmError> {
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

        let model = begin(e, self.function.function_type(), self.function);
        let (params, queue) = (model.params(), e.alloca(e.bytes_type(8 * (Field::Results as u64 + 1)), 8));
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
        Ok(Some(model))
    }

    /// `work_off(queue)` makes all the calls that have not begun.
    fn write_work_off(&self, work_off: Value<'ctx>, split: Value<'ctx>, runner: Value<'ctx>) {
        let (e, queue) = (&self.e, work_off.params()[0]);
        let iteration = iterations::define(e, self.function, &[], |index, _| {
            let queue = index.as_parameter().expect("it is").0.params()[0];
            // `Next` has been moved to the end.
            let index = e.binary(LLVMSub, e.binary(LLVMSub, self.get(queue, Field::Length), e.int(64, 1)), index);
            Flag::Leaf.set(self.make_call(queue, index, &self.operands(queue, index)));
        });
        iteration.rename(&Made::Leaves.name(""));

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
        iterations::run(e, e.binary(LLVMSub, length, next), iteration, queue, runner);
        e.jump(end);
        e.move_to(end);
        e.ret(None);
    }
}
