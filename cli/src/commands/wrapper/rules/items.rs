//! Finds functions and structs in a source file, by its tokens.

use crate::commands::wrapper::tokens::{group, is_mark, is_word, outline, starts_arrow, text, tokens};
use proc_macro2::{Delimiter, TokenTree};
use std::ops::Range;

pub struct Function {
    /// The type of its `impl` or its trait, or else its file's module, and then its name.
    pub path: String,
    /// `None` if a closure could not name it.
    pub result: Option<String>,
    /// With its braces.
    pub body: Range<usize>,
}

/// Those of a module, of its `impl`s and of its traits.
pub fn functions(items: &[TokenTree], owner: &str) -> Vec<Function> {
    let (mut found, mut rest) = (Vec::new(), items);
    while let [first, item @ ..] = rest {
        rest = item;
        if !["fn", "impl", "trait"].iter().any(|word| is_word(first, word)) {
            continue;
        }
        let outline = outline(item);
        let Some((&last, body)) = outline.last().and_then(|last| Some((last, group(&item[*last], Delimiter::Brace)?)))
        else {
            continue;
        };
        let end = outline.iter().copied().find(|&at| is_word(&item[at], "where")).unwrap_or(last);
        let header = outline.iter().copied().take_while(|&at| at < end);
        if is_word(first, "fn") {
            let result = header.clone().find(|&at| starts_arrow(&item[at..])).map(|at| text(&item[at + 2..end]));
            let result = Some(result.unwrap_or("()".to_owned())).filter(|it| !it.contains("impl "));
            found.push(Function { path: format!("{owner}::{}", item[0]), result, body: body.span().byte_range() });
        } else {
            let mut names = header.map(|at| &item[at]).filter(|token| matches!(token, TokenTree::Ident(_)));
            let name = if is_word(first, "trait") { names.next() } else { names.last() };
            found.extend(functions(&tokens(body.stream()), &name.map(ToString::to_string).unwrap_or_default()));
        }
        rest = &item[last + 1..];
    }
    found
}

/// What is inside an `impl`, if that is for the type of this name.
fn own_items(item: &[TokenTree], name: &str) -> Option<Vec<TokenTree>> {
    let outline = outline(item);
    let header = outline.iter().map(|&at| &item[at]).take_while(|token| !is_word(token, "where"));
    header.filter(|token| matches!(token, TokenTree::Ident(_))).last().filter(|owner| is_word(owner, name))?;
    Some(tokens(group(&item[*outline.last()?], Delimiter::Brace)?.stream()))
}

/// Where the fields of a struct start: in its definition, and in each expression that makes one.
#[derive(Default)]
pub struct Fields {
    pub definitions: Vec<usize>,
    pub expressions: Vec<usize>,
}

impl Fields {
    pub fn add(&mut self, stream: &[TokenTree], name: &str) {
        for (position, token) in stream.iter().enumerate() {
            let (before, rest) = (&stream[position.saturating_sub(1)], &stream[position + 1..]);
            let start = |at: usize| Some(group(rest.get(at)?, Delimiter::Brace)?.span().byte_range().start + 1);
            match token {
                TokenTree::Group(group) => self.add(&tokens(group.stream()), name),
                _ if is_word(token, "impl") => own_items(rest, name).into_iter().for_each(|it| self.add(&it, "Self")),
                _ if !is_word(token, name) => {}
                _ if is_word(before, "struct") => self.definitions.extend(outline(rest).pop().and_then(start)),
                _ if is_word(before, "impl") || is_word(before, "for") || is_mark(before, '>') => {}
                _ => self.expressions.extend(start(0)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_are_named_by_their_types_and_traits() {
        let source = "fn free<F: Fn() -> u8>(f: F) -> Vec<u8> where F: Copy { 1 }
            impl<T: Into<u8>> a::Trait<T> for b::Type<T, { 3 }> where T: Copy { fn method(&self) { 2 } }
            trait Trait: Copy { fn required(); fn provided() -> impl Copy { 3 } }";
        let found = functions(&tokens(source.parse().unwrap()), "module");
        let found: Vec<_> =
            found.iter().map(|it| (&*it.path, it.result.as_deref(), &source[it.body.clone()])).collect();
        let expected = [
            ("module::free", Some("Vec < u8 >"), "{ 1 }"),
            ("Type::method", Some("()"), "{ 2 }"),
            ("Trait::provided", None, "{ 3 }"),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_struct_is_also_made_as_self_in_its_own_impls() {
        let source = "struct A { a: u8 } impl<T> From<T> for A where T: B { fn from(_: T) -> Self { Self { a: 1 } } }
            impl B { fn new() -> A { Self { b: 2 }; A { a: 3 } } }";
        let mut fields = Fields::default();
        fields.add(&tokens(source.parse().unwrap()), "A");
        assert_eq!(Vec::from_iter(fields.expressions.iter().map(|&at| &source[at..at + 5])), [" a: 1", " a: 3"]);
    }
}
