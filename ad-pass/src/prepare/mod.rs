//! Simplifies the input as far as it can be without losing a derivative.

mod declared;
mod eigen;
mod formulas;
mod inlined;
mod integers;
mod libm;
mod pipelines;
pub mod shields;
mod substitutes;
mod vectors;
mod x86;

use crate::ir::Marker;
use crate::llvm::{Emitter, LlvmError, ModuleExt, Passes, Value, parse};
use crate::program::declarations;
use crate::rules::known::{MODEL_PREFIX, OWN_PREFIX, Rule, may_be_namesake, rule_for};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::{self, *};

const MODELS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/models.bc"));

/// Values of LLVM's `memory` attribute.
const ARGUMENT_MEMORY: u64 = 3;
pub const HIDDEN_MEMORY: u64 = 3 << 2;

/// Several times LLVM's own: the pass is more precise within a function, and calls cost it tape.
const INLINE_THRESHOLD: i32 = 500;

/// With this many instructions in one function, as in generated code, most of LLVM's passes take quadratic time.
pub const HUGE: usize = 30_000;

pub struct Preparer<'m, 'ctx> {
    module: &'m Module<'ctx>,
    passes: Passes,
    /// Local functions that are exported for now, so that LLVM leaves their names and signatures alone.
    pinned: Vec<(Value<'ctx>, LLVMLinkage)>,
    /// Functions of the program that must get their names back.
    namesakes: Vec<String>,
}

impl<'m, 'ctx> Preparer<'m, 'ctx> {
    pub fn new(module: &'m Module<'ctx>) -> Result<Self, LlvmError> {
        let mut passes = Passes::for_target(module);
        passes.inline_threshold = Some(INLINE_THRESHOLD);
        let mut preparer = Preparer { module, passes, pinned: Vec::new(), namesakes: Vec::new() };
        for function in module.functions().into_iter().filter(|it| !it.is_declaration() && may_be_namesake(&it.name()))
        {
            function.rename(&format!("{OWN_PREFIX}{}", function.name()));
            preparer.namesakes.extend((!function.is_local()).then(|| function.name()));
        }
        declarations::subjects(module)
            .into_iter()
            .filter(|it| it.is_function())
            .for_each(Value::forget_returned_argument);
        integers::tag(module);
        declared::apply(module);
        inlined::restore_rules(module);
        eigen::give_rules(module);
        x86::expand_assembly(module);
        x86::expand_intrinsics(module);
        vectors::expand_intrinsics(module)?;
        libm::expand(module);
        substitutes::substitute(module)?;
        let model_of = |function: Value<'_>| {
            if let Some(Rule::Model(name)) = rule_for(&function.name()) { Some(name) } else { None }
        };
        let models: Vec<&str> = module.functions().into_iter().filter_map(model_of).collect();
        if !models.is_empty() {
            link_library(module, MODELS)?;
        }
        for function in module.functions() {
            let name = function.name();
            match rule_for(&name) {
                Some(rule) => preparer.protect(function, rule),
                None if models.contains(&name.as_str()) => preparer.pin(function),
                None if name.starts_with(MODEL_PREFIX) => function.set_linkage(LLVMInternalLinkage),
                None if function.is_declaration() => {}
                None => ["noinline", "optnone", "optsize", "minsize"]
                    .into_iter()
                    .for_each(|attribute| function.remove_attribute(attribute)),
            }
            function.calls().into_iter().for_each(|call| call.remove_attribute("noinline"));
        }
        let rules = declarations::of_kind(module, declarations::RULE).concat();
        let inactive = declarations::of_kind(module, declarations::INACTIVE).concat();
        for function in rules.into_iter().chain(inactive).filter(|it| it.is_function() && !it.is_declaration()) {
            preparer.pin(function);
            // LLVM draws no conclusions from the code of a weak function, such as that it returns its argument.
            function.set_linkage(LLVMWeakAnyLinkage);
        }
        Ok(preparer)
    }

    pub fn pin(&mut self, function: Value<'ctx>) {
        if !function.is_declaration() && self.pinned.iter().all(|pinned| pinned.0 != function) {
            let is_shared = function.linkage() == LLVMAvailableExternallyLinkage;
            function.set_linkage(LLVMExternalLinkage);
            function.remove_attribute("alwaysinline");
            function.set_attribute(None, "noinline", 0);
            function.calls().into_iter().for_each(|call| call.remove_attribute("alwaysinline"));
            self.pinned.push((function, if is_shared { LLVMAvailableExternallyLinkage } else { LLVMInternalLinkage }));
        }
    }

    fn protect(&mut self, function: Value<'ctx>, rule: Rule) {
        match rule {
            Rule::IsZero => {
                let emitter = Emitter::new(self.module);
                let never = emitter.add_function("never_zero", function.function_type());
                never.set_linkage(LLVMInternalLinkage);
                emitter.move_to(emitter.add_block(never));
                emitter.ret(Some(emitter.int(1, 0)));
                return function.replace_uses(never);
            }
            Rule::Math(_) => {
                shields::mark_pure(function);
                function.set_attribute(None, "nobuiltin", 0);
            }
            Rule::Marker(Marker::Detach | Marker::Export) => function.set_attribute(None, "memory", ARGUMENT_MEMORY),
            Rule::Checkpoint => function.set_attribute(None, "nomerge", 0),
            Rule::Marker(Marker::Output) => function.set_attribute(None, "memory", ARGUMENT_MEMORY | HIDDEN_MEMORY),
            Rule::Marker(Marker::SavedBytes | Marker::Mode | Marker::Seed | Marker::Input | Marker::Bind(_)) => {
                function.set_attribute(None, "memory", HIDDEN_MEMORY)
            }
            _ => {}
        }
        if let Rule::Marker(_) = rule {
            ["nounwind", "willreturn", "nomerge"]
                .into_iter()
                .for_each(|attribute| function.set_attribute(None, attribute, 0));
        }
        self.pin(function);
    }

    /// Leaves reducible control flow, in which a value leaves a loop only through a phi.
    pub fn simplify(&self) -> Result<(), LlvmError> {
        self.scalarize()?;
        shields::raise(self.module);
        let is_huge = self.module.functions().into_iter().any(|function| function.instructions().nth(HUGE).is_some());
        self.passes.run(
            self.module,
            None,
            if is_huge { pipelines::SIMPLIFY_IN_LINEAR_TIME } else { pipelines::SIMPLIFY },
        )?;
        self.scalarize()?;
        self.passes.run(self.module, None, c"function(fix-irreducible,lcssa)")
    }

    fn scalarize(&self) -> Result<(), LlvmError> {
        vectors::scalarize(self.module, &self.passes)
    }

    pub fn finish(self) {
        shields::drop_all(self.module);
        declarations::remove(self.module);
        self.pinned.into_iter().for_each(|(function, linkage)| function.set_linkage(linkage));
        for function in self.namesakes.iter().filter_map(|name| self.module.symbol(name)) {
            let name = function.name().split_off(OWN_PREFIX.len());
            if let Some(declaration) = self.module.symbol(&name) {
                declaration.replace_uses(function);
                declaration.erase();
            }
            function.rename(&name);
        }
    }
}

/// Links in one of the pass's own libraries, as if it had been written for the module's target.
pub fn link_library(module: &Module<'_>, bitcode: &[u8]) -> Result<(), LlvmError> {
    let library = parse(module.get_context(), bitcode, "zymase")?;
    library.adopt_target(module);
    module.absorb(library)
}
