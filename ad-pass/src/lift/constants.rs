//! Constants, and the globals that they point to.

use super::{Lifter, has_readable_body, leaves};
use crate::extract::program::exposure::{is_exposed, is_from_rust};
use crate::extract::program::is_promoted;
use crate::libraries::formatting::{is_formatter, is_writer};
use crate::libraries::{Property, has_property};
use crate::llvm::{self, Shape};
use crate::spelling::marks::Flag;
use llvm_sys::LLVMOpcode::*;
use zymase_core::ir::*;

impl<'ctx> Lifter<'_, 'ctx> {
    /// Appends the constant's scalars to `values`.
    pub(super) fn constant(&mut self, function: &mut Function, constant: llvm::Value<'ctx>, values: &mut Values) {
        if let Some(members) = constant.ty().members() {
            return (0..members.len())
                .filter_map(|index| constant.element(index))
                .for_each(|member| self.constant(function, member, values));
        }
        let Some(&(ty, _)) = leaves(self.layout, constant.ty()).first() else { return };
        let as_address =
            || Some(constant).filter(|constant| constant.opcode() == Some(LLVMIntToPtr))?.operand(0).as_bits();
        let lifted = if constant.is_undefined() {
            Constant::Undefined
        } else if constant.is_zero() {
            Constant::Bits(0)
        } else if let Some(bits) = constant.as_bits().or_else(as_address).or_else(|| self.vector_bits(constant)) {
            Constant::Bits(bits)
        } else if let Some((global, offset)) = self.address(constant) {
            Constant::Address(global, offset)
        } else {
            Constant::Other(self.origin(constant))
        };
        values.push(function.constant(ty, lifted));
    }

    fn vector_bits(&self, constant: llvm::Value<'ctx>) -> Option<u128> {
        let Shape::Vector(element) = constant.ty().shape() else { return None };
        let (whole, each) = (self.layout.bits(constant.ty()), self.layout.bits(element));
        let lanes = (0..whole / each).map(|lane| Some(constant.element(lane as usize)?.as_bits()? << (lane * each)));
        if whole <= 128 { lanes.sum() } else { None }
    }

    fn address(&mut self, constant: llvm::Value<'ctx>) -> Option<(Global, i64)> {
        if constant.is_function() || constant.is_variable() {
            return Some((self.global(constant), 0));
        }
        match constant.opcode() {
            None if constant.is_alias() => self.address(constant.operand(0)),
            Some(LLVMAddrSpaceCast) => self.address(constant.operand(0)),
            Some(LLVMPtrToInt) if self.layout.bits(constant.ty()) == 64 => self.address(constant.operand(0)),
            Some(LLVMGetElementPtr) => {
                let (global, mut offset) = self.address(constant.operand(0))?;
                for (index, scale) in self.address_steps(constant)? {
                    offset += index.map_or(Some(1), llvm::Value::as_int)? * scale;
                }
                Some((global, offset))
            }
            _ => None,
        }
    }

    /// What a `getelementptr` adds, as products of an index, or else one, and a size.
    pub(super) fn address_steps(&self, address: llvm::Value<'ctx>) -> Option<Vec<(Option<llvm::Value<'ctx>>, i64)>> {
        let (mut ty, mut steps) = (address.indexed_type(), Vec::new());
        for (position, index) in address.operands().skip(1).enumerate() {
            if position > 0 {
                let is_struct = matches!(ty.shape(), Shape::Struct(_));
                let offset;
                (ty, offset) = self.layout.member(ty, if is_struct { index.as_int()? } else { 0 })?;
                if is_struct {
                    steps.push((None, offset));
                    continue;
                }
            }
            steps.push((Some(index), self.layout.size(ty)));
        }
        Some(steps)
    }

    pub(super) fn global(&mut self, symbol: llvm::Value<'ctx>) -> Global {
        if let Some(&known) = self.globals.get(&symbol) {
            return known;
        }
        let origin = self.origin(symbol);
        let (kind, named_by, role) = (GlobalKind::Mutable, named_by(symbol), role(symbol));
        let global = self.program.globals.push(GlobalData { origin, kind, named_by, role });
        self.globals.insert(symbol, global);
        if symbol.is_function() {
            self.program.globals[global].kind =
                GlobalKind::Code(has_readable_body(symbol).then(|| self.function(symbol)));
        } else if (self.inactive.contains(&symbol) || has_property(&symbol.name(), Property::IsSetting))
            && !symbol.is_constant_variable()
        {
            self.program.globals[global].kind = GlobalKind::Inactive;
        } else if let Some(contents) = symbol.initializer().filter(|_| symbol.is_constant_variable()) {
            let mut pointers = Vec::new();
            self.find_pointers(contents, 0, &mut pointers);
            // Constants that lead only to plain data need not be told apart.
            let is_data = |kind: &GlobalKind| matches!(kind, GlobalKind::Constant(inner) if inner.is_empty());
            if pointers.iter().all(|&(_, target, _)| is_data(&self.program.globals[target].kind)) {
                pointers.clear();
            }
            self.program.globals[global].kind = GlobalKind::Constant(pointers);
        }
        global
    }

    fn find_pointers(&mut self, constant: llvm::Value<'ctx>, at: i64, pointers: &mut Vec<(i64, Global, i64)>) {
        if let Some((global, offset)) = self.address(constant) {
            return pointers.push((at, global, offset));
        }
        // Arrays of plain numbers have no operands.
        for (index, member) in constant.operands().enumerate() {
            if let Some((_, offset)) = self.layout.member(constant.ty(), index as i64) {
                self.find_pointers(member, at + offset, pointers);
            }
        }
    }
}

fn named_by(symbol: llvm::Value<'_>) -> NamedBy {
    let name = symbol.name();
    match () {
        _ if !symbol.is_variable() || symbol.is_constant_variable() || has_property(&name, Property::IsTerminal) => {
            NamedBy::Nobody
        }
        _ if !is_promoted(&name) && !symbol.is_local() && !is_from_rust(&name) => NamedBy::AnyFile,
        _ if is_exposed(symbol) => NamedBy::Callbacks,
        _ => NamedBy::OwnFile,
    }
}

fn role(symbol: llvm::Value<'_>) -> Role {
    let name = symbol.name();
    match () {
        _ if !symbol.is_function() => Role::Nothing,
        _ if Flag::Unread.is_on(symbol) => Role::Unread,
        _ if is_formatter(&name) => Role::Formatter,
        _ if is_writer(&name) => Role::Writer,
        _ => Role::Nothing,
    }
}
