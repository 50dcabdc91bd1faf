//! Writes the function that makes a request, and the request's body.

use super::arguments::{Activity, Signature, float_name};
use super::results::{Destination, assemble, convert};
use crate::REQUEST_PREFIX;
use crate::program::copy_target_attributes;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::builder::{Builder, BuilderError};
use inkwell::module::{Linkage, Module};
use inkwell::types::{BasicType, BasicTypeEnum, FunctionType, StructType};
use inkwell::values::{BasicValueEnum, CallSiteValue, FunctionValue};

// Call chains leave out functions whose names start with `zymase::`.
const CALLER_NAME: &str = "zymase::enzyme::call";
pub const BODY_NAME: &str = "zymase::enzyme::body";

/// A function with parameters of the `given` types that runs the derivative and delivers its results.
///
/// The body's environment holds, for each parameter, its value and then the address of its shadow or gradient if it
/// has one; and last the address for the primal.
pub fn derivative<'ctx>(
    module: &Module<'ctx>,
    signature: &Signature<'ctx>,
    given: &[BasicTypeEnum<'ctx>],
    destination: Destination<'ctx>,
) -> Result<FunctionValue<'ctx>, BuilderError> {
    let returned = if let Destination::Returned(ty) = destination { Some(ty) } else { None };
    let writer = Writer::start(module, CALLER_NAME, signature, given, returned);
    let (builder, context) = (&writer.builder, module.get_context());
    let parameters = writer.function.get_params();
    let mut arguments = parameters.iter().copied().skip(usize::from(matches!(destination, Destination::Memory(_))));

    let mut results = Vec::new();
    for ty in signature.result_types() {
        let slot = builder.build_alloca(ty, "result")?;
        builder.build_store(slot, ty.const_zero())?;
        results.push((ty, slot));
    }
    let mut slots = results.iter().map(|&(_, slot)| BasicValueEnum::from(slot));
    let primal = signature.primal_type().and_then(|_| slots.next());
    let mut fields = Vec::new();
    for &(ty, activity) in &signature.parameters {
        fields.extend(arguments.next().map(|argument| convert(builder, argument, ty)).transpose()?);
        fields.extend(match activity {
            Activity::Const => None,
            Activity::Out => slots.next(),
            Activity::Dup => arguments.next(),
        });
    }
    fields.extend(primal);

    let layout = context.struct_type(&fields.iter().map(BasicValueEnum::get_type).collect::<Vec<_>>(), false);
    let environment = builder.build_alloca(layout, "environment")?;
    for (index, field) in (0..).zip(fields) {
        builder.build_store(builder.build_struct_gep(layout, environment, index, "")?, field)?;
    }
    let body = body(module, signature, layout)?.as_global_value().as_pointer_value();
    writer.mark(
        REQUEST_PREFIX,
        &[body.into(), environment.into(), environment.get_type().const_null().into()],
        None,
    )?;

    let values = results.iter().map(|&(ty, slot)| builder.build_load(ty, slot, "")).collect::<Result<Vec<_>, _>>()?;
    match destination {
        Destination::Nowhere => builder.build_return(None)?,
        Destination::Returned(ty) => builder.build_return(Some(&assemble(builder, ty, &mut values.into_iter())?))?,
        Destination::Memory(ty) => {
            builder.build_store(parameters[0].into_pointer_value(), assemble(builder, ty, &mut values.into_iter())?)?;
            builder.build_return(None)?
        }
    };
    Ok(writer.function)
}

