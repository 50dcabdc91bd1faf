//! Reads the items of a text.

use super::attributes::Attributes;
use super::cursor::{Cursor, Read};
use super::parse_body::BodyParser;
use super::{Module, ParseError};
use crate::ir::layout::SourceType;
use crate::ir::*;
use rustc_hash::FxHashMap;

/// A line that is not blank.
#[derive(Clone, Copy)]
pub(super) struct Line<'t> {
    pub origin: Origin,
    pub cursor: Cursor<'t>,
}

impl<'t> Line<'t> {
    /// Blames this line for any error.
    pub fn read<T>(mut self, read: impl FnOnce(&mut Cursor<'t>) -> Read<T>) -> Result<T, ParseError> {
        read(&mut self.cursor).map_err(|cause| ParseError { line: self.origin.as_u32(), cause })
    }
}

#[derive(Default)]
pub(super) struct Parser {
    pub module: Module,
    globals: FxHashMap<String, Global>,
}

/// The functions are as written. [`normalize`](crate::ir::normalize) gives them the shape that the analyses need.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    let lines = (1..)
        .zip(text.lines())
        .map(|(number, line)| Line { origin: Origin::from_u32(number), cursor: Cursor::new(line) });
    let lines: Vec<Line<'_>> = lines.filter(|line| !line.cursor.is_at_end()).collect();
    let (mut parser, mut items) = (Parser::default(), Vec::new());
    let mut rest = &lines[..];
    while let [first, ..] = rest {
        let (item, after) = rest.split_at(first.read(|cursor| parser.declare(cursor, rest))?);
        items.push(item);
        rest = after;
    }
    items.into_iter().try_for_each(|item| parser.define(item))?;
    Ok(parser.module)
}

fn add_name<T>(names: &mut FxHashMap<String, T>, name: &str, meaning: T) -> Read<()> {
    names.insert(name.to_owned(), meaning).map_or(Ok(()), |_| Err(format!("@{name} is defined twice")))
}

impl Parser {
    /// Gives the first item of `lines` its number, and returns how many of them it has.
    fn declare(&mut self, cursor: &mut Cursor<'_>, lines: &[Line<'_>]) -> Read<usize> {
        let (is_generated, origin) = (cursor.eat_word("generated"), lines[0].origin);
        if cursor.eat_word("global") {
            let global = self.new_global(origin, GlobalKind::Mutable);
            return add_name(&mut self.globals, &cursor.symbol()?, global).map(|()| 1);
        }
        if !cursor.eat_word("fn") {
            return Ok(1);
        }
        let (label, module) = (cursor.symbol()?, &mut self.module);
        // A number after `#` only tells namesakes apart.
        let name = label.rsplit_once('#').map_or(&*label, |parts| parts.0).to_owned();
        module.lines.starts.push((origin, name.clone()));
        module.lines.callees.insert(origin, name.clone());
        let function = Function::new(name, Some(origin));
        if is_generated {
            add_name(&mut module.generated_functions, &label, module.generated.functions.push(function))?;
        } else {
            add_name(&mut module.functions, &label, module.program.functions.push(function))?;
        }
        let last = lines.iter().position(|line| line.cursor.sees("}"));
        last.map(|last| last + 1).ok_or_else(|| format!("@{label} does not end"))
    }

    fn new_global(&mut self, origin: Origin, kind: GlobalKind) -> Global {
        self.module.program.globals.push(GlobalData { origin, kind, named_by: NamedBy::Nobody, role: Role::Nothing })
    }

    fn define(&mut self, item: &[Line<'_>]) -> Result<(), ParseError> {
        let [heading, body @ .., last] = item else { return item[0].read(|cursor| self.define_line(cursor)) };
        let mut heading = *heading;
        let is_generated = heading.cursor.eat_word("generated");
        heading.cursor.eat_word("fn");
        let label = heading.cursor.symbol().expect("it was declared");
        let module = &self.module;
        let (ids, functions) = match is_generated {
            true => (&module.generated_functions, &module.generated.functions),
            false => (&module.functions, &module.program.functions),
        };
        let (id, empty) = (ids[&label], functions[ids[&label]].clone());
        let function = BodyParser::new(self, empty).parse(heading, body)?;
        let module = &mut self.module;
        (if is_generated { &mut module.generated.functions } else { &mut module.program.functions })[id] = function;
        last.read(|cursor| cursor.expect("}").and_then(|()| cursor.end()))
    }

    fn define_line(&mut self, cursor: &mut Cursor<'_>) -> Read<()> {
        let keyword = cursor.word()?;
        let name = if keyword == "global" { cursor.symbol()? } else { String::new() };
        let (given, program) = (self.attributes(cursor)?, &mut self.module.program);
        match keyword {
            "global" => Attributes::parse(given, |it| it.global(&mut program.globals[self.globals[&name]]))?,
            "program" => {
                Attributes::parse(given, |it| it.program(&mut program.stops_at_refusal, &mut program.is_coarse))?
            }
            "rule" => {
                let rule = program.rules.push(RuleData::default());
                Attributes::parse(given, |it| it.rule(&mut program.rules[rule]))?;
            }
            "type" => {
                let mut ty = SourceType::default();
                Attributes::parse(given, |it| it.source_type(&mut ty))?;
                program.types.push(ty);
            }
            _ => return Err(format!("`{keyword}` starts no item")),
        }
        cursor.end()
    }

    pub fn attributes(&self, cursor: &mut Cursor<'_>) -> Read<Vec<(String, String)>> {
        cursor.attributes(|name| self.origin_of(name).map(Origin::as_u32))
    }

    pub fn function(&self, name: &str) -> Read<FuncId> {
        self.module.function(name).ok_or_else(|| format!("there is no function @{name}"))
    }

    pub fn origin_of(&self, name: &str) -> Read<Origin> {
        Ok(self.module.program.functions[self.function(name)?].origin.expect("it has a line"))
    }

    /// A function becomes a global once its address is taken.
    pub fn global(&mut self, name: &str) -> Read<Global> {
        if !self.globals.contains_key(name) {
            let global = self.new_global(self.origin_of(name)?, GlobalKind::Code(self.module.function(name)));
            self.globals.insert(name.to_owned(), global);
        }
        Ok(self.globals[name])
    }
}
