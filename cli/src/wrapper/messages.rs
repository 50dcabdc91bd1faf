//! Diagnostics in the form that rustc was asked for.

use super::arguments::Arguments;
use crate::protocol::level;
use serde_json::{Value, json};
use std::fs;
use zymase_pass::diagnostic::{Diagnostic, Frame, Severity};

pub struct Format {
    json: bool,
    color: bool,
}

impl Format {
    pub fn of(arguments: &Arguments) -> Self {
        Self {
            json: arguments.values("--error-format").any(|format| format == "json"),
            color: arguments.values("--json").any(|options| options.contains("diagnostic-rendered-ansi")),
        }
    }

    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        let level = level(diagnostic.severity);
        let color = match diagnostic.severity {
            Severity::Error => 91,
            Severity::Warning => 33,
            Severity::Remark => 92,
        };
        let label = if self.color { format!("\x1b[1m\x1b[{color}m{level}\x1b[0m") } else { level.to_owned() };
        let rendered = format!("{label}: {diagnostic}\n");
        if !self.json {
            return rendered;
        }
        let help = json!({ "message": diagnostic.help, "code": null, "level": "help", "spans": [], "children": [] });
        // Editors underline the innermost frame in the user's own files, which alone have relative paths.
        let span = diagnostic.chain.iter().filter(|frame| !frame.file.starts_with('/')).find_map(span);
        let message = json!({
            "$message_type": "diagnostic",
            "message": diagnostic.cause,
            "code": null,
            "level": level,
            "spans": Vec::from_iter(span),
            "children": Vec::from_iter((!diagnostic.help.is_empty()).then_some(help)),
            "rendered": rendered + "\n",
        });
        message.to_string()
    }
}

/// From the frame's column to the end of its line.
fn span(frame: &Frame) -> Option<Value> {
    let source = fs::read_to_string(&frame.file).ok()?;
    let index = (frame.line as usize).checked_sub(1)?;
    let line_start: usize = source.split_inclusive('\n').take(index).map(str::len).sum();
    let line = source.lines().nth(index)?;
    let (column, end_column) = (frame.column.max(1) as usize, line.chars().count() + 1);
    let (offset, _) = line.char_indices().nth(column - 1)?;
    Some(json!({
        "file_name": frame.file,
        "byte_start": line_start + offset,
        "byte_end": line_start + line.len(),
        "line_start": frame.line,
        "line_end": frame.line,
        "column_start": column,
        "column_end": end_column,
        "is_primary": true,
        "text": [{ "text": line, "highlight_start": column, "highlight_end": end_column }],
        "label": null,
        "suggested_replacement": null,
        "suggestion_applicability": null,
        "expansion": null,
    }))
}
