//! The derivative's attributes and signature, which is nightly's.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::{FnArg, Type, Visibility};

use super::arguments::{Kind, Mode};
use super::bounds;
use super::callee::Callee;
use super::derivative::{Derivative, Form, Parameter, Returned, bare};

pub fn expand(derivative: &Derivative) -> TokenStream {
    let Derivative { function, name, mode, .. } = derivative;
    let signature = &function.signature;
    let mode = if *mode == Mode::Forward { "forward" } else { "reverse" };
    let doc = format!("`{}` with its {mode}-mode derivative.", signature.ident);
    let is_inherited = |attribute: &&syn::Attribute| {
        ["allow", "cfg", "target_feature"].iter().any(|name| attribute.path().is_ident(name))
    };
    let inherited = function.attributes.iter().filter(is_inherited);
    let track_caller = signature.abi.is_none().then(|| quote!(#[track_caller]));

    let skips_primal = |Parameter { activity, .. }: &Parameter| {
        activity.only && matches!(activity.kind, Kind::Dual | Kind::Duplicated)
    };
    let is_unsafe = signature.unsafety.is_some() || derivative.parameters.iter().any(skips_primal);
    let (visibility, unsafety, abi) = (visibility(derivative), is_unsafe.then(|| quote!(unsafe)), &signature.abi);
    let generics = bounds::bounded_generics(derivative);
    let (inputs, output, bounds) = (inputs(derivative), output(derivative), &generics.where_clause);
    quote! {
        #[doc = #doc]
        #[allow(improper_ctypes_definitions, non_snake_case, unused_braces, unused_unsafe, clippy::all, clippy::pedantic)]
        #(#inherited)*
        #track_caller
        #visibility #unsafety #abi fn #name #generics(#(#inputs),*) #output #bounds
    }
}

/// In a trait, a copy of a default body would ignore an override. `pub(self)` means the same as no visibility
/// everywhere else, and is an error there.
fn visibility(derivative: &Derivative) -> TokenStream {
    match &derivative.function.visibility {
        Visibility::Inherited if derivative.callee != Callee::Associated => {
            let span = proc_macro2::Span::call_site().located_at(derivative.name.span());
            quote_spanned!(span=> pub(self))
        }
        visibility => visibility.to_token_stream(),
    }
}

fn inputs(derivative: &Derivative) -> Vec<TokenStream> {
    let mut inputs = Vec::new();
    for parameter @ Parameter { name, ty, .. } in &derivative.parameters {
        inputs.push(match parameter.original {
            FnArg::Receiver(receiver) if receiver.reference.is_some() => receiver.to_token_stream(),
            FnArg::Receiver(receiver) if receiver.colon_token.is_none() => quote!(#name),
            _ => quote!(#name: #ty),
        });
        let shadow_type = shadow_type(parameter);
        inputs.extend(parameter.shadows.iter().map(|shadow| quote!(#shadow: #shadow_type)));
    }
    if let (Mode::Reverse, Some(Returned { activity, ty })) = (derivative.mode, derivative.varying_result()) {
        inputs.push(quote_spanned!(activity.span()=> dret: #ty));
    }
    inputs
}

fn shadow_type(Parameter { ty, target, form, activity, .. }: &Parameter) -> TokenStream {
    match (activity.kind, bare(ty)) {
        (Kind::Duplicated, Type::Reference(syn::TypeReference { lifetime, .. })) => quote!(&#lifetime mut #target),
        (Kind::Duplicated, _) if *form != Form::Value => quote!(*mut #target),
        _ => quote!(#ty),
    }
}

fn output(derivative: &Derivative) -> TokenStream {
    let (width, own) = (derivative.width, &derivative.function.signature.output);
    if derivative.mode == Mode::Reverse {
        let value = derivative.result.as_ref().map_or(quote!(()), |Returned { ty, .. }| quote!(#ty));
        let gradients = derivative.active().map(|parameter| parameter.ty.to_token_stream());
        let parts: Vec<_> = derivative.returns_value().then_some(value).into_iter().chain(gradients).collect();
        let whole = tuple_or_bare(&parts);
        return if parts.is_empty() { quote!() } else { quote!(-> #whole) };
    }
    let Some(Returned { activity, ty }) = derivative.varying_result() else { return own.to_token_stream() };
    let count = proc_macro2::Literal::usize_unsuffixed(width + usize::from(!activity.only));
    match (activity.only, width) {
        (true, 1) => quote!(-> #ty),
        (false, _) if width == 1 || activity.kind == Kind::Dualv => quote!(-> (#ty, #ty)),
        _ => quote!(-> [#ty; #count]),
    }
}

/// A one-element result is a bare value.
pub fn tuple_or_bare(parts: &[TokenStream]) -> TokenStream {
    if let [only] = parts { only.clone() } else { quote!((#(#parts),*)) }
}
