//! Enzyme's globals that register things, translated into declarations.

use super::{Refusal, SUPPORTED, attachments, is_enzymes, is_named, operands, refuse, rules};
use crate::extract::program::module_tag;
use crate::libraries::function_like;
use crate::llvm::{self, Emitter, ModuleExt, Ty, Value};
use crate::spelling::contract::{INACTIVE, LIKE, RULE};
use crate::spelling::marks::Made;
use inkwell::module::Module;
use zymase_core::report::diagnostic::{Diagnostic, Frame};

/// One of the contract's functions, and its arguments.
pub type Declaration<'ctx> = (&'static str, Vec<Value<'ctx>>);

/// Lists the registrations that were read, since the debug information still has them when they are gone.
pub const TRANSLATED: &str = "zymase.registrations";

/// Returns the errors.
pub fn translate(module: &Module<'_>) -> Vec<Diagnostic> {
    let (mut declarations, mut errors) = attachments::read(module);
    let has_debug_info = !llvm::metadata_list(module, "llvm.dbg.cu").is_empty();
    for variable in module.variables().into_iter().filter(|it| is_enzymes(&it.name())) {
        if has_debug_info {
            llvm::add_text_to_list(module, TRANSLATED, &variable.name());
        }
        let Some(contents) = variable.initializer() else { continue };
        let members = members(contents);
        match read(module, &variable.source_name(), &members) {
            Ok(found) => declarations.extend(found),
            Err(refusal) => {
                errors.push(refusal.at(members.iter().find_map(|&member| place_of(member)).into_iter().collect()))
            }
        }
        // A header may define it in every file.
        if !variable.is_used() {
            variable.erase();
        }
    }
    if !declarations.is_empty() {
        let e = Emitter::new(module);
        let function =
            e.add_function(&Made::Declarations.name(&module_tag(module)), Ty::function(e.result_type(&[]), &[]));
        e.move_to(e.add_block(function));
        declarations.iter().for_each(|(kind, operands)| _ = e.call_named(kind, operands, e.result_type(&[]), None));
        e.ret(None);
    }
    errors
}

fn members(contents: Value<'_>) -> Vec<Value<'_>> {
    let all: Vec<_> = match contents.ty().members() {
        Some(types) => (0..types.len()).filter_map(|index| contents.element(index)).collect(),
        None => vec![contents],
    };
    all.into_iter().map(|member| operands::function(member).unwrap_or(member)).collect()
}

pub fn place_of(function: Value<'_>) -> Option<Frame> {
    let mut frames = function.instructions().filter_map(|instruction| instruction.frames().pop());
    let first = frames.next()?;
    Some(frames.find(|frame| frame.line > 0).unwrap_or(first))
}

fn read<'ctx>(module: &Module<'ctx>, name: &str, members: &[Value<'ctx>]) -> Result<Vec<Declaration<'ctx>>, Refusal> {
    let (e, is) = (Emitter::new(module), |suffix| is_named(name, suffix));
    let null = e.zero(e.pointer_type());
    let are_functions = members.iter().all(|member| member.is_function());
    let malformed = |help| refuse(format!("`{name}` does not hold what its name calls for"), help);
    Ok(match *members {
        [function, first, second] if is("register_gradient") && are_functions => {
            let [first, second] = rules::reverse(module, function, first, second)?;
            vec![(RULE, vec![function, null, first, second])]
        }
        _ if is("register_gradient") => {
            return malformed("give it the function, the augmented function and the reverse");
        }
        [function, forward] if is("register_derivative") && are_functions => {
            vec![(RULE, vec![function, rules::forward(module, function, forward)?, null, null])]
        }
        _ if is("register_derivative") => return malformed("give it the function and its forward derivative"),
        [function, like] if is("function_like") && function.is_function() && like.is_variable() => {
            vec![(LIKE, vec![function, library_function(&e, function, &like.c_string().unwrap_or_default())?])]
        }
        _ if is("function_like") => return malformed("give it the function and the name of one of libm's"),
        _ if (is("inactivefn") || is("inactivenoblockfn")) && are_functions
            || is("inactive_global") && members.iter().all(|it| it.is_variable()) =>
        {
            members.iter().map(|&symbol| (INACTIVE, vec![symbol])).collect()
        }
        _ if is("inactive") => return malformed("give it the address of a function, or of a whole global"),
        // The pass frees nothing that the program does not.
        _ if is("nofree") => Vec::new(),
        // To ignore it could silently give another derivative than the program asks for.
        _ => {
            return refuse(format!("`{name}` registers something that is not supported"), SUPPORTED);
        }
    })
}

/// libm's function of this name, in the precision of `function`.
pub fn library_function<'ctx>(e: &Emitter<'ctx>, function: Value<'ctx>, name: &str) -> Result<Value<'ctx>, Refusal> {
    function_like(e, name, function.function_type()).or_else(|name| {
        let cause = format!("`{name}` is no function of libm with the parameters of `{}`", function.source_name());
        refuse(cause, "register a rule instead")
    })
}
