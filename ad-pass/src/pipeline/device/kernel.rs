//! A request for a kernel, from the module that was cut out for it to one that has only `zymase_kernel` to offer.

use super::{additions, host_pointers, library, panics, portability};
use crate::extract::program::{entries, markers, request_calls};
use crate::libraries::{Property, has_property, runtime_folder};
use crate::lift::{InputSource, Origins};
use crate::llvm::{Emitter, LlvmError, ModuleExt, Ty, Value};
use crate::prepare::{Preparer, answer_with};
use crate::spelling::contract::{DEVICE_PREFIX, IS_DIFFERENTIATED};
use inkwell::module::Module;
use llvm_sys::LLVMLinkage::LLVMInternalLinkage;
use zymase_core::report::diagnostic::{Diagnostic, Frame, Severity};
use zymase_core::report::{FrontEnd, Problem, Reporter};

pub struct Kernel<'ctx> {
    pub(crate) entry: Value<'ctx>,
    frame_size: i64,
    /// The frame starts with this many bytes that the user's closure has captured.
    captured: i64,
    runtime: Option<String>,
}

/// Turns an instruction into a diagnostic at the user's line.
pub(super) struct Locator<'a>(Reporter<'a>);

impl Locator<'_> {
    pub(super) fn error(&self, instruction: Value<'_>, cause: String, help: &'static str) -> Diagnostic {
        let callers = std::iter::successors(Some(instruction), |it| it.enclosing_function().calls().pop());
        self.0.with_frames(
            callers.take(8).flat_map(Value::frames).collect(),
            Severity::Error,
            Problem::new(cause, help),
        )
    }
}

impl<'ctx> Kernel<'ctx> {
    /// Makes the entry call the body as plain code. What remains are the derivatives that the body takes.
    pub(crate) fn open(module: &Module<'ctx>) -> Result<Self, LlvmError> {
        let malformed = || LlvmError(format!("a kernel must call `{DEVICE_PREFIX}frame` once, on two constants"));
        let (e, builder) = (Emitter::new(module), module.get_context().create_builder());
        let entry = entries(module).pop().ok_or_else(malformed)?;
        let (outer, inner): (Vec<_>, Vec<_>) =
            request_calls(module).into_iter().partition(|call| call.enclosing_function() == entry);
        let request = *outer.first().ok_or_else(malformed)?;
        let body = request.operand(0);
        let runtime = runtime_folder(body);
        request.redirect_call(&builder, body.as_function().ok_or_else(malformed)?, &[request.operand(1)]);
        inner.iter().for_each(|call| call.set_operand(2, e.zero(e.pointer_type())));
        if let Some(question) = module.symbol(IS_DIFFERENTIATED).filter(|_| inner.is_empty()) {
            answer_with(module, question, false);
        }

        // A derivative inside a term may ask about what only the host has.
        let counters = module.functions().into_iter().filter(|it| has_property(&it.name(), Property::IsZeroOnGpu));
        for call in counters.flat_map(Value::calls).collect::<Vec<_>>() {
            let zero = e.add_function("zero", Ty::function(call.ty(), &[]));
            e.move_to(e.add_block(zero));
            e.ret(Some(e.zero(call.ty())));
            call.redirect_call(&builder, zero.as_function().ok_or_else(malformed)?, &[]);
        }

        for function in module.functions().into_iter().filter(|it| has_property(&it.name(), Property::PanicsOnGpu)) {
            let panic = e.add_function("panic", function.function_type());
            panic.set_attribute(None, "noreturn", 0);
            function.replace_uses(panic);
        }
        let call =
            module.symbol(&format!("{DEVICE_PREFIX}frame")).and_then(|it| it.calls().pop()).ok_or_else(malformed)?;
        let [frame_size, captured] = [0, 1].map(|index| call.operand(index).as_int());
        let nothing = e.add_function("nothing", Ty::function(e.result_type(&[]), &[]));
        e.move_to(e.add_block(nothing));
        e.ret(None);
        call.redirect_call(&builder, nothing.as_function().ok_or_else(malformed)?, &[]);

        for symbol in module.symbols().into_iter().filter(|&it| it != entry && !it.is_declaration()) {
            symbol.set_linkage(LLVMInternalLinkage);
        }
        module.transform(c"function(lower-invoke,unreachableblockelim),globaldce")?;
        library::keep_warps_together(module);
        Ok(Kernel {
            entry,
            frame_size: frame_size.ok_or_else(malformed)?,
            captured: captured.ok_or_else(malformed)?,
            runtime,
        })
    }

    /// Returns what keeps it from running. Inlining comes first, since that gives std's panics the user's line.
    pub(crate) fn check(
        &self,
        module: &Module<'ctx>,
        preparer: &Preparer<'_, 'ctx>,
        requested_at: &[Frame],
    ) -> Result<Vec<Diagnostic>, LlvmError> {
        let source = &InputSource { origins: &Origins::default(), runtime: self.runtime.clone() };
        let locator = Locator(Reporter { source, requested_at, front_end: FrontEnd::Runtime });
        preparer.simplify()?;
        for shorten in [panics::replace, panics::cut_short] {
            shorten(module, &locator);
            module.transform(
                c"function(simplifycfg,sroa,instcombine<no-verify-fixpoint>,dse,adce,simplifycfg),globaldce",
            )?;
        }
        let pointer = host_pointers::find(self.entry.params()[0], self.captured, &locator);
        Ok(pointer.map_or_else(|| portability::check(module, &locator), |error| vec![error]))
    }

    pub(crate) fn finish(&self, module: &Module<'ctx>) -> Result<(), LlvmError> {
        self.entry.remove_attribute("noinline");
        self.entry.set_attribute(None, "alwaysinline", 0);
        markers::define_as_plain_code(module);
        library::use_device_allocator(module);
        additions::postpone(module);
        library::link(module, Some(library::Body { function: self.entry, frame_size: self.frame_size }))
    }
}
