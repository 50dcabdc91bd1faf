//! Matches activities with a function's parameters and result, and refuses those that do not fit.

use proc_macro2::Span;
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{FnArg, Ident, Pat, ReturnType, Type};

use super::Function;
use super::arguments::{Activity, Arguments, Kind, Mode};
use super::callee::Callee;

pub struct Derivative<'a> {
    pub mode: Mode,
    pub name: Ident,
    pub width: usize,
    pub function: &'a Function,
    pub callee: Callee,
    pub parameters: Vec<Parameter<'a>>,
    /// Absent when the function returns nothing.
    pub result: Option<Returned<'a>>,
}

pub struct Returned<'a> {
    pub activity: Activity,
    pub ty: &'a Type,
}

pub struct Parameter<'a> {
    pub original: &'a FnArg,
    /// Its name in the derivative.
    pub name: Ident,
    pub ty: &'a Type,
    pub form: Form,
    /// The type behind a reference or pointer, and otherwise `ty`.
    pub target: &'a Type,
    pub activity: Activity,
    /// The names of the shadows that follow it.
    pub shadows: Vec<Ident>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Value,
    Reference { mutable: bool },
    Pointer { mutable: bool },
}

impl<'a> Derivative<'a> {
    pub fn new(mode: Mode, arguments: Arguments, function: &'a Function) -> syn::Result<Self> {
        let signature = &function.signature;
        if let Some(keyword) = &signature.asyncness {
            return Err(syn::Error::new_spanned(keyword, "an `async` function has no derivative"));
        }
        let result_type = match &signature.output {
            ReturnType::Type(_, ty) if !matches!(bare(ty), Type::Tuple(tuple) if tuple.elems.is_empty()) => Some(&**ty),
            _ => None,
        };
        let activities = arguments.activities.iter().map(|name| Activity::new(mode, name));
        let mut activities = activities.collect::<syn::Result<Vec<_>>>()?;
        check_count(&arguments, signature.inputs.len(), result_type)?;

        let result = result_type.and_then(|ty| Some(Returned { activity: activities.pop()?, ty }));
        let inputs = signature.inputs.iter().zip(activities).enumerate();
        let parameters = inputs.map(|(position, (input, activity))| {
            let parameter = Parameter::new(position, input, activity, arguments.width);
            parameter.check(arguments.width).map(|()| parameter)
        });
        let derivative = Self {
            mode,
            parameters: parameters.collect::<syn::Result<_>>()?,
            callee: Callee::new(function, &arguments),
            name: arguments.name,
            width: arguments.width,
            function,
            result,
        };
        derivative.check_result()?;
        derivative.check_gradients()?;
        Ok(derivative)
    }

    /// Whether each direction has shadows of its own, which raw pointers force.
    pub fn is_apart(&self) -> bool {
        self.width > 1 && self.varying().any(|parameter| matches!(parameter.form, Form::Pointer { .. }))
    }

    pub fn varying(&self) -> impl Iterator<Item = &Parameter<'a>> {
        self.parameters.iter().filter(|parameter| parameter.varies())
    }

    /// The parameters whose gradients are returned.
    pub fn active(&self) -> impl Iterator<Item = &Parameter<'a>> {
        self.varying().filter(|parameter| parameter.activity.kind == Kind::Active)
    }

    /// The result, unless it is absent or `Const`.
    pub fn varying_result(&self) -> Option<&Returned<'a>> {
        self.result.as_ref().filter(|result| result.activity.kind != Kind::Const)
    }

    /// Whether reverse mode returns the function's own value. Nightly counts a written `-> ()` as one.
    pub fn returns_value(&self) -> bool {
        match &self.result {
            Some(result) => !result.activity.only,
            None => !matches!(self.function.signature.output, ReturnType::Default),
        }
    }

    fn check_result(&self) -> syn::Result<()> {
        let Some(Returned { activity, ty }) = self.varying_result() else { return Ok(()) };
        let problem = if activity.kind == Kind::Duplicated {
            "is for parameters; a result is `Active`, `ActiveOnly` or `Const`"
        } else if matches!(bare(ty), Type::Reference(_) | Type::Ptr(_) | Type::ImplTrait(_)) {
            "needs a result that is an owned value of a named type"
        } else if holds_no_floats(ty) {
            "needs a result that holds floats; use `Const`"
        } else if activity.kind == Kind::Dualv && !activity.only && self.width > 1 && !is_named(ty, &["Vec"]) {
            "needs a `Vec` result to hold the tangents of every direction; use `Dual` or `DualvOnly`"
        } else {
            return Ok(());
        };
        Err(activity.error(problem))
    }

    /// Directions differ only by the seeds in mutable shadows. Without those, one gradient serves them all.
    fn check_gradients(&self) -> syn::Result<()> {
        let is_seeded = |parameter: &Parameter| {
            matches!(parameter.form, Form::Reference { mutable: true } | Form::Pointer { mutable: true })
        };
        match self.active().next() {
            Some(active) if self.width > 1 && self.varying().any(is_seeded) => Err(active
                .activity
                .error("returns one gradient, but each direction has its own; pass a reference, and use `Duplicated`")),
            _ => Ok(()),
        }
    }
}

