//! Rules, and the tables that give them to names.

use crate::llvm::Value;
use inkwell::module::Module;
use zymase_core::ir::{Effect, Marker, Math, Summary, Type};

/// What a call means. A function with a rule is neither imported nor inlined.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    Math(Math),
    /// The function of this name in `support/models/` does the same.
    Model(&'static str),
    /// A matrix product, whose calls go to a front in `support/models/` instead.
    Product(Front),
    /// It says that a derivative is being taken.
    IsDifferentiated,
    /// It says whether the request reaches an anchor.
    HasAnchors,
    Declaration,
    Effect(Effect),
    Marker(Marker),
    Request,
    Checkpoint,
    Parallel,
    /// A test for filling a vector by zeroed allocation, which would lose the derivative of a zero or its bits.
    IsZero,
}

impl Rule {
    pub const fn opaque(summary: Summary) -> Rule {
        Rule::Effect(Effect::Opaque(summary))
    }

    pub const fn product(name: &'static str, float: Type) -> Rule {
        Rule::Product(Front::Always(NamedFront { name, float }))
    }

    /// It allocates a block on the heap. The numbers are the positions of its operands.
    pub const fn allocate(size: u8, align: Option<u8>) -> Rule {
        Rule::Effect(Effect::Allocate { size, count: None, unit: 1, align, on_stack: false })
    }

    pub fn summary(self) -> Option<Summary> {
        if let Rule::Effect(Effect::Opaque(summary)) = self { Some(summary) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Front {
    Always(NamedFront),
    /// One generic function serves all types, so only a call shows which front it needs.
    ByCall(for<'ctx> fn(&Module<'ctx>, Value<'ctx>) -> Option<NamedFront>),
}

#[derive(Clone, Copy, Debug)]
pub struct NamedFront {
    /// What follows the prefix of all fronts.
    pub name: &'static str,
    pub float: Type,
}

pub enum Verdict {
    Rule(Rule),
    /// It has no rule, whatever the tables say.
    ReadCode,
}

pub struct Rules {
    /// The first match wins.
    pub rows: &'static [Row],
    /// For what no library has a row for.
    pub computed: fn(&str) -> Option<Rule>,
}

/// Some names, and their rule. A name that ends in `*` stands for all that start so.
pub enum Row {
    Names(&'static [&'static str], Rule),
    /// With spaces between them.
    Words(&'static str, Rule),
}

impl Rules {
    pub const fn rows(rows: &'static [Row]) -> Self {
        Rules { rows, computed: |_| None }
    }

    pub const fn computed(computed: fn(&str) -> Option<Rule>) -> Self {
        Rules { rows: &[], computed }
    }

    pub fn in_rows(&self, name: &str) -> Option<Rule> {
        self.find(|pattern| pattern.strip_suffix('*').map_or(name == pattern, |it| name.starts_with(it)))
    }

    pub fn for_whole_name(&self, name: &str) -> Option<Rule> {
        self.find(|pattern| pattern == name)
    }

    fn find(&self, matches: impl Fn(&str) -> bool) -> Option<Rule> {
        self.rows.iter().find_map(|row| match *row {
            Row::Names(patterns, rule) => patterns.iter().copied().any(&matches).then_some(rule),
            Row::Words(patterns, rule) => patterns.split(' ').any(&matches).then_some(rule),
        })
    }
}
