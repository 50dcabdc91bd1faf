//! What Enzyme reads from annotations, attributes and metadata: translated into declarations, or refused.

use super::registrations::{Declaration, library_function, place_of};
use super::{Refusal, SUPPORTED, operands, refuse, rules};
use crate::llvm::{self, AttributeKey, Emitter, ModuleExt, Value};
use crate::spelling::contract::{INACTIVE, LIKE, RULE, SHADOW};
use inkwell::module::Module;
use zymase_core::report::diagnostic::{Diagnostic, Frame};

const PREFIX: &str = "enzyme_";
const INACTIVE_MARK: &str = "enzyme_inactive";
/// The pass frees nothing that the program does not, so this asks for nothing.
const NO_FREE_MARK: &str = "enzyme_nofree";
/// The plugin writes the attribute `enzyme_function_like("sin")` as this, followed by `sin`.
const LIKE_MARK: &str = "enzyme_function_like=";
const AUGMENT: &str = "enzyme_augment";
const GRADIENT: &str = "enzyme_gradient";
const DERIVATIVE: &str = "enzyme_derivative";
const SHADOW_MARK: &str = "enzyme_shadow";

struct Reader<'m, 'ctx> {
    module: &'m Module<'ctx>,
    declarations: Vec<Declaration<'ctx>>,
    errors: Vec<Diagnostic>,
}

pub fn read<'ctx>(module: &Module<'ctx>) -> (Vec<Declaration<'ctx>>, Vec<Diagnostic>) {
    let mut reader = Reader { module, declarations: Vec::new(), errors: Vec::new() };
    reader.annotations();
    reader.attributes();
    reader.metadata();
    (reader.declarations, reader.errors)
}

