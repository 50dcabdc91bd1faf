//! The part of the derive that tells a Jacobian how wide a type's floats are.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{DeriveInput, Type, parse_quote};

use super::item;
use crate::tokens::mentions;

/// The types of the fields that may hold floats.
pub fn varying_types(input: &DeriveInput) -> syn::Result<Vec<Type>> {
    let own_names = [input.ident.clone(), format_ident!("Self")];
    let is_recursive = |ty: &Type| own_names.iter().any(|name| mentions(ty.to_token_stream(), name));
    let variants = item::variants(input)?;
    let fields = variants.iter().flat_map(|variant| &variant.fields).filter(|field| !field.skipped);
    // The trait solver cannot look into a recursive field, and taking it for wide loses nothing.
    Ok(fields.map(|field| if is_recursive(field.ty) { parse_quote!(f64) } else { field.ty.clone() }).collect())
}

/// Each step's outcome is a type parameter, so that no private field type shows in the associated type.
pub fn expand(input: &DeriveInput, parts: &[Type]) -> TokenStream {
    let mut generics = input.generics.clone();
    let (first, mut last) = (format_ident!("__Before"), format_ident!("__Before"));
    generics.params.push(parse_quote!(#first));
    if item::has_flag(&input.attrs, "wrapper").unwrap_or(false) {
        generics.make_where_clause().predicates.push(parse_quote!(Self: ::zymase::Wrapper));
    }
    let mut seen = Vec::new();
    for part in parts {
        let spelling = part.to_token_stream().to_string();
        if !seen.contains(&spelling) {
            let next = format_ident!("__After{}", seen.len());
            generics.params.push(parse_quote!(#next));
            let step = parse_quote!(#last: ::zymase::__private::Then<#part, After = #next>);
            generics.make_where_clause().predicates.push(step);
            seen.push(spelling);
            last = next;
        }
    }
    let ((parameters, _, bounds), arguments) = (generics.split_for_impl(), input.generics.split_for_impl().1);
    let name = &input.ident;
    quote! {
        #[automatically_derived]
        impl #parameters ::zymase::__private::Widest<#first> for #name #arguments #bounds {
            type After = #last;
        }
    }
}
