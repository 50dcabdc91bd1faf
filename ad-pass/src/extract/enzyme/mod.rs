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
mod attachments;
mod body;
mod call;
mod caller;
mod locals;
mod named;
mod operands;
pub mod optimized;
mod record;
mod registrations;
mod results;
mod rules;
mod signature;
mod split;
pub mod weak;
mod wrappers;
mod writer;

pub use named::{add_forward, add_reverse};
pub use signature::Activity;

use crate::extract::program::declarations;
use crate::llvm::{Emitter, Layout, ModuleExt, Ty, Value};
use crate::spelling::marks::Made;
use inkwell::module::Module;
use results::Destination;
use signature::Mode;
use zymase_core::options::Processor;
use zymase_core::report::diagnostic::{Diagnostic, Frame};

/// Enzyme matches by substring, which lets in suffixes and C++'s mangling.
const ANY_ENTRY_POINT: &str = "__enzyme_";

const SUPPORTED: &str = "see docs/manual/enzyme.md for what is";

/// Two for each wrapper around a call.
const MOST_STEPS: usize = 12;

/// The entry points that take a function's arguments.
#[derive(Clone, Copy, PartialEq)]
enum Entry {
    Reverse,
    Forward,
    /// The two halves of split mode.
    Start,
    Finish,
}

impl Entry {
    fn named(name: &str) -> Option<Self> {
        let all = [
            ("autodiff", Entry::Reverse),
            ("fwddiff", Entry::Forward),
            ("augmentfwd", Entry::Start),
            ("reverse", Entry::Finish),
        ];
        all.into_iter().find(|(suffix, _)| is_named(name, suffix)).map(|found| found.1)
    }

    fn mode(self) -> Mode {
        match self {
            Entry::Reverse => Mode::Reverse,
            Entry::Forward => Mode::Forward,
            Entry::Start | Entry::Finish => Mode::Split,
        }
    }
}

fn is_named(symbol: &str, suffix: &str) -> bool {
    symbol.contains(&format!("{ANY_ENTRY_POINT}{suffix}"))
}

/// In the middle of a word, as in `cell__enzyme_rate`, the prefix counts only before a name that Enzyme has.
fn is_enzymes(symbol: &str) -> bool {
    const NAMES: &str =
        "autodiff fwd augment reverse virtual batch register function_like allocation_like inactive nofree";
    let starts_word = |at: usize| !symbol[..at].ends_with(|c: char| c.is_ascii_alphabetic());
    symbol
        .match_indices(ANY_ENTRY_POINT)
        .any(|(at, _)| starts_word(at) || NAMES.split(' ').any(|it| is_named(symbol, it)))
}

/// Why a call cannot be translated.
struct Refusal {
    cause: String,
    help: &'static str,
}

impl Refusal {
    fn at(self, chain: Vec<Frame>) -> Diagnostic {
        Diagnostic::error(self.cause, self.help, chain)
    }
}

fn refuse<T>(cause: impl Into<String>, help: &'static str) -> Result<T, Refusal> {
    Err(Refusal { cause: cause.into(), help })
}

fn entry_points<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    module.functions().into_iter().filter(|it| it.is_declaration() && is_enzymes(&it.name())).collect()
}

/// Whether there is a call to translate.
pub fn has_calls(module: &Module<'_>) -> bool {
    entry_points(module).into_iter().any(Value::is_used)
}

/// In program order.
fn calls_in<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    let entry_points = entry_points(module);
    let functions = if entry_points.is_empty() { Vec::new() } else { module.functions() };
    let instructions = functions.into_iter().flat_map(Value::instructions);
    instructions.filter(|it| it.callee().is_some_and(|callee| entry_points.contains(&callee))).collect()
}