impl<'ctx> Reader<'_, 'ctx> {
    /// To ignore it could silently give another derivative than the program asks for.
    fn unsupported(&mut self, what: String, chain: Vec<Frame>) {
        self.errors.push(Diagnostic::error(format!("{what} is not supported"), SUPPORTED, chain));
    }

    fn mark(&mut self, form: &str, mark: &str, symbol: Value<'ctx>) {
        match (mark, mark.strip_prefix(LIKE_MARK)) {
            (INACTIVE_MARK, _) => self.declarations.push((INACTIVE, vec![symbol])),
            (NO_FREE_MARK, _) => {}
            (_, Some(name)) if symbol.is_function() => match library_function(&Emitter::new(self.module), symbol, name)
            {
                Ok(like) => self.declarations.push((LIKE, vec![symbol, like])),
                Err(refusal) => self.errors.push(refusal.at(self.place(symbol))),
            },
            _ => self.unsupported(format!("the {form} `{mark}` on `{}`", symbol.source_name()), self.place(symbol)),
        }
    }

    fn place(&self, symbol: Value<'ctx>) -> Vec<Frame> {
        let in_source =
            || llvm::globals_in_source(self.module).into_iter().find(|it| it.function == symbol.source_name());
        let first_use = || symbol.users().find(|user| user.is_instruction()).map(Value::frames);
        place_of(symbol).or_else(in_source).map(|frame| vec![frame]).or_else(first_use).unwrap_or_default()
    }

    fn annotations(&mut self) {
        let mark_in = |text: Option<Value<'_>>| text?.c_string().filter(|text| text.starts_with(PREFIX));
        let list = self.module.symbol("llvm.global.annotations").and_then(Value::initializer);
        for entry in list.into_iter().flat_map(Value::operands) {
            if let Some((mark, symbol)) = mark_in(entry.element(1)).zip(entry.element(0).filter(|it| it.is_symbol())) {
                self.mark("annotation", &mark, symbol);
            }
        }
        let prefixes = ["llvm.var.annotation", "llvm.ptr.annotation", "llvm.annotation"];
        let intrinsics =
            self.module.functions().into_iter().filter(|it| prefixes.iter().any(|p| it.name().starts_with(p)));
        for call in intrinsics.flat_map(Value::calls) {
            if let Some(mark) = mark_in(call.arguments().get(1).copied()) {
                self.unsupported(format!("the annotation `{mark}` on a local, a parameter or a field"), call.frames());
            }
        }
    }

    fn attributes(&mut self) {
        let keys =
            |holder: Value<'_>| holder.text_attribute_keys().into_iter().filter(|key| key.name.starts_with(PREFIX));
        for function in self.module.functions() {
            for AttributeKey { name: key, is_of_function } in keys(function) {
                if is_of_function {
                    self.mark("attribute", &key, function);
                } else {
                    let what =
                        format!("the attribute `{key}` on a parameter or the result of `{}`", function.source_name());
                    self.unsupported(what, self.place(function));
                }
            }
            for call in function.instructions().filter(|instruction| instruction.callee().is_some()) {
                // LLVM may copy a function's attribute to its calls.
                let callee = call.callee().filter(|callee| callee.is_function());
                let is_copy = |key: &AttributeKey| {
                    key.is_of_function && callee.is_some_and(|it| it.text_attribute(&key.name).is_some())
                };
                for AttributeKey { name: key, .. } in keys(call).filter(|key| !is_copy(key)) {
                    self.unsupported(format!("the attribute `{key}` on a call"), call.frames());
                }
            }
        }
    }

    fn metadata(&mut self) {
        for list in llvm::metadata_lists(self.module).into_iter().filter(|name| name.starts_with(PREFIX)) {
            self.unsupported(format!("the metadata `{list}` on the module"), Vec::new());
        }
        let kinds: Vec<_> = llvm::metadata_kinds(self.module).into_iter().filter(|it| it.starts_with(PREFIX)).collect();
        let symbols = [self.module.functions(), self.module.variables()].concat();
        for kind in &kinds {
            for &symbol in &symbols {
                for instruction in symbol.instructions().filter(|instruction| instruction.has_metadata(kind)) {
                    self.unsupported(format!("the metadata `{kind}` on an instruction"), instruction.frames());
                }
                let Some(node) = symbol.symbol_metadata(kind) else { continue };
                let outcome = match kind.as_str() {
                    AUGMENT | GRADIENT | DERIVATIVE if symbol.is_function() => self.rule(symbol, kind),
                    SHADOW_MARK if symbol.is_variable() => self.shadows(symbol, node),
                    _ => {
                        self.mark("metadata", kind, symbol);
                        Ok(())
                    }
                };
                self.errors.extend(outcome.err().map(|refusal| refusal.at(self.place(symbol))));
            }
        }
        // Metadata keeps nothing alive, so a later run of the pass would find it broken.
        for kind in &kinds {
            symbols.iter().for_each(|symbol| symbol.remove_symbol_metadata(kind));
        }
    }

    fn rule(&mut self, function: Value<'ctx>, kind: &str) -> Result<(), Refusal> {
        let e = Emitter::new(self.module);
        let (null, named) = (e.zero(e.pointer_type()), |kind| named_function(function, kind));
        let operands = match kind {
            DERIVATIVE => [rules::forward(self.module, function, named(DERIVATIVE)?)?, null, null],
            AUGMENT if function.symbol_metadata(GRADIENT).is_some() => return Ok(()),
            _ => {
                let [first, second] = rules::reverse(self.module, function, named(AUGMENT)?, named(GRADIENT)?)?;
                [null, first, second]
            }
        };
        self.declarations.push((RULE, [function].into_iter().chain(operands).collect()));
        Ok(())
    }

    fn shadows(&mut self, variable: Value<'ctx>, node: Value<'ctx>) -> Result<(), Refusal> {
        let name = variable.source_name();
        let is_alike =
            |it: &Value<'ctx>| it.is_variable() && *it != variable && it.function_type() == variable.function_type();
        let shadows: Option<Vec<_>> = node.members_of_node().into_iter().map(|it| it.filter(is_alike)).collect();
        let Some(shadows) = shadows.filter(|shadows| !shadows.is_empty()) else {
            let help = "name one for each direction, and keep it in `llvm.used` if the module is optimised first";
            return refuse(format!("the `{SHADOW_MARK}` of `{name}` names no other global of its type"), help);
        };
        if shadows.iter().chain([&variable]).any(|it| it.as_global().is_thread_local()) {
            let help = "pass its address and its shadow's as a duplicated argument";
            return refuse(format!("the thread-local `{name}` cannot have an `{SHADOW_MARK}`"), help);
        }
        if let Some(holder) = holder_without_shadow(variable) {
            let cause = format!("`{name}` has a shadow, but `{}` points to it and has none", holder.source_name());
            return refuse(cause, "give that an `enzyme_shadow` too, which points to the first one's shadow");
        }
        let e = Emitter::new(self.module);
        let declare = |(direction, shadow)| (SHADOW, vec![variable, shadow, e.int(32, direction)]);
        self.declarations.extend((0..).zip(shadows).map(declare));
        Ok(())
    }
}

fn named_function<'ctx>(function: Value<'ctx>, kind: &str) -> Result<Value<'ctx>, Refusal> {
    let name = function.source_name();
    let Some(node) = function.symbol_metadata(kind) else {
        let help = "give it both `enzyme_augment` and `enzyme_gradient`";
        return refuse(format!("`{name}` has half of a reverse rule: its `{kind}` is missing"), help);
    };
    let only = if let [Some(member)] = node.members_of_node()[..] { Some(member) } else { None };
    match only.filter(|member| member.is_constant()).and_then(operands::function) {
        Some(named) => Ok(named),
        None => {
            let help = "name one, and keep it in `llvm.used` if the module is optimised first";
            refuse(format!("the `{kind}` of `{name}` names no function"), help)
        }
    }
}

/// A global whose first contents hold this address. What is read through it would be constant.
fn holder_without_shadow(address: Value<'_>) -> Option<Value<'_>> {
    address.users().filter(|user| user.is_constant()).find_map(|user| match user.is_symbol() {
        true if user.name().starts_with("llvm.") || super::is_enzymes(&user.name()) => None,
        true => Some(user).filter(|it| it.is_alias() || it.symbol_metadata(SHADOW_MARK).is_none()),
        false => holder_without_shadow(user),
    })
}
