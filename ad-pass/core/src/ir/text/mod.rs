//! The form as text, which tests are written in and `ad-opt --print-after` shows.
//!
//! ```text
//! fn @sum_of_squares(%x: ptr, %count: i64) -> f64 {
//!     jump each(0, 0.0)
//! each(%i: i64, %sum: f64):
//!     %place = offset[scale=8] %x, %i
//!     %value: f64 = load %place
//!     %square = fmul %value, %value
//!     %total = fadd %sum, %square
//!     %next = add[nuw] %i, 1
//!     %more = ne %next, %count
//!     branch %more, each(%next, %total), done(%total)
//! done(%result: f64):
//!     return %result
//! }
//! ```
//!
//! - An instruction is `RESULTS = NAME[ATTRIBUTES] @CALLEE OPERANDS unwind EDGE`, of which only the name is needed.
//!   `mnemonics.rs` lists the names, and `attributes.rs` the attributes, whose values are written in RON.
//! - A result with no type is an `i1` for a comparison, a `ptr` for an address, and otherwise like its operand.
//! - A constant is an `i64` or an `f64` unless it says otherwise, as in `0.5:f32`. There are also `true`, `false`,
//!   `null`, `undef:f64`, `&@global+8` and `"a message"`.
//! - A block ends with `jump`, `branch`, `switch[cases=[..]]`, `return`, `resume` or `unreachable`.
//! - Beside `fn` and `generated fn`, a module has lines that start with `global`, `rule`, `type` or `program`.
//! - A comment starts with `;`.
//!
//! The origin of an instruction or a function is the number of its line. In an attribute, `@name` stands for that.

mod attributes;
mod cursor;
mod mnemonics;
mod parse;
mod parse_body;
mod print;

use super::{Author, Frame, FuncId, Generated, Origin, Program, Source};
use rustc_hash::FxHashMap;
use std::fmt;

pub use parse::parse;
pub use print::{FunctionPrinter, Printer};

/// What a text holds.
#[derive(Default)]
pub struct Module {
    pub program: Program,
    pub generated: Generated,
    pub lines: Lines,
    functions: FxHashMap<String, FuncId>,
    generated_functions: FxHashMap<String, FuncId>,
}

impl Module {
    pub fn function(&self, name: &str) -> Option<FuncId> {
        self.functions.get(name).copied()
    }

    pub fn generated_function(&self, name: &str) -> Option<FuncId> {
        self.generated_functions.get(name).copied()
    }
}

/// The [`Source`] of a program that was read from text.
#[derive(Default)]
pub struct Lines {
    callees: FxHashMap<Origin, String>,
    /// The first line of each function, in order.
    starts: Vec<(Origin, String)>,
}

impl Source for Lines {
    fn frames(&self, origin: Origin) -> Vec<Frame> {
        let function = self.starts.iter().rfind(|start| start.0 <= origin).map(|start| start.1.clone());
        let frame = |function| Frame { function, file: "text".to_owned(), line: origin.as_u32(), column: 1 };
        function.map(frame).into_iter().collect()
    }

    fn author(&self, _: &Frame) -> Author {
        Author::User
    }

    fn callee(&self, origin: Origin) -> Option<String> {
        self.callees.get(&origin).cloned()
    }

    fn describe(&self, origin: Origin) -> String {
        self.callee(origin).map_or("an instruction".to_owned(), |name| format!("`{name}`"))
    }

    fn accepts_branch(&self, _: &[Origin]) -> bool {
        false
    }
}

#[derive(Debug, PartialEq)]
pub struct ParseError {
    pub line: u32,
    pub cause: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for ParseError {}
