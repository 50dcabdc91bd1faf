//! A function's body: its scopes, declarations, labels and statements.

use super::module::{Declaration, Symbols, declared_type};
use super::opcode::Opcode;
use super::operands::Argument;
use super::tokens::{Parsed, Tokens};
use super::{Function, Instruction, Lanes, Module, Operation, Register, Special, Variable, order};
use crate::card::address::Extent;
use std::collections::HashMap;

/// Holds the frame's address.
pub const FRAME: Register = 0;
/// Holds the carry flag.
pub const CARRY: Register = 1;
/// Receives the results that nothing reads.
pub const SINK: Register = 2;

const MAX_FRAME_BYTES: usize = 512 << 10;

#[derive(Clone, Copy)]
pub enum Name {
    Register {
        register: Register,
        bits: u32,
    },
    Variable(usize),
    /// A generic address.
    Symbol(u64),
}

struct Scope {
    names: HashMap<String, Name>,
    /// Where the next variable goes. Sibling scopes share their room.
    frame_end: usize,
}

pub struct Body<'a, 'b> {
    pub function: Function,
    symbols: &'b Symbols<'a>,
    scopes: Vec<Scope>,
    pub constants: HashMap<Lanes, usize>,
    /// Until the body ends, a branch holds an index into this.
    targets: Vec<&'a str>,
    labels: HashMap<&'a str, usize>,
    pub branch_tables: HashMap<&'a str, Vec<&'a str>>,
    guard: Option<(Register, bool)>,
    line: u32,
    is_counted: bool,
}

impl<'a, 'b> Body<'a, 'b> {
    pub fn parse(
        header: Function,
        result: Option<Declaration>,
        parameters: Vec<Declaration>,
        tokens: &mut Tokens<'a>,
        symbols: &'b Symbols<'a>,
        module: &mut Module,
    ) -> Parsed<Function> {
        let mut body = Self {
            function: Function { registers: SINK + 1, ..header },
            symbols,
            scopes: vec![Scope { names: HashMap::new(), frame_end: 0 }],
            constants: HashMap::new(),
            targets: Vec::new(),
            labels: HashMap::new(),
            branch_tables: HashMap::new(),
            guard: None,
            line: tokens.line(),
            is_counted: false,
        };
        body.function.result = result.map(|result| body.add_variable(result.name, result.extent)).transpose()?;
        for Declaration { name, extent, .. } in parameters {
            let variable = body.add_variable(name, extent)?;
            body.function.parameters.push(variable);
        }
        body.emit(Operation::Special { to: FRAME, value: Special::Frame });
        tokens.expect("{")?;
        while !body.scopes.is_empty() {
            body.statement(tokens, module)?;
        }
        body.guard = None;
        body.emit(Operation::Return);
        body.resolve_branches()?;
        order::rank(&mut body.function.code);
        Ok(body.function)
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("a scope is open until the body ends")
    }

    pub fn look_up(&self, name: &str) -> Option<Name> {
        let declared = self.scopes.iter().rev().find_map(|scope| scope.names.get(name).copied());
        declared.or_else(|| self.symbols.get(name).map(|&address| Name::Symbol(address)))
    }

    pub fn new_register(&mut self) -> Register {
        self.function.registers += 1;
        self.function.registers - 1
    }

    fn add_variable(&mut self, name: &str, extent: Extent) -> Parsed<usize> {
        let (index, start) = (self.function.variables.len(), self.scope().frame_end);
        if extent.size > MAX_FRAME_BYTES - start {
            return Err(format!("`{name}` exceeds the 512 KiB of local memory that a thread may have"));
        }
        self.function.variables.push(Variable { extent, start });
        self.function.frame_bytes = self.function.frame_bytes.max(start + extent.size);
        self.scope().frame_end += extent.size;
        self.scope().names.insert(name.into(), Name::Variable(index));
        Ok(index)
    }

