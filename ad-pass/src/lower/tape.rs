//! Pushes and pops. A function keeps the top of each tape in a local, and tells the context only around calls.

use super::aliasing::Region;
use crate::llvm::{Emitter, Value};
use crate::spelling::IN_BOUNDS;
use crate::spelling::scalars::{llvm_type, reinterpret};
use llvm_sys::{LLVMIntPredicate, LLVMOpcode};
use std::mem::offset_of;
use zymase_abi::gpu::WARP;
use zymase_abi::support as abi;
use zymase_core::finish::bounds::{GRANULE, slot_size};
use zymase_core::finish::storage::{Place, ThreadTape};
use zymase_core::ir::Type;

pub const TAPES: u32 = abi::TAPES as u32;
/// A long tape has left the caches, and a kernel with many registers has few warps to hide that. In bytes.
const AHEAD: i64 = 8 * GRANULE * WARP as i64;
const TAPE_SIZE: i64 = size_of::<abi::Tape>() as i64;
/// The offsets of its fields. The first two have [locals](Tape::locals).
const FIELDS: [usize; 3] = [offset_of!(abi::Tape, top), offset_of!(abi::Tape, end), offset_of!(abi::Tape, base)];

pub struct Tape<'ctx> {
    pub number: u32,
    context: Value<'ctx>,
    /// The locals for the top and the end.
    locals: [Value<'ctx>; 2],
    pub on_gpu: Option<ThreadTape>,
    /// It is a light derivative's, and cannot grow.
    is_fixed: bool,
}

pub fn start_on_stack<'ctx>(e: &Emitter<'ctx>, context: Value<'ctx>, number: u32, bytes: i64) {
    let base = e.alloca(e.bytes_type(bytes as u64), 16);
    for (field, pointer) in FIELDS.into_iter().zip([base, offset(e, base, bytes), base]) {
        e.store(offset(e, context, i64::from(number) * TAPE_SIZE + field as i64), pointer, 8);
    }
}

fn offset<'ctx>(e: &Emitter<'ctx>, pointer: Value<'ctx>, bytes: i64) -> Value<'ctx> {
    e.address(e.int_type(8), pointer, e.int(64, bytes as u64 as u128), IN_BOUNDS)
}

impl<'ctx> Tape<'ctx> {
    /// Must be made in the function's first block.
    pub fn new(
        e: &Emitter<'ctx>,
        context: Value<'ctx>,
        number: u32,
        on_gpu: Option<ThreadTape>,
        is_fixed: bool,
    ) -> Self {
        let tape = Tape { number, context, on_gpu, is_fixed, locals: [(); 2].map(|()| e.alloca(e.pointer_type(), 8)) };
        tape.reload(e);
        tape
    }

