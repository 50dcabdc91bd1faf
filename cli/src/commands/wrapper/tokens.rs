//! Reads Rust source by its tokens. Nothing is resolved or expanded.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};

pub fn tokens(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

pub fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == mark)
}

pub fn group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    if let TokenTree::Group(group) = token { Some(group).filter(|it| it.delimiter() == delimiter) } else { None }
}

/// On one line.
pub fn text(tokens: &[TokenTree]) -> String {
    TokenStream::from_iter(tokens.iter().cloned()).to_string()
}

pub fn starts_arrow(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [TokenTree::Punct(dash), head, ..]
        if dash.as_char() == '-' && dash.spacing() == Spacing::Joint && is_mark(head, '>'))
}

/// The positions of the tokens that are not between angle brackets, up to and with an item's braces or semicolon.
pub fn outline(item: &[TokenTree]) -> Vec<usize> {
    let end = |token: &TokenTree| is_mark(token, ';') || group(token, Delimiter::Brace).is_some();
    let mut positions = Vec::new();
    for (position, _) in angle_depths(item).enumerate().filter(|&(_, depth)| depth == 0) {
        positions.push(position);
        if end(&item[position]) {
            break;
        }
    }
    positions
}

/// For each token, how many angle brackets are open around it. The brackets count as inside.
pub fn angle_depths(tokens: &[TokenTree]) -> impl Iterator<Item = i32> {
    tokens.iter().enumerate().scan(0, |depth, (position, token)| {
        *depth += i32::from(is_mark(token, '<'));
        let inside = *depth;
        *depth -= i32::from(is_mark(token, '>') && !starts_arrow(&tokens[position.saturating_sub(1)..]));
        Some(inside)
    })
}

/// Calls `visit` on the tokens, and on those of every group among them.
pub fn for_each_level(level: &[TokenTree], visit: &mut impl FnMut(&[TokenTree])) {
    visit(level);
    for token in level {
        if let TokenTree::Group(group) = token {
            for_each_level(&tokens(group.stream()), visit);
        }
    }
}