    fn declare_registers(&mut self, tokens: &mut Tokens) -> Parsed {
        let bits = declared_type(tokens)?.bits;
        let groups = tokens.list(";", |tokens| {
            let name = tokens.take()?;
            if !tokens.accept("<") {
                return Ok(vec![name.to_owned()]);
            }
            let count = tokens.number()?;
            tokens.expect(">")?;
            Ok((0..count).map(|index| format!("{name}{index}")).collect())
        })?;
        for name in groups.into_iter().flatten() {
            let register = self.new_register();
            self.scope().names.insert(name, Name::Register { register, bits });
        }
        Ok(())
    }

    fn statement(&mut self, tokens: &mut Tokens<'a>, module: &mut Module) -> Parsed {
        match tokens.take()? {
            "{" => {
                let frame_end = self.scope().frame_end;
                self.scopes.push(Scope { names: HashMap::new(), frame_end });
            }
            "}" => _ = self.scopes.pop(),
            ".reg" => self.declare_registers(tokens)?,
            ".loc" => tokens.skip_line(),
            ".pragma" => tokens.skip_through(";")?,
            space @ (".local" | ".param" | ".shared") => {
                let Declaration { name, extent, .. } = Declaration::parse(tokens)?;
                if space == ".shared" {
                    self.scope().names.insert(name.into(), Name::Symbol(module.add_shared(extent)));
                } else {
                    self.add_variable(name, extent)?;
                    self.function.local_bytes += if space == ".local" { extent.size } else { 0 };
                }
                tokens.expect(";")?;
            }
            "@" => {
                let wanted = !tokens.accept("!");
                let predicate = self.destination(&Argument::Name(tokens.take()?, 0))?;
                self.instruction(Some((predicate, wanted)), tokens.take()?, tokens)?;
            }
            label if tokens.accept(":") => {
                if tokens.accept(".callprototype") {
                    tokens.skip_through(";")?;
                } else if tokens.accept(".branchtargets") {
                    self.branch_tables.insert(label, tokens.list(";", Tokens::take)?);
                } else if self.labels.insert(label, self.function.code.len()).is_some() {
                    return Err(format!("the label `{label}` is defined twice"));
                }
            }
            opcode => self.instruction(None, opcode, tokens)?,
        }
        Ok(())
    }

    fn instruction(&mut self, guard: Option<(Register, bool)>, opcode: &'a str, tokens: &mut Tokens<'a>) -> Parsed {
        (self.guard, self.line, self.is_counted) = (guard, tokens.line(), true);
        let mut opcode = Opcode::new(opcode);
        let arguments = tokens.list(";", Argument::parse).map_err(|cause| format!("{}: {cause}", opcode.unknown()))?;
        match opcode.name {
            "ld" | "ldu" | "st" => self.load_or_store(&mut opcode, &arguments)?,
            "atom" | "red" => self.atomic(&mut opcode, &arguments)?,
            "mov" => self.copy(&mut opcode, &arguments)?,
            "bra" | "brx" | "call" | "ret" | "exit" | "trap" | "membar" | "fence" | "nanosleep" | "activemask"
            | "prefetch" | "bar" | "barrier" | "shfl" | "vote" | "match" => self.control(&mut opcode, &arguments)?,
            _ => self.lanewise(&mut opcode, &arguments)?,
        }
        opcode.finish()
    }

    pub fn emit(&mut self, operation: Operation) {
        let (guard, line, is_counted) = (self.guard, self.line, std::mem::take(&mut self.is_counted));
        let instruction =
            Instruction { operation, guard, line, is_counted, is_labelled: false, rank: 0, repeat_rank: 0 };
        self.function.code.push(instruction);
    }

    pub fn target(&mut self, label: &'a str) -> usize {
        self.targets.push(label);
        self.targets.len() - 1
    }

    fn resolve_branches(&mut self) -> Parsed {
        for instruction in &mut self.function.code {
            let targets = match &mut instruction.operation {
                Operation::Branch(target) => std::slice::from_mut(target),
                Operation::BranchIndexed { targets, .. } => targets,
                _ => continue,
            };
            for target in targets {
                let label = self.targets[*target];
                *target = *self.labels.get(label).ok_or_else(|| format!("unknown label `{label}`"))?;
            }
        }
        self.labels.values().for_each(|&index| self.function.code[index].is_labelled = true);
        Ok(())
    }
}
