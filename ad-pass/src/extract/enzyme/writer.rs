//! Writing the small functions that stand between Enzyme's calls and requests.

use crate::extract::program::copy_target_attributes;
use crate::llvm::{Emitter, Layout, Ty, Value};
use crate::spelling::marks::Made;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use llvm_sys::LLVMOpcode::*;

pub struct Writer<'ctx> {
    pub e: Emitter<'ctx>,
    pub layout: Layout<'ctx>,
    pub function: Value<'ctx>,
}

impl<'ctx> Writer<'ctx> {
    /// Starts a local function that is compiled as `like` is.
    pub fn start(module: &Module<'ctx>, name: &str, ty: Ty<'ctx>, like: Value<'ctx>) -> Self {
        let e = Emitter::new(module);
        let function = e.add_function(&Made::ForEnzyme.name(name), ty);
        function.set_linkage(LLVMInternalLinkage);
        like.as_function()
            .zip(function.as_function())
            .into_iter()
            .for_each(|(from, to)| copy_target_attributes(from, to));
        e.move_to(e.add_block(function));
        Writer { e, layout: Layout::of(module), function }
    }

    pub fn size(&self, bytes: i64) -> Value<'ctx> {
        self.e.int(64, bytes as u64 as u128)
    }

    pub fn at(&self, base: Value<'ctx>, offset: i64) -> Value<'ctx> {
        if offset == 0 { base } else { self.e.offset(base, offset) }
    }

    /// Memory in a record is aligned for scalars, but not for vectors or for the caller's wishes.
    fn alignment(&self, ty: Ty<'ctx>) -> u32 {
        if ty.is_floating() || ty.is_pointer() { self.layout.size(ty).min(8) as u32 } else { 1 }
    }

    pub fn load(&self, ty: Ty<'ctx>, base: Value<'ctx>, offset: i64) -> Value<'ctx> {
        self.e.load(ty, self.at(base, offset), self.alignment(ty))
    }

    pub fn store(&self, base: Value<'ctx>, offset: i64, value: Value<'ctx>) {
        self.e.store(self.at(base, offset), value, self.alignment(value.ty()));
    }

    /// Room for a value, however it is aligned and whichever registers it is loaded into.
    pub fn local(&self, ty: Ty<'ctx>) -> Value<'ctx> {
        let align = if self.layout.size(ty) > 16 { 64 } else { 16 };
        self.e.alloca(self.e.bytes_type((self.layout.size(ty) as u64).next_multiple_of(16)), align)
    }

    /// Field by field, so that an enclosing derivative sees their types.
    pub fn copy(&self, ty: Ty<'ctx>, to: Value<'ctx>, from: Value<'ctx>) {
        self.layout.scalars(ty).into_iter().for_each(|(scalar, at)| self.store(to, at, self.load(scalar, from, at)));
    }

    /// Undoes or repeats the promotions of a variadic call.
    pub fn convert(&self, value: Value<'ctx>, to: Ty<'ctx>) -> Value<'ctx> {
        let [given, wanted] = [value.ty(), to].map(|ty| self.layout.bits(ty));
        let opcode = match (to.is_floating(), given < wanted) {
            _ if value.ty() == to => return value,
            (true, true) => LLVMFPExt,
            (true, false) => LLVMFPTrunc,
            (false, true) if given == 1 => LLVMZExt,
            (false, true) => LLVMSExt,
            (false, false) => LLVMTrunc,
        };
        self.e.cast(opcode, value, to)
    }

    /// Calls a function that returns nothing, by name.
    pub fn run(&self, name: &str, arguments: &[Value<'ctx>]) -> Value<'ctx> {
        self.e.call_named(name, arguments, self.e.result_type(&[]), None)
    }

    pub fn call(&self, function: Value<'ctx>, arguments: &[Value<'ctx>]) -> Value<'ctx> {
        let call = self.e.call(function.function_type(), function, arguments, None);
        call.adopt_convention(function);
        call
    }
}
