//! Writes the text.

use super::attributes::{Attributes, Notes, ron};
use super::cursor::is_in_name;
use super::mnemonics::{Callee, callee, name_of};
use crate::ir::*;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::fmt::{self, Write};

pub struct Printer<'a> {
    program: &'a Program,
    source: &'a dyn Source,
    /// How many functions of the program have each name.
    namesakes: OnceCell<FxHashMap<String, usize>>,
}

/// Writes the parts of one function.
pub struct FunctionPrinter<'a> {
    printer: &'a Printer<'a>,
    generated: &'a Generated,
    function: &'a Function,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::F32 | Type::F64 | Type::F80 => write!(f, "f{}", self.bits()),
            Type::Ptr => f.write_str("ptr"),
            Type::Lanes { count, .. } => write!(f, "{}x{count}", self.lane()),
        }
    }
}

fn quoted(text: &str) -> String {
    ron().to_string(text).expect("RON can write a string")
}

fn symbol(name: &str) -> String {
    format!("@{}", if !name.is_empty() && name.chars().all(is_in_name) { name.to_owned() } else { quoted(name) })
}

fn joined(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}

impl<'a> Printer<'a> {
    pub fn new(program: &'a Program, source: &'a dyn Source) -> Self {
        Printer { program, source, namesakes: OnceCell::new() }
    }

    pub fn program(&self) -> String {
        let (program, mut text) = (self.program, String::new());
        let flags = Attributes::print(|it| it.program(&mut { program.stops_at_refusal }, &mut { program.is_coarse }));
        let mut items = Vec::from_iter((!flags.is_empty()).then(|| format!("program{flags}")));
        for ty in &program.types {
            items.push(format!("type{}", Attributes::print(|it| it.source_type(&mut ty.clone()))));
        }
        for &rule in program.rules.values() {
            items.push(format!("rule{}", Attributes::print(|it| it.rule(&mut { rule }))));
        }
        for (global, data) in &program.globals {
            items.push(format!("global @{global}{}", Attributes::print(|it| it.global(&mut data.clone()))));
        }
        if !items.is_empty() {
            text = items.join("\n") + "\n\n";
        }
        let none = Generated::default();
        for (id, function) in &program.functions {
            text += &self.of(function, &none).whole(&format!("fn {}", self.input_name(id)), |_, _| Vec::new());
        }
        text
    }

    /// It can be parsed after the [program](Self::program).
    pub fn generated(&self, generated: &Generated) -> String {
        let written = generated.functions.iter().filter(|(_, function)| !function.name.is_empty());
        written.map(|(id, function)| self.of(function, generated).as_generated(id, |_, _| Vec::new())).collect()
    }

    pub fn of<'f>(&'f self, function: &'f Function, generated: &'f Generated) -> FunctionPrinter<'f> {
        FunctionPrinter { printer: self, generated, function }
    }

    pub fn input_name(&self, id: FuncId) -> String {
        let namesakes = self.namesakes.get_or_init(|| {
            let mut counts = FxHashMap::default();
            self.program.functions.values().for_each(|function| *counts.entry(function.name.clone()).or_default() += 1);
            counts
        });
        let name = &*self.program.functions[id].name;
        if namesakes[name] == 1 { symbol(name) } else { symbol(&format!("{name}#{}", id.as_u32())) }
    }
}

