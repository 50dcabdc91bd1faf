//! The parameters of a function that has a rule, and what the rule is given for each.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ExprPath, FnArg, Ident, Index, ItemFn, Pat, Type, parse_quote};

use super::arguments::Arguments;

pub enum Role {
    Varying,
    /// It varies, and the rule is given what this function makes of it.
    Converted(ExprPath),
    Constant,
    Borrowed,
}

pub struct Parameter {
    pub name: Ident,
    pub ty: Type,
    pub role: Role,
    /// Its place among those that vary, or else among the others.
    index: usize,
}

pub fn local(name: &str) -> Ident {
    format_ident!("__{name}", span = Span::mixed_site())
}

/// Gives each parameter a name, and makes `self` assignable if it varies.
pub fn take(function: &mut ItemFn, arguments: &Arguments) -> syn::Result<Vec<Parameter>> {
    let mut parameters: Vec<Parameter> = Vec::new();
    for (position, input) in function.sig.inputs.iter_mut().enumerate() {
        let (name, ty) = match input {
            FnArg::Receiver(receiver) => (Ident::from(receiver.self_token), (*receiver.ty).clone()),
            FnArg::Typed(typed) => match &*typed.pat {
                Pat::Ident(plain) if plain.by_ref.is_none() && plain.subpat.is_none() => {
                    (plain.ident.clone(), (*typed.ty).clone())
                }
                pattern => {
                    let name = local(&format!("parameter{position}"));
                    function.block.stmts.insert(0, parse_quote!(let #pattern = #name;));
                    (name, (*typed.ty).clone())
                }
            },
        };
        let mut parameter = Parameter { role: role_of(&name, arguments)?, name, ty, index: 0 };
        if let Some(message) = parameter.misfit(arguments) {
            return Err(Error::new_spanned(input, message));
        }
        if parameter.varies() {
            let Parameter { name, ty, .. } = &parameter;
            *input = if name == "self" { parse_quote!(mut #name: #ty) } else { parse_quote!(#name: #ty) };
        }
        parameter.index = parameters.iter().filter(|earlier| earlier.varies() == parameter.varies()).count();
        parameters.push(parameter);
    }
    let mut named =
        arguments.constants.iter().chain(&arguments.borrowed).chain(arguments.conversions.iter().map(|it| &it.0));
    match named.find(|&name| parameters.iter().all(|parameter| parameter.name != *name)) {
        Some(stray) => Err(Error::new(stray.span(), format!("there is no parameter named `{stray}`"))),
        None => Ok(parameters),
    }
}

fn role_of(name: &Ident, arguments: &Arguments) -> syn::Result<Role> {
    let converted = arguments.conversions.iter().filter(|it| it.0 == *name).map(|it| Role::Converted(it.1.clone()));
    let mut roles = converted
        .chain(arguments.constants.contains(name).then_some(Role::Constant))
        .chain(arguments.borrowed.contains(name).then_some(Role::Borrowed));
    match (roles.next(), roles.next()) {
        (role, None) => Ok(role.unwrap_or(Role::Varying)),
        _ => Err(Error::new(name.span(), format!("the rule lists `{name}` twice"))),
    }
}

impl Parameter {
    pub fn varies(&self) -> bool {
        matches!(self.role, Role::Varying | Role::Converted(_))
    }

    fn misfit(&self, arguments: &Arguments) -> Option<&'static str> {
        let is_mutable = if let Type::Reference(it) = &self.ty { Some(it.mutability.is_some()) } else { None };
        match (&self.role, is_mutable) {
            (Role::Borrowed, None | Some(true)) => Some("a rule can borrow only a shared reference"),
            (Role::Constant, Some(true)) if arguments.keep.is_some() => {
                Some("the `keep` function runs in place of this one, and is given a copy that it cannot change")
            }
            (Role::Varying | Role::Converted(_), Some(true)) => {
                Some("a rule covers only the result: return the new value, or list this in `constant(...)`")
            }
            _ => None,
        }
    }

    /// What it refers to, unless that lasts for ever.
    pub fn referent(&self) -> Option<&Type> {
        let Type::Reference(reference) = &self.ty else { return None };
        reference.lifetime.as_ref().is_none_or(|it| it.ident != "static").then_some(&reference.elem)
    }

    /// A reference to the value whose floats vary.
    pub fn floats(&self) -> TokenStream {
        let name = &self.name;
        let borrowed = if matches!(self.ty, Type::Reference(_)) { quote!(#name) } else { quote!(&#name) };
        match &self.role {
            Role::Converted(function) => quote_spanned!(function.span()=> &#function(#borrowed)),
            _ => borrowed,
        }
    }

    /// A new variable where one may have that name, since the pass remembers all that a caller's memory has held.
    pub fn detachment(&self) -> TokenStream {
        let name = &self.name;
        if name == "self" {
            quote!(#name = ::zymase::stop_gradient(#name);)
        } else {
            quote!(#[allow(unused_mut)] let mut #name = ::zymase::stop_gradient(#name);)
        }
    }

    /// What outlives the loss, of one that does not vary.
    pub fn kept(&self) -> TokenStream {
        let (name, span) = (&self.name, self.ty.span());
        match (&self.role, self.referent()) {
            (Role::Borrowed, _) => quote_spanned!(span=> ::zymase::__private::Borrowed::new(#name)),
            (_, Some(_)) => {
                quote_spanned!(span=> ::zymase::__private::Copied(::std::borrow::ToOwned::to_owned(&*#name)))
            }
            (_, None) => quote_spanned!(span=> ::zymase::__private::Copied(::core::clone::Clone::clone(&#name))),
        }
    }

    /// A reference to its part of `varying`, which is a tuple, or of `kept`, which is nested pairs.
    pub fn part_of(&self, varying: &TokenStream, kept: &TokenStream, span: Span) -> TokenStream {
        if self.varies() {
            let index = Index::from(self.index);
            quote_spanned!(span=> &#varying.#index)
        } else {
            let steps = std::iter::repeat_n(1, self.index).chain([0]).map(Index::from);
            quote_spanned!(span=> #kept #(.#steps)*.get())
        }
    }
}
