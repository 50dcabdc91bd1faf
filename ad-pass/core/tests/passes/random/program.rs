//! Writes a random loss in the shorthand. Its arrays have six floats of the argument's type, its variables are
//! `f64`, and all values stay near one.

use crate::harness::Type;
use fastrand::Rng;

#[derive(Clone)]
struct Array {
    name: String,
    float: Type,
    is_writable: bool,
}

/// What a statement can use.
#[derive(Clone, Default)]
struct Scope {
    arrays: Vec<Array>,
    /// Of type `f64`. The first is the function's result.
    variables: Vec<String>,
    /// Of the loops around, each from 0 to 5 at most.
    counters: Vec<String>,
    /// How many loops, branches and calls are around.
    depth: usize,
}

struct Generator {
    rng: Rng,
    functions: Vec<String>,
    names: usize,
}

type Statement = fn(&mut Generator, &mut Scope) -> String;

const SIMPLE: &[Statement] = &[
    Generator::add,
    Generator::add,
    Generator::assign,
    Generator::store,
    Generator::store,
    Generator::copy,
    Generator::leave,
];

const COMPOUND: &[Statement] = &[
    Generator::any_loop,
    Generator::any_loop,
    Generator::branch,
    Generator::sum,
    Generator::sum,
    Generator::sum,
    Generator::scratch,
    Generator::scratch,
    Generator::stencil,
    Generator::stencil,
    Generator::rows,
    Generator::rows,
    Generator::rows,
    Generator::call,
    Generator::checkpoint,
    Generator::checkpoint,
    Generator::parallel,
    Generator::parallel,
];

/// The text, and the type of its argument.
pub fn generate(seed: u64) -> (String, Type) {
    let mut rng = Rng::with_seed(seed);
    let float = if rng.u8(..5) == 0 { Type::F32 } else { Type::F64 };
    let mut generator = Generator { rng, functions: Vec::new(), names: 0 };
    let body = generator.body(vec![Array { name: "x".to_owned(), float, is_writable: false }], 0, "return total");
    (format!("global @workspace\n{}\n{body}", generator.functions.join("\n")), float)
}

impl Generator {
    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn writable(&mut self, scope: &Scope) -> Option<Array> {
        self.rng.choice(Vec::from_iter(scope.arrays.iter().filter(|array| array.is_writable))).cloned()
    }

    fn index(&mut self, scope: &Scope) -> String {
        let Some(counter) = self.rng.choice(&scope.counters) else { return self.rng.u8(..6).to_string() };
        match self.rng.u8(..8) {
            0 | 1 => self.rng.u8(..6).to_string(),
            2 => format!("5 - {counter}"),
            3 => format!("({counter} * {counter} + {}) % 6", self.rng.u8(..6)),
            _ => counter.clone(),
        }
    }

    fn leaf(&mut self, scope: &Scope) -> String {
        match self.rng.u8(..8) {
            0 => self.pick(&["0.5", "-1.25", "2.0"]).to_owned(),
            1 | 2 if scope.variables.len() > 1 => self.pick(&scope.variables[1..]),
            _ => format!("{}[{}] as f64", self.pick(&scope.arrays).name, self.index(scope)),
        }
    }

    fn expression(&mut self, scope: &Scope) -> String {
        let [a, b, c] = [(); 3].map(|()| self.leaf(scope));
        match self.rng.u8(..10) {
            0 => a,
            1 | 2 => format!("{a} * {b}"),
            3 => format!("{a} - {b} * {c}"),
            4 => format!("{a} / (2.0 + cos({b}))"),
            5 => format!("maxnum({a}, {b}) + fabs({c})"),
            6 => format!("select({a} < 0.6, {b}, -{c})"),
            7 => format!("tanh({a}) * {b}"),
            _ => format!("sin({a} * {b} + {c})"),
        }
    }

    /// It declares `total`, a variable and some arrays, and frees those before its `last` line.
    fn body(&mut self, arrays: Vec<Array>, depth: usize, last: &str) -> String {
        let mut scope = Scope { arrays, variables: vec!["total".to_owned()], counters: Vec::new(), depth };
        let (mut lines, mut frees) = (vec![format!("total = 0.0\nv = sin({})", self.leaf(&scope))], Vec::new());
        scope.variables.push("v".to_owned());
        for _ in 0..self.rng.usize(..2) + usize::from(depth == 0) {
            lines.push(self.array(&mut scope, &mut frees));
        }
        lines.push(self.statements(&scope, if depth == 0 { 3 } else { 2 }));
        // A loop is seldom reversed at once unless it comes last.
        if depth == 0 && self.rng.bool() {
            lines.push(self.pick(&[Generator::sum as Statement, Generator::scratch])(self, &mut scope));
        }
        // Half of the functions read their arrays once more, which keeps those from being scratch.
        if self.rng.bool() {
            lines.push(format!("total += {} + v", self.expression(&scope)));
        }
        [lines, frees, vec![last.to_owned()]].concat().join("\n")
    }

