//! The program's modules, each opened at most once and read only as far as needed.

use super::exposure::{is_from_rust, is_used_by_callback};
use super::pointees::PointerCall;
use super::{Unit, sharing, symbols};
use crate::libraries::formatting::{PRINTERS, is_formatter};
use crate::libraries::{Property, has_property, is_math};
use crate::llvm::{LlvmError, ModuleExt, Ty, Value, open_lazily};
use inkwell::context::Context;
use inkwell::module::Module;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

pub struct Sources<'ctx> {
    pub context: &'ctx Context,
    pub units: &'ctx [Unit<'ctx>],
    pub opened: BTreeMap<usize, Module<'ctx>>,
    is_read_whole: Vec<bool>,
}

impl<'ctx> Sources<'ctx> {
    pub fn new(context: &'ctx Context, units: &'ctx [Unit<'ctx>]) -> Self {
        Self { context, units, opened: BTreeMap::new(), is_read_whole: vec![false; units.len()] }
    }

    /// The unit's module, with its symbols named as they will be in the linked program.
    pub fn open(&mut self, unit: usize) -> Result<&Module<'ctx>, LlvmError> {
        Ok(match self.opened.entry(unit) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let module = open_lazily(self.context, self.units[unit].bitcode)?;
                if !self.units[unit].prebuilt {
                    sharing::promote(&module, &self.units[unit].symbols.pointees);
                }
                entry.insert(module)
            }
        })
    }

    /// As [`Self::open`], with every body read, so that lists of uses are complete.
    pub fn read_whole(&mut self, unit: usize) -> Result<&Module<'ctx>, LlvmError> {
        let was_read = std::mem::replace(&mut self.is_read_whole[unit], true);
        let module = self.open(unit)?;
        if !was_read {
            module.functions().into_iter().for_each(Value::materialize);
        }
        Ok(module)
    }

    /// The first definition in link order, which is the one that the linker takes.
    pub fn definition(&mut self, name: &str) -> Result<Option<(usize, Value<'ctx>)>, LlvmError> {
        let (units, hash) = (self.units, symbols::hash(name));
        // The index does not have the names that promotion gives, but whoever knows one has opened its module.
        let may_define = |unit: &usize| {
            units[*unit].symbols.may_define(hash) || (sharing::is_promoted(name) && self.opened.contains_key(unit))
        };
        for unit in (0..units.len()).filter(may_define).collect::<Vec<_>>() {
            let symbol = self.open(unit)?.symbol(name);
            if let Some(symbol) = symbol.filter(|symbol| !symbol.is_declaration() && !symbol.is_local()) {
                return Ok(Some((unit, symbol)));
            }
        }
        Ok(None)
    }

    /// Whether the program compiles a definition itself, in place of linking std's.
    pub fn is_compiled_here(&self, name: &str) -> bool {
        let hash = symbols::hash(name);
        self.units.iter().any(|unit| !unit.prebuilt && unit.symbols.may_define(hash))
    }

    /// Whether foreign code may call a function that uses a static.
    pub fn is_exposed(&mut self, unit: usize, variable: Value<'ctx>) -> Result<bool, LlvmError> {
        if is_from_rust(&variable.name()) {
            // Its users may be in any module, and reading them all would take long.
            return Ok(self.units.iter().flat_map(|unit| &unit.symbols.pointees).any(|pointee| pointee.may_serve_c));
        }
        if variable.is_declaration() || self.units[unit].prebuilt {
            return Ok(false);
        }
        self.read_whole(unit)?;
        Ok(is_used_by_callback(variable))
    }

    /// The names and the types of the runtime's stand-ins for std's printing.
    pub fn printers(&mut self) -> Result<Vec<(String, Ty<'ctx>)>, LlvmError> {
        let mut found = Vec::new();
        for (_, name) in PRINTERS {
            found.extend(self.definition(name)?.map(|(_, function)| (name.to_owned(), function.function_type())));
        }
        Ok(found)
    }

    /// The symbol of the runner of parallel loops, if the program has it.
    pub fn runner(&self) -> Option<String> {
        let mut names = self.units.iter().flat_map(|unit| &unit.symbols.pointees).map(|pointee| &pointee.name);
        names.find(|name| has_property(name, Property::IsRunner)).cloned()
    }

    /// The program-wide names and the types of the functions that these calls may reach.
    pub fn candidates(&mut self, calls: &[&PointerCall]) -> Result<Vec<(String, Ty<'ctx>)>, LlvmError> {
        let mut found = Vec::new();
        for (unit, source) in self.units.iter().enumerate() {
            for pointee in
                source.symbols.pointees.iter().filter(|pointee| calls.iter().any(|call| call.may_reach(pointee)))
            {
                let module = self.open(unit)?;
                let function = module
                    .symbol(&pointee.name)
                    .or_else(|| module.symbol(&sharing::promoted_name(&pointee.name, &sharing::module_tag(module))));
                found.extend(
                    function
                        .filter(|&function| {
                            !sharing::is_opaque(function) || is_math(&function.name()) || is_formatter(&function.name())
                        })
                        .map(|function| (function.name(), function.function_type())),
                );
            }
        }
        Ok(found)
    }

    /// The names and the types of the functions that hold the program's declarations.
    pub fn declarations(&mut self) -> Result<Vec<(String, Ty<'ctx>)>, LlvmError> {
        let mut found = Vec::new();
        for (unit, source) in self.units.iter().enumerate() {
            for name in &source.symbols.declarations {
                found.extend(self.open(unit)?.symbol(name).map(|function| (name.clone(), function.function_type())));
            }
        }
        Ok(found)
    }

    /// The functions that name replacements, each with its unit.
    pub fn replacements(&mut self) -> Result<Vec<(usize, Value<'ctx>)>, LlvmError> {
        let mut found = Vec::new();
        for (unit, source) in self.units.iter().enumerate() {
            for name in &source.symbols.replacements {
                found.extend(self.open(unit)?.symbol(name).map(|function| (unit, function)));
            }
        }
        Ok(found)
    }

    /// Every direct call of a function that `owner` defines, with the unit that holds the call.
    pub fn calls_of(&mut self, owner: usize, function: Value<'ctx>) -> Result<Vec<(usize, Value<'ctx>)>, LlvmError> {
        self.read_whole(owner)?;
        let mut calls: Vec<_> = function.calls().into_iter().map(|call| (owner, call)).collect();
        if !function.is_local() {
            let name = function.name();
            let (units, hash) = (self.units, symbols::hash(&name));
            for unit in (0..units.len()).filter(|&unit| unit != owner && units[unit].symbols.may_declare(hash)) {
                let declaration = self.read_whole(unit)?.symbol(&name);
                calls.extend(declaration.into_iter().flat_map(Value::calls).map(|call| (unit, call)));
            }
        }
        Ok(calls)
    }
}
