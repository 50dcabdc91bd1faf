//! All the functions that one request can reach, and the globals that they name.

use super::layout::{Hint, SourceType};
use super::{FuncId, Function, Global, Medium, Op, Origin, Ruled, ThreadUse, Type, Writes};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Default)]
pub struct Program {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<Global, GlobalData>,
    pub rules: PrimaryMap<Ruled, RuleData>,
    pub primitives: FxHashMap<Origin, Primitive>,
    pub types: Vec<SourceType>,
    pub hints: FxHashMap<Origin, Hint>,
    pub thread_uses: FxHashMap<Origin, ThreadUse>,
    /// The calls that are made only where a test has failed at run time.
    pub guarded: FxHashMap<Origin, Guard>,
    /// What the functions of users' rules do to memory.
    pub conducts: FxHashMap<Origin, Conduct>,
    /// A refusal at run time ends the program or the kernel. Otherwise the loss runs to its end first.
    pub stops_at_refusal: bool,
    /// One analysis has given up telling its objects apart, so the next need not try.
    pub is_coarse: bool,
    /// The calls of formatting code that has not been imported.
    pub unread: Vec<Origin>,
}

/// What a function that runs unchanged does to the memory from before its call.
#[derive(Clone, Default, PartialEq)]
pub struct Conduct {
    /// To all that each parameter leads to.
    pub params: Vec<Handling>,
    pub statics: Handling,
    /// It calls code that may write any memory from outside the loss.
    pub writes_outside: bool,
    pub sends: Option<Medium>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Handling {
    pub writes: Writes,
    pub loads_floats: bool,
    pub stores_floats: bool,
    /// Code that we cannot see is given it.
    pub escapes: bool,
}

impl Handling {
    pub fn may_change(self) -> bool {
        self.writes > Writes::Nothing || self.escapes
    }
}

impl Program {
    pub fn has_checkpoints(&self) -> bool {
        self.functions.values().any(|function| !function.checkpoints.is_empty())
    }

    /// How many levels of derivative the program holds already, which is also the number of the first free tape.
    pub fn nesting(&self) -> u32 {
        let ops = self.functions.values().flat_map(|function| function.insts.values().map(|data| data.op));
        ops.filter_map(|op| if let Op::Pop(channel) = op { Some(channel.tape + 1) } else { None }).max().unwrap_or(0)
    }
}

/// The derivatives that a user has written for a call, in any language (`docs/internals/requests.md`).
#[derive(Clone, Copy, Default)]
pub struct RuleData {
    /// How many of the call's operands are the function's.
    pub arity: usize,
    pub forward: Option<Origin>,
    /// The half that runs in the forward sweep, and the one that runs in the reverse.
    pub reverse: Option<[Origin; 2]>,
    /// Drops what the first half has saved, unless the second does.
    pub discard: Option<Origin>,
}

impl RuleData {
    /// Those that compute something.
    pub fn functions(self) -> impl Iterator<Item = Origin> {
        self.forward.into_iter().chain(self.reverse.into_iter().flatten())
    }
}

/// A call whose callee is only a model for the analysis. The real function runs, and has a derivative of its own.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Primitive {
    /// With the functions of `support/models/products.rs`.
    Product { float: Type, product: Origin, pack: Origin },
    /// A rule whose floats are in two arrays, as `__zymase_apply_rule` has them.
    Rule(Ruled),
    /// It shows the analysis what the first half of such a rule does, and is never made.
    Saving,
    /// Its results are constants.
    Opaque,
}

/// Why a call that is known code if a test passes at run time may turn out to be unknown code.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Guard {
    /// The function only shares its name with one of the library.
    Namesake,
    /// The linker has chosen another definition.
    Replaced,
    /// A flag is none of those that the library defines.
    UndefinedFlag,
}

#[derive(Clone)]
pub struct GlobalData {
    pub origin: Origin,
    pub kind: GlobalKind,
    pub named_by: NamedBy,
    pub role: Role,
}

/// What a function is to the opaque calls that are given its address.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Role {
    Nothing,
    /// It formats the value at its first parameter.
    Formatter,
    /// A part of formatting whose code has not been imported.
    Unread,
    /// It takes text for the writer at its first parameter.
    Writer,
}

/// Which code that we cannot see may use a mutable global by its name.
#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum NamedBy {
    Nobody,
    /// Functions of the program, which only calls through pointers and other threads lead to.
    OwnFile,
    /// Also functions that foreign code can call.
    Callbacks,
    AnyFile,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum GlobalKind {
    /// A function, with its body if it has one.
    Code(Option<FuncId>),
    /// Constant bytes, among which are these addresses: where, of what, and how far into it.
    Constant(Vec<(i64, Global, i64)>),
    Mutable,
    /// Mutable, and declared to hold only constants.
    Inactive,
}