    fn array(&mut self, scope: &mut Scope, frees: &mut Vec<String>) -> String {
        let (name, source) = (self.name("a"), self.pick(&scope.arrays));
        let (float, size) = (source.float, 6 * source.float.bytes());
        let place = match self.rng.u8(..16) {
            0 if scope.depth == 0 && scope.arrays.len() == 1 => format!("&@workspace as *{float}"),
            0..8 => format!("stack[size={size}]():*{float}"),
            kind => {
                frees.extend((kind < 13).then(|| format!("free({name}, {size}, 8)")));
                format!("allocate({size}, 8):*{float}")
            }
        };
        let contents = match self.rng.u8(..8) {
            0 => format!("fill({name}, 0:i8, {size})"),
            1 => format!("detach({name}, {}, {size})", source.name),
            2 | 3 => format!("for k in 0..6 {{ {name}[k] = sin({}[5 - k]) }}", source.name),
            _ => format!("copy[disjoint]({name}, {}, {size})", source.name),
        };
        scope.arrays.push(Array { name: name.clone(), float, is_writable: true });
        format!("{name} = {place}\n{contents}")
    }

    fn statements(&mut self, scope: &Scope, most: usize) -> String {
        let (mut scope, count) = (scope.clone(), self.rng.usize(1..=most));
        let statement = |_| {
            let is_compound = self.rng.usize(..10) < [8, 3, 1, 0][scope.depth.min(3)];
            self.pick(if is_compound { COMPOUND } else { SIMPLE })(self, &mut scope)
        };
        (0..count).map(statement).collect::<Vec<_>>().join("\n")
    }

    /// The head of a loop, and the scope of its body.
    fn loop_head(&mut self, scope: &Scope) -> (String, Scope) {
        let (counter, mut inner) = (self.name("i"), Scope { depth: scope.depth + 1, ..scope.clone() });
        let range = match (self.rng.u8(..5), scope.counters.last()) {
            (0, Some(outer)) => format!("0..{outer}"),
            (1, _) => "1..4".to_owned(),
            (2, _) => format!("0..2 + 3 * ({} > 0.5) as i64", self.leaf(scope)),
            _ => if scope.depth == 0 { "0..count" } else { "0..3" }.to_owned(),
        };
        inner.counters.push(counter.clone());
        (format!("for {counter} in {range}"), inner)
    }

    fn add(&mut self, scope: &mut Scope) -> String {
        format!("total += {}", self.expression(scope))
    }

    fn assign(&mut self, scope: &mut Scope) -> String {
        format!("v = sin(v + {})", self.expression(scope))
    }

    fn store(&mut self, scope: &mut Scope) -> String {
        let Some(Array { name, float, .. }) = self.writable(scope) else { return self.add(scope) };
        format!("{name}[{}] {} sin({}) as {float}", self.index(scope), self.pick(&["=", "+="]), self.expression(scope))
    }

    /// It may overlap itself.
    fn copy(&mut self, scope: &mut Scope) -> String {
        let Some(to) = self.writable(scope) else { return self.add(scope) };
        let (from, width) = (self.pick(&scope.arrays).name, to.float.bytes());
        let (skipped, size) = ([(); 2].map(|()| self.rng.u8(..3)), format!("{width} * (({}) % 4)", self.index(scope)));
        match self.rng.u8(..4) {
            0 => format!("fill[align={width}]({} + {}, 0:i8, {size})", to.name, skipped[0]),
            1 => format!("copy({} + {}, {from} + {}, {})", to.name, skipped[0], skipped[1], 3 * width),
            _ => format!("copy[align={width}]({} + {}, {from} + {}, {size})", to.name, skipped[0], skipped[1]),
        }
    }

    fn leave(&mut self, scope: &mut Scope) -> String {
        let Some(counter) = self.rng.choice(scope.counters.clone()) else { return self.add(scope) };
        format!("if {} > 0.9 {{ {} {counter} }}", self.leaf(scope), self.pick(&["break", "continue"]))
    }

    fn any_loop(&mut self, scope: &mut Scope) -> String {
        let (head, inner) = self.loop_head(scope);
        format!("{head} {{\n{}\n}}", self.statements(&inner, 3))
    }

    fn branch(&mut self, scope: &mut Scope) -> String {
        let inner = Scope { depth: scope.depth + 1, ..scope.clone() };
        let [first, second] = [(); 2].map(|()| self.statements(&inner, 2));
        if self.rng.u8(..3) == 0 {
            return format!("switch ({}) % 3 {{\n0 {{\n{first}\n}}\n2 {{\n{second}\n}}\n}}", self.index(scope));
        }
        format!("if {} < {} {{\n{first}\n}} else {{\n{second}\n}}", self.leaf(scope), self.leaf(scope))
    }

