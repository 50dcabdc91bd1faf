//! Request calls, and the entry functions that take their place.

use super::{sharing, symbols};
use crate::llvm::{Emitter, ModuleExt, Ty, Value};
use crate::spelling::contract::REQUEST_PREFIX;
use crate::spelling::marks::{Made, Signal};
use inkwell::AddressSpace;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::values::FunctionValue;
use zymase_core::report::diagnostic::{Diagnostic, Frame};

pub fn has_requests(module: &Module<'_>) -> bool {
    !calls_in(module).is_empty()
}

/// The functions that have taken the place of requests.
pub fn entries<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    module.functions().into_iter().filter(|&function| Made::of(function) == Some(Made::Entry)).collect()
}

/// Every request call among the bodies read so far, in program order.
pub fn calls_in<'ctx>(module: &Module<'ctx>) -> Vec<Value<'ctx>> {
    let functions = module.functions();
    let is_request = |function: &Value<'_>| function.is_declaration() && function.name().starts_with(REQUEST_PREFIX);
    let callees: Vec<_> = functions.iter().copied().filter(is_request).collect();
    if callees.is_empty() {
        return Vec::new();
    }
    let instructions = functions.into_iter().flat_map(Value::instructions);
    instructions.filter(|instruction| instruction.callee().is_some_and(|callee| callees.contains(&callee))).collect()
}

pub fn malformed(chain: Vec<Frame>) -> Diagnostic {
    let cause = "a derivative request must name its function directly, and take two pointers after it";
    Diagnostic::error(cause, "choose between functions outside the request, and make one request for each", chain)
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum RequestKind {
    Derivative,
    Kernel,
    /// A kernel that the program may never launch, so that what is wrong with it is an error only then.
    SpareKernel,
}

/// A request call that keeps to the contract.
pub struct Site<'ctx> {
    call: Value<'ctx>,
    pub body: Value<'ctx>,
    /// The same for all of a module's requests with one body, and across edits.
    pub entry: String,
}

impl<'ctx> Site<'ctx> {
    pub fn new(module: &Module<'ctx>, call: Value<'ctx>) -> Option<Self> {
        let [body, env, fail] = call.arguments()[..] else { return None };
        let is_pointer = |value: Value<'_>| value.ty().is_pointer();
        let returns_nothing = call.ty().is_void();
        let has_three_parameters = call.callee()?.as_function()?.count_params() == 3;
        if !(body.is_function() && is_pointer(env) && is_pointer(fail) && returns_nothing && has_three_parameters) {
            return None;
        }
        let mut name = body.name();
        if name.is_empty() {
            name = module.functions().iter().position(|&function| function == body)?.to_string();
        }
        let entry = Made::Entry.name(&format!("{}.{:016x}", sharing::module_tag(module), symbols::hash(&name)));
        Some(Self { call, body, entry })
    }

    pub fn kind(&self) -> RequestKind {
        let name = self.call.callee().map(Value::name).unwrap_or_default();
        match name[REQUEST_PREFIX.len()..].split(' ').next() {
            Some("_kernel") => RequestKind::Kernel,
            Some("_spare_kernel") => RequestKind::SpareKernel,
            _ => RequestKind::Derivative,
        }
    }

    fn declare_entry(&self, module: &Module<'ctx>) -> FunctionValue<'ctx> {
        let context = module.get_context();
        let pointer = context.ptr_type(AddressSpace::default()).into();
        let entry = module.add_function(&self.entry, context.void_type().fn_type(&[pointer, pointer], false), None);
        Value::from(entry).export_to_program();
        entry
    }

    /// Adds the entry with the request as its body, unless an earlier site did.
    pub fn define_entry(&self, module: &Module<'ctx>, candidates: &[(String, Ty<'ctx>)]) -> Option<Value<'ctx>> {
        if module.symbol(&self.entry).is_some() {
            return None;
        }
        let (context, entry) = (module.get_context(), self.declare_entry(module));
        copy_target_attributes(self.call.enclosing_function().as_function()?, entry);
        if self.call.number_attribute(None, "nounwind").is_some() && self.call.arguments()[2].is_zero() {
            Value::from(entry).set_attribute(None, "nounwind", 0);
        }
        let builder = context.create_builder();
        builder.position_at_end(context.append_basic_block(entry, "start"));
        let arguments = [self.body.as_global().as_pointer_value().into()].into_iter().chain(entry.get_param_iter());
        let arguments: Vec<_> = arguments.map(Into::into).collect();
        builder.build_call(self.call.callee()?.as_function()?, &arguments, "").ok()?;
        let emitter = Emitter::new(module);
        emitter.move_to(Value::from(entry).entry_block());
        for (name, ty) in candidates {
            emitter.call_named(Signal::Candidate.name(), &[emitter.declare(name, *ty)], emitter.result_type(&[]), None);
        }
        emitter.ret(None);
        Some(entry.into())
    }
}

/// Makes a generated function compile and unwind like the code around it.
pub fn copy_target_attributes(from: FunctionValue<'_>, to: FunctionValue<'_>) {
    let place = AttributeLoc::Function;
    let strings = ["target-cpu", "target-features", "tune-cpu", "probe-stack", "frame-pointer"];
    let unwind_table = from.get_enum_attribute(place, Attribute::get_named_enum_kind_id("uwtable"));
    for attribute in strings.iter().filter_map(|key| from.get_string_attribute(place, key)).chain(unwind_table) {
        to.add_attribute(place, attribute);
    }
}

/// Replaces each request by a call of its entry, which another module defines.
pub fn redirect_to_entries(module: &Module<'_>) {
    let builder = module.get_context().create_builder();
    for site in calls_in(module).into_iter().filter_map(|call| Site::new(module, call)) {
        let entry = module.get_function(&site.entry).unwrap_or_else(|| site.declare_entry(module));
        site.call.redirect_call(&builder, entry, &site.call.arguments()[1..]);
    }
}
