//! `#[autodiff_forward]` and `#[autodiff_reverse]`.

mod arguments;
mod body;
mod bounds;
mod callee;
mod derivative;
mod signature;
#[cfg(test)]
mod tests;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Signature, Visibility};

pub use self::arguments::Mode;
use self::derivative::Derivative;
use crate::tokens::or_error;

/// A free function, a method, or a trait's declaration of one.
pub struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    /// The braces, or a semicolon.
    pub body: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let signature =
            input.parse().map_err(|error| syn::Error::new(error.span(), "only a function has a derivative"))?;
        Ok(Self { attributes, visibility, signature, body: input.parse()? })
    }
}

pub fn expand(mode: Mode, arguments: TokenStream, item: TokenStream) -> TokenStream {
    or_error(try_expand(mode, arguments, &item), item)
}

fn try_expand(mode: Mode, arguments: TokenStream, item: &TokenStream) -> syn::Result<TokenStream> {
    let function: Function = syn::parse2(item.clone())?;
    let derivative = Derivative::new(mode, syn::parse2(arguments)?, &function)?;
    let (header, body) = (signature::expand(&derivative), body::expand(&derivative));
    let keep = derivative.callee.leaves_function_unused().then(|| quote!(#[allow(dead_code)]));
    Ok(quote!(#keep #item #header { #body }))
}
