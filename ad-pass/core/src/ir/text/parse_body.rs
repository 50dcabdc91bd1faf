//! Reads one function of a text.

use super::ParseError;
use super::attributes::{Attributes, Notes};
use super::cursor::{Cursor, Read};
use super::mnemonics::{Callee, callee, op_named};
use super::parse::{Line, Parser};
use crate::ir::*;
use rustc_hash::FxHashMap;

pub(super) struct BodyParser<'p, 't> {
    parser: &'p mut Parser,
    function: Function,
    /// `None` after an exit.
    block: Option<Block>,
    origin: Origin,
    values: FxHashMap<&'t str, Value>,
    blocks: FxHashMap<&'t str, Block>,
}

/// The name of the block that a line starts, if it does.
fn label(mut cursor: Cursor<'_>) -> Option<&str> {
    let name = cursor.word().ok()?;
    cursor.arguments(|it| Ok(it.take_while(|c| !",)".contains(c)))).ok()?;
    cursor.attributes(|_| Ok(0)).ok()?;
    (cursor.eat(":") && cursor.is_at_end()).then_some(name)
}

impl<'p, 't> BodyParser<'p, 't> {
    pub fn new(parser: &'p mut Parser, function: Function) -> Self {
        let (block, origin) = (Some(function.entry), Origin::from_u32(0));
        BodyParser { parser, function, block, origin, values: FxHashMap::default(), blocks: FxHashMap::default() }
    }