fn body<'ctx>(
    module: &Module<'ctx>,
    signature: &Signature<'ctx>,
    layout: StructType<'ctx>,
) -> Result<FunctionValue<'ctx>, BuilderError> {
    let pointer = module.get_context().ptr_type(Default::default()).into();
    let writer = Writer::start(module, BODY_NAME, signature, &[pointer], None);
    let (builder, environment) = (&writer.builder, writer.function.get_params()[0].into_pointer_value());
    let primal_copy = signature.primal_type().map(|ty| builder.build_alloca(ty, "primal")).transpose()?;
    let mut index = 0;
    let mut next_field = |ty: BasicTypeEnum<'ctx>| {
        index += 1;
        builder.build_load(ty, builder.build_struct_gep(layout, environment, index - 1, "")?, "")
    };

    let mut arguments = Vec::new();
    for &(ty, activity) in &signature.parameters {
        let value = next_field(ty)?;
        let marker = match activity {
            Activity::Const => None,
            Activity::Out => float_name(ty).map(|width| format!("__zymase_input_{width}")),
            Activity::Dup => Some("__zymase_duplicate".into()),
        };
        let marked = marker.map(|name| writer.mark(&name, &[value, next_field(pointer)?], Some(ty))).transpose()?;
        arguments.push(marked.flatten().unwrap_or(value).into());
    }
    let call = builder.build_call(signature.function, &arguments, "")?;
    copy_calling_convention(signature.function, call);

    if let Some(result) = call.try_as_basic_value().basic() {
        if let Some(width) = float_name(result.get_type()) {
            let one = result.into_float_value().get_type().const_float(1.0);
            writer.mark(&format!("__zymase_seed_{width}"), &[result, one.into()], None)?;
        }
        if let Some(copy) = primal_copy {
            builder.build_store(copy, result)?;
            let size = module.get_context().i64_type().const_int(store_size(module, result.get_type()), false);
            writer.mark("__zymase_export", &[next_field(pointer)?, copy.into(), size.into()], None)?;
        }
    }
    builder.build_return(None)?;
    Ok(writer.function)
}

fn store_size(module: &Module<'_>, ty: BasicTypeEnum<'_>) -> u64 {
    inkwell::targets::TargetData::create(&module.get_data_layout().as_str().to_string_lossy()).get_store_size(&ty)
}

fn copy_calling_convention(function: FunctionValue<'_>, call: CallSiteValue<'_>) {
    call.set_call_convention(function.get_call_conventions());
    for place in (0..function.count_params()).map(AttributeLoc::Param) {
        let kinds = ["byval", "align", "inreg", "signext", "zeroext"].map(Attribute::get_named_enum_kind_id);
        for attribute in kinds.into_iter().filter_map(|kind| function.get_enum_attribute(place, kind)) {
            call.add_attribute(place, attribute);
        }
    }
}

/// A new local function of one block.
struct Writer<'a, 'ctx> {
    module: &'a Module<'ctx>,
    function: FunctionValue<'ctx>,
    builder: Builder<'ctx>,
}

impl<'a, 'ctx> Writer<'a, 'ctx> {
    fn start(
        module: &'a Module<'ctx>,
        name: &str,
        signature: &Signature<'ctx>,
        parameters: &[BasicTypeEnum<'ctx>],
        result: Option<BasicTypeEnum<'ctx>>,
    ) -> Self {
        let context = module.get_context();
        let function = module.add_function(name, function_type(module, parameters, result), Some(Linkage::Internal));
        copy_target_attributes(signature.function, function);
        let builder = context.create_builder();
        builder.position_at_end(context.append_basic_block(function, "start"));
        Self { module, function, builder }
    }

    /// Calls one of the functions of the request contract.
    fn mark(
        &self,
        name: &str,
        arguments: &[BasicValueEnum<'ctx>],
        result: Option<BasicTypeEnum<'ctx>>,
    ) -> Result<Option<BasicValueEnum<'ctx>>, BuilderError> {
        let ty =
            function_type(self.module, &arguments.iter().map(BasicValueEnum::get_type).collect::<Vec<_>>(), result);
        let marker = self.module.get_function(name).unwrap_or_else(|| self.module.add_function(name, ty, None));
        let arguments: Vec<_> = arguments.iter().map(|&argument| argument.into()).collect();
        Ok(self.builder.build_call(marker, &arguments, "")?.try_as_basic_value().basic())
    }
}

fn function_type<'ctx>(
    module: &Module<'ctx>,
    parameters: &[BasicTypeEnum<'ctx>],
    result: Option<BasicTypeEnum<'ctx>>,
) -> FunctionType<'ctx> {
    let parameters: Vec<_> = parameters.iter().map(|&ty| ty.into()).collect();
    match result {
        Some(result) => result.fn_type(&parameters, false),
        None => module.get_context().void_type().fn_type(&parameters, false),
    }
}
