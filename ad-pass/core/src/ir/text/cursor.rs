//! Reads the words of one line.

use super::attributes::ron;
use crate::ir::Type;

pub type Read<T> = Result<T, String>;

pub fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.$#".contains(c)
}

#[derive(Clone, Copy)]
pub struct Cursor<'t>(&'t str);

impl<'t> Cursor<'t> {
    pub fn new(line: &'t str) -> Self {
        Cursor(line.trim_start())
    }

    pub fn is_at_end(self) -> bool {
        self.0.is_empty() || self.0.starts_with(';')
    }

    pub fn sees(self, start: &str) -> bool {
        self.0.starts_with(start)
    }

    fn take(&mut self, length: usize) -> &'t str {
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest.trim_start();
        taken
    }

    pub fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'t str {
        self.take(self.0.find(|c| !belongs(c)).unwrap_or(self.0.len()))
    }

    pub fn eat(&mut self, start: &str) -> bool {
        self.sees(start) && !self.take(start.len()).is_empty()
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        ({ *self }).take_while(is_in_name) == word && self.eat(word)
    }

    fn expected<T>(self, what: &str) -> Read<T> {
        Err(if self.is_at_end() { format!("expected {what}") } else { format!("expected {what} at `{}`", self.0) })
    }

    pub fn expect(&mut self, start: &str) -> Read<()> {
        if self.eat(start) { Ok(()) } else { self.expected(&format!("`{start}`")) }
    }

    pub fn end(self) -> Read<()> {
        if self.is_at_end() { Ok(()) } else { self.expected("the end of the line") }
    }

    pub fn word(&mut self) -> Read<&'t str> {
        Some(self.take_while(is_in_name)).filter(|word| !word.is_empty()).map_or_else(|| self.expected("a name"), Ok)
    }

    /// The length of the string at the start of `text`, with its quotes.
    fn string_length(text: &str) -> Read<usize> {
        let mut is_escaped = false;
        let closes = |c: char| {
            let was_escaped = is_escaped;
            is_escaped = !was_escaped && c == '\\';
            !was_escaped && c == '"'
        };
        text[1..].find(closes).map(|end| end + 2).ok_or_else(|| "a string does not end".to_owned())
    }

    pub fn string(&mut self) -> Read<String> {
        ron().from_str(self.take(Self::string_length(self.0)?)).map_err(|error| error.code.to_string())
    }

    pub fn symbol(&mut self) -> Read<String> {
        self.expect("@")?;
        if self.sees("\"") { self.string() } else { self.word().map(str::to_owned) }
    }

    pub fn ty(&mut self) -> Read<Type> {
        let word = self.word()?;
        let scalar = |word: &str| {
            let int = || word.strip_prefix('i')?.parse().ok().filter(|&bits| bits > 0).map(Type::Int);
            [Type::F32, Type::F64, Type::F80, Type::Ptr].into_iter().find(|ty| ty.to_string() == word).or_else(int)
        };
        let lanes = || word.split_once('x').and_then(|(lane, count)| scalar(lane)?.in_lanes(count.parse().ok()?));
        scalar(word).or_else(lanes).ok_or_else(|| format!("`{word}` is no type"))
    }

    /// One or more items with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A list in parentheses, which may be empty or left out.
    pub fn arguments<T>(&mut self, item: impl FnMut(&mut Self) -> Read<T>) -> Read<Vec<T>> {
        if !self.eat("(") || self.eat(")") {
            return Ok(Vec::new());
        }
        let items = self.list(item)?;
        self.expect(")").map(|()| items)
    }

    /// Names with their values as RON. `number` says what to write for a symbol.
    pub fn attributes(&mut self, number: impl Fn(&str) -> Read<u32>) -> Read<Vec<(String, String)>> {
        let mut attributes = Vec::new();
        if self.eat("[") {
            while !self.eat("]") {
                let name = self.word()?.to_owned();
                attributes.push((name, if self.eat("=") { self.attribute_value(&number)? } else { "true".to_owned() }));
            }
        }
        Ok(attributes)
    }

    fn attribute_value(&mut self, number: impl Fn(&str) -> Read<u32>) -> Read<String> {
        let (mut value, mut depth) = (String::new(), 0);
        loop {
            let length = match self.0.chars().next() {
                None => return self.expected("`]`"),
                Some(']' | ' ') if depth == 0 => return Ok(value + self.take(0)),
                Some('@') => {
                    value += &number(&self.symbol()?)?.to_string();
                    if depth == 0 {
                        return Ok(value);
                    }
                    continue;
                }
                Some('"') => Self::string_length(self.0)?,
                Some(c) => {
                    depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
                    c.len_utf8()
                }
            };
            value += &self.0[..length];
            self.0 = &self.0[length..];
        }
    }
}
