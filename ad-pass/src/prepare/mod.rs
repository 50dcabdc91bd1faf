//! Simplifies the input as far as it can be without losing a derivative.

mod assumptions;
mod catches;
mod declared;
mod finish;
mod forks;
mod integers;
mod locks;
mod models;
mod payloads;
mod polls;
mod products;
mod rows;
pub mod shadows;
mod shields;
mod substitutes;
mod vectors;
mod x86;

use crate::extract::program::declarations;
use crate::libraries;
use crate::libraries::formatting::{self, PRINTERS};
use crate::libraries::{Expansion, Property, Rule, has_property, may_be_namesake, rule_for};
use crate::llvm::names::{OWN_PREFIX, readable};
use crate::llvm::{Emitter, LlvmError, ModuleExt, Passes, Value, pipelines};
use crate::spelling::contract::{INACTIVE, KEEP_WHOLE, RULE};
use crate::spelling::marks::Flag;
use crate::spelling::shields::Shield;
use crate::spelling::{ARGUMENT_MEMORY, HIDDEN_MEMORY, READS_ARGUMENTS, mark_pure};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::{self, *};
use models::link_models;
use zymase_core::ir::Marker;
use zymase_core::options::Processor;

/// Several times LLVM's own: the pass is more precise within a function, and calls cost it tape.
const INLINE_THRESHOLD: i32 = 500;
/// On a GPU, the shadows of a callee's locals would be on the heap.
const DEVICE_INLINE_THRESHOLD: i32 = 5000;

/// With this many instructions in one function, as in generated code, most of LLVM's passes take quadratic time.
pub const HUGE: usize = 30_000;

