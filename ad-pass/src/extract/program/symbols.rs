//! What a module defines and needs, in a form that is cheap to store and to search.

use super::pointees::{Pointee, pointees};
use crate::llvm::{LlvmError, ModuleExt, Value, open_lazily};
use crate::spelling::contract::REQUEST_PREFIX;
use crate::spelling::marks::Made;
use inkwell::context::Context;
use inkwell::module::Module;
use llvm_sys::LLVMLinkage;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use std::hash::BuildHasher;

/// Names are kept as sorted hashes, so a match says only that the module is worth opening.
#[derive(Default, Serialize, Deserialize)]
pub struct Symbols {
    defined: Vec<u64>,
    declared: Vec<u64>,
    has_requests: bool,
    pub(super) declarations: Vec<String>,
    pub(super) replacements: Vec<String>,
    pub(super) pointees: Vec<Pointee>,
}

pub(super) fn hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl Symbols {
    /// Of a module that is compiled with the program.
    pub fn read(bitcode: &[u8]) -> Result<Self, LlvmError> {
        let context = Context::create();
        let module = open_lazily(&context, bitcode)?;
        let symbols = Self::list(&module);
        module.functions().into_iter().for_each(Value::materialize);
        Ok(Symbols { pointees: pointees(&module), ..symbols })
    }

    /// Of a module whose machine code was made earlier. None of its bodies is read.
    pub fn read_prebuilt(bitcode: &[u8]) -> Result<Self, LlvmError> {
        Ok(Self::list(&open_lazily(&Context::create(), bitcode)?))
    }

    fn list(module: &Module<'_>) -> Self {
        let mut symbols = Self::default();
        for symbol in module.symbols().into_iter().filter(|symbol| !symbol.is_local()) {
            let name = symbol.name();
            symbols.has_requests |= name.starts_with(REQUEST_PREFIX);
            symbols.declarations.extend((Made::named(&name) == Some(Made::Declarations)).then(|| name.clone()));
            symbols.replacements.extend((Made::named(&name) == Some(Made::Replacements)).then(|| name.clone()));
            if symbol.is_declaration() || symbol.linkage() == LLVMLinkage::LLVMAvailableExternallyLinkage {
                symbols.declared.push(hash(&name));
            } else {
                symbols.defined.push(hash(&name));
            }
        }
        symbols.defined.sort_unstable();
        symbols.declared.sort_unstable();
        symbols
    }

    pub(super) fn has_requests(&self) -> bool {
        self.has_requests
    }

    pub(super) fn may_define(&self, name_hash: u64) -> bool {
        self.defined.binary_search(&name_hash).is_ok()
    }

    pub(super) fn may_declare(&self, name_hash: u64) -> bool {
        self.declared.binary_search(&name_hash).is_ok()
    }
}
