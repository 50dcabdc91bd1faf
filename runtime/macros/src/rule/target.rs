//! The function that an attribute is on. A foreign one gets a wrapper of the same name.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Abi, Attribute, Error, FnArg, ItemFn, Signature, Token, Visibility, braced, parse_quote};

const USAGE: &str = "this attribute goes on a function with a body, or on an `extern` block that declares one function";

syn::custom_keyword!(safe);

pub fn parse(item: TokenStream) -> syn::Result<ItemFn> {
    let function = match syn::parse2::<ItemFn>(item.clone()) {
        Ok(function) => function,
        Err(_) => syn::parse2::<Foreign>(item).map_err(|error| Error::new(error.span(), USAGE))?.wrapper()?,
    };
    match (function.sig.asyncness, function.sig.constness) {
        (Some(keyword), _) => Err(Error::new_spanned(keyword, "an `async` function has no derivative")),
        (_, Some(keyword)) => Err(Error::new_spanned(keyword, "this function cannot be `const`")),
        _ => Ok(function),
    }
}

/// An `extern` block with one function, which syn cannot read if it is `safe`.
struct Foreign {
    block_attributes: Vec<Attribute>,
    abi: Abi,
    attributes: Vec<Attribute>,
    visibility: Visibility,
    is_safe: bool,
    signature: Signature,
}

impl Parse for Foreign {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (block_attributes, _, abi) =
            (input.call(Attribute::parse_outer)?, input.parse::<Option<Token![unsafe]>>()?, input.parse()?);
        let inner;
        braced!(inner in input);
        let (attributes, visibility) = (inner.call(Attribute::parse_outer)?, inner.parse()?);
        let (is_safe, signature) = (inner.parse::<Option<safe>>()?.is_some(), inner.parse()?);
        inner.parse::<Token![;]>()?;
        Ok(Self { block_attributes, abi, attributes, visibility, is_safe, signature })
    }
}

impl Foreign {
    fn wrapper(self) -> syn::Result<ItemFn> {
        let Self { block_attributes, abi, attributes, visibility, is_safe, mut signature } = self;
        if let Some(variadic) = &signature.variadic {
            return Err(Error::new_spanned(variadic, "a variadic function needs a wrapper of your own"));
        }
        let mut names = Vec::new();
        for (position, input) in signature.inputs.iter_mut().enumerate() {
            if let FnArg::Typed(typed) = input {
                if matches!(*typed.pat, syn::Pat::Wild(_)) {
                    let name = format_ident!("parameter{position}");
                    typed.pat = parse_quote!(#name);
                }
                names.push(typed.pat.clone());
            }
        }
        signature.unsafety = None;
        let (linking, own): (Vec<_>, Vec<_>) = attributes.iter().partition(|it| it.path().is_ident("link_name"));
        let (name, unsafety) = (&signature.ident, (!is_safe).then(|| quote!(unsafe)));
        Ok(parse_quote! {
            #(#own)*
            #visibility #unsafety #signature {
                #(#block_attributes)*
                unsafe #abi { #(#linking)* #signature; }
                // SAFETY: the declaration's own promises are the wrapper's.
                unsafe { #name(#(#names),*) }
            }
        })
    }
}