    /// Adds a sum to the total, so that its adjoint is known beforehand, or only afterwards, or is often zero.
    fn use_sum(&mut self, sum: &str) -> String {
        self.pick(&[
            "total += 0.5 * SUM",
            "total -= SUM",
            "total += sqrt(1.0 + SUM * SUM)",
            "total += minnum(SUM, 0.25)",
        ])
        .replace("SUM", sum)
    }

    fn sum(&mut self, scope: &mut Scope) -> String {
        let (sum, (head, inner)) = (self.name("s"), self.loop_head(scope));
        format!(
            "{sum} = {}\n{head} {{ {sum} += {} }}\n{}",
            self.leaf(scope),
            self.expression(&inner),
            self.use_sum(&sum)
        )
    }

    /// A sum whose terms go through a buffer, which may or may not be refilled first.
    fn scratch(&mut self, scope: &mut Scope) -> String {
        let (sum, buffer, (head, inner)) = (self.name("s"), self.name("b"), self.loop_head(scope));
        let (term, counter) = (self.expression(&inner), &inner.counters[inner.counters.len() - 1]);
        let refill = match self.rng.u8(..6) {
            0 => format!("{buffer}[{counter} % 3] = {term}"),
            1 => format!("for k in 0..3 - {counter} % 2 {{ {buffer}[k] = {term} + k as f64 }}"),
            2 => format!("if {} > 0.5 {{ {buffer}[1] = {term} }}", self.leaf(&inner)),
            _ => format!("for k in 0..3 {{ {buffer}[k] = {term} + k as f64 }}"),
        };
        format!(
            "{sum} = 0.0\n{buffer} = stack[size=24]()\nfill({buffer}, 0:i8, 24)\n{head} {{\n{refill}
            {sum} += sin({buffer}[0] * {buffer}[1] + {buffer}[2])\n}}\n{}",
            self.use_sum(&sum)
        )
    }

    /// It may be in place.
    fn stencil(&mut self, scope: &mut Scope) -> String {
        let (any, to) = (self.pick(&scope.arrays), self.writable(scope).filter(|_| self.rng.u8(..4) != 0));
        let from = to.clone().filter(|_| self.rng.bool()).unwrap_or(any).name;
        let term = format!("{from}[k - 1] * 0.5 - {from}[k] * {from}[k + 1] * 0.25");
        match to {
            Some(to) => format!("for k in 1..5 {{ {0}[k] = tanh({term}) }}\ntotal += {0}[4] as f64", to.name),
            None => format!("for k in 1..5 {{ total += ({term}) as f64 }}"),
        }
    }

    /// A matrix times a vector.
    fn rows(&mut self, scope: &mut Scope) -> String {
        let (Some(vector), (head, inner)) = (self.writable(scope), self.loop_head(scope)) else {
            return self.sum(scope);
        };
        let (matrix, row) = (self.pick(&scope.arrays).name, inner.counters[inner.counters.len() - 1].clone());
        let (dot, columns) = (self.name("s"), self.pick(&["0..4", &format!("0..{row}")]).to_owned());
        let overwrite = format!("{}[{row}] = v as {}", vector.name, vector.float);
        let ending = format!("v = sin(v + {dot})\ntotal += v\n{}", if self.rng.u8(..3) == 0 { &overwrite } else { "" });
        format!(
            "{head} {{\n{dot} = 0.0
            for k in {columns} {{ {dot} += ({matrix}[({row} + k) % 6] * {}[k]) as f64 }}\n{ending}\n}}",
            vector.name
        )
    }

    /// Defines a function whose first parameter is `array`, and returns its name.
    fn function(&mut self, array: &Array, depth: usize, signature: &str, last: &str) -> String {
        let name = self.name("@f");
        let body = self.body(vec![Array { name: "p".to_owned(), ..array.clone() }], depth + 1, last);
        self.functions.push(format!("def {name}(p: *{}{signature} {{\n{body}\n}}", array.float));
        name
    }

    fn call(&mut self, scope: &mut Scope) -> String {
        let array = self.pick(&scope.arrays);
        let name = self.function(&array, scope.depth, ", w: f64) -> f64", "return sin(total) * w");
        format!("total += {name}({}, {})", array.name, self.leaf(scope))
    }

    fn checkpoint(&mut self, scope: &mut Scope) -> String {
        let Some(state) = self.writable(scope) else { return self.call(scope) };
        let name = self.function(&state, scope.depth, ")", &format!("p[2] = sin(total + v) as {}", state.float));
        format!("checkpoint {name}({0})\ntotal += {0}[2] as f64", state.name)
    }

    fn parallel(&mut self, scope: &mut Scope) -> String {
        let shared = Array { is_writable: false, ..self.pick(&scope.arrays) };
        let name =
            self.function(&shared, scope.depth, ", index: i64) -> f64", "return sin(total + v) * p[index] as f64");
        let sum = self.name("s");
        format!("{sum} = parallel {name}(3, {})\n{}", shared.name, self.use_sum(&sum))
    }
}
