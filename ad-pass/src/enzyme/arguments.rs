//! Matches a call's arguments and markers with the parameters of the function to differentiate.

use super::{Refusal, refuse};
use crate::llvm::Value;
use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::types::BasicTypeEnum;
use inkwell::values::FunctionValue;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Const,
    /// A float whose gradient is returned.
    Out,
    /// A pointer with a shadow, to which the gradient is added.
    Dup,
}

pub struct Signature<'ctx> {
    pub function: FunctionValue<'ctx>,
    pub parameters: Vec<(BasicTypeEnum<'ctx>, Activity)>,
    pub returns_primal: bool,
}

/// The suffix of the markers for this type, if it has any.
pub fn float_name(ty: BasicTypeEnum<'_>) -> Option<&'static str> {
    let BasicTypeEnum::FloatType(float) = ty else { return None };
    let context = float.get_context();
    [(context.f32_type(), "f32"), (context.f64_type(), "f64")].into_iter().find(|it| it.0 == float).map(|it| it.1)
}

fn describe(ty: BasicTypeEnum<'_>) -> String {
    format!("`{}`", ty.print_to_string().to_string_lossy())
}

fn default_activity(ty: BasicTypeEnum<'_>) -> Activity {
    match ty {
        BasicTypeEnum::PointerType(_) => Activity::Dup,
        BasicTypeEnum::IntType(_) => Activity::Const,
        _ => Activity::Out,
    }
}

fn parameter_types(function: FunctionValue<'_>) -> Result<Vec<BasicTypeEnum<'_>>, Refusal> {
    let name = Value::from(function).name();
    let types: Result<Vec<_>, _> = function.get_type().get_param_types().into_iter().map(TryInto::try_into).collect();
    match types {
        Ok(types) if !function.get_type().is_var_arg() => Ok(types),
        _ => refuse(format!("`{name}` has no fixed list of parameters"), "differentiate a function that calls it"),
    }
}

impl<'ctx> Signature<'ctx> {
    /// With no activities, each parameter has its type's default.
    pub fn new(function: FunctionValue<'ctx>, activities: Option<&[Activity]>) -> Result<Self, Refusal> {
        let (name, types) = (Value::from(function).name(), parameter_types(function)?);
        let activities =
            activities.map_or_else(|| types.iter().copied().map(default_activity).collect(), <[_]>::to_vec);
        if activities.len() != types.len() {
            let cause =
                format!("`{name}` has {} parameters, but {} activities are given", types.len(), activities.len());
            return refuse(cause, "give one for each parameter");
        }
        let sret = Attribute::get_named_enum_kind_id("sret");
        let returns_in_memory =
            !types.is_empty() && function.get_enum_attribute(AttributeLoc::Param(0), sret).is_some();
        let is_scalar = |ty: BasicTypeEnum<'_>| float_name(ty).is_some() || ty.is_int_type() || ty.is_pointer_type();
        if returns_in_memory || !function.get_type().get_return_type().is_none_or(is_scalar) {
            let help = "return one float or double, or write the results through a duplicated pointer";
            return refuse(format!("the result of `{name}` has a type that cannot be seeded"), help);
        }

        let parameters: Vec<_> = types.into_iter().zip(activities).collect();
        for (index, &(ty, activity)) in parameters.iter().enumerate() {
            let (wrong, help) = match activity {
                Activity::Out if float_name(ty).is_none() => ("returned", "only a float or a double can be `out`"),
                Activity::Dup if !ty.is_pointer_type() => ("added to a shadow", "only a pointer can be `dup`"),
                _ => continue,
            };
            let cause =
                format!("parameter {} of `{name}` is {}, whose gradient cannot be {wrong}", index + 1, describe(ty));
            return refuse(cause, help);
        }
        Ok(Self { function, parameters, returns_primal: false })
    }

    /// The parameters' types, twice for each one with a shadow.
    pub fn argument_types(&self) -> Vec<BasicTypeEnum<'ctx>> {
        self.parameters
            .iter()
            .flat_map(|&(ty, activity)| vec![ty; 1 + usize::from(activity == Activity::Dup)])
            .collect()
    }

    pub fn primal_type(&self) -> Option<BasicTypeEnum<'ctx>> {
        self.function.get_type().get_return_type().filter(|_| self.returns_primal)
    }

    /// The primal if it is asked for, then the gradients.
    pub fn result_types(&self) -> Vec<BasicTypeEnum<'ctx>> {
        let gradients = self.parameters.iter().filter(|it| it.1 == Activity::Out).map(|it| it.0);
        self.primal_type().into_iter().chain(gradients).collect()
    }
}

