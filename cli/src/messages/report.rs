//! All that one build step has to say. The linker hands it to the rustc wrapper as JSON.

use super::Format;
use crate::system::problem::Problem;
use serde::{Deserialize, Serialize};
use zymase_core::report::diagnostic::{Diagnostic, Severity};

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub has_requests: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl From<anyhow::Error> for Report {
    fn from(error: anyhow::Error) -> Self {
        let mut report = Self::default();
        report.add_error(&error);
        report
    }
}

impl Report {
    pub fn add(&mut self, severity: Severity, cause: &str) {
        self.add_problem(severity, Problem { cause: cause.to_owned(), help: String::new() });
    }

    pub fn add_error(&mut self, error: &anyhow::Error) {
        self.add_problem(Severity::Error, Problem::of(error));
    }

    pub fn add_problem(&mut self, severity: Severity, Problem { cause, help }: Problem) {
        self.diagnostics.push(Diagnostic { severity, ..Diagnostic::error(cause, &help, Vec::new()) });
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn print(&self, format: &Format) {
        self.diagnostics.iter().for_each(|diagnostic| eprintln!("{}", format.render(diagnostic)));
    }
}