impl FunctionPrinter<'_> {
    pub fn as_generated(&self, id: FuncId, comments: impl Fn(Block, usize) -> Vec<String>) -> String {
        self.whole(&format!("generated fn {}", symbol(&format!("{}#{}", self.function.name, id.as_u32()))), comments)
    }

    /// `comments` gives the lines that follow so many instructions of a block.
    pub fn whole(&self, heading: &str, comments: impl Fn(Block, usize) -> Vec<String>) -> String {
        let function = self.function;
        let attributes = Attributes::print(|it| it.function(&mut { function.kind }, &mut { function.is_inactive }));
        let arrow = if function.results.is_empty() { "" } else { " -> " };
        let (params, results) = (self.typed(function.params()), joined(function.results.iter().map(Type::to_string)));
        let mut text = format!("{heading}{attributes}({params}){arrow}{results} {{\n");
        for block in function.reachable() {
            let data = &function.blocks[block];
            if block != function.entry {
                let hint = Attributes::print(|it| it.plain("hint", &mut { data.hint }));
                _ = writeln!(text, "{block}({}){hint}:", self.typed(&data.params));
            }
            let lines = data.insts.iter().map(|&inst| self.inst(inst)).chain([self.exit(&data.exit)]);
            for (place, line) in lines.enumerate() {
                comments(block, place).iter().for_each(|comment| _ = writeln!(text, "    ; {comment}"));
                _ = writeln!(text, "    {}", line.trim_end());
            }
        }
        text + "}\n\n"
    }

    pub fn value(&self, value: Value) -> String {
        let ValueData { ty, def: Def::Constant(constant) } = self.function.values[value] else {
            return format!("%{value}");
        };
        let suffix = if matches!(ty, Type::I64 | Type::F64) { String::new() } else { format!(":{ty}") };
        let is_exact = |number: &f64| !number.is_nan() && matches!(ty, Type::F32 | Type::F64);
        match constant {
            Constant::Bits(bits) if ty == Type::BOOL => (bits != 0).to_string(),
            Constant::Bits(0) if ty == Type::Ptr => "null".to_owned(),
            Constant::Bits(bits) => match (self.function.as_float(value).filter(is_exact), ty) {
                (Some(number), Type::F32) => format!("{:?}{suffix}", number as f32),
                (Some(number), _) => format!("{number:?}"),
                (None, Type::Int(..=64)) => format!("{}{suffix}", self.function.as_signed(value).unwrap_or(0)),
                (None, _) => format!("{bits:#x}:{ty}"),
            },
            Constant::Undefined => format!("undef:{ty}"),
            Constant::Address(global, 0) => format!("&@{global}"),
            Constant::Address(global, offset) => format!("&@{global}{offset:+}"),
            Constant::Text(text) => quoted(self.generated.texts.get(text).unwrap_or(&text.to_string())),
            Constant::Other(origin) => format!("other{}:{ty}", self.origin(origin)),
        }
    }

    pub fn values(&self, values: &[Value]) -> String {
        joined(values.iter().map(|&value| self.value(value)))
    }

    fn typed(&self, values: &[Value]) -> String {
        joined(values.iter().map(|&value| format!("%{value}: {}", self.function.ty(value))))
    }

    fn edge(&self, edge: &Edge) -> String {
        format!("{}({})", edge.to, self.values(&edge.args))
    }

    fn origin(&self, origin: Origin) -> String {
        symbol(&self.printer.source.callee(origin).unwrap_or(origin.to_string()))
    }

    /// An operation that is no instruction yet.
    pub fn op(&self, op: Op) -> String {
        self.op_with(op, Notes::default(), None)
    }

    fn op_with(&self, mut op: Op, mut notes: Notes, origin: Option<Origin>) -> String {
        let attributes = Attributes::print(|it| {
            it.op(&mut { op });
            it.notes(&mut notes);
        });
        let is_kept = matches!(op, Op::Foreign(_));
        let name = match callee(&mut op) {
            Some(Callee::Input(id)) => Some(self.printer.input_name(*id)),
            Some(Callee::Generated(id)) => {
                Some(symbol(&format!("{}#{}", self.generated.functions[*id].name, id.as_u32())))
            }
            Some(Callee::Rule(origin)) => Some(self.origin(*origin)),
            None => origin.filter(|_| is_kept).and_then(|it| self.printer.source.callee(it)).map(|it| symbol(&it)),
        };
        format!("{}{attributes}{}", name_of(op), name.map(|name| format!(" {name}")).unwrap_or_default())
    }

    fn inst(&self, inst: Inst) -> String {
        let (function, program, data) = (self.function, self.printer.program, &self.function.insts[inst]);
        let origin = data.origin.as_ref();
        let notes = Notes {
            primitive: origin.and_then(|it| program.primitives.get(it)).copied(),
            hint: origin.and_then(|it| program.hints.get(it)).copied(),
            thread_use: origin.and_then(|it| program.thread_uses.get(it)).copied(),
            guard: origin.and_then(|it| program.guarded.get(it)).copied(),
            known_callee: function.known_callees.iter().find(|known| known.0 == inst).map(|known| known.1),
            if_full: data.if_full.map(|text| self.generated.texts[text].clone()),
            is_checkpoint: function.checkpoints.contains(&inst),
            is_unread: origin.is_some_and(|it| program.unread.contains(it)),
            makes_shadow: data.makes_shadow,
        };
        let results = if data.results.is_empty() { String::new() } else { self.typed(&data.results) + " = " };
        let unwind = data.unwind.as_ref().map(|edge| format!(" unwind {}", self.edge(edge))).unwrap_or_default();
        format!("{results}{} {}{unwind}", self.op_with(data.op, notes, data.origin), self.values(&data.args))
    }

    fn exit(&self, exit: &Exit) -> String {
        let name = match &exit.kind {
            ExitKind::Jump => "jump".to_owned(),
            ExitKind::Branch => "branch".to_owned(),
            ExitKind::Switch(cases) => {
                format!("switch{}", Attributes::print(|it| it.plain("cases", &mut cases.clone())))
            }
            ExitKind::Return => "return".to_owned(),
            ExitKind::Resume => "resume".to_owned(),
            ExitKind::Unreachable => "unreachable".to_owned(),
        };
        let args = exit.args.iter().map(|&arg| self.value(arg));
        format!("{name} {}", joined(args.chain(exit.edges.iter().map(|edge| self.edge(edge)))))
    }
}