    fn field(&self, e: &Emitter<'ctx>, index: usize) -> Value<'ctx> {
        offset(e, self.context, i64::from(self.number) * TAPE_SIZE + FIELDS[index] as i64)
    }

    pub fn reload(&self, e: &Emitter<'ctx>) {
        for (index, &local) in self.locals.iter().enumerate() {
            e.store(local, Region::Context.mark(e, e.load(e.pointer_type(), self.field(e, index), 8)), 8);
        }
    }

    pub fn publish(&self, e: &Emitter<'ctx>) {
        Region::Context.mark(e, e.store(self.field(e, 0), self.top(e), 8));
    }

    fn top(&self, e: &Emitter<'ctx>) -> Value<'ctx> {
        e.load(e.pointer_type(), self.locals[0], 8)
    }

    pub fn reserve(&self, e: &Emitter<'ctx>, function: Value<'ctx>, bytes: Value<'ctx>, if_full: Value<'ctx>) {
        let [top, end] = self
            .locals
            .map(|local| e.cast(LLVMOpcode::LLVMPtrToInt, e.load(e.pointer_type(), local, 8), e.int_type(64)));
        let has_room = e.compare_ints(LLVMIntPredicate::LLVMIntUGE, e.binary(LLVMOpcode::LLVMSub, end, top), bytes);
        let (grow, ready) = (e.add_block(function), e.add_block(function));
        e.mark_likely(e.branch(has_room, ready, grow));
        e.move_to(grow);
        if self.is_fixed {
            // Only a wrong bound leads here.
            e.call_named("llvm.trap", &[], e.result_type(&[]), None);
            e.unreachable();
            return e.move_to(ready);
        }
        e.call_named(
            match self.on_gpu {
                None => "zymase_grow_tape",
                Some(ThreadTape { is_bounded: true, .. }) => "zymase_device_overflow_tape",
                Some(ThreadTape { place: Place::Workspace, .. }) => "zymase_device_outgrow_tape",
                Some(_) => "zymase_device_grow_tape",
            },
            &[self.context, e.int(64, self.number.into()), self.top(e), bytes, if_full],
            e.result_type(&[]),
            None,
        );
        self.reload(e);
        e.jump(ready);
        e.move_to(ready);
    }

    pub fn record_size(&self, types: &[Type]) -> i64 {
        let spread = if self.is_interleaved() { WARP as i64 } else { 1 };
        types.iter().map(|&ty| if self.on_gpu.is_some() { spread * slot_size(ty) } else { ty.bytes() }).sum()
    }

    fn is_interleaved(&self) -> bool {
        self.on_gpu.is_some_and(|tape| tape.place == Place::Workspace)
    }

    /// Each word of a value that is interleaved at `place`: its address, and the value's bits below it.
    fn words(e: &Emitter<'ctx>, place: Value<'ctx>, ty: Type) -> impl Iterator<Item = (Value<'ctx>, Value<'ctx>)> {
        let place = e.cast(LLVMOpcode::LLVMAddrSpaceCast, place, e.global_pointer_type());
        let starts = (0..slot_size(ty)).step_by(GRANULE as usize);
        starts.map(move |at| (offset(e, place, WARP as i64 * at), e.int(8 * slot_size(ty) as u32, 8 * at as u128)))
    }

    fn store(&self, e: &Emitter<'ctx>, place: Value<'ctx>, value: Value<'ctx>, ty: Type) {
        if !self.is_interleaved() {
            Region::Tape.mark(e, e.store(place, value, self.align()));
            return;
        }
        let bits = reinterpret(e, value, e.int_type(ty.bits()));
        for (address, below) in Self::words(e, place, ty) {
            let word = e.binary(LLVMOpcode::LLVMLShr, e.cast(LLVMOpcode::LLVMZExt, bits, below.ty()), below);
            Region::Tape.mark(e, e.store(address, e.cast(LLVMOpcode::LLVMTrunc, word, e.int_type(32)), self.align()));
        }
    }

    fn load(&self, e: &Emitter<'ctx>, place: Value<'ctx>, ty: Type) -> Value<'ctx> {
        if !self.is_interleaved() {
            return Region::Tape.mark(e, e.load(llvm_type(e, ty), place, self.align()));
        }
        let words = Self::words(e, place, ty).map(|(address, below)| {
            e.call_named("zymase_device_prefetch", &[e.offset(address, -AHEAD)], e.result_type(&[]), None);
            let word = Region::Tape.mark(e, e.load(e.int_type(32), address, self.align()));
            e.binary(LLVMOpcode::LLVMShl, e.cast(LLVMOpcode::LLVMZExt, word, below.ty()), below)
        });
        let bits = words.reduce(|low, high| e.binary(LLVMOpcode::LLVMOr, low, high)).expect("a value has a word");
        reinterpret(e, e.cast(LLVMOpcode::LLVMTrunc, bits, e.int_type(ty.bits())), llvm_type(e, ty))
    }

    fn align(&self) -> u32 {
        if self.on_gpu.is_some() { GRANULE as u32 } else { 1 }
    }

    /// There must be room.
    pub fn push(&self, e: &Emitter<'ctx>, values: &[Value<'ctx>], types: &[Type]) {
        let mut top = self.top(e);
        for (&value, &ty) in values.iter().zip(types) {
            self.store(e, top, value, ty);
            top = offset(e, top, self.record_size(&[ty]));
        }
        e.store(self.locals[0], top, 8);
    }

    /// There must be room.
    pub fn claim(&self, e: &Emitter<'ctx>, size: Value<'ctx>) -> Value<'ctx> {
        let place = self.top(e);
        e.store(self.locals[0], e.address(e.int_type(8), place, size, 0), 8);
        place
    }

    pub fn pop_bytes(&self, e: &Emitter<'ctx>, size: Value<'ctx>) -> Value<'ctx> {
        let place = e.address(e.int_type(8), self.top(e), e.binary(LLVMOpcode::LLVMSub, e.int(64, 0), size), 0);
        e.store(self.locals[0], place, 8);
        place
    }

    pub fn pop(&self, e: &Emitter<'ctx>, types: &[Type]) -> Vec<Value<'ctx>> {
        let mut place = offset(e, self.top(e), -self.record_size(types));
        e.store(self.locals[0], place, 8);
        let load = |&ty: &Type| {
            let value = self.load(e, place, ty);
            place = offset(e, place, self.record_size(&[ty]));
            value
        };
        types.iter().map(load).collect()
    }
}
