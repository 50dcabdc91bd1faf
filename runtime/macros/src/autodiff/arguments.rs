//! Reads `NAME, [WIDTH,] activities...`.

use proc_macro2::Span;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Ident, LitInt, Token};

const MOST_DIRECTIONS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Forward,
    Reverse,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Const,
    Dual,
    Dualv,
    Active,
    Duplicated,
}

#[derive(Clone)]
pub struct Activity {
    pub kind: Kind,
    /// Whether the name ends in `Only`.
    pub only: bool,
    pub name: Ident,
}

impl Activity {
    pub fn new(mode: Mode, name: &Ident) -> syn::Result<Self> {
        let spelling = name.to_string();
        let stem = spelling.strip_suffix("Only").filter(|&stem| stem != "Const");
        let (kind, own_mode) = match stem.unwrap_or(&spelling) {
            "Const" => (Some(Kind::Const), mode),
            "Dual" => (Some(Kind::Dual), Mode::Forward),
            "Dualv" => (Some(Kind::Dualv), Mode::Forward),
            "Active" => (Some(Kind::Active), Mode::Reverse),
            "Duplicated" => (Some(Kind::Duplicated), Mode::Reverse),
            _ => (None, mode),
        };
        let choices = match mode {
            Mode::Forward => "`Const`, `Dual`, `DualOnly`, `Dualv` or `DualvOnly`",
            Mode::Reverse => "`Const`, `Active`, `ActiveOnly`, `Duplicated` or `DuplicatedOnly`",
        };
        let message = match kind {
            Some(kind) if own_mode == mode => return Ok(Self { kind, only: stem.is_some(), name: name.clone() }),
            Some(_) if own_mode == Mode::Forward => format!("`{name}` is for forward mode; use {choices}"),
            Some(_) => format!("`{name}` is for reverse mode; use {choices}"),
            None => format!("`{name}` is not an activity; use {choices}"),
        };
        Err(syn::Error::new(name.span(), message))
    }

    /// An error that points at the activity, and whose message starts with its name.
    pub fn error(&self, rest: impl std::fmt::Display) -> syn::Error {
        syn::Error::new(self.name.span(), format!("`{}` {rest}", self.name))
    }

    /// A span for generated code whose type errors should point at the activity.
    pub fn span(&self) -> Span {
        Span::mixed_site().located_at(self.name.span())
    }
}

pub struct Arguments {
    pub name: Ident,
    /// Whether the name was written `Self::NAME`.
    pub is_associated: bool,
    pub width: usize,
    pub activities: Vec<Ident>,
}

impl Parse for Arguments {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let is_associated = input.parse::<Option<Token![Self]>>()?.is_some();
        if is_associated {
            input.parse::<Token![::]>()?;
        }
        let name = input.parse().map_err(|error| syn::Error::new(error.span(), "expected the derivative's name"))?;
        let comma = || if input.is_empty() { Ok(()) } else { input.parse::<Token![,]>().map(drop) };
        comma()?;
        let mut width = 1;
        if let Some(literal) = input.parse::<Option<LitInt>>()? {
            let parsed = literal.base10_parse().ok().filter(|width| (1..=MOST_DIRECTIONS).contains(width));
            let message = format!("the width must be from 1 to {MOST_DIRECTIONS}");
            width = parsed.ok_or_else(|| syn::Error::new(literal.span(), message))?;
            comma()?;
        }
        let activities = Punctuated::<Ident, Token![,]>::parse_terminated(input)?.into_iter().collect();
        Ok(Self { name, is_associated, width, activities })
    }
}
