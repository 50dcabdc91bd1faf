//! Writes a random sum over samples in the shorthand, of the kinds that may run in lanes, with some near misses.

use crate::harness::Type;
use fastrand::Rng;

/// What a statement of an iteration can use.
#[derive(Clone, Default)]
struct Scope {
    /// Of the inner loops, each below three.
    counters: Vec<String>,
    /// Of three floats each.
    buffers: Vec<String>,
    depth: usize,
}

struct Generator {
    rng: Rng,
    float: Type,
    names: usize,
}

/// The text, and the type of its argument.
pub fn generate(seed: u64) -> (String, Type) {
    let mut rng = Rng::with_seed(seed);
    let float = if rng.u8(..4) == 0 { Type::F32 } else { Type::F64 };
    let samples = if rng.u8(..12) == 0 { rng.usize(15..36) } else { rng.usize(1..8) };
    (Generator { rng, float, names: 0 }.loss(samples), float)
}

impl Generator {
    fn pick(&mut self, items: &[&str]) -> String {
        items[self.rng.usize(..items.len())].to_owned()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn loss(&mut self, samples: usize) -> String {
        let (float, size) = (self.float, 3 * self.float.bytes());
        let (mut before, mut first, mut last, mut scope) = (Vec::new(), Vec::new(), Vec::new(), Scope::default());
        for _ in 0..self.rng.usize(..3) {
            let (name, kind) = (self.name("b"), self.rng.u8(..4));
            let place =
                if kind == 0 || kind == 1 { format!("stack[size={size}]()") } else { format!("allocate({size}, 8)") };
            let made = format!("{name} = {place}:*{float}");
            match kind {
                0 => {
                    before.push(made);
                    first.push(format!("fresh({name})"));
                }
                3 => {
                    first.push(made);
                    last.push(format!("free({name}, {size}, 8)"));
                }
                _ => before.push(format!("{made}\nfor k in 0..3 {{ {name}[k] = x[k + 1] }}")),
            }
            first.push(self.refill(&name, &scope, kind == 1 || kind == 2));
            scope.buffers.push(name);
        }
        let (start, body, term) = (self.expression(&scope), self.statements(&scope, 4), self.expression(&scope));
        let ending = self.pick(&["total * 0.125", "total * 0.125", "sqrt(1.0 + total * total)", "sin(total) * scale"]);
        format!(
            "def @helper(p: *{float}, w: f64) -> f64 {{
                s = w
                for k in 0..3 {{ s = sin(s * p[k] as f64) }}
                return s
            }}
            n = count + {}
            width = count / 2
            sizes = allocate(8, 8):*i64
            sizes[0] = width
            data = allocate({}, 8):*{float}
            picks = allocate({}, 8):*i64
            for k in 0..3 * n {{ data[k] = sin(k as f64 * 1.7) as {float} }}
            for k in 0..n {{ picks[k] = (k * k + k / 3) % 4 }}
            {}
            total = x[0] as f64
            hits = 0
            scale = sin(x[5] as f64)
            for i in 0..n {{\n{}\nu = 0.5\nv = 0.25\nv = {start}\n{body}\ntotal += v * u + {term}\n{}\n}}
            return {ending} + hits as f64",
            samples as i64 - 6,
            samples * size as usize,
            samples * 8,
            before.join("\n"),
            first.join("\n"),
            last.join("\n"),
        )
        .replace("+ -", "- ")
    }

    /// One that `is_reused` may keep a cell from before the loop, or from an earlier iteration.
    fn refill(&mut self, name: &str, scope: &Scope, is_reused: bool) -> String {
        let (float, width) = (self.float, self.float.bytes());
        let mut inner = scope.clone();
        inner.counters.push("k".to_owned());
        let value = self.load(&inner);
        match self.rng.u8(..if is_reused { 10 } else { 7 }) {
            0 => format!("fill[align={width}]({name}, 0:i8, {})", 3 * width),
            1 => format!("copy[disjoint align={width}]({name}, {}, {})", self.row(scope), 3 * width),
            7 | 8 => format!("for k in 0..2 {{ {name}[k] = sin({value}) as {float} }}"),
            9 => format!("{name}[i % 3] = {} as {float}", self.load(scope)),
            _ => format!("for k in 0..3 {{ {name}[k] = sin({value} * x[k] as f64) as {float} }}"),
        }
    }

    /// A pointer to three floats.
    fn row(&mut self, scope: &Scope) -> String {
        match self.rng.choice(&scope.buffers).filter(|_| self.rng.bool()) {
            Some(buffer) => buffer.clone(),
            None => self.pick(&["x", "x + 3", "x + picks[i]", "data + 3 * i", "data + i * width"]),
        }
    }

    fn index(&mut self, scope: &Scope) -> String {
        match (self.rng.u8(..8), self.rng.choice(&scope.counters)) {
            (0, _) => "picks[i] % 3".to_owned(),
            (1, Some(counter)) => format!("2 - {counter}"),
            (2.., Some(counter)) => counter.clone(),
            _ => self.rng.u8(..3).to_string(),
        }
    }

    fn load(&mut self, scope: &Scope) -> String {
        let index = self.index(scope);
        match (self.rng.u8(..10), self.rng.choice(&scope.buffers)) {
            (0..4, Some(buffer)) => format!("{buffer}[{index}] as f64"),
            (0..6, _) => format!("x[{} + {index}] as f64", self.pick(&["0", "3", "3", "picks[i]", "i % 4"])),
            (6, _) => "data[i] as f64".to_owned(),
            _ => format!(
                "data[{} + {index}] as f64",
                self.pick(&["3 * i", "i * width", "i * sizes[0]", "(i as i32 * 3:i32) as i64", "3 * (n - 1 - i)"])
            ),
        }
    }

    fn leaf(&mut self, scope: &Scope) -> String {
        if self.rng.u8(..3) == 0 { self.pick(&["u", "v", "v", "scale", "0.75"]) } else { self.load(scope) }
    }

    fn expression(&mut self, scope: &Scope) -> String {
        let [a, b, c] = [(); 3].map(|()| self.leaf(scope));
        match self.rng.u8(..8) {
            0 => format!("{a} * {b}"),
            1 => format!("{a} / (2.0 + cos({b}))"),
            2 => format!("maxnum({a}, {b}) + fabs({c})"),
            3 => format!("select({a} < 0.3, {b}, {c})"),
            4 => format!("tanh({a}) * exp(sin({b}))"),
            _ => format!("sin({a} * {b} + {c})"),
        }
    }

    fn condition(&mut self, scope: &Scope) -> String {
        match self.rng.u8(..6) {
            0 => self.pick(&["width > 2", "width > 3", "scale > 0.85", "i % 3 > 0", "picks[i] > 1"]),
            _ => format!("{} < {} + 0.01", self.leaf(scope), self.leaf(scope)),
        }
    }

    fn statements(&mut self, scope: &Scope, most: usize) -> String {
        Vec::from_iter((0..self.rng.usize(1..=most)).map(|_| self.statement(scope))).join("\n")
    }

    fn statement(&mut self, scope: &Scope) -> String {
        let (mut inner, float) = (Scope { depth: scope.depth + 1, ..scope.clone() }, self.float);
        let (variable, value) = (self.pick(&["u", "v"]), self.expression(scope));
        match (self.rng.u8(..if scope.depth < 3 { 24 } else { 12 }), self.rng.choice(&scope.buffers)) {
            (0..3, Some(buffer)) => {
                format!("{buffer}[{}] {} sin({value}) as {float}", self.index(scope), self.pick(&["=", "+="]))
            }
            (3, _) if scope.counters.is_empty() || self.rng.u8(..4) == 0 => {
                format!("total {} {value}", self.pick(&["+=", "-="]))
            }
            (4, _) => format!("hits += ({}) as i64", self.condition(scope)),
            // The lanes that do not run these would have no number, would trap, or would read past the end.
            (5, _) => format!("if {0} > 0.1 {{ {variable} += sin(log({0}) + sqrt({0})) }}", self.load(scope)),
            (6, _) => format!("if picks[i] > 0 {{ {variable} += x[5 / picks[i]] as f64 }}"),
            (7, _) => format!("if i < 3 {{ {variable} += (x[i + 3] * data[3 * n - 1 - i]) as f64 }}"),
            (8, _) => format!("if 3 * i + {} >= 3 * n {{ panic }}", self.index(scope)),
            (0..12, _) => format!("{variable} = sin({variable} + {value})"),
            (12..15, _) => format!("if {} {{\n{}\n}}", self.condition(scope), self.statements(&inner, 2)),
            (15..17, _) => {
                let [first, second] = [(); 2].map(|()| self.statements(&inner, 2));
                format!("if {} {{\n{first}\n}} else {{\n{second}\n}}", self.condition(scope))
            }
            (17, _) => {
                let [first, second] = [(); 2].map(|()| self.statements(&inner, 2));
                format!("switch {} {{\n0 {{\n{first}\n}}\n2 {{\n{second}\n}}\n}}", self.index(scope))
            }
            (18, _) => format!("{variable} = @helper({}, {value})", self.row(scope)),
            (kind, _) => {
                let (counter, sum) = (self.name("j"), self.name("s"));
                let end = match (self.rng.u8(..12), scope.counters.last()) {
                    (0, _) => self.pick(&["picks[i]", "i % 3", "3 - picks[i] / 3"]),
                    (1..3, Some(outer)) => outer.clone(),
                    _ => self.pick(&["3", "width"]),
                };
                inner.counters.push(counter.clone());
                if kind < 21 {
                    let term = format!("{} * {}", self.load(&inner), self.load(&inner));
                    let ending = self.pick(&["minnum(S, 0.25)", "sin(S)", "S * 0.5"]).replace('S', &sum);
                    return format!(
                        "{sum} = 0.0\nfor {counter} in 0..{end} {{ {sum} += {term} }}\n{variable} += {ending}"
                    );
                }
                let skips = format!("if {} {{ continue {counter} }}\n", self.condition(&inner));
                let skips = if self.rng.u8(..4) == 0 { &skips } else { "" };
                format!("for {counter} in 0..{end} {{\n{skips}{}\n}}", self.statements(&inner, 3))
            }
        }
    }
}
