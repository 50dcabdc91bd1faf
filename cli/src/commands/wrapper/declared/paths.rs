//! Finds the paths that a package's rules are for, and guesses their crates from its `use` and `type` items.
//!
//! Scopes are ignored, so one path may give several guesses.

use crate::commands::wrapper::tokens::{angle_depths, for_each_level, group, is_mark, is_word, tokens};
use proc_macro2::{Delimiter, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use zymase_core::report::diagnostic::Frame;

/// A path without its generic arguments.
type Words = Vec<String>;

/// No chain of aliases is longer, unless it is a circle.
const MOST_ALIASES: usize = 8;

pub struct Rule {
    pub of_crate: String,
    pub function: String,
    pub place: Frame,
}

/// `crates` gives the real name of each crate that the package can name.
pub fn find(sources: &[(PathBuf, String)], crates: &BTreeMap<String, String>) -> Vec<Rule> {
    let may_have_rule = regex_lite::Regex::new(r"[(,][\s/!]*of\s*=").expect("it is valid");
    if !sources.iter().any(|(_, text)| text.contains("rule(") && may_have_rule.is_match(text)) {
        return Vec::new();
    }
    let (mut scope, mut attributes) = (Scope { crates, aliases: Vec::new(), globs: Vec::new() }, Vec::new());
    for (file, text) in sources {
        for code in doctests(text).iter().chain([text]).filter_map(|code| code.parse().ok()) {
            for_each_level(&tokens(code), &mut |level| {
                scope.add_items(level);
                let rules = level.windows(2).filter(|pair| is_word(&pair[0], "rule"));
                let lists = rules.filter_map(|pair| group(&pair[1], Delimiter::Parenthesis));
                attributes.extend(lists.map(|list| (file, tokens(list.stream()))));
            });
        }
    }
    let mut rules = Vec::new();
    for (file, arguments) in attributes {
        let Some(path @ [first, ..]) = value_of(&arguments, "of") else { continue };
        let mut found = BTreeSet::new();
        candidates(path).iter().for_each(|words| scope.resolve(words, MOST_ALIASES, &mut found));
        if let Some([name]) = value_of(&arguments, "defined_in") {
            let functions = found.into_iter().map(|it| it.1).chain(words(path, 0).pop());
            found = functions.map(|function| (scope.crate_named(&name.to_string()), function)).collect();
        }
        let (file, start) = (file.display().to_string(), first.span().start());
        let place = Frame { function: "rule".into(), file, line: start.line as u32, column: start.column as u32 + 1 };
        rules.extend(found.into_iter().map(|(of_crate, function)| Rule { of_crate, function, place: place.clone() }));
    }
    rules
}

/// The fenced blocks of a file's doc comments.
fn doctests(text: &str) -> Vec<String> {
    let lines =
        text.lines().map(str::trim_start).filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!")));
    let documentation = lines.collect::<Vec<_>>().join("\n");
    documentation.split("```").skip(1).step_by(2).map(String::from).collect()
}

/// What follows `key =` in a list of arguments.
fn value_of<'a>(arguments: &'a [TokenTree], key: &str) -> Option<&'a [TokenTree]> {
    let start = arguments.windows(2).position(|pair| is_word(&pair[0], key) && is_mark(&pair[1], '='))?;
    let rest = &arguments[start + 2..];
    let end = rest.iter().zip(angle_depths(rest)).position(|(token, depth)| depth == 0 && is_mark(token, ','));
    Some(&rest[..end.unwrap_or(rest.len())])
}

/// The names that are within exactly `depth` angle brackets.
fn words(path: &[TokenTree], depth: i32) -> Words {
    let names = path.iter().zip(angle_depths(path)).filter(|it| it.1 == depth && matches!(it.0, TokenTree::Ident(_)));
    names.map(|it| it.0.to_string()).filter(|word| word != "mut" && word != "dyn").collect()
}

/// The `impl` behind `<Type as Trait>::method` may be in the crate of either.
fn candidates(path: &[TokenTree]) -> Vec<Words> {
    let is_qualified = is_mark(&path[0], '<');
    let owners = angle_depths(path).position(|depth| depth == 0).filter(|_| is_qualified);
    let (owners, rest) = path.split_at(owners.unwrap_or(0));
    let owners = owners
        .iter()
        .enumerate()
        .filter(|&(at, token)| !is_mark(token, '\'') && (at == 0 || !is_mark(&owners[at - 1], '\'')));
    let owners = words(&owners.map(|it| it.1.clone()).collect::<Vec<_>>(), 1);
    owners.split(|word| word == "as").map(|owner| [owner, &words(rest, 0)].concat()).collect()
}