fn check_count(arguments: &Arguments, parameters: usize, result: Option<&Type>) -> syn::Result<()> {
    let has_result = result.is_some();
    let (expected, found) = (parameters + usize::from(has_result), arguments.activities.len());
    if expected == found {
        return Ok(());
    }
    let place = arguments.activities.get(expected).or(arguments.activities.last()).unwrap_or(&arguments.name);
    let result = if has_result { "one for the result" } else { "none for a function that returns nothing" };
    let message = format!("found {found} activities, but expected {expected}: one for each parameter, and {result}");
    Err(syn::Error::new(place.span(), message))
}

impl<'a> Parameter<'a> {
    fn new(position: usize, original: &'a FnArg, activity: Activity, width: usize) -> Self {
        // The names are hygienic, so that none hides the function or anything that its body uses.
        let hygienic = |mut name: Ident| {
            name.set_span(Span::mixed_site().located_at(activity.name.span()));
            name
        };
        let (name, ty) = match original {
            FnArg::Receiver(receiver) => (Ident::new("self", receiver.self_token.span), &*receiver.ty),
            FnArg::Typed(typed) => match &*typed.pat {
                Pat::Ident(pattern) => (hygienic(pattern.ident.clone()), &*typed.ty),
                _ => (hygienic(format_ident!("argument{position}")), &*typed.ty),
            },
        };
        let (form, target) = match bare(ty) {
            Type::Reference(reference) => {
                (Form::Reference { mutable: reference.mutability.is_some() }, &*reference.elem)
            }
            Type::Ptr(pointer) => (Form::Pointer { mutable: pointer.mutability.is_some() }, &*pointer.elem),
            _ => (Form::Value, ty),
        };
        let (prefix, count) = match activity.kind {
            Kind::Const | Kind::Active => ("", 0),
            Kind::Dual => ("b", width),
            Kind::Dualv => ("b", 1),
            Kind::Duplicated => ("d", width),
        };
        let shadows = (0..count).map(|index| hygienic(format_ident!("{prefix}{}_{index}", name.unraw()))).collect();
        Self { original, name, ty, form, target, activity, shadows }
    }

    /// Nightly accepts `ActiveOnly` on a parameter, and returns no gradient for it.
    pub fn varies(&self) -> bool {
        let Activity { kind, only, .. } = self.activity;
        kind != Kind::Const && !(kind == Kind::Active && only)
    }

    fn check(&self, width: usize) -> syn::Result<()> {
        let (kind, name) = (self.activity.kind, &self.name);
        let is_slice = matches!((self.form, bare(self.target)), (Form::Reference { .. }, Type::Slice(_)));
        let problem = if kind == Kind::Const {
            return Ok(());
        } else if holds_no_floats(self.target) && !matches!(self.form, Form::Pointer { .. }) {
            format!("needs floats, but `{name}` holds none; use `Const`")
        } else if kind == Kind::Active && self.form != Form::Value {
            format!("is for values, but `{name}` is a reference or pointer; use `Duplicated`")
        } else if kind == Kind::Duplicated && self.form == Form::Value {
            format!("is for references and pointers, but `{name}` is a value; use `Active`")
        } else if matches!(bare(self.target), Type::ImplTrait(_) | Type::TraitObject(_)) {
            format!("cannot give `{name}` a shadow, because its type has no name; use a type parameter")
        } else if kind == Kind::Dualv && width > 1 && !is_slice {
            format!("needs a slice, but `{name}` is not one; use `Dual`")
        } else {
            return Ok(());
        };
        Err(self.activity.error(problem))
    }
}

/// Without parentheses, or the invisible ones that `macro_rules!` adds.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

fn is_named(ty: &Type, names: &[&str]) -> bool {
    let Type::Path(ty) = bare(ty) else { return false };
    ty.path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// Whether the spelling alone shows it.
fn holds_no_floats(ty: &Type) -> bool {
    const INERT: [&str; 16] = [
        "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize", "bool", "char", "str",
        "String",
    ];
    match bare(ty) {
        Type::Array(array) => holds_no_floats(&array.elem),
        Type::Slice(slice) => holds_no_floats(&slice.elem),
        Type::Tuple(tuple) => tuple.elems.iter().all(holds_no_floats),
        Type::BareFn(_) | Type::Never(_) => true,
        _ => is_named(ty, &INERT),
    }
}
