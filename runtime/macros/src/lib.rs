//! The macros of `zymase`. Use them through that crate.

mod fields;
mod item;
mod wrapper;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Implements `Differentiable` for a struct or an enum. Its gradient has the same type.
///
/// - `#[zymase(skip)]` on a field makes it constant. The field may have any type that is `Clone`.
/// - `#[zymase(wrapper)]` on the type finds its floats through its `Wrapper` implementation, not through its fields.
#[proc_macro_derive(Differentiable, attributes(zymase))]
pub fn derive_differentiable(input: TokenStream) -> TokenStream {
    expand(&parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The derive for a type of another crate, given a copy of its definition. The orphan rule confines it to `zymase`.
#[doc(hidden)]
#[proc_macro]
pub fn derive_for_foreign(definition: TokenStream) -> TokenStream {
    derive_differentiable(definition)
}

fn expand(input: &DeriveInput) -> syn::Result<proc_macro2::TokenStream> {
    if item::has_flag(&input.attrs, "wrapper")? { Ok(wrapper::expand(input)) } else { fields::expand(input) }
}
