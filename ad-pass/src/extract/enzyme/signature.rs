//! Which derivative is asked for, apart from the values that it is taken at.

use super::{Refusal, refuse};
use crate::llvm::{Layout, Ty, Value};
use llvm_sys::LLVMOpcode::{LLVMAlloca, LLVMRet};
use zymase_abi::request::mode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activity {
    Const,
    /// Floats whose gradient is returned.
    Out,
    /// A value with a shadow: a pointer in either mode, or floats with their tangents.
    Dup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Mode {
    Reverse = mode::REVERSE,
    Forward = mode::FORWARD,
    Split = mode::SPLIT,
}

#[derive(Clone, Copy)]
pub struct Parameter<'ctx> {
    pub ty: Ty<'ctx>,
    /// The struct that the pointer stands for, if that is passed by value.
    pub copied: Option<Ty<'ctx>>,
    pub activity: Activity,
    /// A constant argument that is known at compile time.
    pub fixed: Option<Value<'ctx>>,
    /// A duplicated pointer and its first shadow, as the call has them.
    pub given: [Option<Value<'ctx>>; 2],
}

pub struct Signature<'ctx> {
    pub function: Value<'ctx>,
    pub layout: Layout<'ctx>,
    pub mode: Mode,
    pub width: usize,
    /// Without the pointer to a result in memory, unless the caller supplies that.
    pub parameters: Vec<Parameter<'ctx>>,
    /// As the source declares it, whatever registers it comes back in.
    pub result: Option<Ty<'ctx>>,
    pub result_is_in_memory: bool,
    pub result_is_active: bool,
    pub returns_primal: bool,
    /// A pointer that is its own shadow is constant.
    pub runtime_activity: bool,
}

impl<'ctx> Parameter<'ctx> {
    pub fn has_shadow_pointer(&self) -> bool {
        self.activity == Activity::Dup && self.ty.is_pointer()
    }

    /// The type of the data that is handed to the derivative.
    pub fn held(&self) -> Ty<'ctx> {
        self.copied.filter(|_| self.activity == Activity::Out).unwrap_or(self.ty)
    }
}

/// The suffix of the markers for a float type, if it has any.
pub fn float_name(layout: Layout<'_>, ty: Ty<'_>) -> Option<String> {
    ty.is_float().then(|| format!("f{}", layout.bits(ty)))
}

/// clang returns a small struct by loading its bytes as other types.
fn declared_result<'ctx>(function: Value<'ctx>, layout: Layout<'ctx>) -> Option<Ty<'ctx>> {
    let returned = Some(function.function_type().result()).filter(|ty| !ty.is_void())?;
    let exit = function.instructions().find(|instruction| instruction.opcode() == Some(LLVMRet));
    let slot = exit.and_then(|exit| exit.operand(0).loaded_address()).filter(|slot| slot.opcode() == Some(LLVMAlloca));
    let is_whole = |ty: &Ty<'ctx>| ty.members().is_some() && layout.size(*ty) == layout.size(returned);
    Some(slot.map(Value::allocated_type).filter(is_whole).unwrap_or(returned))
}

impl<'ctx> Signature<'ctx> {
    /// Each parameter starts with its type's default activity.
    pub fn new(function: Value<'ctx>, layout: Layout<'ctx>, mode: Mode) -> Result<Self, Refusal> {
        let types = function.function_type().signature().map(|signature| signature.1);
        let Some(types) = types.filter(|types| types.iter().all(|ty| ty.is_sized())) else {
            let cause = format!("`{}` has no fixed list of parameters", function.source_name());
            return refuse(cause, "differentiate a function that calls it");
        };
        let parameter = |(index, &ty): (usize, &Ty<'ctx>)| {
            let activity = match mode {
                _ if ty.is_pointer() => Activity::Dup,
                _ if layout.floats(ty).is_empty() => Activity::Const,
                Mode::Forward => Activity::Dup,
                Mode::Reverse | Mode::Split => Activity::Out,
            };
            Parameter {
                ty,
                copied: function.type_attribute(index + 1, "byval"),
                activity,
                fixed: None,
                given: [None; 2],
            }
        };
        let in_memory = function.result_in_memory();
        Ok(Signature {
            function,
            layout,
            mode,
            width: 1,
            parameters: types.iter().enumerate().skip(in_memory.is_some().into()).map(parameter).collect(),
            result: in_memory.or_else(|| declared_result(function, layout)),
            result_is_in_memory: in_memory.is_some(),
            result_is_active: true,
            returns_primal: false,
            runtime_activity: false,
        })
    }

    /// The same function, for a caller who passes the pointer to the result and its shadow.
    pub fn with_result_as_parameter(mut self) -> Self {
        let ty = self.function.params()[0].ty();
        self.parameters
            .insert(0, Parameter { ty, copied: None, activity: Activity::Dup, fixed: None, given: [None; 2] });
        Signature { result: None, result_is_in_memory: false, ..self }
    }

    pub fn name(&self) -> String {
        self.function.source_name()
    }

    pub fn check(&self) -> Result<(), Refusal> {
        let is_supported = |ty| self.layout.floats(ty).iter().all(|float| float_name(self.layout, float.0).is_some());
        const FORMATS: &str = "use float, double or long double";
        for (index, parameter) in self.parameters.iter().enumerate() {
            let scalars = self.layout.scalars(parameter.held());
            let has = |test: fn(Ty<'ctx>) -> bool| scalars.iter().any(|scalar| test(scalar.0));
            let (fault, help) = match (parameter.activity, self.mode) {
                (Activity::Const, _) => continue,
                _ if parameter.has_shadow_pointer() => continue,
                (Activity::Out, Mode::Forward) => ("cannot be `out` in forward mode", "make it `dup`, with a tangent"),
                (Activity::Out, _) if has(Ty::is_pointer) || !has(Ty::is_floating) => {
                    ("has a gradient that cannot be returned", "only floats can be `out`")
                }
                (Activity::Dup, Mode::Reverse | Mode::Split) => {
                    ("has a gradient that cannot be added to a shadow", "in reverse mode only a pointer can be `dup`")
                }
                (Activity::Dup, _) if has(Ty::is_pointer) || !has(Ty::is_floating) => {
                    ("cannot have a tangent", "only floats and pointers can be `dup`")
                }
                _ if !is_supported(parameter.held()) => ("has no derivative", FORMATS),
                _ => continue,
            };
            let cause =
                format!("parameter {} of `{}`, of type `{}`, {fault}", index + 1, self.name(), parameter.held());
            return refuse(cause, help);
        }
        match self.result.filter(|_| self.result_is_active) {
            Some(ty) if !is_supported(ty) => {
                refuse(format!("the result of `{}` has no derivative", self.name()), FORMATS)
            }
            Some(ty) if ty.members().is_some() && self.layout.scalars(ty).iter().any(|it| it.0.is_pointer()) => refuse(
                format!("the result of `{}` holds pointers, which have no shadows here", self.name()),
                "return floats, or write the results through a duplicated pointer",
            ),
            _ => Ok(()),
        }
    }
}
