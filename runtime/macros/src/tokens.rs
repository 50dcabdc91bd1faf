//! What several macros do with an item's tokens.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::Ident;

/// The item is kept after an error, so that the error is the only one.
pub fn or_error(expanded: syn::Result<impl ToTokens>, item: TokenStream) -> TokenStream {
    expanded
        .map_or_else(|error| error.into_compile_error().into_iter().chain(item).collect(), ToTokens::into_token_stream)
}

pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == *name,
        TokenTree::Group(group) => mentions(group.stream(), name),
        _ => false,
    })
}
