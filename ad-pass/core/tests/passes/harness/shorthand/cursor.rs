//! Reads the words of the shorthand.

#[derive(Clone, Copy, Default)]
pub struct Cursor<'t>(&'t str);

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_@".contains(c)
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Cursor(text)
    }

    /// Past blanks and comments.
    fn ahead(self) -> &'t str {
        let mut rest = self.0.trim_start();
        while rest.starts_with(';') {
            rest = rest.split_once('\n').map_or("", |parts| parts.1).trim_start();
        }
        rest
    }

    fn take(&mut self, length: usize) -> &'t str {
        let taken;
        (taken, self.0) = self.ahead().split_at(length);
        taken
    }

    pub fn is_at_end(self) -> bool {
        self.ahead().is_empty()
    }

    pub fn rest_of_line(self) -> &'t str {
        self.0.lines().next().unwrap_or("")
    }

    pub fn comment(self) -> &'t str {
        self.rest_of_line().split_once(';').map_or("", |parts| parts.1)
    }

    pub fn sees(self, start: &str) -> bool {
        self.ahead().starts_with(start)
    }

    pub fn eat(&mut self, start: &str) -> bool {
        self.sees(start) && !self.take(start.len()).is_empty()
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        ({ *self }).word() == word && self.eat(word)
    }

    pub fn expect(&mut self, start: &str) {
        assert!(self.eat(start), "expected `{start}` at `{}`", Cursor(self.ahead()).rest_of_line());
    }

    /// A name or a number, or nothing.
    pub fn word(&mut self) -> &'t str {
        let text = self.ahead();
        let is_decimal = text.starts_with(|c: char| c.is_ascii_digit()) && !text.starts_with("0x");
        let belongs = |&(at, c): &(usize, char)| match c {
            '.' => at > 0 && text[at + 1..].starts_with(is_in_word) && !text[..at].ends_with('.'),
            '-' => is_decimal && text[..at].ends_with('e'),
            _ => is_in_word(c),
        };
        self.take(text.char_indices().take_while(belongs).count())
    }

    pub fn ty(&mut self) -> &'t str {
        self.take(self.ahead().chars().take_while(|&c| c == '*' || is_in_word(c)).count())
    }

    /// The length up to the bracket that closes the first.
    fn bracketed(self, open: char, close: char) -> usize {
        let mut depth = 0;
        let closes = |c: char| {
            depth += i32::from(c == open) - i32::from(c == close);
            c == close && depth == 0
        };
        self.ahead().find(closes).expect("a bracket is closed") + 1
    }

    /// With their brackets, or nothing.
    pub fn attributes(&mut self) -> &'t str {
        if self.0.starts_with('[') { self.take(self.bracketed('[', ']')) } else { "" }
    }

    /// Up to the end of the next braces, and of each `else` after them.
    pub fn braces(self) -> &'t str {
        let mut after = self;
        after.take(self.bracketed('{', '}'));
        while after.eat_word("else") {
            after.take(after.bracketed('{', '}'));
        }
        &self.0[..self.0.len() - after.0.len()]
    }

    /// A whole function, or else a line.
    pub fn take_item(&mut self) -> &'t str {
        let is_function = ["fn", "def"].contains(&{ *self }.word());
        let length = if is_function { self.bracketed('{', '}') } else { 0 };
        self.take(length + Cursor(&self.ahead()[length..]).rest_of_line().len())
    }
}
