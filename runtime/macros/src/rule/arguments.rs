//! `forward = PATH, reverse = PATH, constant(NAME, ...)`.

use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, ExprPath, Ident, Token, parenthesized};

const USAGE: &str = "expected `reverse = FUNCTION`, `forward = FUNCTION` or both, and optionally `constant(NAME, ...)`";

#[derive(Default)]
pub struct Arguments {
    pub forward: Option<ExprPath>,
    pub reverse: Option<ExprPath>,
    pub constants: Vec<Ident>,
}

impl Parse for Arguments {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut arguments = Self::default();
        while !input.is_empty() {
            let key: Ident = input.parse().map_err(|error| Error::new(error.span(), USAGE))?;
            if key == "constant" {
                let names;
                parenthesized!(names in input);
                arguments.constants.extend(names.parse_terminated(Ident::parse_any, Token![,])?);
            } else if (key == "forward" || key == "reverse") && input.parse::<Token![=]>().is_ok() {
                let rule = if key == "forward" { &mut arguments.forward } else { &mut arguments.reverse };
                if rule.replace(input.parse()?).is_some() {
                    return Err(Error::new(key.span(), format!("the {key} rule is given twice")));
                }
            } else {
                return Err(Error::new(key.span(), USAGE));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        if arguments.forward.is_none() && arguments.reverse.is_none() { Err(input.error(USAGE)) } else { Ok(arguments) }
    }
}
