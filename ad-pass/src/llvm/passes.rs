//! Running LLVM's passes.

use super::{LlvmError, ModuleExt, Value};
use inkwell::OptimizationLevel;
use inkwell::module::Module;
use inkwell::targets::{CodeModel, RelocMode, Target, TargetMachine};
use llvm_sys::LLVMLinkage::LLVMWeakAnyLinkage;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::transforms::pass_builder::*;
use std::ffi::CStr;
use std::ptr;

#[derive(Default)]
pub struct Passes {
    machine: Option<TargetMachine>,
    pub inline_threshold: Option<i32>,
}

impl Passes {
    /// With the costs of the module's target, if this LLVM has it.
    pub fn for_target(module: &Module<'_>) -> Self {
        let triple = module.get_triple();
        let create = |target: Target| {
            target.create_target_machine(
                &triple,
                "",
                "",
                OptimizationLevel::Default,
                RelocMode::PIC,
                CodeModel::Default,
            )
        };
        Passes { machine: Target::from_triple(&triple).ok().and_then(create), inline_threshold: None }
    }

    /// On one function, or on the whole module.
    pub fn run(&self, module: &Module<'_>, function: Option<Value<'_>>, pipeline: &CStr) -> Result<(), LlvmError> {
        let machine = self.machine.as_ref().map_or(ptr::null_mut(), TargetMachine::as_mut_ptr);
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            self.inline_threshold
                .into_iter()
                .for_each(|threshold| LLVMPassBuilderOptionsSetInlinerThreshold(options, threshold));
            let error = match function {
                Some(function) => LLVMRunPassesOnFunction(function.raw(), pipeline.as_ptr(), machine, options),
                None => LLVMRunPasses(module.as_mut_ptr(), pipeline.as_ptr(), machine, options),
            };
            LLVMDisposePassBuilderOptions(options);
            if error.is_null() {
                return Ok(());
            }
            let message = LLVMGetErrorMessage(error);
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            LLVMDisposeErrorMessage(message);
            Err(LlvmError(text))
        }
    }
}

/// Returns whether any of the calls had code to inline. A function with a rule is weak, and must stay a call.
pub fn inline(module: &Module<'_>, mut calls: Vec<Value<'_>>) -> Result<bool, LlvmError> {
    calls.retain(|site| site.callee().is_some_and(|it| !it.is_declaration() && it.linkage() != LLVMWeakAnyLinkage));
    calls.iter().for_each(|site| site.set_attribute(None, "alwaysinline", 0));
    if !calls.is_empty() {
        module.transform(c"always-inline")?;
    }
    Ok(!calls.is_empty())
}
