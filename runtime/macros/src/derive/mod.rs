//! `#[derive(Differentiable)]`.

mod fields;
mod item;
mod widest;
mod wrapper;

use proc_macro2::TokenStream;
use syn::{DeriveInput, parse_quote};

pub fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let (mut implementation, parts) = if item::has_flag(&input.attrs, "wrapper")? {
        (wrapper::expand(input), vec![parse_quote!(<Self as ::zymase::Wrapper>::Inner)])
    } else {
        (fields::expand(input)?, widest::varying_types(input)?)
    };
    implementation.extend(widest::expand(input, &parts));
    Ok(implementation)
}