pub struct Preparer<'m, 'ctx> {
    module: &'m Module<'ctx>,
    passes: Passes,
    /// Local functions that are exported for now, so that LLVM leaves their names and signatures alone.
    pinned: Vec<(Value<'ctx>, LLVMLinkage)>,
    /// Functions of the program that must get their names back.
    namesakes: Vec<String>,
    processor: Processor,
}

impl<'m, 'ctx> Preparer<'m, 'ctx> {
    /// `roots` are kept although nothing calls them.
    pub fn new(module: &'m Module<'ctx>, roots: &[Value<'ctx>], processor: Processor) -> Result<Self, LlvmError> {
        let mut passes = Passes::for_target(module);
        passes.inline_threshold =
            Some(if processor == Processor::Cpu { INLINE_THRESHOLD } else { DEVICE_INLINE_THRESHOLD });
        let mut preparer = Preparer { module, passes, pinned: Vec::new(), namesakes: Vec::new(), processor };
        preparer.rename_namesakes();
        preparer.redirect_printing();
        roots.iter().for_each(|&root| preparer.pin(root));
        declarations::subjects(module)
            .into_iter()
            .filter(|it| it.is_function())
            .for_each(Value::forget_returned_argument);
        forks::add_models(module)?.into_iter().for_each(|model| preparer.pin(model));
        locks::mark(module);
        integers::tag(module);
        declared::apply(module);
        libraries::rewrite(module);
        x86::expand_assembly(module);
        x86::expand_intrinsics(module);
        vectors::expand_intrinsics(module)?;
        let ruled = declarations::subjects(module);
        libraries::expand(Expansion { module, processor, ruled, hidden: &mut preparer.namesakes });
        substitutes::substitute(module)?;
        let kept = link_models(module)?;
        preparer.decide_inlining(&kept);
        let declared = [RULE, INACTIVE, KEEP_WHOLE].map(|kind| declarations::of_kind(module, kind).concat()).concat();
        let scopes = module.functions().into_iter().filter(|&it| Flag::MayUnwind.is_on(it));
        declared.into_iter().chain(scopes).for_each(|function| preparer.hide(function));
        roots.iter().for_each(|root| root.set_attribute(None, "noinline", 0));
        preparer.add_loop_models()?;
        catches::make_dead_end(module, &preparer.passes)?;
        Ok(preparer)
    }

    fn rename_namesakes(&mut self) {
        // Formatting is read if it has been imported.
        let is_read = |name: &str| may_be_namesake(name) || formatting::can_be_read(name);
        for function in self.module.functions().into_iter().filter(|it| !it.is_declaration() && is_read(&it.name())) {
            function.rename(&format!("{OWN_PREFIX}{}", function.name()));
            self.namesakes.extend((!function.is_local()).then(|| function.name()));
        }
    }

    fn redirect_printing(&self) {
        let stand_ins = PRINTERS.map(|(path, stand_in)| (path, self.module.symbol(stand_in)));
        for (path, stand_in) in stand_ins.into_iter().filter_map(|(path, it)| Some((path, it?))) {
            let printers = self.module.functions().into_iter().filter(|it| readable(&it.name()) == path);
            let calls = printers.filter(|it| it.function_type() == stand_in.function_type()).flat_map(Value::calls);
            calls.for_each(|call| call.set_callee(stand_in));
        }
    }

    /// Lets LLVM inline all but the functions that have a rule, are pinned or are to be `kept`.
    fn decide_inlining(&mut self, kept: &[String]) {
        for function in self.module.functions() {
            let name = function.name();
            match rule_for(&name) {
                Some(rule) => self.protect(function, rule),
                None if matches!(Shield::named(&name), Some(Shield::Math(_) | Shield::Handle(_))) => {
                    mark_pure(function)
                }
                None if kept.contains(&name) => self.pin(function),
                // C may have no debug information to show that it was inlined.
                None if has_property(&name, Property::AcceptsBranches) => self.pin(function),
                None if function.is_declaration() || self.pinned.iter().any(|it| it.0 == function) => {}
                None => ["noinline", "optnone", "optsize", "minsize"]
                    .into_iter()
                    .for_each(|attribute| function.remove_attribute(attribute)),
            }
            if !function.is_declaration() && has_property(&name, Property::MustBeInlined) {
                function.set_attribute(None, "alwaysinline", 0);
            }
            function.calls().into_iter().for_each(|call| call.remove_attribute("noinline"));
        }
    }

    /// This inlines, so whatever has a rule must be safe from that first.
    fn add_loop_models(&mut self) -> Result<(), LlvmError> {
        let models = libraries::add_loop_models(self.module)?;
        for function in self.module.functions().into_iter().filter(|_| !models.is_empty()) {
            match rule_for(&function.name()) {
                Some(rule @ (Rule::Effect(_) | Rule::Parallel)) => self.protect(function, rule),
                _ if models.contains(&function) => self.pin(function),
                _ => {}
            }
        }
        Ok(())
    }

    /// LLVM draws no conclusions from the code of a weak function, such as that it returns its argument.
    pub fn hide(&mut self, function: Value<'ctx>) {
        if function.is_function() && !function.is_declaration() {
            self.pin(function);
            function.set_linkage(LLVMWeakAnyLinkage);
        }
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
            Rule::IsZero | Rule::IsDifferentiated | Rule::HasAnchors => {
                let has_anchors = || self.module.symbol("__zymase_anchor").is_some_and(Value::is_used);
                let is_true =
                    matches!(rule, Rule::IsDifferentiated) || (matches!(rule, Rule::HasAnchors) && has_anchors());
                return answer_with(self.module, function, is_true);
            }
            Rule::Math(_) => {
                mark_pure(function);
                function.set_attribute(None, "nobuiltin", 0);
            }
            Rule::Marker(Marker::Detach { .. } | Marker::Export) => {
                function.set_attribute(None, "memory", ARGUMENT_MEMORY)
            }
            Rule::Checkpoint | Rule::Parallel | Rule::Model(_) => function.set_attribute(None, "nomerge", 0),
            Rule::Marker(Marker::Varies) => function.set_attribute(None, "memory", READS_ARGUMENTS | HIDDEN_MEMORY),
            Rule::Marker(Marker::Output) => function.set_attribute(None, "memory", ARGUMENT_MEMORY | HIDDEN_MEMORY),
            Rule::Marker(
                Marker::SavedBytes
                | Marker::Hindsight
                | Marker::OverBudget
                | Marker::MayIgnoreArgument
                | Marker::Constant
                | Marker::Levels
                | Marker::Anchor
                | Marker::Mode
                | Marker::Seed
                | Marker::Input
                | Marker::Bind(_),
            ) => function.set_attribute(None, "memory", HIDDEN_MEMORY),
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
        if is_huge {
            assumptions::forget(self.module);
        }
        self.passes.run(
            self.module,
            None,
            if is_huge { pipelines::SIMPLIFY_IN_LINEAR_TIME } else { pipelines::SIMPLIFY },
        )?;
        if self.processor != Processor::Cpu && !is_huge {
            rows::unroll(self.module, &self.passes)?;
        }
        self.scalarize()?;
        payloads::merge_as_bits(self.module);
        polls::mark(self.module);
        self.passes.run(self.module, None, c"function(fix-irreducible,lcssa)")
    }

    fn scalarize(&self) -> Result<(), LlvmError> {
        vectors::scalarize(self.module, &self.passes)
    }
}

/// Makes every call of a predicate give one answer.
pub fn answer_with<'ctx>(module: &Module<'ctx>, predicate: Value<'ctx>, is_true: bool) {
    let emitter = Emitter::new(module);
    let answer = emitter.add_function("fixed_answer", predicate.function_type());
    answer.set_linkage(LLVMInternalLinkage);
    emitter.move_to(emitter.add_block(answer));
    emitter.ret(Some(emitter.int(1, is_true.into())));
    predicate.replace_uses(answer);
}
