//! The line of source that a frame names, and the part of it to underline.

use std::fs;
use std::ops::Range;
use std::path::Path;
use zymase_core::report::diagnostic::Frame;

pub struct Excerpt {
    pub line: String,
    /// Where the line starts in its file.
    pub offset: usize,
    /// Bytes of the line.
    pub marked: Range<usize>,
}

impl Excerpt {
    pub fn read(frame: &Frame) -> Option<Self> {
        // Debug information may name a pipe or a terminal, such as /dev/stdin.
        let source = fs::read_to_string(Some(Path::new(&frame.file)).filter(|path| path.is_file())?).ok()?;
        let index = (frame.line as usize).checked_sub(1)?;
        let offset = source.split_inclusive('\n').take(index).map(str::len).sum();
        let line = source.lines().nth(index)?.to_owned();
        let start = match frame.column.checked_sub(1) {
            Some(column) => line.char_indices().nth(column as usize)?.0,
            None => line.len() - line.trim_start().len(),
        };
        let marked = start..start + expression(&line[start..]).len();
        Some(Self { line, offset, marked })
    }
}

/// Debug information says only where an expression starts, so its end is guessed from the brackets.
fn expression(text: &str) -> &str {
    let (mut depth, mut in_string) = (0, false);
    let end = text.char_indices().find(|&(index, letter)| {
        match letter {
            '"' if !text[..index].ends_with('\\') => in_string = !in_string,
            _ if in_string => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            ')' | ']' | '}' | ',' | ';' if depth == 0 => return index > 0,
            _ => return index > 0 && text[index..].starts_with("//"),
        }
        false
    });
    text[..end.map_or(text.len(), |(index, _)| index)].trim_end()
}

#[cfg(test)]
mod tests {
    use super::expression;

    #[test]
    fn an_expression_ends_at_what_it_did_not_open() {
        for (text, expected) in [
            ("f(*x, [1; 2]), &2.0)) }", "f(*x, [1; 2])"),
            (r#"g("é\")") + 1.0; next"#, r#"g("é\")") + 1.0"#),
            ("x / y // why", "x / y"),
            ("for i in 0..n {", "for i in 0..n {"),
            ("}", "}"),
        ] {
            assert_eq!(expression(text), expected);
        }
    }
}