    /// `heading` starts after the function's name.
    pub fn parse(mut self, heading: Line<'t>, body: &[Line<'t>]) -> Result<Function, ParseError> {
        heading.read(|cursor| self.heading(cursor))?;
        for line in body {
            line.read(|cursor| match label(*cursor) {
                Some(name) if self.blocks.insert(name, self.function.new_block()).is_some() => {
                    Err(format!("the block {name} is defined twice"))
                }
                _ => Ok(()),
            })?;
        }
        for line in body {
            self.origin = line.origin;
            line.read(|cursor| self.line(cursor).and_then(|()| cursor.end()))?;
        }
        body.last().unwrap_or(&heading).read(|_| self.expect_exit())?;
        Ok(self.function)
    }

    fn expect_exit(&self) -> Read<()> {
        self.block.map_or(Ok(()), |_| Err("a block has no exit".to_owned()))
    }

    fn heading(&mut self, cursor: &mut Cursor<'t>) -> Read<()> {
        let (given, function) = (self.parser.attributes(cursor)?, &mut self.function);
        Attributes::parse(given, |it| it.function(&mut function.kind, &mut function.is_inactive))?;
        self.params(cursor, self.function.entry)?;
        if cursor.eat("->") {
            self.function.results = cursor.list(Cursor::ty)?;
        }
        cursor.expect("{").and_then(|()| cursor.end())
    }

    fn params(&mut self, cursor: &mut Cursor<'t>, block: Block) -> Read<()> {
        for (name, ty) in cursor.arguments(definition)? {
            let value = self.function.add_param(block, ty.ok_or_else(|| format!("%{name} needs a type"))?);
            self.define(name, value)?;
        }
        Ok(())
    }

    fn define(&mut self, name: &'t str, value: Value) -> Read<()> {
        self.values.insert(name, value).map_or(Ok(()), |_| Err(format!("%{name} is defined twice")))
    }

    fn line(&mut self, cursor: &mut Cursor<'t>) -> Read<()> {
        if label(*cursor).is_some() {
            self.expect_exit()?;
            let block = *self.block.insert(self.blocks[cursor.word()?]);
            self.params(cursor, block)?;
            let given = self.parser.attributes(cursor)?;
            Attributes::parse(given, |it| it.plain("hint", &mut self.function.blocks[block].hint))?;
            return cursor.expect(":");
        }
        let block = self.block.ok_or("an instruction follows an exit")?;
        let mut results = Vec::new();
        if cursor.sees("%") {
            results = cursor.list(definition)?;
            cursor.expect("=")?;
        }
        let (name, given) = (cursor.word()?, self.parser.attributes(cursor)?);
        if let Some(op) = op_named(name) {
            return self.inst(cursor, block, op, given, results);
        }
        let mut kind = match name {
            _ if !results.is_empty() => return Err(format!("`{name}` is no operation")),
            "jump" => ExitKind::Jump,
            "branch" => ExitKind::Branch,
            "switch" => ExitKind::Switch(Vec::new()),
            "return" => ExitKind::Return,
            "resume" => ExitKind::Resume,
            "unreachable" => ExitKind::Unreachable,
            _ => return Err(format!("`{name}` is no operation")),
        };
        Attributes::parse(given, |it| {
            if let ExitKind::Switch(cases) = &mut kind {
                it.plain("cases", cases);
            }
        })?;
        (self.function.blocks[block].exit, self.block) = (self.exit(cursor, kind)?, None);
        Ok(())
    }

    fn exit(&mut self, cursor: &mut Cursor<'t>, kind: ExitKind) -> Read<Exit> {
        let (args, edges) = match kind {
            ExitKind::Jump => (Vec::new(), vec![self.edge(cursor)?]),
            ExitKind::Branch | ExitKind::Switch(_) => {
                let selector = self.value(cursor)?;
                cursor.expect(",")?;
                (vec![selector], cursor.list(|it| self.edge(it))?)
            }
            _ => (self.operands(cursor)?, Vec::new()),
        };
        Ok(Exit { kind, args: args.into(), edges })
    }

    fn edge(&mut self, cursor: &mut Cursor<'t>) -> Read<Edge> {
        let name = cursor.word()?;
        let to = *self.blocks.get(name).ok_or_else(|| format!("there is no block {name}"))?;
        Ok(Edge { to, args: cursor.arguments(|it| self.value(it))? })
    }

    fn operands(&mut self, cursor: &mut Cursor<'t>) -> Read<Vec<Value>> {
        if cursor.is_at_end() || cursor.sees("unwind ") { Ok(Vec::new()) } else { cursor.list(|it| self.value(it)) }
    }

    fn inst(
        &mut self,
        cursor: &mut Cursor<'t>,
        block: Block,
        mut op: Op,
        given: Vec<(String, String)>,
        results: Vec<(&'t str, Option<Type>)>,
    ) -> Read<()> {
        let mut notes = Notes::default();
        Attributes::parse(given, |it| {
            it.op(&mut op);
            it.notes(&mut notes);
        })?;
        if cursor.sees("@") || callee(&mut op).is_some() {
            self.name_callee(&mut op, cursor.symbol()?)?;
        }
        let args = self.operands(cursor)?;
        let inst = self.function.at(block).effect(op, &args);
        if cursor.eat_word("unwind") {
            self.function.insts[inst].unwind = Some(Box::new(self.edge(cursor)?));
        }
        for (name, ty) in results {
            let ty = ty.or_else(|| self.usual_type(op, &args)).ok_or_else(|| format!("%{name} needs a type"))?;
            let result = self.function.add_result(inst, ty);
            self.define(name, result)?;
        }
        self.record(inst, notes);
        Ok(())
    }

    fn name_callee(&mut self, op: &mut Op, name: String) -> Read<()> {
        match callee(op) {
            Some(Callee::Input(id)) => *id = self.parser.function(&name)?,
            Some(Callee::Generated(id)) => {
                let found = self.parser.module.generated_function(&name);
                *id = found.ok_or_else(|| format!("there is no generated function @{name}"))?;
            }
            Some(Callee::Rule(origin)) => *origin = self.parser.origin_of(&name).unwrap_or(self.origin),
            None => {}
        }
        self.parser.module.lines.callees.insert(self.origin, name);
        Ok(())
    }

    fn record(&mut self, inst: Inst, notes: Notes) {
        let (module, origin) = (&mut self.parser.module, self.origin);
        let (program, data) = (&mut module.program, &mut self.function.insts[inst]);
        (data.origin, data.makes_shadow) = (Some(origin), notes.makes_shadow);
        data.if_full = notes.if_full.map(|text| module.generated.text(text));
        program.primitives.extend(notes.primitive.map(|it| (origin, it)));
        program.hints.extend(notes.hint.map(|it| (origin, it)));
        program.thread_uses.extend(notes.thread_use.map(|it| (origin, it)));
        program.guarded.extend(notes.guard.map(|it| (origin, it)));
        program.unread.extend(notes.is_unread.then_some(origin));
        self.function.known_callees.extend(notes.known_callee.map(|it| (inst, it)));
        self.function.checkpoints.extend(notes.is_checkpoint.then_some(inst));
    }

    fn usual_type(&self, op: Op, args: &[Value]) -> Option<Type> {
        match op {
            Op::CompareInts(_) | Op::CompareFloats(_) => Some(Type::BOOL),
            Op::Offset { .. } | Op::Stack { .. } | Op::AddressOf(_) => Some(Type::Ptr),
            Op::Foreign(Effect::Allocate { .. } | Effect::Reallocate { .. }) => Some(Type::Ptr),
            Op::Select => args.get(1).map(|&arg| self.function.ty(arg)),
            Op::Int(..) | Op::Math(..) | Op::SwapBytes | Op::Insert(_) | Op::Marker(_) | Op::Cast(Cast::Freeze) => {
                args.first().map(|&arg| self.function.ty(arg))
            }
            _ => None,
        }
    }

    fn value(&mut self, cursor: &mut Cursor<'t>) -> Read<Value> {
        if cursor.eat("%") {
            let name = cursor.word()?;
            return self.values.get(name).copied().ok_or_else(|| format!("%{name} is not defined above"));
        }
        if cursor.sees("\"") {
            let text = self.parser.module.generated.text(cursor.string()?);
            return Ok(self.function.constant(Type::Ptr, Constant::Text(text)));
        }
        if cursor.eat("&") {
            let global = self.parser.global(&cursor.symbol()?)?;
            let offset = match cursor.take_while(|c| c.is_ascii_digit() || "+-".contains(c)) {
                "" => 0,
                digits => digits.parse().map_err(|_| format!("`{digits}` is no offset"))?,
            };
            return Ok(self.function.constant(Type::Ptr, Constant::Address(global, offset)));
        }
        let word = cursor.take_while(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        let symbol = if word == "other" { Some(cursor.symbol()?) } else { None };
        let ty = if cursor.eat(":") { Some(cursor.ty()?) } else { None };
        let other = symbol.map(|name| self.parser.origin_of(&name).unwrap_or(self.origin));
        let found = other.map(|it| self.function.constant(ty.unwrap_or(Type::Ptr), Constant::Other(it)));
        found.or_else(|| literal(&mut self.function, word, ty)).ok_or_else(|| format!("`{word}` is no operand"))
    }
}

fn definition<'t>(cursor: &mut Cursor<'t>) -> Read<(&'t str, Option<Type>)> {
    cursor.expect("%")?;
    Ok((cursor.word()?, if cursor.eat(":") { Some(cursor.ty()?) } else { None }))
}

fn literal(function: &mut Function, word: &str, ty: Option<Type>) -> Option<Value> {
    Some(match (word, word.parse::<i128>()) {
        ("true" | "false", _) => function.int(Type::BOOL, (word == "true").into()),
        ("null", _) => function.zero(Type::Ptr),
        ("undef", _) => function.constant(ty?, Constant::Undefined),
        _ if word.starts_with("0x") => {
            function.int(ty.unwrap_or(Type::I64), u128::from_str_radix(&word[2..], 16).ok()? as i128)
        }
        (_, Ok(number)) if !ty.is_some_and(Type::is_float) => function.int(ty.unwrap_or(Type::I64), number),
        // By way of `f64` it would be rounded twice.
        _ if ty == Some(Type::F32) => function.float(Type::F32, word.parse::<f32>().ok()?.into()),
        _ => function.float(Some(ty.unwrap_or(Type::F64)).filter(|ty| ty.is_float())?, word.parse().ok()?),
    })
}
