//! Reads `#[rule]` and `#[field]` in a file of rules, and writes the code that they stand for.

use super::items::Function;
use crate::commands::wrapper::tokens::{group, is_mark, is_word, text, tokens};
use anyhow::{Context, Result, anyhow};
use proc_macro2::{Delimiter, TokenTree};

const NOTHING: &str = "#[doc=\"-\"]";

pub struct RuleFile {
    /// What it is called where it is mounted.
    pub module: String,
    /// Without the attributes, which rustc does not know.
    pub text: String,
    pub rules: Vec<Attribute>,
    pub fields: Vec<Attribute>,
}

pub struct Attribute {
    /// The crate's function or struct.
    pub of: String,
    /// The function or struct that the attribute is on.
    pub item: String,
    arguments: Vec<TokenTree>,
}

impl RuleFile {
    pub fn parse(name: &str, source: &str) -> Result<Self> {
        let all = tokens(source.parse().map_err(|error| anyhow!("a bug in Zymase: {name}: {error}"))?);
        let mut file = RuleFile {
            module: format!("zymase_{name}"),
            text: source.to_owned(),
            rules: Vec::new(),
            fields: Vec::new(),
        };
        for (position, pair) in all.windows(2).enumerate().filter(|(_, pair)| is_mark(&pair[0], '#')) {
            let inside = group(&pair[1], Delimiter::Bracket).map(|it| tokens(it.stream())).unwrap_or_default();
            let (list, keyword, arguments) = match &inside[..] {
                [kind, TokenTree::Group(it)] if is_word(kind, "rule") => (&mut file.rules, "fn", tokens(it.stream())),
                [kind, TokenTree::Group(it)] if is_word(kind, "field") => {
                    (&mut file.fields, "struct", tokens(it.stream()))
                }
                _ => continue,
            };
            let item = all[position..].iter().skip_while(|token| !is_word(token, keyword)).nth(1);
            let (of, item) =
                arguments.get(2).zip(item).with_context(|| format!("a bug in Zymase: an attribute of {name}"))?;
            list.push(Attribute { of: of.to_string().replace('"', ""), item: item.to_string(), arguments });
            let place = pair[0].span().byte_range().start..pair[1].span().byte_range().end;
            // An attribute of the same length takes its place, so that the later ones stay where they are.
            let blank = format!("{NOTHING:length$}", length = place.len());
            file.text.replace_range(place, &blank);
        }
        Ok(file)
    }

    pub fn has_attributes(&self) -> bool {
        !(self.rules.is_empty() && self.fields.is_empty())
    }
}

const ATTACH: &str = "crate::zymase_rules::attach";
const NO_RULE: &str = "crate::zymase_rules::unread::no_rule";

/// What goes before and after a function's body. Neither has a line break, so the body keeps its lines.
pub type Around = [String; 2];

fn closure(function: &Function) -> String {
    function.result.as_ref().map_or("||".to_owned(), |result| format!("|| -> {result}"))
}

/// Declares anew the parameters that a rule takes as `&mut name`.
fn mutable(arguments: &[TokenTree]) -> String {
    let changed = arguments.windows(2).filter(|pair| is_word(&pair[0], "mut"));
    changed.map(|pair| format!("let mut {0} = {0}; ", pair[1])).collect()
}

/// Makes it an error for an active value to reach the function.
pub fn refusal(function: &Function) -> Around {
    [format!("{{ {ATTACH}::untested({} ", closure(function)), ") }".to_owned()]
}

impl Attribute {
    fn list(&self, name: &str) -> Option<Vec<TokenTree>> {
        let pair = self.arguments.windows(2).find(|pair| is_word(&pair[0], name))?;
        Some(tokens(group(&pair[1], Delimiter::Parenthesis)?.stream()))
    }

    pub fn around(&self, module: &str, function: &Function) -> Around {
        let call = |arguments: &[TokenTree]| {
            let (rule, arguments) = (&self.item, text(arguments));
            format!(
                "if {ATTACH}::is_differentiated() {{ use self::{module} as rules; rules::{rule}({arguments}) }} else {{ None }}"
            )
        };
        if let Some(arguments) = self.list("unread") {
            let [when, also] = ["when", "also"].map(|name| self.list(name).map_or("false".to_owned(), |it| text(&it)));
            let (rule, arguments, closure) = (&self.item, text(&arguments), closure(function));
            return [
                format!(
                    "{{ use self::{module} as rules; if const {{ {when} }} && ({ATTACH}::is_differentiated() || {also}) {{ \
                     return rules::{rule}({arguments}); }} let body = {closure} "
                ),
                format!("; if const {{ {when} }} {{ {NO_RULE}(body) }} else {{ ({{ body }})() }} }}"),
            ];
        }
        if let Some(arguments) = self.list("instead") {
            return [
                format!("{{ {}if let Some(value) = {} {{ return value; }} ", mutable(&arguments), call(&arguments)),
                " }".to_owned(),
            ];
        }
        let beside = self.list("beside");
        let has_rule = if beside.is_some() { "false" } else { "zymase_rule.is_some()" };
        let (given, more) =
            (beside.or(self.list("given")).unwrap_or_default(), text(&self.list("then").unwrap_or_default()));
        let changed = mutable(&given);
        let (call, closure) = (call(&given), closure(function));
        [
            format!("{{ {changed}let zymase_rule = {call}; let value = {ATTACH}::body({has_rule}, {closure} "),
            format!(
                "); match zymase_rule {{ Some(rule) => {ATTACH}::Finish::finish(rule, value, ({more})), None => value }} }}"
            ),
        ]
    }
}
