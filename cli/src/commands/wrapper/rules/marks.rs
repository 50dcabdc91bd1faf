//! Keeps rustc from inlining the functions that a user has rules for, so that the linker finds every call of them.
//!
//! Functions are chosen by name alone. A mark too many costs nothing, because the linker takes all marks off again.

use super::copy::{Changes, Package};
use crate::commands::wrapper::declared::Names;
use crate::commands::wrapper::tokens::{for_each_level, group, is_mark, is_word, outline, text, tokens};
use proc_macro2::{Delimiter, TokenTree};
use std::ops::Range;
use zymase_pass::extract::program::inlining::Inlining;

/// How far into macros the marks go. A macro may not accept an attribute in its input.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Everywhere,
    NotIntoInvocations,
    Nowhere,
}

pub fn changes(package: &Package, names: &Names, reach: Reach) -> Changes {
    if names.is_empty() || reach == Reach::Nowhere {
        return Changes::new();
    }
    let may_matter = |source: &str| source.contains("macro_rules") || names.iter().any(|name| source.contains(name));
    let files = package.sources.iter().filter(|(_, source)| may_matter(source));
    let files: Vec<_> = files.filter_map(|(path, source)| Some((path, source, tokens(source.parse().ok()?)))).collect();
    let writers = writers(&files.iter().map(|file| &file.2[..]).collect::<Vec<_>>(), names);
    let mark = |(path, source, all): &(&std::path::PathBuf, &String, Vec<TokenTree>)| {
        let mut marker = Marker { names, writers: &writers, reach, edits: Vec::new() };
        marker.visit(all, false);
        marker.edits.sort_by_key(|(place, _)| (place.start, place.end));
        let mut source = (*source).clone();
        marker.edits.iter().rev().for_each(|(place, new)| source.replace_range(place.clone(), new));
        (!marker.edits.is_empty()).then(|| ((*path).clone(), source))
    };
    files.iter().filter_map(mark).collect()
}

/// The macros that may write a function of one of these names: those that are given the name, and those that they use.
fn writers(files: &[&[TokenTree]], names: &Names) -> Names {
    let (mut writers, mut definitions) = (Names::new(), Vec::new());
    for file in files {
        for_each_level(file, &mut |level| {
            let given_a_name = invocations(level).filter(|(_, input)| gives(input, names));
            writers.extend(given_a_name.map(|it| it.0));
            definitions.extend((0..level.len()).filter_map(|start| definition(&level[start..])));
        });
    }
    while let Some(position) = definitions.iter().position(|(name, _)| writers.contains(name)) {
        let (_, rules) = definitions.swap_remove(position);
        for_each_level(&rules, &mut |level| writers.extend(invocations(level).map(|it| it.0)));
    }
    writers
}

/// Each macro's name and input.
fn invocations(level: &[TokenTree]) -> impl Iterator<Item = (String, Vec<TokenTree>)> {
    level.windows(3).filter_map(|window| match window {
        [TokenTree::Ident(name), bang, TokenTree::Group(input)] if is_mark(bang, '!') => {
            Some((name.to_string(), tokens(input.stream())))
        }
        _ => None,
    })
}

/// Whether one of the names is among the tokens, other than as a method that is called.
fn gives(input: &[TokenTree], names: &Names) -> bool {
    let mut is_found = false;
    for_each_level(input, &mut |level| {
        let is_given =
            |at: usize| names.iter().any(|it| is_word(&level[at], it)) && !(at > 0 && is_mark(&level[at - 1], '.'));
        is_found |= (0..level.len()).any(is_given);
    });
    is_found
}

/// The name and the rules of the `macro_rules!` that the tokens start with.
fn definition(tokens_from: &[TokenTree]) -> Option<(String, Vec<TokenTree>)> {
    match tokens_from {
        [keyword, _, name, TokenTree::Group(rules), ..] if is_word(keyword, "macro_rules") => {
            Some((name.to_string(), tokens(rules.stream())))
        }
        _ => None,
    }
}

struct Marker<'a> {
    names: &'a Names,
    writers: &'a Names,
    reach: Reach,
    edits: Vec<(Range<usize>, String)>,
}