/// What the names of a package may stand for.
struct Scope<'a> {
    crates: &'a BTreeMap<String, String>,
    aliases: Vec<(String, Words)>,
    globs: Vec<Words>,
}

impl Scope<'_> {
    fn add_items(&mut self, level: &[TokenTree]) {
        for (position, token) in level.iter().enumerate().filter(|it| is_word(it.1, "use") || is_word(it.1, "type")) {
            let item = level[position + 1..].split(|token| is_mark(token, ';')).next().unwrap_or_default();
            if is_word(token, "use") {
                self.add_tree(&[], item);
            } else if let Some((name, path)) = words(item, 0).split_first() {
                self.aliases.push((name.clone(), path.to_vec()));
            }
        }
    }

    fn add_tree(&mut self, prefix: &[String], tree: &[TokenTree]) {
        let own = words(tree, 0);
        let (own, renamed) = own.split_at(own.iter().position(|word| word == "as").unwrap_or(own.len()));
        let path: Words = prefix.iter().chain(own).filter(|&word| word != "self").cloned().collect();
        match tree.last() {
            Some(TokenTree::Group(trees)) => {
                tokens(trees.stream()).split(|token| is_mark(token, ',')).for_each(|tree| self.add_tree(&path, tree));
            }
            Some(last) if is_mark(last, '*') => self.globs.push(path),
            Some(_) => self.aliases.extend(renamed.last().or(path.last()).map(|name| (name.clone(), path.clone()))),
            None => {}
        }
    }

    fn crate_named(&self, name: &str) -> String {
        self.crates.get(name).map_or(name, String::as_str).to_owned()
    }

    /// Adds each crate and function that the path may lead to.
    fn resolve(&self, path: &[String], aliases_left: usize, found: &mut BTreeSet<(String, String)>) {
        let (Some(root), Some(function), Some(aliases_left)) = (path.first(), path.last(), aliases_left.checked_sub(1))
        else {
            return;
        };
        if self.crates.contains_key(root) {
            found.insert((self.crate_named(root), function.clone()));
            return;
        }
        // Any name may be an alias, with modules of the package's own before it.
        let before = found.len();
        for (position, word) in path.iter().enumerate() {
            let targets: BTreeSet<_> = self.aliases.iter().filter(|it| it.0 == *word).map(|it| &it.1).collect();
            for longer in
                targets.into_iter().map(|target| [target, &path[position + 1..]].concat()).filter(|it| it != path)
            {
                self.resolve(&longer, aliases_left, found);
            }
        }
        if found.len() == before && !["std", "core", "alloc"].contains(&root.as_str()) {
            // A library need not have its package's name.
            let globs = self.globs.iter().filter_map(|glob| glob.first()).filter(|&it| self.crates.contains_key(it));
            let root = Some(root).filter(|root| !["crate", "self", "super"].contains(&root.as_str()));
            found.extend(globs.chain(root).map(|name| (self.crate_named(name), function.clone())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_leads_to_its_crate_however_it_is_written() {
        let crates = [("a", "a"), ("b", "b"), ("na", "nalgebra")].map(|(from, to)| (from.into(), to.into())).into();
        let items = "use a::{m::{self, Type}, f as g}; pub use crate::other::Type; type Short<T> = na::Matrix<T, 2>;";
        for (code, expected) in [
            ("#[zymase::rule(reverse = r, of = ::a::f::<b::T, 2>)]", "a::f"),
            ("#[rule(of = m::f, reverse = r)] #[rule(of = g)]", "a::f a::f"),
            ("#[rule(of = crate::other::Type::<f64>::method)]", "a::method"),
            ("#[cfg_attr(test, rule(of = Short::norm))]", "nalgebra::norm"),
            ("#[rule(of = <&'a Type<na::X> as b::Trait<f64>>::method)]", "a::method b::method"),
            ("#[rule(of = a::f, defined_in = c)]", "c::f"),
            ("use b::prelude::*; #[rule(of = Other::method)]", "Other::method b::method"),
            ("/// ```\n/// #[rule(of = a::f)]\n/// ```\nfn documented() {}", "a::f"),
            ("#[rule(reverse = r)] // rule(of = a::f)", ""),
        ] {
            let sources = [("items.rs".into(), items.to_owned()), ("rules.rs".into(), code.to_owned())];
            let found: Vec<_> =
                find(&sources, &crates).iter().map(|it| format!("{}::{}", it.of_crate, it.function)).collect();
            assert_eq!(found.join(" "), expected, "{code}");
        }
    }
}
