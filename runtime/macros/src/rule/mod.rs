//! `#[rule]` and `#[inactive]`.

mod arguments;
mod body;
mod elsewhere;
mod parameters;
mod target;
#[cfg(test)]
mod tests;

use proc_macro2::TokenStream;
use syn::{Error, ItemFn, parse_quote};

use self::arguments::Arguments;
use self::body::{Rule, as_closure};
use crate::tokens::or_error;

pub fn expand_inactive(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = target::parse(item.clone()).and_then(|mut function| {
        if !arguments.is_empty() {
            return Err(Error::new_spanned(arguments, "`inactive` takes no arguments"));
        }
        let body = as_closure(&function);
        function.block = parse_quote!({ ::zymase::inactive(#body) });
        Ok(function)
    });
    or_error(expanded, item)
}

pub fn expand_rule(arguments: TokenStream, item: TokenStream) -> TokenStream {
    // A signature with no body would be a second error.
    let fallback = if elsewhere::is_declaration(&item) { TokenStream::new() } else { item.clone() };
    match syn::parse2::<Arguments>(arguments) {
        Ok(arguments) => match &arguments.of {
            Some(path) => or_error(elsewhere::expand(path, &arguments, item), fallback),
            None => or_error(with_rule(&arguments, item), fallback),
        },
        Err(error) => or_error(Err::<TokenStream, _>(error), fallback),
    }
}

fn with_rule(arguments: &Arguments, item: TokenStream) -> syn::Result<ItemFn> {
    if elsewhere::is_declaration(&item) {
        return Err(Error::new_spanned(item, "a function with no body needs `of = PATH`, to say which it stands for"));
    }
    let mut function = target::parse(item)?;
    let parameters = parameters::take(&mut function, arguments)?;
    Rule { arguments, parameters: &parameters }.attach(&mut function)?;
    Ok(function)
}
