//! All the functions that one request can reach, and the globals that they name.

use super::layout::{Hint, SourceType};
use super::{Channel, FuncId, Function, Global, Op, Origin, Ruled, Table, Text, Type};
use crate::diagnostic::Frame;
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Program {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<Global, GlobalData>,
    pub rules: PrimaryMap<Ruled, RuleData>,
    pub kernels: FxHashMap<Origin, Kernel>,
    pub types: Vec<SourceType>,
    pub hints: FxHashMap<Origin, Hint>,
}

impl Program {
    /// How many levels of derivative the program holds already, which is also the number of the first free tape.
    pub fn nesting(&self) -> u32 {
        let ops = self.functions.values().flat_map(|function| function.insts.values().map(|data| data.op));
        ops.filter_map(|op| if let Op::Pop(channel) = op { Some(channel.tape + 1) } else { None }).max().unwrap_or(0)
    }
}

/// The functions of `__zymase_rule` in `docs/requests.md`.
#[derive(Clone, Copy)]
pub struct RuleData {
    pub arity: usize,
    pub forward: Option<Origin>,
    /// The first and the second half.
    pub reverse: Option<[Origin; 2]>,
}

/// A call whose callee is only a model for the analysis. The real function runs, and has a derivative of its own.
#[derive(Clone, Copy)]
pub enum Kernel {
    /// With the functions of `support/models/products.rs`.
    Product { float: Type, product: Origin, pack: Origin },
    /// `__zymase_apply_rule` in `docs/requests.md`.
    Rule { forward: Origin, save: Origin, reverse: Origin, discard: Option<Origin> },
    /// It shows the analysis what a rule's `save` does, and is never made.
    Saving,
    /// Its results are constants.
    Opaque,
}

/// The positions of a product's operands. Each matrix is followed by its two strides.
pub mod product {
    pub const ALPHA: usize = 3;
    pub const A: usize = 4;
    pub const B: usize = 7;
    pub const BETA: usize = 10;
    pub const C: usize = 11;
    /// What the library needs besides.
    pub const REST: usize = 14;
}

/// The positions of the operands of `__zymase_apply_rule`.
pub mod apply_rule {
    pub const INPUTS: usize = 0;
    pub const OUTPUTS: usize = 2;
    pub const FRAME: usize = 4;
    pub const DEPTH: usize = 5;
    pub const MAY_BE_UNDEFINED: usize = 6;
    /// Its size, and then its alignment.
    pub const STATE: usize = 7;
    pub const FUNCTIONS: usize = 9;
}

/// The positions of the operands of `__zymase_parallel`.
pub mod parallel {
    use super::Type::{self, Int, Ptr};

    pub const OPERANDS: [Type; 7] = [Type::I64, Ptr, Ptr, Ptr, Ptr, Type::I64, Int(32)];
    pub const COUNT: usize = 0;
    pub const BODY: usize = 1;
    pub const ENV: usize = 2;
    pub const RUNNER: usize = 3;
    pub const OUTPUT: usize = 4;
    pub const SIZE: usize = 5;
    pub const PROMISE: usize = 6;
}

pub struct GlobalData {
    pub origin: Origin,
    pub kind: GlobalKind,
    pub named_by: NamedBy,
}

/// Which code that we cannot see may use a mutable global by its name.
#[derive(Clone, Copy, PartialEq)]
pub enum NamedBy {
    Nobody,
    OwnFile,
    AnyFile,
}

pub enum GlobalKind {
    /// A function, with its body if it has one.
    Code(Option<FuncId>),
    /// Constant bytes, among which are these addresses: where, of what, and how far into it.
    Constant(Vec<(i64, Global, i64)>),
    Mutable,
    /// Mutable, and declared to hold only constants.
    Inactive,
}

/// What the pass writes: functions that call each other with `CallGenerated`, and their messages.
#[derive(Clone, Default)]
pub struct Generated {
    pub functions: PrimaryMap<FuncId, Function>,
    pub texts: PrimaryMap<Text, String>,
    pub counters: Counters,
    known_texts: FxHashMap<String, Text>,
}

/// The numbers of the next channel and table. No two derivatives of a module share one.
#[derive(Clone, Copy, Default)]
pub struct Counters {
    channels: u32,
    tables: u32,
}

impl Generated {
    pub fn new(counters: Counters) -> Self {
        Generated { counters, ..Generated::default() }
    }

    pub fn table(&mut self) -> Table {
        self.counters.tables += 1;
        Table::from_u32(self.counters.tables - 1)
    }

    pub fn text(&mut self, text: String) -> Text {
        *self.known_texts.entry(text).or_insert_with_key(|text| self.texts.push(text.clone()))
    }

    pub fn channel(&mut self, tape: u32) -> Channel {
        self.counters.channels += 1;
        Channel { tape, id: self.counters.channels - 1 }
    }

    /// A number for a function that is still to be written.
    pub fn reserve(&mut self) -> FuncId {
        self.functions.push(Function::new(String::new(), None))
    }
}

/// Answers questions about origins for the layers that cannot see the input.
pub trait Source {
    /// The origin's place in the source, and then the places that it was inlined into.
    fn frames(&self, origin: Origin) -> Vec<Frame>;
    fn is_intrinsic(&self, origin: Origin) -> bool;
    /// The name of a call's first operand, or nothing.
    fn first_operand(&self, origin: Origin) -> String;

    /// What a call calls, or what an instruction is, in words for a message.
    fn describe(&self, origin: Origin) -> String;
}
