//! Enzyme's calling convention, translated into requests.
//!
//! ```c
//! dy = __enzyme_autodiff(f, enzyme_dup, p, dp, enzyme_out, y);
//! ```
//!
//! becomes a call of a new function that makes a request with this body:
//!
//! ```c
//! seed(f(duplicate(p, dp), input(y, &dy)), 1.0);
//! ```

mod arguments;
mod generate;
mod results;

pub use arguments::Activity;

use crate::diagnostic::{Diagnostic, Frame, Severity};
use crate::llvm::{ModuleExt, Value};
use arguments::Signature;
use inkwell::builder::BuilderError;
use inkwell::module::{Linkage, Module};
use results::Destination;

const ANY_ENTRY_POINT: &str = "__enzyme_";
const REVERSE_MODE: &str = "__enzyme_autodiff";

/// Why a call cannot be translated.
struct Refusal {
    cause: String,
    help: &'static str,
}

impl Refusal {
    fn at(self, chain: Vec<Frame>) -> Diagnostic {
        Diagnostic { severity: Severity::Error, cause: self.cause, help: self.help.into(), chain }
    }
}

impl From<BuilderError> for Refusal {
    fn from(error: BuilderError) -> Self {
        Self { cause: format!("a bug in Zymase: {error}"), help: "" }
    }
}

fn refuse<T>(cause: impl Into<String>, help: &'static str) -> Result<T, Refusal> {
    Err(Refusal { cause: cause.into(), help })
}

/// Turns each call of `__enzyme_autodiff` into a request. Any other use of Enzyme's interface is an error.
pub fn translate(module: &Module<'_>) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    // Enzyme matches by substring, which lets in suffixes and C++'s mangling.
    let is_enzymes = |symbol: &Value<'_>| symbol.name().contains(ANY_ENTRY_POINT);
    let entry_points: Vec<_> =
        module.functions().into_iter().filter(|it| it.is_declaration()).filter(is_enzymes).collect();
    let instructions = module.functions().into_iter().flat_map(Value::instructions);
    let calls: Vec<_> =
        instructions.filter(|it| it.callee().is_some_and(|callee| entry_points.contains(&callee))).collect();
    for call in calls {
        let chain = call.frames();
        errors.extend(translate_call(module, call).err().map(|refusal| refusal.at(chain)));
    }

    let calls_are_translated = errors.is_empty();
    for entry_point in entry_points {
        if !entry_point.is_used() {
            entry_point.erase();
        } else if calls_are_translated {
            let cause = format!("`{}` is used other than by a direct call", entry_point.name());
            errors.push(Refusal { cause, help: "call it by name" }.at(Vec::new()));
        }
    }
    // To ignore a registered rule would silently give another derivative than the program asks for.
    for registration in module.variables().into_iter().filter(is_enzymes) {
        let cause = format!("`{}` registers something with Enzyme, which is not supported", registration.name());
        errors.push(Refusal { cause, help: "remove it to have the function's own code differentiated" }.at(Vec::new()));
    }
    errors
}

fn translate_call<'ctx>(module: &Module<'ctx>, call: Value<'ctx>) -> Result<(), Refusal> {
    let name = call.callee().map(Value::name).unwrap_or_default();
    if !name.contains(REVERSE_MODE) {
        return refuse(format!("`{name}` is not supported"), "only reverse mode is: `__enzyme_autodiff`");
    }
    let destination = Destination::of_call(call);
    let operands = call.arguments();
    let (result_pointer, rest) = operands.split_at(usize::from(matches!(destination, Destination::Memory(_))));
    let (signature, values) = arguments::parse(rest)?;
    destination.check(&signature.result_types())?;

    let values = [result_pointer, &values].concat();
    let types: Vec<_> = values.iter().filter_map(|value| Some(value.as_basic()?.get_type())).collect();
    let derivative = generate::derivative(module, &signature, &types, destination)?;
    call.redirect_call(&module.get_context().create_builder(), derivative, &values);
    arguments::erase_marker_loads(&operands);
    Ok(())
}

/// Adds `void NAME_reverse(results *, arguments...)`, in which each duplicated argument is followed by its shadow.
/// `results` is a struct of the `Out` arguments' gradients, and is left out if there are none.
pub fn add_reverse(module: &Module<'_>, name: &str, activities: Option<&[Activity]>) -> Result<(), Diagnostic> {
    let add = || {
        let derivative_name = format!("{name}_reverse");
        let Some(function) = module.get_function(name) else {
            return refuse(format!("the module has no function `{name}`"), "give the name as the IR spells it");
        };
        if module.symbol(&derivative_name).is_some_and(|existing| !existing.is_declaration()) {
            return refuse(format!("the module already defines `{derivative_name}`"), "");
        }
        let signature = Signature::new(function, activities)?;
        let (context, results) = (module.get_context(), signature.result_types());
        let mut types = signature.argument_types();
        let mut destination = Destination::Nowhere;
        if !results.is_empty() {
            types.insert(0, context.ptr_type(Default::default()).into());
            destination = Destination::Memory(context.struct_type(&results, false).into());
        }
        let derivative = generate::derivative(module, &signature, &types, destination)?;
        derivative.set_linkage(Linkage::External);
        if let Some(declaration) = module.symbol(&derivative_name) {
            declaration.replace_uses(derivative.into());
            declaration.erase();
        }
        Value::from(derivative).rename(&derivative_name);
        Ok(())
    };
    add().map_err(|refusal| refusal.at(Vec::new()))
}

/// Removes the generated bodies, which nothing uses once the requests are resolved.
pub fn clean_up(module: &Module<'_>) {
    for prefix in [generate::BODY_NAME, "__zymase_"] {
        let functions = module.functions().into_iter().filter(|it| it.is_local() || it.is_declaration());
        functions.filter(|it| it.name().starts_with(prefix) && !it.is_used()).for_each(Value::erase);
    }
}