/// A marker is spelled as a global's value, its address, or a metadata string.
fn marker(operand: Value<'_>) -> Option<String> {
    let variable = Some(operand.loaded_address().unwrap_or(operand)).filter(|address| address.is_variable());
    variable.map(Value::name).or_else(|| operand.metadata_string()).filter(|name| name.starts_with("enzyme_"))
}

/// The markers may be declared and never defined, so a load that stayed would fail to link.
pub fn erase_marker_loads(operands: &[Value<'_>]) {
    let mut loads = Vec::new();
    for &operand in operands {
        if operand.loaded_address().is_some() && marker(operand).is_some() && !loads.contains(&operand) {
            loads.push(operand);
        }
    }
    loads.into_iter().filter(|load| !load.is_used()).for_each(Value::erase);
}

/// Reads the function and what follows it. The values match [`Signature::argument_types`], up to C's promotions.
pub fn parse<'ctx>(operands: &[Value<'ctx>]) -> Result<(Signature<'ctx>, Vec<Value<'ctx>>), Refusal> {
    let Some(function) = operands.first().and_then(|first| first.as_function()) else {
        return refuse("the first argument is not a function known at compile time", "name the function directly");
    };
    let (name, types) = (operands[0].name(), parameter_types(function)?);
    let (mut activities, mut values, mut returns_primal, mut marked) = (Vec::new(), Vec::new(), false, None);
    let mut rest = operands[1..].iter().copied();
    while let Some(operand) = rest.next() {
        match (marker(operand).as_deref(), marked) {
            (Some("enzyme_primal_return"), _) => returns_primal = true,
            // The analysis is always right about activity, so there is nothing to turn on.
            (Some("enzyme_runtime_activity"), _) => {}
            (Some("enzyme_width"), _) => {
                let width = rest.next().and_then(Value::as_basic).filter(|width| width.is_int_value());
                if width.and_then(|width| width.into_int_value().get_zero_extended_constant()) != Some(1) {
                    return refuse("`enzyme_width` other than 1 is not supported", "make one call for each shadow");
                }
            }
            (Some("enzyme_const"), None) => marked = Some(Activity::Const),
            (Some("enzyme_out"), None) => marked = Some(Activity::Out),
            (Some("enzyme_dup" | "enzyme_dupnoneed"), None) => marked = Some(Activity::Dup),
            (Some(other), None) => return refuse(format!("the marker `{other}` is not supported"), ""),
            (Some(other), Some(_)) => return refuse(format!("`{other}` follows a marker that has no argument"), ""),
            (None, _) => {
                let position = activities.len() + 1;
                let Some(&ty) = types.get(position - 1) else {
                    let cause = format!("too many arguments: `{name}` has {} parameters", types.len());
                    return refuse(cause, "only a duplicated pointer is followed by a shadow");
                };
                let activity = marked.take().unwrap_or(default_activity(ty));
                values.push(check(operand, ty, &format!("argument {position} of `{name}`"))?);
                if activity == Activity::Dup && ty.is_pointer_type() {
                    let what = format!("the shadow of argument {position} of `{name}`");
                    let Some(shadow) = rest.next().filter(|&shadow| marker(shadow).is_none()) else {
                        return refuse(
                            format!("{what} is missing"),
                            "pass one, or put `enzyme_const` before the pointer",
                        );
                    };
                    values.push(check(shadow, ty, &what)?);
                }
                activities.push(activity);
            }
        }
    }
    if activities.len() < types.len() {
        let cause = format!("too few arguments: `{name}` has {} parameters, and got {}", types.len(), activities.len());
        return refuse(cause, "a pointer takes two arguments, itself and its shadow, unless it is `enzyme_const`");
    }
    if marked.is_some() {
        return refuse("the last marker has no argument", "");
    }
    Ok((Signature { returns_primal, ..Signature::new(function, Some(&activities))? }, values))
}

/// A variadic call widens floats and small integers, so width alone is no mismatch.
pub fn is_convertible<'ctx>(from: BasicTypeEnum<'ctx>, to: BasicTypeEnum<'ctx>) -> bool {
    from == to || (from.is_float_type() && to.is_float_type()) || (from.is_int_type() && to.is_int_type())
}

fn check<'ctx>(value: Value<'ctx>, expected: BasicTypeEnum<'ctx>, what: &str) -> Result<Value<'ctx>, Refusal> {
    match value.as_basic().map(|value| value.get_type()) {
        Some(given) if is_convertible(given, expected) => Ok(value),
        given => {
            let given = given.map_or("metadata".into(), describe);
            let help = "a variadic call converts nothing: write 2.0 for a double, and a shadow after each pointer";
            refuse(format!("{what} is {given}, where {} is needed", describe(expected)), help)
        }
    }
}
