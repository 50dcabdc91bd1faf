//! The bounds that a generic derivative needs and its function does not have.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Generics, Ident, Type, parse_quote};

use super::arguments::{Kind, Mode};
use super::derivative::{Derivative, Form, Parameter};

pub fn bounded_generics(derivative: &Derivative) -> Generics {
    let mut generics = derivative.function.signature.generics.clone();
    let own: Vec<_> = generics.type_params().map(|parameter| parameter.ident.clone()).collect();
    let parameters =
        derivative.varying().filter_map(|parameter| Some((parameter.target, needs(derivative, parameter)?)));
    let result_needs =
        if derivative.is_apart() && derivative.mode == Mode::Forward { quote!(Float) } else { quote!(Owned) };
    let result = derivative.varying_result().map(|result| (result.ty, quote!(::zymase::#result_needs)));
    for (ty, needs) in parameters.chain(result) {
        let mut unknown = Vec::new();
        find_unknown(ty.to_token_stream(), &own, &mut unknown);
        if unknown.is_empty() {
            continue;
        }
        let bounds = &mut generics.make_where_clause().predicates;
        if may_elide_a_lifetime(ty) {
            bounds.extend(
                unknown
                    .iter()
                    .map(|name| -> syn::WherePredicate { parse_quote!(#name: ::zymase::Owned + ::core::clone::Clone) }),
            );
        } else {
            bounds.push(parse_quote!(#ty: #needs));
        }
    }
    generics
}

fn needs(derivative: &Derivative, Parameter { form, target, activity, .. }: &Parameter) -> Option<TokenStream> {
    let clone = (*form == Form::Value).then(|| quote!(+ ::core::clone::Clone));
    let needs = match form {
        Form::Pointer { .. } => return None,
        _ if activity.kind == Kind::Active => quote!(::zymase::Owned),
        _ if derivative.is_apart() => quote!(::zymase::__private::attributes::Plain),
        Form::Reference { mutable: true } => quote!(::zymase::__private::attributes::Place),
        _ if derivative.mode == Mode::Forward => quote!(::zymase::Argument),
        _ => quote!(::zymase::Argument + ::zymase::Accumulator<#target>),
    };
    Some(quote!(#needs #clone))
}

/// Finds `Self`, the function's type parameters, and single letters, which are likely those of an enclosing `impl`.
fn find_unknown(tokens: TokenStream, own: &[Ident], unknown: &mut Vec<Ident>) {
    for token in tokens {
        match token {
            TokenTree::Group(group) => find_unknown(group.stream(), own, unknown),
            TokenTree::Ident(name) if name == "Self" || own.contains(&name) || is_capital(&name) => unknown.push(name),
            _ => {}
        }
    }
}

fn is_capital(name: &Ident) -> bool {
    matches!(name.to_string().as_bytes(), [b'A'..=b'Z'])
}

/// Such a type cannot stand in a `where` clause.
fn may_elide_a_lifetime(ty: &Type) -> bool {
    let spelling = ty.to_token_stream().to_string();
    ["&", "'_", "View"].iter().any(|sign| spelling.contains(sign))
}
