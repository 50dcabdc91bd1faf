//! The queue of a bridge's calls: their operands, and the places for their results.

use super::Bridge;
use crate::llvm::{Layout, Overlap, Value};
use llvm_sys::LLVMOpcode::LLVMAdd;

/// The bytes for each operand of a queued call.
pub const SLOT: u64 = 16;
pub const CACHE_LINE: u64 = 64;

/// The words of a queue.
#[derive(Clone, Copy)]
pub enum Field {
    Length,
    Capacity,
    /// The first call that has not begun.
    Next,
    /// rayon's least length of a part.
    Least,
    Calls,
    Results,
}

impl<'ctx> Bridge<'_, 'ctx> {
    fn place(&self, queue: Value<'ctx>, field: Field) -> Value<'ctx> {
        self.e.address(self.e.int_type(64), queue, self.e.int(64, field as u128), 0)
    }

    pub(super) fn get(&self, queue: Value<'ctx>, field: Field) -> Value<'ctx> {
        let is_pointer = matches!(field, Field::Calls | Field::Results);
        self.e.load(if is_pointer { self.e.pointer_type() } else { self.e.int_type(64) }, self.place(queue, field), 8)
    }

    pub(super) fn set(&self, queue: Value<'ctx>, field: Field, value: Value<'ctx>) {
        self.e.store(self.place(queue, field), value, 8);
    }

    pub(super) fn call_size(&self) -> u64 {
        (SLOT * self.function.params().len() as u64).next_multiple_of(CACHE_LINE)
    }

    pub(super) fn result_size(&self) -> u64 {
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

    pub(super) fn enqueue(&self, queue: Value<'ctx>, operands: &[Value<'ctx>]) {
        let (e, index) = (&self.e, self.get(queue, Field::Length));
        for (position, &operand) in operands.iter().enumerate().skip(self.first) {
            e.store(self.operand_place(queue, index, position), operand, 8);
        }
        self.set(queue, Field::Length, e.binary(LLVMAdd, index, e.int(64, 1)));
    }

    pub(super) fn operands(&self, queue: Value<'ctx>, index: Value<'ctx>) -> Vec<Value<'ctx>> {
        let operand = |(position, param): (usize, Value<'ctx>)| match position {
            _ if position < self.first => self.result_place(queue, index),
            _ if self.is_indexed && position == self.splits + 1 => self.get(queue, Field::Least),
            _ => self.e.load(param.ty(), self.operand_place(queue, index, position), 8),
        };
        self.function.params().into_iter().enumerate().map(operand).collect()
    }

    pub(super) fn make_call(&self, queue: Value<'ctx>, index: Value<'ctx>, args: &[Value<'ctx>]) -> Value<'ctx> {
        let site = self.e.call(self.function.function_type(), self.function, args, None);
        site.adopt_convention(self.function);
        if !site.ty().is_void() {
            self.e.store(self.result_place(queue, index), site, 8);
        }
        site
    }

    /// Hands a queued call's result to a call with these operands.
    pub(super) fn fetch(
        &self,
        queue: Value<'ctx>,
        index: Value<'ctx>,
        operands: &[Value<'ctx>],
    ) -> Option<Value<'ctx>> {
        let (e, place) = (&self.e, self.result_place(queue, index));
        if self.first == 1 {
            e.copy(operands[0], place, e.int(64, Layout::of(self.module).size(self.result) as u128), 1, Overlap::Never);
            return None;
        }
        (!self.result.is_void()).then(|| e.load(self.result, place, 8))
    }
}
