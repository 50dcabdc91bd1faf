//! A rule for another crate's function. It becomes a function with a rule that calls that one, and a declaration that
//! has derivatives call it instead (`__zymase_replace` in `docs/internals/requests.md`).

use std::env;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ExprPath, FnArg, Ident, ItemFn, Pat, ReturnType, Signature, TraitItemFn, Visibility, parse_quote};

use super::arguments::Arguments;
use super::body::Rule;
use super::parameters::{self, Parameter, Role, local};
use crate::tokens::mentions;

fn parse(item: TokenStream) -> syn::Result<TraitItemFn> {
    let parser = |input: syn::parse::ParseStream| {
        let (attrs, _) = (input.call(syn::Attribute::parse_outer)?, input.parse::<Visibility>()?);
        Ok(TraitItemFn { attrs, ..input.parse()? })
    };
    syn::parse::Parser::parse2(parser, item)
}

pub fn is_declaration(item: &TokenStream) -> bool {
    parse(item.clone()).is_ok_and(|function| function.default.is_none())
}

pub fn expand(path: &ExprPath, arguments: &Arguments, item: TokenStream) -> syn::Result<TokenStream> {
    let usage = "with `of`, this attribute goes on the function's signature alone, as in `fn f(x: f64) -> f64;`";
    let Ok(TraitItemFn { attrs, sig, default: None, .. }) = parse(item.clone()) else {
        return Err(Error::new_spanned(item, usage));
    };
    let (names, generics) = (parameter_names(&sig)?, generic_names(&sig, arguments)?);
    let [original, kept_types] = ["original", "kept_types"].map(|name| format_ident!("__zymase_{name}"));
    let name = format_ident!("{}_with_rule", sig.ident);

    let call = quote!(#original::<#(#generics),*>(#(#names),*));
    let call = if sig.unsafety.is_some() { quote!(unsafe { #call }) } else { call };
    let signature = Signature { ident: name.clone(), constness: None, ..sig.clone() };
    let mut replacement: ItemFn = parse_quote!(#[inline(never)] #signature { #call });
    let parameters = parameters::take(&mut replacement, arguments)?;
    Rule { arguments, parameters: &parameters }.attach(&mut replacement)?;

    let calls_original = original_function(path, &sig, &original, &parameters);
    let (types, (declared, _, bounds)) = (kept(&sig, arguments, &parameters), sig.generics.split_for_impl());
    let instances = arguments.instances.iter().map(|instance| quote!(::#instance));
    let instances = instances.chain(generics.is_empty().then(TokenStream::new));
    let (symbol, skips_others) = (symbol(path, &sig), usize::from(arguments.skips_others));
    // The pass reports its errors at this call.
    let declarations = instances.map(|instance| {
        quote_spanned!(path.span()=> ::zymase::__private::replace(
            #original #instance as *const (), #name #instance as *const (), #kept_types #instance as *const (), #skips_others
        ))
    });
    Ok(quote! {
        #(#attrs)*
        #[allow(non_snake_case, unused_doc_comments, clippy::extra_unused_lifetimes, clippy::too_many_arguments)]
        const _: () = {
            #calls_original

            #replacement

            fn #kept_types #declared () -> &'static str #bounds {
                // Some may be unsized.
                ::core::any::type_name::<(#(*const #types,)*)>()
            }

            #[unsafe(export_name = #symbol)]
            extern "C" fn __zymase_rule() {
                // SAFETY: rustc has checked that the replacement has the function's type, and the pass checks that it
                // keeps no borrow.
                unsafe { #(#declarations;)* }
            }
        };
    })
}

fn parameter_names(signature: &Signature) -> syn::Result<Vec<Ident>> {
    let name = |input: &FnArg| match input {
        FnArg::Receiver(_) => Err(Error::new_spanned(input, "write the receiver as a parameter, as in `this: &Type`")),
        FnArg::Typed(typed) if mentions(typed.ty.to_token_stream(), &format_ident!("impl")) => {
            Err(Error::new_spanned(&typed.ty, "name this type, or make it a generic parameter"))
        }
        FnArg::Typed(typed) => match &*typed.pat {
            Pat::Ident(plain) if plain.by_ref.is_none() && plain.subpat.is_none() => Ok(plain.ident.clone()),
            pattern => Err(Error::new_spanned(pattern, "give this parameter a name")),
        },
    };
    match signature.asyncness {
        Some(keyword) => Err(Error::new_spanned(keyword, "an `async` function has no derivative")),
        None => signature.inputs.iter().map(name).collect(),
    }
}

/// Those of the types and constants.
fn generic_names<'a>(signature: &'a Signature, arguments: &Arguments) -> syn::Result<Vec<&'a Ident>> {
    let name = |parameter: &'a syn::GenericParam| match parameter {
        syn::GenericParam::Lifetime(_) => None,
        syn::GenericParam::Type(it) => Some(&it.ident),
        syn::GenericParam::Const(it) => Some(&it.ident),
    };
    let names: Vec<_> = signature.generics.params.iter().filter_map(name).collect();
    match (names.first(), arguments.instances.first()) {
        (Some(_), None) => Err(Error::new_spanned(
            &signature.generics,
            "list the types that this rule is for, as in `instances(<f32>, <f64>)`",
        )),
        (None, Some(instance)) => Err(Error::new_spanned(instance, "the signature has no generic parameters")),
        _ => Ok(names),
    }
}

/// A function that is one call of the other crate's. No argument may be coerced there, since calls are diverted as they
/// are. Named through `Exactly`, the types' lifetimes are inferred, as an `impl`'s must be.
fn original_function(path: &ExprPath, signature: &Signature, name: &Ident, parameters: &[Parameter]) -> TokenStream {
    let Signature { unsafety, abi, output, .. } = signature;
    let result = if let ReturnType::Type(_, ty) = output { ty.to_token_stream() } else { quote!(()) };
    let (names, types) = (parameters.iter().map(|it| &it.name), parameters.iter().map(|it| &it.ty));
    let placeholders: Vec<_> = (0..parameters.len()).map(|index| format_ident!("P{index}")).collect();
    let function = Ident::new("__function", Span::mixed_site().located_at(path.span()));
    let call = quote!(#function(#(#names),*));
    let call = if unsafety.is_some() { quote!(unsafe { #call }) } else { call };
    let (exactly, signature) =
        (local("Exactly"), Signature { ident: name.clone(), abi: None, constness: None, ..signature.clone() });
    quote! {
        #[inline(never)]
        #[allow(non_camel_case_types, unused_mut)]
        #signature {
            type #exactly<#(#placeholders,)* R> = #unsafety #abi fn(#(#placeholders),*) -> R;
            let #function = #path;
            let _ = || {
                let _: #exactly<#(#types,)* #result> = #function;
            };
            #call
        }
    }
}

/// The types that outlive a call, or that the user's code might take to be `'static`.
fn kept(signature: &Signature, arguments: &Arguments, parameters: &[Parameter]) -> Vec<TokenStream> {
    let of_parameter = |parameter: &Parameter| {
        let ty = parameter.referent().unwrap_or(&parameter.ty);
        match parameter.role {
            Role::Varying => Some(quote!(<#ty as ::zymase::Differentiable>::Gradient)),
            Role::Converted(_) if has_short_lifetime(ty.to_token_stream()) => None,
            _ => Some(quote!(#ty)),
        }
    };
    let result = match &signature.output {
        ReturnType::Type(_, ty) if arguments.result_conversions.is_some() => Some(quote!(#ty)),
        ReturnType::Type(_, ty) => Some(quote!(<#ty as ::zymase::Returned>::Value)),
        ReturnType::Default => None,
    };
    parameters.iter().filter_map(of_parameter).chain(result).collect()
}

fn has_short_lifetime(tokens: TokenStream) -> bool {
    let tokens: Vec<_> = tokens.into_iter().collect();
    tokens.windows(2).any(|pair| match pair {
        [TokenTree::Punct(tick), TokenTree::Ident(name)] => tick.as_char() == '\'' && name != "static",
        _ => false,
    })
}

/// No other declaration in a program has it.
fn symbol(path: &ExprPath, signature: &Signature) -> String {
    let package =
        ["CARGO_PKG_NAME", "CARGO_PKG_VERSION", "CARGO_CRATE_NAME", "CARGO_BIN_NAME"].map(|it| env::var(it).ok());
    // `proc_macro` is not there in this crate's own tests.
    let place =
        proc_macro::is_available().then(proc_macro::Span::call_site).map(|it| (it.file(), it.line(), it.column()));
    let key = (package, place, quote!(#path #signature).to_string());
    format!("zymase.replacements.{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(key))
}
