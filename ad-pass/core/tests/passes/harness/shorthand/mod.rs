//! A shorthand that expands to the IR's text, so that a test need not number its values and blocks.
//!
//! ```text
//! def @square(v: f64) -> f64 { return v * v }
//! sum = 0.0
//! for i in 0..count {
//!     if x[i] > 0.0 { sum += @square(sin(x[i])) }
//! }
//! return sqrt(sum)
//! ```
//!
//! - What is in no function is the body of `@loss(x: *f64, count: i64) -> f64`.
//! - Any operation of the IR is written as a call: `fill(a, 0:i8, 16)`, `known[sends=File] @write(x[0])`. Its result is
//!   an `f64` if it names a callee, a `*f64` if it allocates, and otherwise like its operand. Another type follows it,
//!   as in `reinterpret(v):i64`. `@f(v)` is short for `call @f(v)`.
//! - `p[i]` and `p + i` go by what the pointer points to. `as` converts a number, or gives a pointer another type.
//!   Integer operators are signed and promise not to wrap.
//! - The statements are `=`, `+=`, `-=`, `*=`, `if`, `else`, `switch`, `for`, `while`, `break`, `continue`, `return`
//!   and `panic`. `break i` leaves the loop that counts `i`. A variable lasts until the end of its braces.
//! - `checkpoint @body(env)` and `parallel @body(count, env)` are the calls of `docs/internals/requests.md`. The second may also
//!   take an output, its size and a promise.
//! - Items that start with `fn`, `global`, `rule`, `type` or `program` are IR text already, and are left alone.
//!
//! Each instruction keeps the comment of its line, and the name of the variable that it defines, as a label by which a
//! test can find it.

mod cursor;
mod expressions;
mod statements;

use cursor::Cursor;
use std::collections::BTreeMap;

/// An operand as IR text.
#[derive(Clone)]
struct Operand {
    text: String,
    /// As in the IR, except that a pointer is `*` and what it points to.
    ty: String,
}

/// Where a `break` and a `continue` go, and the variables that they pass.
#[derive(Clone)]
struct Loop {
    counter: String,
    latch: String,
    exit: String,
    carried: Vec<String>,
}

#[derive(Default)]
struct Expander<'t> {
    cursor: Cursor<'t>,
    lines: Vec<String>,
    variables: BTreeMap<String, Operand>,
    loops: Vec<Loop>,
    /// The block has its exit.
    has_left: bool,
    names: usize,
    /// The bodies of parallel loops.
    parallel: Vec<String>,
}

/// `float` is the type of the loss's argument.
pub fn expand(text: &str, float: &str) -> String {
    let (mut cursor, mut items, mut functions, mut loss) = (Cursor::new(text), Vec::new(), Vec::new(), Vec::new());
    while !cursor.is_at_end() {
        let item = cursor.take_item();
        match Cursor::new(item).word() {
            "fn" | "global" | "rule" | "type" | "program" => items.push(item.to_owned()),
            "def" => functions.push(item.to_owned()),
            _ => loss.push(item),
        }
    }
    if !loss.is_empty() {
        functions.push(format!("def @loss(x: *{float}, count: i64) -> f64 {{\n{}\n}}", loss.join("\n")));
    }
    let mut next = 0;
    while let Some(function) = functions.get(next).cloned() {
        let mut expander = Expander { cursor: Cursor::new(&function), ..Expander::default() };
        expander.function();
        items.push(expander.lines.join("\n"));
        for looped in expander.parallel.iter().map(|body| serial_meaning(body)) {
            if !functions.contains(&looped) {
                functions.push(looped);
            }
        }
        next += 1;
    }
    items.join("\n") + "\n"
}

/// What lifting makes of a parallel loop.
fn serial_meaning(body: &str) -> String {
    format!(
        "def {body}.loop[kind=ParallelLoop]
            (count: i64, body: *i8, env: *i8, runner: *i8, output: *i8, size: i64, promise: i32) -> f64 {{
            sum = 0.0
            for i in 0..count {{ sum += {body}(env, i) }}
            return sum
        }}"
    )
}

impl Operand {
    fn new(text: impl Into<String>, ty: &str) -> Self {
        Operand { text: text.into(), ty: ty.to_owned() }
    }

    fn typed(&self) -> String {
        format!("{}: {}", self.text, ir_type(&self.ty))
    }
}

fn ir_type(ty: &str) -> &str {
    if ty.starts_with('*') { "ptr" } else { ty }
}

fn joined<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(", ")
}

impl Expander<'_> {
    fn function(&mut self) {
        self.cursor.expect("def");
        let (name, attributes) = (self.cursor.word(), self.cursor.attributes());
        let params = self.parenthesised(|this| {
            let name = this.cursor.word();
            this.cursor.expect(":");
            let param = Operand::new(format!("%{name}"), this.cursor.ty());
            this.variables.insert(name.to_owned(), param.clone());
            param
        });
        let mut results = Vec::new();
        while self.cursor.eat(if results.is_empty() { "->" } else { "," }) {
            let ty = self.cursor.ty();
            results.push(self.fresh(ty));
        }
        let (arrow, types) =
            (if results.is_empty() { "" } else { "->" }, joined(&results, |it| ir_type(&it.ty).into()));
        self.lines.push(format!("fn {name}{attributes}({}) {arrow} {types} {{", joined(&params, Operand::typed)));
        self.block();
        self.leave(if results.is_empty() { "jump end" } else { "unreachable" });
        self.start("end", &results);
        self.leave(&format!("return {}", joined(&results, |it| it.text.clone())));
        self.lines.push("}".to_owned());
    }

    fn parenthesised<T>(&mut self, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        self.cursor.expect("(");
        let mut items = Vec::new();
        while !self.cursor.eat(")") {
            items.push(item(self));
            self.cursor.eat(",");
        }
        items
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn fresh(&mut self, ty: &str) -> Operand {
        Operand::new(self.name("%"), ty)
    }

    fn emit(&mut self, line: &str) {
        self.lines.push(format!("    {line} ;{}", self.cursor.comment()));
    }

    fn start(&mut self, block: &str, params: &[Operand]) {
        self.lines.push(format!("{block}({}):", joined(params, Operand::typed)));
        self.has_left = false;
    }

    fn leave(&mut self, exit: &str) {
        if !std::mem::replace(&mut self.has_left, true) {
            self.emit(exit);
        }
    }
}
