//! Diagnostics as rustc gives its own: text with a source excerpt, alone or inside JSON.

mod excerpt;
mod report;

pub use report::Report;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use excerpt::Excerpt;
use serde_json::{Value, json};
use zymase_core::report::diagnostic::{Diagnostic, Frame, Severity};

#[derive(Default)]
pub struct Format {
    pub json: bool,
    pub color: bool,
    pub short: bool,
    pub width: Option<usize>,
}

impl Format {
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        let text = self.text(diagnostic);
        if self.json { to_json(diagnostic, text + "\n").to_string() } else { text }
    }

    fn text(&self, diagnostic: &Diagnostic) -> String {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Remark => Level::NOTE,
        };
        let shown = shown_frame(&diagnostic.chain);
        let excerpt = shown.and_then(Excerpt::read);
        let mut group = Group::with_title(level.primary_title(&diagnostic.cause));
        if let (Some(frame), Some(excerpt)) = (shown, &excerpt) {
            let mark = AnnotationKind::Primary.span(excerpt.marked.clone()).label(format!("in {}", frame.function));
            let snippet = Snippet::source(&excerpt.line).path(&frame.file).line_start(frame.line as usize);
            group = group.element(snippet.annotation(mark));
        } else if let Some(frame) = shown {
            let origin = Origin::path(&frame.file).line(frame.line as usize).char_column(frame.column as usize);
            group = group.element(origin);
        }
        let is_first_shown = excerpt.is_some() && shown == diagnostic.chain.first();
        let notes = notes(&diagnostic.chain).skip(is_first_shown.into());
        group = group.elements(notes.map(|note| Level::NOTE.message(note.text)));
        if !diagnostic.help.is_empty() {
            group = group.element(Level::HELP.message(&diagnostic.help));
        }
        let renderer = if self.color { Renderer::styled() } else { Renderer::plain() }.short_message(self.short);
        let text = self.width.into_iter().fold(renderer, Renderer::term_width).render(&[group]);
        if self.short { text } else { text + "\n" }
    }
}

/// The innermost frame in the workspace, whose files alone have relative paths, or else the innermost with a file.
fn shown_frame(chain: &[Frame]) -> Option<&Frame> {
    let mut placed = chain.iter().filter(|frame| !frame.file.is_empty());
    placed.clone().find(|frame| !frame.file.starts_with('/')).or_else(|| placed.next())
}

struct Note<'a> {
    text: String,
    frame: &'a Frame,
}

fn notes(chain: &[Frame]) -> impl Iterator<Item = Note<'_>> {
    let relations = std::iter::once("at").chain(std::iter::repeat("called from"));
    relations.zip(chain).map(|(relation, frame)| Note { text: format!("{relation} {frame}"), frame })
}

fn to_json(diagnostic: &Diagnostic, rendered: String) -> Value {
    let message = |level: &str, text: &str, frame: Option<&Frame>| {
        let spans = Vec::from_iter(frame.and_then(span));
        json!({ "message": text, "code": null, "level": level, "spans": spans, "children": [], "rendered": null })
    };
    let shown = shown_frame(&diagnostic.chain);
    let others = notes(&diagnostic.chain).filter(|note| Some(note.frame) != shown);
    let others = others.map(|note| message("note", &note.text, Some(note.frame)));
    let help = (!diagnostic.help.is_empty()).then(|| message("help", &diagnostic.help, None));
    let level = match diagnostic.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Remark => "note",
    };
    let mut whole = message(level, &diagnostic.cause, shown);
    whole["$message_type"] = "diagnostic".into();
    whole["children"] = others.chain(help).collect();
    whole["rendered"] = rendered.into();
    whole
}

fn span(frame: &Frame) -> Option<Value> {
    let Excerpt { line, offset, marked } = Excerpt::read(frame)?;
    let [start, end] = [marked.start, marked.end].map(|byte| line[..byte].chars().count() + 1);
    Some(json!({
        "file_name": frame.file,
        "byte_start": offset + marked.start,
        "byte_end": offset + marked.end,
        "line_start": frame.line,
        "line_end": frame.line,
        "column_start": start,
        "column_end": end,
        "is_primary": true,
        "text": [{ "text": line, "highlight_start": start, "highlight_end": end }],
        "label": null,
        "suggested_replacement": null,
        "suggestion_applicability": null,
        "expansion": null,
    }))
}
