//! What a module defines and needs, in a form that is cheap to store and to search.

use super::declarations;
use super::pointees::{Pointee, pointees};
use crate::REQUEST_PREFIX;
use crate::llvm::{LlvmError, ModuleExt, Value, open_lazily};
use inkwell::context::Context;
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
    pub(super) device_math: Vec<String>,
    pub(super) pointees: Vec<Pointee>,
}

pub(super) fn hash(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl Symbols {
    pub fn read(bitcode: &[u8], prebuilt: bool) -> Result<Self, LlvmError> {
        let context = Context::create();
        let module = open_lazily(&context, bitcode)?;
        let mut symbols = Self::default();
        for symbol in module.symbols().into_iter().filter(|symbol| !symbol.is_local()) {
            let name = symbol.name();
            symbols.has_requests |= name.starts_with(REQUEST_PREFIX);
            symbols.declarations.extend(name.starts_with(declarations::PREFIX).then(|| name.clone()));
            if symbol.is_declaration() || symbol.linkage() == LLVMLinkage::LLVMAvailableExternallyLinkage {
                symbols.declared.push(hash(&name));
            } else {
                symbols.defined.push(hash(&name));
                symbols.device_math.extend(name.starts_with(crate::device::MATH_PREFIX).then_some(name));
            }
        }
        if !prebuilt {
            module.functions().into_iter().for_each(Value::materialize);
            symbols.pointees = pointees(&module);
        }
        symbols.defined.sort_unstable();
        symbols.declared.sort_unstable();
        Ok(symbols)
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
