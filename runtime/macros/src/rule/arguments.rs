//! The arguments of `#[rule]`.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{AngleBracketedGenericArguments, Error, ExprPath, Ident, Token, parenthesized};

const USAGE: &str = "expected `reverse = FUNCTION`, `forward = FUNCTION` or both, and optionally `constant(NAME, ...)`, \
    `borrowed(NAME, ...)`, `keep = FUNCTION`, `convert(NAME = FUNCTION, ...)` or `of = PATH`";

#[derive(Default)]
pub struct Arguments {
    pub forward: Option<ExprPath>,
    pub reverse: Option<ExprPath>,
    pub keep: Option<ExprPath>,
    pub constants: Vec<Ident>,
    pub borrowed: Vec<Ident>,
    pub conversions: Vec<(Ident, ExprPath)>,
    /// To the type that the rule is given, and back.
    pub result_conversions: Option<[ExprPath; 2]>,
    pub of: Option<ExprPath>,
    pub instances: Vec<AngleBracketedGenericArguments>,
    pub skips_others: bool,
}

impl Parse for Arguments {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (mut arguments, mut needs_path) = (Self::default(), None::<(Span, String)>);
        while !input.is_empty() {
            let key: Ident = input.parse().map_err(|error| Error::new(error.span(), USAGE))?;
            if ["instances", "skip_others", "defined_in"].iter().any(|word| key == word) {
                needs_path = Some((key.span(), key.to_string()));
            }
            arguments.add(&key, input)?;
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        match needs_path.filter(|_| arguments.of.is_none()) {
            Some((span, key)) => Err(Error::new(span, format!("`{key}` is only for a rule with `of = PATH`"))),
            None if arguments.forward.is_none() && arguments.reverse.is_none() => Err(input.error(USAGE)),
            None => Ok(arguments),
        }
    }
}

impl Arguments {
    fn add(&mut self, key: &Ident, input: ParseStream) -> syn::Result<()> {
        let set = |place: &mut Option<ExprPath>| match place.replace(after_equals(input)?) {
            Some(_) => Err(Error::new(key.span(), format!("`{key}` is given twice"))),
            None => Ok(()),
        };
        match key.to_string().as_str() {
            "forward" => set(&mut self.forward)?,
            "reverse" => set(&mut self.reverse)?,
            "keep" => set(&mut self.keep)?,
            "of" => set(&mut self.of)?,
            "constant" => self.constants.extend(list(input, Ident::parse_any)?),
            "borrowed" => self.borrowed.extend(list(input, Ident::parse_any)?),
            "instances" => self.instances.extend(list(input, Parse::parse)?),
            "skip_others" => self.skips_others = true,
            // Only `cargo-ad` reads it.
            "defined_in" => drop(after_equals::<Ident>(input)?),
            "convert" => list(input, Conversion::parse)?.into_iter().for_each(|conversion| match conversion {
                Conversion::Parameter(name, function) => self.conversions.push((name, function)),
                Conversion::Result(functions) => self.result_conversions = Some(*functions),
            }),
            _ => return Err(Error::new(key.span(), USAGE)),
        }
        Ok(())
    }
}

fn after_equals<T: Parse>(input: ParseStream) -> syn::Result<T> {
    input.parse::<Token![=]>().map_err(|error| Error::new(error.span(), USAGE))?;
    input.parse()
}

fn list<T>(input: ParseStream, parse: fn(ParseStream) -> syn::Result<T>) -> syn::Result<Vec<T>> {
    let items;
    parenthesized!(items in input);
    Ok(items.parse_terminated(parse, Token![,])?.into_iter().collect())
}

enum Conversion {
    Parameter(Ident, ExprPath),
    Result(Box<[ExprPath; 2]>),
}

impl Parse for Conversion {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name = Ident::parse_any(input)?;
        if name != "return" {
            return Ok(Self::Parameter(name, after_equals(input)?));
        }
        let usage = || Error::new(name.span(), "expected `return = (TO_FLOATS, FROM_FLOATS)`");
        input.parse::<Token![=]>()?;
        let functions = list(input, ExprPath::parse).map_err(|_| usage())?;
        Ok(Self::Result(functions.try_into().map_err(|_| usage())?))
    }
}
