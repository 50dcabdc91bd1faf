//! Statements. A variable that a branch or a loop assigns becomes a parameter of the blocks where its paths meet.

use super::{Expander, Loop, Operand, joined};

const ASSIGNMENTS: [&str; 4] = ["=", "+=", "-=", "*="];

impl Expander<'_> {
    pub(super) fn block(&mut self) {
        self.cursor.expect("{");
        while !self.cursor.eat("}") {
            self.statement();
        }
    }

    fn statement(&mut self) {
        let mut after = self.cursor;
        let word = after.word();
        let is_assignment = self.variables.contains_key(word) || after.sees("=");
        let before = std::mem::replace(&mut self.cursor, after);
        match word {
            "if" => self.branch(),
            "switch" => self.switch(),
            "for" => self.counted_loop(),
            "while" => self.while_loop(),
            "break" | "continue" => self.leave_iteration(word),
            "return" => self.ret(),
            "panic" => {
                self.emit("known @panic");
                self.leave("unreachable");
            }
            _ if is_assignment => self.assign(word),
            _ => {
                self.cursor = before;
                let (operation, args) = self.call();
                self.effect(&operation, &args);
            }
        }
    }

    fn assign(&mut self, name: &str) {
        let place = self.cursor.eat("[").then(|| self.element(self.variables[name].clone()));
        let sign = ASSIGNMENTS.into_iter().find(|sign| self.cursor.eat(sign));
        let sign = sign.unwrap_or_else(|| panic!("expected an assignment at `{}`", self.cursor.rest_of_line()));
        let mut value = self.expression();
        if sign != "=" {
            let old = place.as_ref().map_or(self.variables[name].clone(), |place| self.load(place));
            value = self.binary(&sign[..1], old, value);
        }
        if let Some(place) = place {
            return self.store(place, value);
        }
        let definition =
            self.lines.last_mut().filter(|line| line.trim_start().starts_with(&format!("{}:", value.text)));
        definition.into_iter().for_each(|line| *line += &format!(" {name}"));
        self.variables.insert(name.to_owned(), value);
    }

    fn ret(&mut self) {
        let mut results = Vec::new();
        while if results.is_empty() { !self.cursor.sees("}") } else { self.cursor.eat(",") } {
            results.push(self.expression());
        }
        self.leave(&format!("jump end({})", joined(&results, |it| it.text.clone())));
    }

    /// The variables that the braces ahead assign.
    fn assigned_ahead(&self) -> Vec<String> {
        let words: Vec<&str> = self.cursor.braces().split_whitespace().collect();
        let is_assigned = |name: &&String| words.windows(2).any(|it| it[0] == *name && ASSIGNMENTS.contains(&it[1]));
        self.variables.keys().filter(is_assigned).cloned().collect()
    }

    fn edge(&self, block: &str, variables: &[String]) -> String {
        format!("{block}({})", joined(variables, |name| self.variables[name].text.clone()))
    }

    /// Starts a block that takes these variables.
    fn meet(&mut self, block: &str, variables: &[String]) {
        let params: Vec<Operand> = variables.iter().map(|name| self.fresh(&self.variables[name].ty.clone())).collect();
        self.variables.extend(variables.iter().cloned().zip(params.clone()));
        self.start(block, &params);
    }

    /// One arm of a choice, which ends with a jump to `join`.
    fn arm(&mut self, block: &str, passed: &[String], join: &str, assigned: &[String], body: impl FnOnce(&mut Self)) {
        let outside = self.variables.clone();
        self.meet(block, passed);
        body(self);
        self.leave(&format!("jump {}", self.edge(join, assigned)));
        self.variables = outside;
    }

    fn otherwise(&mut self) {
        if self.cursor.eat_word("else") {
            if self.cursor.eat_word("if") { self.branch() } else { self.block() }
        }
    }

    fn branch(&mut self) {
        let (condition, assigned) = (self.expression(), self.assigned_ahead());
        let [yes, no, join] = ["then", "else", "join"].map(|prefix| self.name(prefix));
        // An arm that leaves a loop is outside it, and may get the loop's values only as arguments.
        let leaves = !self.loops.is_empty()
            && ["break", "continue", "return"].iter().any(|it| self.cursor.braces().contains(it));
        let passed = Vec::from_iter(self.variables.keys().filter(|_| leaves).cloned());
        self.leave(&format!("branch {}, {}, {no}", condition.text, self.edge(&yes, &passed)));
        self.arm(&yes, &passed, &join, &assigned, Self::block);
        self.arm(&no, &[], &join, &assigned, Self::otherwise);
        self.meet(&join, &assigned);
    }

    /// `switch k { 0 { .. } 1 { .. } else { .. } }`
    fn switch(&mut self) {
        let (selector, assigned, join) = (self.expression(), self.assigned_ahead(), self.name("join"));
        let (exit, mut cases, mut arms) = (self.lines.len(), Vec::new(), Vec::new());
        self.cursor.expect("{");
        while !self.cursor.sees("else") && !self.cursor.sees("}") {
            cases.push(self.cursor.word());
            arms.push(self.name("case"));
            self.arm(&arms[arms.len() - 1], &[], &join, &assigned, Self::block);
        }
        arms.push(self.name("else"));
        self.arm(&arms[arms.len() - 1], &[], &join, &assigned, Self::otherwise);
        self.cursor.expect("}");
        let line = format!("    switch[cases=[{}]] {}, {}", cases.join(","), selector.text, arms.join(", "));
        self.lines.insert(exit, line);
        self.meet(&join, &assigned);
    }

    /// As LLVM leaves it: a test for an empty range, and then a loop that tests at its end.
    fn counted_loop(&mut self) {
        let counter = self.cursor.word().to_owned();
        self.cursor.expect("in");
        let first = self.expression();
        self.cursor.expect("..");
        let (end, carried, outside) = (self.expression(), self.assigned_ahead(), self.variables.clone());
        let [header, latch, exit] = ["each", "latch", "done"].map(|prefix| self.name(prefix));
        let params = [std::slice::from_ref(&counter), &carried].concat();
        self.variables.insert(counter.clone(), first.clone());
        let (enter, skip) = (self.edge(&header, &params), self.edge(&exit, &carried));
        if first.is_literal() && end.is_literal() && first.text != end.text {
            self.leave(&format!("jump {enter}"));
        } else {
            let has_any = self.binary("!=", end.clone(), first);
            self.leave(&format!("branch {}, {enter}, {skip}", has_any.text));
        }
        self.meet(&header, &params);
        let continues = self.cursor.braces().contains("continue");
        self.iteration(Loop {
            counter: counter.clone(),
            latch: latch.clone(),
            exit: exit.clone(),
            carried: carried.clone(),
        });
        if continues || self.has_left {
            self.leave(&format!("jump {}", self.edge(&latch, &carried)));
            self.meet(&latch, &carried);
        }
        let next = self.value("add[nuw nsw]", &[self.variables[&counter].clone(), Operand::new("1", "i64")], "i64");
        self.variables.insert(counter, next.clone());
        let more = self.binary("!=", next, end);
        self.leave(&format!("branch {}, {}, {}", more.text, self.edge(&header, &params), self.edge(&exit, &carried)));
        self.variables = outside;
        self.meet(&exit, &carried);
    }

    fn while_loop(&mut self) {
        let (carried, outside) = (self.assigned_ahead(), self.variables.clone());
        let [header, body, exit] = ["test", "body", "done"].map(|prefix| self.name(prefix));
        self.leave(&format!("jump {}", self.edge(&header, &carried)));
        self.meet(&header, &carried);
        let condition = self.expression();
        self.leave(&format!("branch {}, {body}, {}", condition.text, self.edge(&exit, &carried)));
        self.start(&body, &[]);
        self.iteration(Loop {
            counter: String::new(),
            latch: header.clone(),
            exit: exit.clone(),
            carried: carried.clone(),
        });
        self.leave(&format!("jump {}", self.edge(&header, &carried)));
        self.variables = outside;
        self.meet(&exit, &carried);
    }

    fn iteration(&mut self, of: Loop) {
        self.loops.push(of);
        self.block();
        self.loops.pop();
    }

    fn leave_iteration(&mut self, how: &str) {
        let counter = self.cursor.word();
        let of = self.loops.iter().rfind(|it| counter.is_empty() || it.counter == counter).expect("it is in a loop");
        self.leave(&format!("jump {}", self.edge(if how == "break" { &of.exit } else { &of.latch }, &of.carried)));
    }
}
