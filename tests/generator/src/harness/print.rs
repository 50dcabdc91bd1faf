//! A program as plain Rust: one module of the harness, whose `support.rs` defines the helpers.

use crate::language::magnitudes::Probe;
use crate::language::program::*;
use crate::oracle::dual::DIRECTION;
use crate::oracle::method::Method;

pub fn module(program: &Program) -> String {
    let Program { seed, input, constant, hazards, .. } = program;
    let probe = if program.probe.is_some() { "probe" } else { "|| ()" };
    let mut text = format!(
        "// Seed {seed}, with hazards {hazards:?}.
use crate::support::*;

pub const CASE: Case = Case {{ input: {input:?}, constant: {constant:?}, methods: [m0, m1, m2], probe: {probe} }};
const V: &[f64] = &{DIRECTION:?};
"
    );
    for (number, method) in Method::for_seed(*seed).into_iter().enumerate() {
        text += &format!(
            "
fn m{number}(x: &[f64], k: &[f64], s: &mut [f64], out: &mut [f64]) -> Option<f64> {{
    let mut f = |x: &[f64]| f0({CALL_DEPTH}, x[0], x, k, s);
    {}
}}
",
            method.source(program.argument)
        );
    }
    for (number, function) in program.functions.iter().enumerate() {
        text += &Printer { function }.definition(number);
    }
    text.extend(program.probe.as_ref().map(Probe::source));
    text
}

struct Printer<'a> {
    function: &'a Function,
}