/// Turns each of Enzyme's calls into a request, and each registration into a declaration. Returns the errors.
pub fn translate(module: &Module<'_>) -> Vec<Diagnostic> {
    let mut errors = registrations::translate(module);
    if entry_points(module).is_empty() {
        return errors;
    }
    for step in 0.. {
        let attempt = |call| translate_call(module, call).err().map(|refusal| (call, refusal));
        let (calls, refusals): (Vec<_>, Vec<_>) = calls_in(module).into_iter().filter_map(attempt).unzip();
        let failures: Vec<_> = calls.iter().zip(refusals).map(|(call, refusal)| refusal.at(call.frames())).collect();
        let hidden: Vec<_> = calls.into_iter().filter(|&call| wrappers::may_hide_operands(call)).collect();
        if hidden.is_empty() || step == MOST_STEPS || wrappers::unwrap(module, &hidden, step).is_err() {
            errors.extend(failures);
            break;
        }
    }
    operands::define_markers(module);
    for entry_point in entry_points(module) {
        if !entry_point.is_used() {
            entry_point.erase();
        } else if errors.is_empty() {
            let cause = format!("`{}` is used other than by a direct call", entry_point.source_name());
            errors.push(Diagnostic::error(cause, "call it by name", Vec::new()));
        }
    }
    errors.dedup();
    errors
}

fn translate_call<'ctx>(module: &Module<'ctx>, call: Value<'ctx>) -> Result<(), Refusal> {
    let (callee, e) = (call.callee().expect("it is a call"), Emitter::new(module));
    let mut operands: Vec<_> = call.arguments().into_iter().filter(|operand| !operand.ty().is_void()).collect();
    let replacement = if let Some(entry) = Entry::named(&callee.name()) {
        let destination = Destination::of_call(call);
        let hidden = usize::from(matches!(destination, Destination::Memory(_)));
        let parsed = arguments::parse(entry, Layout::of(module), &operands::of_call(call)[hidden..])?;
        let mentioned = parsed.values();
        operands = operands[..hidden].iter().copied().chain(mentioned).collect();
        caller::write(module, entry, &parsed, &operands, destination)?
    } else {
        let result = match operands.first() {
            _ if is_named(&callee.name(), "augmentsize") && call.ty().is_integer() => {
                e.int(Layout::of(module).bits(call.ty()), split::TAPE_SIZE as u128)
            }
            // A derivative is found by the function's own address, so that is as good a shadow as any.
            Some(&function) if is_named(&callee.name(), "virtualreverse") && function.ty() == call.ty() => function,
            _ => {
                return refuse(format!("`{}` is not supported", callee.source_name()), SUPPORTED);
            }
        };
        let w = writer::Writer::start(module, "call", Ty::function(call.ty(), &[call.ty()]), call.enclosing_function());
        w.e.ret(Some(w.function.params()[0]));
        operands = vec![result];
        w.function
    };
    let replacement = replacement.as_function().expect("it is a function");
    call.redirect_call(&module.get_context().create_builder(), replacement, &operands);
    Ok(())
}

/// The copy of a module that its derivatives are made from, unless a link settles its weak functions first.
pub fn source<'ctx>(module: &Module<'ctx>, processor: Processor) -> Module<'ctx> {
    let copy = module.duplicate();
    optimized::mark(&copy);
    if processor == Processor::Cpu && !module.get_triple().as_str().to_bytes().starts_with(b"nvptx") {
        weak::guard(&copy);
    }
    copy
}

/// Removes the generated bodies and declarations, which nothing uses once the requests are resolved.
pub fn clean_up(module: &Module<'_>) {
    weak::connect(module);
    declarations::remove(module);
    let erase_unused = |is_ours: fn(Value<'_>) -> bool| {
        let functions = module.functions().into_iter().filter(|it| it.is_local() || it.is_declaration());
        functions.filter(|&it| is_ours(it) && !it.is_used()).for_each(Value::erase);
    };
    erase_unused(|function| Made::of(function) == Some(Made::ForEnzyme));
    erase_unused(|function| function.name().starts_with("__zymase_"));
}
