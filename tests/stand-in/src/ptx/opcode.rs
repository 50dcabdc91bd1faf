//! An instruction's name, with its modifiers and types.

use super::Space;
use super::tokens::Parsed;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
}

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        let (class, bits) = match name.split_at_checked(1)? {
            ("p", "red") => (Class::Unsigned, "1"),
            ("b" | "u", bits @ ("8" | "16" | "32" | "64")) => (Class::Unsigned, bits),
            ("s", bits @ ("8" | "16" | "32" | "64")) => (Class::Signed, bits),
            ("f", bits @ ("32" | "64")) => (Class::Float, bits),
            _ => return None,
        };
        Some(Self { class, bits: bits.parse().ok()? })
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    #[inline]
    pub fn truncate(self, value: u64) -> u64 {
        value & (u64::MAX >> (64 - self.bits))
    }

    #[inline]
    fn sign_bit(self) -> u64 {
        u64::from(self.is_signed()) << (self.bits - 1)
    }

    /// Extends to 64 bits, with the sign if the type has one.
    #[inline]
    pub fn extend(self, value: u64) -> u64 {
        self.ordinal(value).wrapping_sub(self.sign_bit())
    }

    /// A key whose unsigned order is the type's order.
    #[inline]
    pub fn ordinal(self, value: u64) -> u64 {
        self.truncate(value) ^ self.sign_bit()
    }

    #[inline]
    pub fn integer(self, value: u64) -> i128 {
        i128::from(self.ordinal(value)) - i128::from(self.sign_bit())
    }

    pub fn saturate(self, value: i128) -> u64 {
        let least = -i128::from(self.sign_bit());
        value.clamp(least, least + i128::from(self.truncate(u64::MAX))) as u64
    }
}

/// A decoder takes the modifiers that it understands. Any that is left makes the instruction unknown.
pub struct Opcode<'a> {
    text: &'a str,
    pub name: &'a str,
    modifiers: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts = text.split('.');
        Self { text, name: parts.next().unwrap_or(""), modifiers: parts.collect() }
    }

    pub fn unknown(&self) -> String {
        format!("unknown instruction `{}`", self.text)
    }

    fn take<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, meaning) = self.modifiers.iter().enumerate().find_map(|(i, word)| Some((i, meaning(word)?)))?;
        self.modifiers.remove(index);
        Some(meaning)
    }

    pub fn any_of(&mut self, words: &[&str]) -> Option<&'a str> {
        self.take(|word| words.contains(&word).then_some(word))
    }

    pub fn one_of(&mut self, words: &[&str]) -> Parsed<&'a str> {
        self.any_of(words).ok_or_else(|| self.unknown())
    }

    pub fn has(&mut self, word: &str) -> bool {
        self.any_of(&[word]).is_some()
    }

    pub fn next_type(&mut self) -> Parsed<Type> {
        self.take(Type::named).ok_or_else(|| self.unknown())
    }

    pub fn space(&mut self) -> Space {
        match self.any_of(&["global", "const", "shared", "local", "param"]) {
            None => Space::Generic,
            Some("global") => Space::Global,
            Some("const") => Space::Constant,
            Some("shared") => Space::Shared,
            Some(_) => Space::Local,
        }
    }

    /// Whether a memory ordering is named. Every access is sequentially consistent here.
    pub fn ordering(&mut self) -> bool {
        self.any_of(&["cta", "gpu", "gl", "sys"]);
        self.any_of(&["volatile", "relaxed", "acquire", "release", "acq_rel", "sc"]).is_some()
    }

    pub fn finish(self) -> Parsed {
        if self.modifiers.is_empty() { Ok(()) } else { Err(self.unknown()) }
    }
}