impl Printer<'_> {
    fn definition(&self, number: usize) -> String {
        let statements = self.block(&self.function.body, 0);
        let body = format!("{statements}    {} + a0 + 0.5 * a1 + 0.25 * a2\n", self.expression(&self.function.result));
        let mut text = if self.function.is_inlinable { "\n" } else { "\n#[inline(never)]\n" }.to_owned();
        text += &format!("fn f{number}(calls: usize, mut a0: f64, x: &[f64], k: &[f64], s: &mut [f64]) -> f64 {{\n");
        text += "    let (mut a1, mut a2, mut p) = (x[1], k[0], k);\n";
        for (local, &(container, element)) in self.function.locals.iter().enumerate() {
            let first = encode(element, Variant::Wide, format!("a{local}"));
            let array = if element.is_copy() {
                format!("[{first}; {LENGTH}]")
            } else {
                format!("[{}]", [first.as_str(); LENGTH].join(", "))
            };
            let value = match container {
                Container::Stack => array,
                Container::Vec => format!("vec![{first}; {LENGTH}]"),
                Container::Box => format!("Box::new({array})"),
                Container::Unaligned { offset } => format!("UnalignedBox::<_, {offset}>::new({array})"),
            };
            if body.contains(&name(Buffer::Local(local))) {
                text += &format!("    let mut m{local} = {value};\n");
            }
        }
        text + &body + "}\n"
    }

    fn block(&self, block: &[Statement], loops: usize) -> String {
        let statements: Vec<_> = block.iter().map(|statement| self.statement(statement, loops)).collect();
        statements.iter().flat_map(|text| text.lines()).map(|line| format!("    {line}\n")).collect()
    }

    fn statement(&self, statement: &Statement, loops: usize) -> String {
        match statement {
            Statement::Assign(scalar, value) => format!("a{scalar} = {};", self.expression(value)),
            Statement::Store(at, stored) => format!("{} = {};", place(at, "mut "), self.stored(at.buffer, stored)),
            Statement::Edit(buffer, edit) => self.edit(*buffer, edit),
            Statement::Point(buffer) => format!("p = {};", name(*buffer)),
            Statement::Share(to, from) => format!("{} = {}.clone();", place(to, "mut "), place(from, "")),
            Statement::Set(at, value) => format!("{}.set({});", place(at, ""), self.expression(value)),
            Statement::Show(at, format) => format.source(&place(at, "")),
            Statement::Scan(scan, scalar, value) => scan.source(&format!("a{scalar}"), &self.expression(value)),
            Statement::Closure(route, body) => route.source(&self.block(body, loops)),
            Statement::Call { result, function, argument, buffers } => {
                let (argument, [x, k, s]) = (self.expression(argument), buffers.map(name));
                let call = format!("f{function}(calls - 1, {argument}, &{x}[..], &{k}[..], &mut {s}[..])");
                format!("if calls > 0 {{ a{result} = {call}; }}")
            }
            Statement::If(test, blocks) => {
                let [yes, no] = blocks.each_ref().map(|block| self.block(block, loops));
                format!("if {} {{\n{yes}}} else {{\n{no}}}", condition(*test))
            }
            Statement::Match(scalar, arms) => {
                let [a, b, c] = arms.each_ref().map(|block| self.block(block, loops));
                format!("match index_from(a{scalar}) {{ 0 => {{\n{a}}} 1 => {{\n{b}}} _ => {{\n{c}}} }}")
            }
            Statement::Loop(trips, body) => {
                let body = self.block(body, loops + 1);
                format!("'l{loops}: for i{loops} in 0..{} + 1 {{\n{body}}}", index(trips, &LENGTH.to_string()))
            }
            Statement::Break(test, depth) => format!("if {} {{ break 'l{depth}; }}", condition(*test)),
            Statement::Continue(test, depth) => format!("if {} {{ continue 'l{depth}; }}", condition(*test)),
            Statement::Return(test, value) => {
                format!("if {} {{ return {}; }}", condition(*test), self.expression(value))
            }
        }
    }

    fn edit(&self, buffer: Buffer, edit: &Edit) -> String {
        let m = name(buffer);
        let with = |stored, call: &str| format!("let v = {}; {m}.{call};", self.stored(buffer, stored));
        match edit {
            Edit::Swap(a, b) => {
                let [a, b] = [a, b].map(|at| index(at, &format!("{m}.len()")));
                format!("let (i, j) = ({a}, {b}); {m}.swap(i, j);")
            }
            Edit::Reverse => format!("{m}.reverse();"),
            Edit::Fill(stored) => with(stored, "fill(v)"),
            Edit::CopyWithin { from, to, count } => format!("{m}.copy_within({from}..{}, {to});", from + count),
            Edit::CopyFrom(other) => format!("{m}[..{LENGTH}].clone_from_slice(&{}[..{LENGTH}]);", name(*other)),
            Edit::Push(stored) => with(stored, "push(v)"),
            Edit::Pop => format!("if {m}.len() > {LENGTH} {{ {m}.pop(); }}"),
            Edit::Resize(length, stored) => with(stored, &format!("resize({length}, v)")),
            Edit::ReplaceByClone(other) => format!("{m} = {}.clone();", name(*other)),
            Edit::Exchange(other) => format!("std::mem::swap(&mut {m}, &mut {});", name(*other)),
        }
    }

    fn stored(&self, buffer: Buffer, stored: &Stored) -> String {
        encode(self.function.element(buffer), stored.variant, self.expression(&stored.value))
    }

    fn expression(&self, expression: &Expression) -> String {
        match expression {
            Expression::Literal(value) => format!("({value:?}_f64)"),
            Expression::Scalar(scalar) => format!("a{scalar}"),
            Expression::Load(at) => decode(self.function.element(at.buffer), place(at, "")),
            Expression::Sum(buffer) => {
                let cell = decode(self.function.element(*buffer), "(*cell)".to_owned());
                format!("{}.iter().fold(0.0, |total: f64, cell| {cell} - 0.75 * total)", name(*buffer))
            }
            Expression::Unary(operation, operand) => unary(*operation, self.expression(operand)),
            Expression::Binary(operation, operands) => {
                binary(*operation, operands.each_ref().map(|operand| self.expression(operand)))
            }
            Expression::Select(test, options) => {
                let [yes, no] = options.each_ref().map(|option| self.expression(option));
                format!("(if {} {{ {yes} }} else {{ {no} }})", condition(*test))
            }
        }
    }
}

