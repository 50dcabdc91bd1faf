//! Expressions. Each operator is one instruction, and nothing is simplified.

use super::{Expander, Operand, joined};

/// From the loosest to the tightest, each with its operations on floats and on integers.
const OPERATORS: [&[(&str, &str, &str)]; 3] = [
    &[
        ("==", "feq", "eq"),
        ("!=", "fune", "ne"),
        ("<=", "fle", "sle"),
        (">=", "fge", "sge"),
        ("<", "flt", "slt"),
        (">", "fgt", "sgt"),
    ],
    &[("+", "fadd", "add[nsw]"), ("-", "fsub", "sub[nsw]")],
    &[("*", "fmul", "mul[nsw]"), ("/", "fdiv", "udiv"), ("%", "fmod", "urem")],
];

fn bytes(ty: &str) -> u32 {
    if ty.starts_with('*') { 8 } else { ty[1..].parse::<u32>().expect("a type has a width") / 8 }
}

impl Operand {
    pub(super) fn is_literal(&self) -> bool {
        !self.text.starts_with('%')
    }

    fn is_float(&self) -> bool {
        self.ty.starts_with('f')
    }

    /// A number with no suffix takes the width that is wanted.
    fn fitted(self, ty: &str) -> Operand {
        let is_bare = self.text.parse::<f64>().is_ok() && self.ty != ty && self.ty[..1] == ty[..1];
        if is_bare { Operand::new(format!("{}:{ty}", self.text), ty) } else { self }
    }
}

impl Expander<'_> {
    pub(super) fn expression(&mut self) -> Operand {
        self.operation(0)
    }

    fn operation(&mut self, level: usize) -> Operand {
        let Some(operators) = OPERATORS.get(level) else { return self.converted() };
        let mut left = self.operation(level + 1);
        while let Some((sign, ..)) = operators.iter().find(|operator| self.cursor.eat(operator.0)) {
            let right = self.operation(level + 1);
            left = self.binary(sign, left, right);
        }
        left
    }

    pub(super) fn binary(&mut self, sign: &str, left: Operand, right: Operand) -> Operand {
        if left.ty.starts_with('*') && sign == "+" {
            return self.value(
                &format!("offset[scale={} nsw]", bytes(&left.ty[1..])),
                &[left.clone(), right],
                &left.ty,
            );
        }
        let mut args = [left.clone().fitted(&right.ty), right.fitted(&left.ty)];
        // The analyses expect a constant on the right, where LLVM puts it.
        if "+*".contains(sign) && args[0].is_literal() {
            args.reverse();
        }
        let operator = OPERATORS.into_iter().flatten().find(|operator| operator.0 == sign).expect("it was read");
        let ty = if OPERATORS[0].contains(operator) { "i1" } else { &args[0].ty };
        self.value(if args[0].is_float() { operator.1 } else { operator.2 }, &args, ty)
    }

    fn converted(&mut self) -> Operand {
        let mut value = self.atom();
        while self.cursor.eat_word("as") {
            let ty = self.cursor.ty();
            let cast = match (&value.ty[..1], &ty[..1]) {
                _ if value.ty == ty => "",
                ("*", "*") => "",
                ("f", "f") => "resize_float",
                ("i", "f") => "signed_to_float",
                ("i", "i") if bytes(ty) < bytes(&value.ty) => "truncate",
                ("i", "i") => "zero_extend",
                _ => panic!("`as` does not make {} into {ty}", value.ty),
            };
            value = if cast.is_empty() { Operand::new(value.text, ty) } else { self.value(cast, &[value], ty) };
        }
        value
    }

    fn atom(&mut self) -> Operand {
        if self.cursor.eat("-") {
            let value = self.atom();
            return match value.is_literal() {
                true => Operand::new(format!("-{}", value.text).replace("--", ""), &value.ty),
                false => self.value("fneg", std::slice::from_ref(&value), &value.ty),
            };
        }
        if self.cursor.eat("&") {
            return Operand::new(format!("&{}", self.cursor.word()), "*f64");
        }
        if self.cursor.sees("(") {
            return self.parenthesised(Self::expression).remove(0);
        }
        let mut after = self.cursor;
        let word = after.word();
        let Some(mut value) = self.variables.get(word).cloned().or_else(|| literal(word)) else { return self.result() };
        self.cursor = after;
        if self.cursor.eat(":") {
            value = Operand::new(word, self.cursor.ty());
            value.text += &format!(":{}", value.ty);
        }
        while self.cursor.eat("[") {
            let place = self.element(value);
            value = self.load(&place);
        }
        value
    }

    /// The address of an element, from after its `[`.
    pub(super) fn element(&mut self, array: Operand) -> Operand {
        let index = self.expression();
        self.cursor.expect("]");
        if index.text == "0" { array } else { self.binary("+", array, index) }
    }

    pub(super) fn load(&mut self, place: &Operand) -> Operand {
        let ty = &place.ty[1..];
        self.value(&format!("load[align={}]", bytes(ty)), std::slice::from_ref(place), ty)
    }

    pub(super) fn store(&mut self, place: Operand, value: Operand) {
        let value = value.fitted(&place.ty[1..]);
        self.effect(&format!("store[align={}]", bytes(&value.ty)), &[place, value]);
    }

    fn result(&mut self) -> Operand {
        let (operation, args) = self.call();
        let ty = match operation.split('[').next().unwrap_or_default() {
            _ if self.cursor.eat(":") => self.cursor.ty(),
            "stack" | "allocate" | "reallocate" => "*f64",
            _ if operation.contains('@') => "f64",
            "select" => &args[1].ty,
            _ => &args[0].ty,
        };
        self.value(&operation, &args, ty)
    }

    /// An operation with its attributes and its callee, and its operands.
    pub(super) fn call(&mut self) -> (String, Vec<Operand>) {
        let name = if self.cursor.sees("@") { "call" } else { self.cursor.word() };
        let attributes = self.cursor.attributes();
        let callee = if self.cursor.sees("@") { self.cursor.word() } else { "" };
        let (mut args, address) = (self.parenthesised(Self::expression), Operand::new(format!("&{callee}"), "*i8"));
        match name {
            "checkpoint" => {
                args.extend([address, self.value("known @allocator", &[], "*i8")]);
                (format!("call[checkpoint] {callee}"), args)
            }
            "parallel" => {
                args.insert(1, address);
                args.insert(3, self.value("known @runner", &[], "*i8"));
                let no_promise = [("null", "*i8"), ("0", "i64"), ("0:i32", "i32")];
                args.extend(no_promise[args.len() - 4..].iter().map(|&(text, ty)| Operand::new(text, ty)));
                self.parallel.push(callee.to_owned());
                (format!("call {callee}.loop"), args)
            }
            _ => (format!("{name}{attributes} {callee}").trim_end().to_owned(), args),
        }
    }

    pub(super) fn value(&mut self, operation: &str, args: &[Operand], ty: &str) -> Operand {
        let result = self.fresh(ty);
        self.effect(&format!("{} = {operation}", result.typed()), args);
        result
    }

    pub(super) fn effect(&mut self, operation: &str, args: &[Operand]) {
        self.emit(&format!("{operation} {}", joined(args, |arg| arg.text.clone())));
    }
}

fn literal(word: &str) -> Option<Operand> {
    let ty = match word {
        "true" | "false" => "i1",
        "null" => "*f64",
        _ if word.starts_with("0x") || word.parse::<i64>().is_ok() => "i64",
        _ => word.parse::<f64>().ok().map(|_| "f64")?,
    };
    Some(Operand::new(word, ty))
}
