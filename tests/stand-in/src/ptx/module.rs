//! A module's directives, variables and function headers.

use super::body::Body;
use super::tokens::{Parsed, Tokens};
use super::{Function, Global, Module, Operand, Operation, Type};
use crate::card::address::{self, CODE, Extent, SHARED};
use crate::card::memory::{self, Kind, Memory};
use std::collections::HashMap;

pub enum LoadError {
    Invalid(String),
    OutOfMemory,
}

/// Generic addresses, by name.
pub type Symbols<'a> = HashMap<&'a str, u64>;

/// Parses a module, and places its variables in `memory`.
pub fn load(text: &str, memory: &mut Memory) -> Result<Module, LoadError> {
    let module = Module { shared: vec![Extent { size: 0, align: 16 }], ..Module::default() };
    let (tokens, symbols) = (Tokens::new(text), Symbols::new());
    let mut loader = Loader { tokens, module, symbols, memory, in_initialisers: Vec::new(), is_out_of_memory: false };
    let parsed = loader.directives().map_err(|cause| format!("line {}: {cause}", loader.tokens.line()));
    match parsed.and_then(|()| loader.link()) {
        Ok(()) => Ok(loader.module),
        Err(cause) => {
            loader.module.free(loader.memory);
            Err(if loader.is_out_of_memory { LoadError::OutOfMemory } else { LoadError::Invalid(cause) })
        }
    }
}

impl Module {
    pub fn free(&self, memory: &mut Memory) {
        for global in self.globals.values() {
            memory.free(global.kind, global.address).expect("only its module frees a variable");
        }
    }

    /// Returns the new variable's generic address.
    pub(super) fn add_shared(&mut self, extent: Extent) -> u64 {
        self.shared.push(extent);
        SHARED | extent.variable_address(self.shared.len() - 1)
    }
}

/// What follows the state space in a variable's declaration.
pub struct Declaration<'a> {
    pub name: &'a str,
    pub element: Type,
    pub extent: Extent,
}

impl<'a> Declaration<'a> {
    pub fn parse(tokens: &mut Tokens<'a>) -> Parsed<Self> {
        let align = if tokens.accept(".align") { Some(tokens.number()? as usize) } else { None };
        let element = declared_type(tokens)?;
        // These describe what a pointer points to.
        while tokens.peek().starts_with('.') || tokens.is_at_number() {
            tokens.take()?;
        }
        let name = identifier(tokens)?;
        let mut size = element.bytes();
        while tokens.accept("[") {
            size = size.saturating_mul(tokens.list("]", Tokens::number)?.first().map_or(0, |&length| length as usize));
        }
        Ok(Self { name, element, extent: Extent { size, align: align.unwrap_or(element.bytes()) } })
    }
}

pub fn declared_type(tokens: &mut Tokens) -> Parsed<Type> {
    let word = tokens.take()?;
    word.strip_prefix('.').and_then(Type::named).ok_or_else(|| format!("unknown type `{word}`"))
}

fn identifier<'a>(tokens: &mut Tokens<'a>) -> Parsed<&'a str> {
    let name = tokens.take()?;
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic() || "_$%".contains(c)) && !name.contains('.');
    if is_valid { Ok(name) } else { Err(format!("`{name}` is not an identifier")) }
}

fn parameters<'a>(tokens: &mut Tokens<'a>) -> Parsed<Vec<Declaration<'a>>> {
    if !tokens.accept("(") {
        return Ok(Vec::new());
    }
    tokens.list(")", |tokens| tokens.expect(".param").and_then(|()| Declaration::parse(tokens)))
}

struct Loader<'a> {
    tokens: Tokens<'a>,
    module: Module,
    symbols: Symbols<'a>,
    memory: &'a mut Memory,
    /// The functions whose addresses are in variables.
    in_initialisers: Vec<u64>,
    is_out_of_memory: bool,
}

