//! How the derivative reaches the function.
//!
//! A macro is not told whether its function is free or associated, and `f` and `Self::f` each work in only one of
//! those places. A copy of the body works in both.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{FnArg, GenericParam, ReturnType};

use super::Function;
use super::arguments::Arguments;
use crate::tokens::mentions;

#[derive(Clone, Copy, PartialEq)]
pub enum Callee {
    Associated,
    Free,
    Copied,
}

/// Attributes that change nothing about what a function computes.
const INERT_ATTRIBUTES: [&str; 13] = [
    "allow",
    "autodiff_forward",
    "autodiff_reverse",
    "cfg",
    "cold",
    "deny",
    "doc",
    "expect",
    "inline",
    "must_use",
    "no_mangle",
    "unsafe",
    "warn",
];

/// What may define something that must exist only once.
const UNIQUE_ITEMS: [&str; 5] = ["static", "thread_local", "lazy_static", "impl", "extern"];

impl Callee {
    pub fn new(function: &Function, arguments: &Arguments) -> Self {
        let Function { attributes, signature, body, .. } = function;
        let is_declaration = matches!(body.clone().into_iter().next(), Some(TokenTree::Punct(_)));
        let names_self =
            signature.receiver().is_some() || mentions(signature.to_token_stream(), &format_ident!("Self"));
        if arguments.is_associated || is_declaration || names_self {
            return Self::Associated;
        }
        let is_inert = |attribute: &syn::Attribute| {
            attribute.path().segments.last().is_some_and(|last| INERT_ATTRIBUTES.iter().any(|name| last.ident == name))
        };
        let rest = [signature.output.to_token_stream(), body.clone()].into_iter().collect();
        if attributes.iter().all(is_inert) && !has_unique_item(rest) { Self::Copied } else { Self::Free }
    }

    pub fn leaves_function_unused(self) -> bool {
        self == Self::Copied
    }

    /// The body of a closure that computes the function from `arguments`.
    pub fn call(self, function: &Function, arguments: &[TokenStream]) -> TokenStream {
        let Function { signature, body, .. } = function;
        if self == Self::Copied {
            let patterns = signature.inputs.iter().filter_map(|input| match input {
                FnArg::Typed(typed) => Some(&typed.pat),
                FnArg::Receiver(_) => None,
            });
            let output = match &signature.output {
                ReturnType::Default => quote!(-> ()),
                output => output.to_token_stream(),
            };
            return quote!(#output { #(let #patterns = #arguments;)* #body });
        }
        let generics = signature.generics.params.iter().filter_map(|parameter| match parameter {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
        let (scope, name) = ((self == Self::Associated).then(|| quote!(Self::)), &signature.ident);
        let call = quote!(#scope #name::<#(#generics),*>(#(#arguments),*));
        if signature.unsafety.is_some() { quote!(unsafe { #call }) } else { call }
    }
}

fn has_unique_item(tokens: TokenStream) -> bool {
    let mut in_lifetime = false;
    tokens.into_iter().any(|token| {
        let found = match &token {
            TokenTree::Ident(ident) => !in_lifetime && UNIQUE_ITEMS.iter().any(|name| ident == name),
            TokenTree::Group(group) => has_unique_item(group.stream()),
            _ => false,
        };
        in_lifetime = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '\'');
        found
    })
}
