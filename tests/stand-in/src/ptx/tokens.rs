//! Words and punctuation.

pub type Parsed<T = ()> = Result<T, String>;

pub struct Tokens<'a> {
    tokens: Vec<(&'a str, u32)>,
    next: usize,
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_$%.".contains(c)
}

impl<'a> Tokens<'a> {
    pub fn new(mut text: &'a str) -> Self {
        let (mut tokens, mut line) = (Vec::new(), 1);
        while let Some(first) = text.chars().next() {
            let through =
                |end: &str, from: usize| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
            let (length, is_token) = match first {
                '/' if text.starts_with("//") => (through("\n", 2), false),
                '/' if text.starts_with("/*") => (through("*/", 2), false),
                '"' => (through("\"", 1), true),
                _ if is_in_word(first) => (text.find(|c| !is_in_word(c)).unwrap_or(text.len()), true),
                _ => (first.len_utf8(), !first.is_ascii_whitespace()),
            };
            let (token, rest) = text.split_at(length);
            if is_token {
                tokens.push((token, line));
            } else {
                line += token.bytes().filter(|&byte| byte == b'\n').count() as u32;
            }
            text = rest;
        }
        Self { tokens, next: 0 }
    }

    /// Empty at the end.
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.next).map_or("", |token| token.0)
    }

    /// The line of the last token taken.
    pub fn line(&self) -> u32 {
        self.tokens.get(self.next.saturating_sub(1)).map_or(1, |token| token.1)
    }

    pub fn take(&mut self) -> Parsed<&'a str> {
        let (token, _) = self.tokens.get(self.next).ok_or("the text ends too early")?;
        self.next += 1;
        Ok(token)
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed {
        let found = self.take()?;
        if found == token { Ok(()) } else { Err(format!("expected `{token}`, found `{found}`")) }
    }

    pub fn skip_through(&mut self, token: &str) -> Parsed {
        while self.take()? != token {}
        Ok(())
    }

    pub fn skip_line(&mut self) {
        let line = self.line();
        self.next += self.tokens[self.next..].iter().take_while(|token| token.1 == line).count();
    }

    pub fn is_at_number(&self) -> bool {
        self.peek().starts_with(|c: char| c == '-' || c.is_ascii_digit())
    }

    /// An integer, or the bits of a float.
    pub fn number(&mut self) -> Parsed<u64> {
        let is_negative = self.accept("-");
        let word = self.take()?;
        let digits = word.trim_end_matches('U');
        let value = match digits.as_bytes() {
            [b'0', b'x' | b'X' | b'f' | b'F' | b'd' | b'D', ..] => u64::from_str_radix(&digits[2..], 16),
            [b'0', ..] => u64::from_str_radix(digits, 8),
            _ => digits.parse(),
        };
        let value = value.map_err(|_| format!("expected a number, found `{word}`"))?;
        Ok(if is_negative { value.wrapping_neg() } else { value })
    }

    /// What is added to a symbol or register, if anything.
    pub fn offset(&mut self) -> Parsed<u64> {
        if self.accept("+") || self.peek() == "-" { self.number() } else { Ok(0) }
    }

    /// Items with commas between them, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}