impl Marker<'_> {
    /// `is_in_writer` says that a function whose name is a macro's variable may be one of ours.
    fn visit(&mut self, level: &[TokenTree], is_in_writer: bool) {
        for (position, token) in level.iter().enumerate() {
            let (before, after) = (&level[..position], &level[position + 1..]);
            if let Some((name, rules)) = position.checked_sub(3).and_then(|start| definition(&level[start..])) {
                // Of each `PATTERN => OUTPUT`, only the output.
                for pair in rules.windows(2).filter(|pair| is_mark(&pair[0], '>')) {
                    self.visit(&pair[1..], self.writers.contains(&name));
                }
            } else if let TokenTree::Group(group) = token {
                if self.reach == Reach::Everywhere || !before.last().is_some_and(|it| is_mark(it, '!')) {
                    self.visit(&tokens(group.stream()), is_in_writer);
                }
            } else if let Some(name) = after.first().filter(|_| is_word(token, "fn")) {
                let is_ours = self.names.iter().any(|it| is_word(name, it)) || (is_in_writer && is_mark(name, '$'));
                if is_ours && outline(after).last().is_some_and(|&last| !is_mark(&after[last], ';')) {
                    self.mark(&level[..=position]);
                }
            }
        }
    }

    /// `start` ends with the function's `fn`.
    fn mark(&mut self, start: &[TokenTree]) {
        let mut before = &start[..start.len() - 1];
        while let Some(rest) = without_qualifier(before) {
            before = rest;
        }
        let (place, mut inlining, mut edits) =
            (start[before.len()].span().byte_range().start, Inlining::Unsaid, Vec::new());
        while let [rest @ .., hash, TokenTree::Group(attribute)] = before
            && is_mark(hash, '#')
        {
            let (content, mut is_left_alone) = (tokens(attribute.stream()), false);
            for_each_level(&content, &mut |level| {
                is_left_alone |= level.iter().any(|token| is_word(token, "link_section") || is_word(token, "naked"));
                for at in (0..level.len()).filter(|&at| is_word(&level[at], "inline")) {
                    let how = level.get(at + 1).and_then(|next| group(next, Delimiter::Parenthesis));
                    let (how_text, end) =
                        how.map_or((String::new(), level[at].span()), |it| (text(&tokens(it.stream())), it.span()));
                    is_left_alone |= how_text == "never" && is_word(&content[0], "inline");
                    inlining = if how_text == "always" { Inlining::Always } else { Inlining::Hint };
                    edits.push((
                        level[at].span().byte_range().start..end.byte_range().end,
                        "allow(unsafe_code)".to_owned(),
                    ));
                }
            });
            if is_left_alone {
                return;
            }
            before = rest;
        }
        let mark =
            format!("#[allow(unsafe_code)] #[inline(never)] #[unsafe(link_section = {:?})] ", inlining.section());
        self.edits.extend(edits.into_iter().chain([(place..place, mark)]));
    }
}

/// The tokens without a last `pub`, `const`, `$visibility` or the like.
fn without_qualifier(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    match tokens {
        [rest @ .., dollar, TokenTree::Ident(_)] if is_mark(dollar, '$') => Some(rest),
        [rest @ .., dollar, TokenTree::Group(repeated), _] if is_mark(dollar, '$') => {
            repeated.stream().into_iter().next().filter(|first| !is_mark(first, '#')).map(|_| rest)
        }
        [rest @ .., word]
            if ["pub", "const", "async", "unsafe", "extern", "default"].iter().any(|it| is_word(word, it)) =>
        {
            Some(rest)
        }
        [rest @ .., word, TokenTree::Group(_) | TokenTree::Literal(_)]
            if is_word(word, "pub") || is_word(word, "extern") =>
        {
            Some(rest)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each mark is shown as its section's last word.
    fn marked(source: &str, reach: Reach) -> String {
        let sources = [("lib.rs".into(), source.to_owned())].into();
        let package = Package { folder: "/".into(), root: "lib.rs".into(), sources };
        let text = changes(&package, &["f".to_owned()].into(), reach).into_values().next().unwrap_or(source.to_owned());
        let start = r#"#[allow(unsafe_code)] #[inline(never)] #[unsafe(link_section = ".text.zymase.inline."#;
        text.replace(start, "@").replace("\")]", "").replace("allow(unsafe_code)", "-")
    }

    #[test]
    fn a_mark_replaces_what_the_function_asked_for() {
        for (source, expected) in [
            ("fn f() {} fn g() {}", "@unsaid fn f() {} fn g() {}"),
            (
                "#[inline] #[cold] pub(crate) const unsafe fn f() {}",
                "#[-] #[cold] @hint pub(crate) const unsafe fn f() {}",
            ),
            (
                "#[cfg_attr(a, inline(always))] extern \"C\" fn f() {}",
                "#[cfg_attr(a, -)] @always extern \"C\" fn f() {}",
            ),
            (
                "trait T { fn f(); } impl T for A { fn f() {} }",
                "trait T { fn f(); } impl T for A { @unsaid fn f() {} }",
            ),
            ("$(#[$a])* pub $($b)? async fn f() {}", "$(#[$a])* @unsaid pub $($b)? async fn f() {}"),
            ("#[inline(never)] fn f() {}", "#[inline(never)] fn f() {}"),
        ] {
            assert_eq!(marked(source, Reach::Everywhere), expected);
        }
    }

    #[test]
    fn only_the_macros_that_may_write_the_function_are_marked() {
        let source = "macro_rules! inner { ($v:vis fn $n:ident {}) => { $v fn $n() {} } }
            macro_rules! outer { ($n:ident) => { inner!(fn $n {}); } }
            macro_rules! other { ($n:ident) => { fn $n() {} } }
            outer!(f); other!(g); other!(x.f); wrap! { fn f() {} }";
        let careful = source.replace("$v fn $n()", "@unsaid $v fn $n()");
        assert_eq!(marked(source, Reach::NotIntoInvocations), careful);
        assert!(marked(source, Reach::Everywhere).ends_with("wrap! { @unsaid fn f() {} }"));
    }
}