impl Loader<'_> {
    fn directives(&mut self) -> Parsed {
        self.tokens.expect(".version")?;
        self.module.version = self.tokens.take()?.replace('.', "").parse().map_err(|_| "unknown version")?;
        self.tokens.expect(".target")?;
        self.module.target = self.tokens.take()?.trim_start_matches("sm_").parse().map_err(|_| "unknown target")?;
        while self.tokens.accept(",") {
            self.tokens.take()?;
        }
        self.tokens.expect(".address_size")?;
        self.tokens.expect("64")?;
        while !self.tokens.peek().is_empty() {
            let is_extern = self.tokens.accept(".extern");
            match self.tokens.take()? {
                ".visible" | ".weak" | ".common" => {}
                ".file" => self.tokens.skip_line(),
                ".section" => self.tokens.skip_through("}")?,
                ".pragma" => self.tokens.skip_through(";")?,
                ".entry" => self.function(true)?,
                ".func" => self.function(false)?,
                ".shared" => self.shared(is_extern)?,
                ".global" | ".const" if is_extern => {
                    return Err(format!("unresolved extern variable `{}`", Declaration::parse(&mut self.tokens)?.name));
                }
                ".global" => self.global(Kind::Variable)?,
                ".const" => self.global(Kind::Constant)?,
                word => return Err(format!("unknown directive `{word}`")),
            }
        }
        Ok(())
    }

    fn shared(&mut self, is_extern: bool) -> Parsed {
        let Declaration { name, extent, .. } = Declaration::parse(&mut self.tokens)?;
        let dynamic = SHARED | self.module.shared[0].variable_address(0);
        self.symbols.insert(name, if is_extern { dynamic } else { self.module.add_shared(extent) });
        self.tokens.expect(";")
    }

    fn global(&mut self, kind: Kind) -> Parsed {
        let Declaration { name, element, extent } = Declaration::parse(&mut self.tokens)?;
        if self.symbols.contains_key(name) {
            return Err(format!("`{name}` is defined twice"));
        }
        let address = self.memory.allocate(kind, extent);
        self.is_out_of_memory = address.is_none();
        let address = address.ok_or("out of memory")?;
        self.symbols.insert(name, address);
        self.module.globals.insert(name.into(), Global { address, size: extent.size, kind });
        let mut initial = |tokens: &mut Tokens| initial_value(tokens, &self.symbols, &mut self.in_initialisers);
        let values = match self.tokens.accept("=") {
            false => Vec::new(),
            true if self.tokens.accept("{") => self.tokens.list("}", initial)?,
            true => vec![initial(&mut self.tokens)?],
        };
        if values.len() * element.bytes() > extent.size {
            return Err(format!("`{name}` has too many initial values"));
        }
        let elements = self.memory.bytes(address, extent.size)?.0.chunks_mut(element.bytes());
        elements.zip(values.into_iter().chain(std::iter::repeat(0))).for_each(|(to, value)| memory::store(to, value));
        self.tokens.expect(";")
    }

    fn function(&mut self, is_kernel: bool) -> Parsed {
        let result = parameters(&mut self.tokens)?.pop();
        let name = identifier(&mut self.tokens)?;
        let parameters = parameters(&mut self.tokens)?;
        let mut function = Function { name: name.into(), is_kernel, ..Function::default() };
        while self.tokens.peek().starts_with('.') {
            let directive = self.tokens.take()?;
            let (mut sizes, mut axis) = ([1; 3], 0);
            while axis < 3 && self.tokens.is_at_number() {
                sizes[axis] = self.tokens.number()? as u32;
                self.tokens.accept(",");
                axis += 1;
            }
            match directive {
                ".maxntid" => function.max_threads = Some(sizes.iter().product()),
                ".reqntid" => function.required_threads = Some(sizes),
                ".noreturn" | ".minnctapersm" | ".maxnreg" => {}
                _ => return Err(format!("unknown directive `{directive}`")),
            }
        }
        let address = *self.symbols.entry(name).or_insert_with(|| {
            self.module.functions.push(Function { name: name.into(), ..Function::default() });
            CODE | (self.module.functions.len() - 1) as u64
        });
        if self.tokens.accept(";") {
            return Ok(());
        }
        let function = Body::parse(function, result, parameters, &mut self.tokens, &self.symbols, &mut self.module)?;
        match self.module.functions.get_mut((address ^ CODE) as usize) {
            Some(declared) if declared.code.is_empty() => *declared = function,
            _ => return Err(format!("`{name}` is defined twice")),
        }
        Ok(())
    }

    fn link(&mut self) -> Parsed {
        for function in &mut self.module.functions {
            let calls_indirectly = function.code.iter().any(|instruction| {
                matches!(&instruction.operation, Operation::Call(call) if matches!(call.callee, Operand::Register(_)))
            });
            if calls_indirectly {
                function.mentions.extend(&self.in_initialisers);
            }
        }
        let functions = &self.module.functions;
        let mentions = functions.iter().flat_map(|function| &function.mentions).chain(&self.in_initialisers);
        let mentioned = mentions.filter_map(|mention| functions.get((mention ^ CODE) as usize));
        for function in mentioned.filter(|function| function.code.is_empty()) {
            match &*function.name {
                "malloc" | "free" => self.module.uses_heap = true,
                "vprintf" => {}
                name => return Err(format!("unresolved extern function `{name}`")),
            }
        }
        Ok(())
    }
}

/// A number, an address, or a byte of an address as in `0xFF00(generic(name)+1)`.
fn initial_value(tokens: &mut Tokens, symbols: &Symbols, functions: &mut Vec<u64>) -> Parsed<u64> {
    if tokens.is_at_number() {
        let number = tokens.number()?;
        if !tokens.accept("(") {
            return Ok(number);
        }
        let masked = initial_value(tokens, symbols, functions)? & number;
        tokens.expect(")")?;
        return Ok(masked.unbounded_shr(number.trailing_zeros()));
    }
    let is_generic = tokens.accept("generic") && tokens.accept("(");
    let name = tokens.take()?;
    let address = *symbols.get(name).ok_or_else(|| format!("unknown symbol `{name}`"))?;
    if is_generic {
        tokens.expect(")")?;
    }
    match address::window(address) {
        SHARED => return Err(format!("the shared variable `{name}` is in an initial value")),
        CODE => functions.push(address),
        _ => {}
    }
    Ok(address.wrapping_add(tokens.offset()?))
}
