//! Puts the user's replacements in the place of other crates' functions (`docs/internals/requests.md`).
//!
//! This is done once, on what all requests reach. So a replacement stays only in the requests that call its function.

mod instances;

use super::declarations::of_kind;
use super::exposure::is_from_rust;
use super::pointees::is_pointed_to;
use crate::llvm::{Emitter, ModuleExt, Value};
use crate::spelling::contract::REPLACE;
use crate::spelling::marks::Made;
use inkwell::module::Module;
use instances::Relatives;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use rustc_hash::FxHashSet;
use zymase_core::report::diagnostic::{Diagnostic, Frame};

const WRAP: &str = "write a function of your own that calls it, and give the rule to that";

struct Replacement<'ctx> {
    /// The replacement's own call of the function, which is the only one that stays.
    call: Value<'ctx>,
    function: Value<'ctx>,
    by: Value<'ctx>,
    relatives: Relatives<'ctx>,
    skips_others: bool,
    place: Vec<Frame>,
}

/// Returns an error for each replacement that cannot be made.
pub fn apply(module: &Module<'_>) -> Vec<Diagnostic> {
    if of_kind(module, REPLACE).is_empty() {
        return Vec::new();
    }
    let (mut replacements, mut errors, mut replaced) = (Vec::new(), Vec::new(), FxHashSet::default());
    for declaration in module.symbol(REPLACE).into_iter().flat_map(Value::calls) {
        match Replacement::read(module, declaration) {
            Ok(it) if it.relatives.copies.iter().all(|&copy| replaced.insert(copy)) => replacements.push(it),
            Ok(it) => {
                let first = replacements.iter().find(|first| first.relatives.copies.contains(&it.function));
                let first = first.map(|first| format!(", here and at {}", first.place[0])).unwrap_or_default();
                let cause = format!("`{}` has two rules{first}", it.function.source_name());
                errors.push(Diagnostic::error(cause, "remove one of them", it.place));
            }
            Err(error) => errors.push(error),
        }
    }
    module.functions().into_iter().filter(|&it| Made::of(it) == Some(Made::Replacements)).for_each(Value::erase);

    let e = Emitter::new(module);
    for replacement in &replacements {
        replacement.relatives.copies.iter().for_each(|&copy| divert(&e, copy, replacement.by));
        replacement.call.set_callee(replacement.function);
    }
    let others = replacements.iter().filter(|it| !it.skips_others).flat_map(|it| &it.relatives.others);
    for &other in others.filter(|&&other| replaced.insert(other)) {
        divert(&e, other, other);
        other.rename(&Made::Unlisted.name(""));
    }
    errors
}

impl<'ctx> Replacement<'ctx> {
    fn read(module: &Module<'ctx>, declaration: Value<'ctx>) -> Result<Self, Diagnostic> {
        let place = declaration.frames();
        let refuse = |cause: String, help: &str| Diagnostic::error(cause, help, place.clone());
        let malformed = || refuse("a replacement must name its functions directly".into(), "use `#[zymase::rule]`");
        let [original, by, kept_types, skips_others] = declaration.arguments()[..] else { return Err(malformed()) };
        let kept_types = text_of(kept_types).filter(|_| by.is_function()).ok_or_else(malformed)?;
        // Lifetimes are gone by now, so one that the declaration takes for `'static` may be shorter in some call.
        if ["&", "'", "dyn "].iter().any(|borrows| kept_types.contains(borrows)) {
            let types = kept_types.replace("*const ", "");
            return Err(refuse(format!("this rule would keep a value that may borrow, among `{types}`"), WRAP));
        }

        let (call, function) = only_call(original).ok_or_else(|| not_attached(original, &place))?;
        let name = function.source_name();
        // `#[track_caller]` adds a last parameter.
        let types = |function: Value<'ctx>| function.params().into_iter().map(Value::ty).collect::<Vec<_>>();
        if !types(function).starts_with(&types(by)) || function.function_type().result() != by.function_type().result()
        {
            return Err(refuse(format!("`{name}` is not called as this rule declares it"), WRAP));
        }
        if function.is_declaration() && is_pointed_to(function) {
            return Err(refuse(format!("this rule cannot be applied to calls of `{name}` through a pointer"), WRAP));
        }
        let relatives = Relatives::of(module, function)
            .ok_or_else(|| refuse(format!("Zymase cannot tell the instances of `{name}` apart"), WRAP))?;
        Ok(Self { call, function, by, relatives, skips_others: !skips_others.is_zero(), place })
    }
}

/// The string that a function returns, itself or through a call.
fn text_of(function: Value<'_>) -> Option<String> {
    let direct = Some(function).filter(|it| it.is_function())?.references();
    let further = direct.iter().filter(|it| it.is_function()).flat_map(|it| it.references());
    direct.iter().copied().chain(further).find_map(Value::c_string)
}

/// The call that `original` is made of, and its callee. `None` if rustc may have inlined that, there or anywhere.
fn only_call(original: Value<'_>) -> Option<(Value<'_>, Value<'_>)> {
    let calls = original.instructions().filter_map(|call| Some((call, call.callee()?)));
    let [(call, callee)] = calls.filter(|it| !it.1.name().starts_with("llvm.")).collect::<Vec<_>>()[..] else {
        return None;
    };
    // rustc inlines neither a foreign function nor one that is exported under a name of its own.
    let is_whole = callee.has_function_attribute("noinline") || !is_from_rust(&callee.name());
    (callee.is_function() && is_whole && call.frames().len() == 1).then_some((call, callee))
}

fn not_attached(original: Value<'_>, place: &[Frame]) -> Diagnostic {
    let inlined = original.instructions().find_map(|it| it.frames().into_iter().rev().nth(1)).map(|it| it.file.into());
    let called = || original.instructions().find_map(|it| it.callee().filter(|it| it.is_function())?.definition());
    let file = inlined.or_else(|| called().map(|it| it.file));
    let file = file.map(|file| format!(" in {}", file.display())).unwrap_or_default();
    Diagnostic::error(
        format!("this rule cannot be applied, because its function{file} was compiled without it"),
        &format!(
            "if the path only re-exports the function, add `defined_in = CRATE` to the rule; if the function is in \
             this crate, put the attribute on it; for one of `std` or of generated code, {WRAP}"
        ),
        place.to_vec(),
    )
}

/// Puts a function that only calls `to` in the place of `function`. If that has a body, the new one takes its name too,
/// and with it the address that the program's pointers and vtables hold.
fn divert<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>, to: Value<'ctx>) {
    let (name, front) = (function.name(), e.add_function("zymase.replaced", function.function_type()));
    front.copy_attributes_of(function);
    front.remove_attribute("noinline");
    front.set_linkage(LLVMInternalLinkage);
    if !function.is_declaration() {
        function.rename(&format!("{name}.0"));
        front.rename(&name);
    }
    function.replace_uses(front);
    e.move_to(e.add_block(front));
    let call = e.call(to.function_type(), to, &front.params()[..to.params().len()], None);
    call.adopt_convention(to);
    e.ret(Some(call).filter(|it| !it.ty().is_void()));
}