fn unary(operation: Unary, a: String) -> String {
    match operation {
        Unary::Sin => format!("{a}.sin()"),
        Unary::Tanh => format!("{a}.tanh()"),
        Unary::Negate => format!("(-{a})"),
        Unary::Abs => format!("{a}.abs()"),
        Unary::Floor => format!("{a}.floor()"),
        Unary::NarrowSquare => format!("narrow_square({a})"),
        Unary::FlipSignBit => format!("f64::from_bits({a}.to_bits() ^ (1 << 63))"),
        Unary::ClearSignBit => format!("f64::from_bits({a}.to_bits() << 1 >> 1)"),
        Unary::ThroughBytes(from, to) => format!("through_bytes({a}, {from}, {to})"),
        Unary::ThroughTable => format!("through_table({a})"),
    }
}

fn binary(operation: Binary, [a, b]: [String; 2]) -> String {
    match operation {
        Binary::Add => format!("({a} + {b})"),
        Binary::Subtract => format!("({a} - {b})"),
        Binary::Multiply => format!("({a} * {b})"),
        Binary::Damp => format!("damp({a}, {b})"),
        Binary::Max => format!("{a}.max({b})"),
        Binary::CopySign => format!("{a}.copysign({b})"),
        Binary::ThroughPair => format!("pair_difference(pair({a}, {b}))"),
    }
}

fn encode(element: Element, variant: Variant, value: String) -> String {
    match (element, variant) {
        (Element::Wide, _) => value,
        (Element::Narrow, _) => format!("({value} as f32)"),
        (Element::Bits, _) => format!("{value}.to_bits()"),
        (Element::Packed, _) => format!("Packed::new({value})"),
        (Element::Record, _) => format!("Record::new({value})"),
        (Element::Split, _) => format!("Split::new({value})"),
        (Element::Unaligned, _) => format!("Unaligned::new({value})"),
        (Element::Shared, _) => format!("shared({value})"),
        (Element::Cached { is_boxed: false }, _) => format!("Cached::<f64>::new({value})"),
        (Element::Cached { is_boxed: true }, _) => format!("Cached::<Box<f64>>::new({value})"),
        (Element::Slot, Variant::Boxed) => format!("Slot::Boxed(Box::new({value}))"),
        (Element::Slot, _) => format!("Slot::{variant:?}({value} as _)"),
    }
}

fn decode(element: Element, cell: String) -> String {
    match element {
        Element::Wide => cell,
        Element::Narrow => format!("f64::from({cell})"),
        Element::Bits => format!("f64::from_bits({cell})"),
        _ => format!("{cell}.get()"),
    }
}

fn place(place: &Place, mutability: &str) -> String {
    let buffer = name(place.buffer);
    let slice = match place.alias {
        Some((test, other)) => {
            let [yes, no] = [name(other), buffer].map(|buffer| format!("&{mutability}{buffer}[..]"));
            format!("(if {} {{ {yes} }} else {{ {no} }})", condition(test))
        }
        None => buffer,
    };
    match place.index {
        Index::Last if mutability.is_empty() => format!("(*{slice}.last().unwrap())"),
        Index::Last => format!("*{slice}.last_mut().unwrap()"),
        ref at => format!("{slice}[{}]", index(at, &LENGTH.to_string())),
    }
}

fn index(index: &Index, length: &str) -> String {
    match index {
        Index::Fixed(index) => format!("{index}_usize"),
        Index::Counter(depth, 0) => format!("i{depth}"),
        Index::Counter(depth, offset) => format!("(i{depth} + {offset}) % {LENGTH}"),
        Index::Wrapping { depth, start, stride } => {
            format!("usize::from((i{depth} as u8).wrapping_mul({stride}).wrapping_add({start}) >> 6)")
        }
        Index::Data(scalar) => format!("index_from(a{scalar})"),
        Index::Last => format!("{length} - 1"),
    }
}

fn condition(Condition { scalar, threshold }: Condition) -> String {
    format!("a{scalar} > {threshold:?}")
}

fn name(buffer: Buffer) -> String {
    match buffer {
        Buffer::Input => "x".to_owned(),
        Buffer::Constant => "k".to_owned(),
        Buffer::Scratch => "s".to_owned(),
        Buffer::Pointer => "p".to_owned(),
        Buffer::Local(local) => format!("m{local}"),
    }
}
