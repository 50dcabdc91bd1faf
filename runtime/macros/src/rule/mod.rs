//! `#[rule]` and `#[inactive]`.

mod arguments;
mod target;
#[cfg(test)]
mod tests;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, Ident, Index, ItemFn, Pat, ReturnType, Type, parse_quote};

use self::arguments::Arguments;
use crate::tokens::{mentions, or_error};

struct Parameter {
    name: Ident,
    ty: Type,
    /// Its place among the constants, or else among those that vary.
    index: Index,
    is_constant: bool,
}

pub fn expand_inactive(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = target::parse(item.clone()).and_then(|mut function| {
        if !arguments.is_empty() {
            return Err(Error::new_spanned(arguments, "`inactive` takes no arguments"));
        }
        let body = as_closure(&function);
        function.block = parse_quote!({ ::zymase::inactive(#body) });
        Ok(function)
    });
    or_error(expanded, item)
}

pub fn expand_rule(arguments: TokenStream, item: TokenStream) -> TokenStream {
    or_error(with_rule(arguments, item.clone()), item)
}

/// A closure keeps the meaning of `return` and `?`.
fn as_closure(function: &ItemFn) -> TokenStream {
    let (output, block) = (&function.sig.output, &function.block);
    let is_nameable =
        matches!(output, ReturnType::Type(_, ty) if !mentions(ty.to_token_stream(), &format_ident!("impl")));
    let output = is_nameable.then_some(output);
    quote!(move || #output #block)
}

fn with_rule(arguments: TokenStream, item: TokenStream) -> syn::Result<ItemFn> {
    let (arguments, mut function): (Arguments, _) = (syn::parse2(arguments)?, target::parse(item)?);
    let ReturnType::Type(_, output) = function.sig.output.clone() else {
        return Err(Error::new(function.sig.ident.span(), "a function with a rule must return its result"));
    };
    let parameters = take_parameters(&mut function, &arguments.constants)?;
    let (constants, varying): (Vec<_>, Vec<_>) = parameters.iter().partition(|parameter| parameter.is_constant);
    if varying.is_empty() {
        return Err(Error::new(function.sig.ident.span(), "no parameter varies, so use `#[zymase::inactive]`"));
    }

    let [call, kept, result] = ["call", "kept", "result"].map(local);
    let (borrowed, copies) = (varying.iter().map(|it| it.borrowed()), constants.iter().map(|it| it.copy()));
    let (detachments, body) = (varying.iter().map(|parameter| parameter.detachment()), as_closure(&function));
    let method = match (&arguments.forward, &arguments.reverse) {
        (Some(_), Some(_)) => "with_both",
        (Some(_), None) => "with_forward",
        (None, _) => "with_reverse",
    };
    let method = Ident::new(method, output.span());
    let forward = arguments.forward.iter().map(|rule| forward_closure(rule, &parameters));
    let rules = forward.chain(arguments.reverse.iter().map(|rule| reverse_closure(rule, &parameters)));
    function.attrs.push(parse_quote!(#[allow(clippy::redundant_closure_call, clippy::needless_borrow, clippy::clone_on_copy, clippy::unused_unit)]));
    function.block = parse_quote!({
        let #call = ::zymase::__private::Call::begin(&(#(#borrowed,)*));
        let #kept = #call.keep(|| (#(#copies,)*));
        #(#detachments)*
        let #result = (#body)();
        #call.#method(#kept, #result, #(#rules),*)
    });
    Ok(function)
}

fn local(name: &str) -> Ident {
    format_ident!("__{name}", span = Span::mixed_site())
}

/// Gives each parameter a name, and makes `self` assignable if it varies.
fn take_parameters(function: &mut ItemFn, constants: &[Ident]) -> syn::Result<Vec<Parameter>> {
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
        let is_constant = constants.contains(&name);
        if !is_constant {
            if matches!(&ty, Type::Reference(reference) if reference.mutability.is_some()) {
                let message = "a rule covers only the result: return the new value, or list this in `constant(...)`";
                return Err(Error::new_spanned(input, message));
            }
            *input = if name == "self" { parse_quote!(mut #name: #ty) } else { parse_quote!(#name: #ty) };
        }
        let index = parameters.iter().filter(|earlier| earlier.is_constant == is_constant).count().into();
        parameters.push(Parameter { name, ty, index, is_constant });
    }
    match constants.iter().find(|&constant| parameters.iter().all(|parameter| parameter.name != *constant)) {
        Some(stray) => Err(Error::new(stray.span(), format!("there is no parameter named `{stray}`"))),
        None => Ok(parameters),
    }
}

impl Parameter {
    fn borrowed(&self) -> TokenStream {
        let name = &self.name;
        if matches!(self.ty, Type::Reference(_)) { quote!(#name) } else { quote!(&#name) }
    }

    /// A new variable where one may have that name, since the pass remembers all that a caller's memory has held.
    fn detachment(&self) -> TokenStream {
        let name = &self.name;
        if name == "self" {
            quote!(#name = ::zymase::stop_gradient(#name);)
        } else {
            quote!(#[allow(unused_mut)] let mut #name = ::zymase::stop_gradient(#name);)
        }
    }

    /// A copy that outlives the loss.
    fn copy(&self) -> TokenStream {
        let name = &self.name;
        match &self.ty {
            Type::Reference(reference) if reference.lifetime.as_ref().is_none_or(|it| it.ident != "static") => {
                quote_spanned!(self.ty.span()=> ::std::borrow::ToOwned::to_owned(&*#name))
            }
            ty => quote_spanned!(ty.span()=> ::core::clone::Clone::clone(&#name)),
        }
    }

    /// Its part of the tuple called `whole`.
    fn part_of(&self, whole: &str, span: Span) -> TokenStream {
        let (whole, index) = (format_ident!("__{whole}", span = span), &self.index);
        quote_spanned!(span=> &#whole.#index)
    }
}

/// A call of `rule` with the parameters, the result and `more`.
fn call(rule: &syn::ExprPath, parameters: &[Parameter], more: &[TokenStream]) -> TokenStream {
    let span = rule.span();
    let given = parameters.iter().map(|it| it.part_of(if it.is_constant { "constants" } else { "x" }, span));
    quote_spanned!(span=> #rule(#(#given,)* __y, #(#more),*))
}

/// Errors in it point at the rule's name.
fn closure(rule: &syn::ExprPath, body: TokenStream) -> TokenStream {
    quote_spanned!(rule.span()=> |__constants, __x, __y, __d| #body)
}

fn forward_closure(rule: &syn::ExprPath, parameters: &[Parameter]) -> TokenStream {
    let tangents: Vec<_> =
        parameters.iter().filter(|it| !it.is_constant).map(|it| it.part_of("d", rule.span())).collect();
    closure(rule, call(rule, parameters, &tangents))
}

fn reverse_closure(rule: &syn::ExprPath, parameters: &[Parameter]) -> TokenStream {
    let is_bare = parameters.iter().filter(|parameter| !parameter.is_constant).count() == 1;
    let adjoints = call(rule, parameters, &[quote_spanned!(rule.span()=> __d)]);
    closure(rule, if is_bare { quote_spanned!(rule.span()=> (#adjoints,)) } else { adjoints })
}
