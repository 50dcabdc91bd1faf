//! What the rustc wrapper and the linker, which are different processes, tell each other.

use crate::cache::write_atomically;
use crate::messages::Format;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use zymase_pass::diagnostic::{Diagnostic, Severity};

/// Starts the linker argument that carries a [`LinkPlan`] as JSON.
pub const PLAN_FLAG: &str = "--zymase-link=";

/// What the user's profile asks for one crate.
#[derive(Clone, Copy, Hash, Serialize, Deserialize)]
pub struct Profile {
    /// 0 to 3. The levels `s` and `z` are 2, and differ from it by attributes on each function.
    pub opt_level: u8,
    /// When false, any line tables are there only for Zymase's messages.
    pub debug_info: bool,
}

impl Profile {
    fn path_beside(rlib: &Path) -> PathBuf {
        rlib.with_extension("zymase")
    }

    /// Profiles differ by package, and an rlib does not record its own.
    pub fn write_beside(self, rlib: &Path) -> Result<()> {
        write_atomically(&Self::path_beside(rlib), &serde_json::to_vec(&self)?)
    }

    pub fn read_beside(rlib: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(Self::path_beside(rlib)).ok()?).ok()
    }
}

#[derive(Serialize, Deserialize)]
pub struct LinkPlan {
    /// Of the crate that is being linked.
    pub profile: Profile,
    /// The linker that rustc would have run.
    pub linker: String,
    pub cache: PathBuf,
    /// Where to write the [`Report`]. With none, its messages go to standard error.
    pub report: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub has_requests: bool,
    pub diagnostics: Vec<Diagnostic>,
}

impl From<anyhow::Error> for Report {
    fn from(error: anyhow::Error) -> Self {
        let mut report = Self::default();
        report.add(Severity::Error, &format!("{error:#}"));
        report
    }
}

impl Report {
    pub fn add(&mut self, severity: Severity, text: &str) {
        let (cause, help) = text.split_once("\n  help: ").unwrap_or((text, ""));
        self.diagnostics.push(Diagnostic { severity, ..Diagnostic::error(cause, help, Vec::new()) });
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn print(&self, format: &Format) {
        self.diagnostics.iter().for_each(|diagnostic| eprintln!("{}", format.render(diagnostic)));
    }
}
