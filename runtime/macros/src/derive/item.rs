//! Reads the annotated type into the form that the expansion needs.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Fields, Generics, Ident, Member, Type, parse_quote};

use crate::tokens::mentions;

/// A variant of an enum, or a whole struct.
pub struct Variant<'a> {
    /// `Self` or `Self::Name`.
    pub path: TokenStream,
    pub name: String,
    pub fields: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub skipped: bool,
    /// What error messages call it.
    pub label: String,
}

pub fn variants(input: &DeriveInput) -> syn::Result<Vec<Variant<'_>>> {
    match &input.data {
        Data::Struct(data) => {
            Ok(vec![Variant { path: quote!(Self), name: input.ident.to_string(), fields: fields(&data.fields, "")? }])
        }
        Data::Enum(data) if data.variants.is_empty() => {
            Err(syn::Error::new_spanned(&input.ident, "an enum with no variants has no value to differentiate"))
        }
        Data::Enum(data) => data
            .variants
            .iter()
            .map(|syn::Variant { ident, fields: members, attrs, .. }| {
                if let Some(attribute) = attrs.iter().find(|attribute| attribute.path().is_ident("zymase")) {
                    return Err(syn::Error::new_spanned(attribute, "put `#[zymase(skip)]` on the variant's fields"));
                }
                let fields = fields(members, &format!("{ident}."))?;
                Ok(Variant { path: quote!(Self::#ident), name: ident.to_string(), fields })
            })
            .collect(),
        Data::Union(data) => {
            Err(syn::Error::new_spanned(data.union_token, "a union does not say which field holds floats; use an enum"))
        }
    }
}

fn fields<'a>(fields: &'a Fields, prefix: &str) -> syn::Result<Vec<Field<'a>>> {
    fields
        .iter()
        .zip(fields.members())
        .map(|(field, member)| {
            // No trait implementation can cover every `fn` pointer type, so they are recognised by their spelling.
            let skipped = has_flag(&field.attrs, "skip")? || matches!(field.ty, Type::BareFn(_));
            Ok(Field { label: format!("{prefix}{}", member.to_token_stream()), member, ty: &field.ty, skipped })
        })
        .collect()
}

/// Whether `#[zymase(flag)]` is present. Any other option is an error.
pub fn has_flag(attributes: &[Attribute], flag: &str) -> syn::Result<bool> {
    let mut found = false;
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("zymase")) {
        attribute.parse_nested_meta(|option| {
            found = true;
            if option.path.is_ident(flag) { Ok(()) } else { Err(option.error(format!("expected `{flag}`"))) }
        })?;
    }
    Ok(found)
}

/// The type's generics, with the bounds that its generic fields need.
pub fn bounded_generics(input: &DeriveInput, variants: &[Variant]) -> Generics {
    let mut generics = input.generics.clone();
    let bounds = &mut generics.make_where_clause().predicates;
    for Field { ty, skipped, .. } in variants.iter().flat_map(|variant| &variant.fields) {
        let used = |name: &Ident| mentions(ty.to_token_stream(), name);
        let parameters: Vec<_> =
            input.generics.type_params().map(|parameter| &parameter.ident).filter(|name| used(name)).collect();
        if parameters.is_empty() {
            continue;
        }
        if *skipped {
            bounds.push(parse_quote!(#ty: ::core::clone::Clone));
        } else if used(&input.ident) {
            // A bound on a recursive field would send the trait solver into a cycle.
            for name in parameters {
                bounds.push(parse_quote!(#name: ::zymase::Differentiable<Gradient = #name>));
            }
        } else {
            bounds.push(parse_quote!(#ty: ::zymase::Differentiable<Gradient = #ty>));
        }
    }
    generics
}
