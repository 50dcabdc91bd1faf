//! What a test can ask in order to show that it has exercised an analysis or a plan.

use super::derivative::Run;
use super::{Loss, POINT, Way};
use zymase_core::analysis::instances::Site;
use zymase_core::analysis::{Analysis, Form};
use zymase_core::report::diagnostic::Severity;

/// How a value's derivative is kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kept {
    /// It has none.
    Constant,
    Tangent,
    /// It points to memory whose shadow holds numbers.
    Direct,
    /// It points to memory whose shadow holds handles, or is kept as one itself.
    Handles,
}

impl Loss {
    /// The lines of the IR that define a variable of this name, or that come from a line with this comment.
    pub(super) fn lines(&self, label: &str) -> impl Iterator<Item = u32> {
        let has_label =
            move |line: &str| line.split_once(';').is_some_and(|it| it.1.split(' ').any(|word| word == label));
        (1..).zip(self.text.lines()).filter(move |line| has_label(line.1)).map(|line| line.0)
    }

    /// What the analysis says of the last instruction with this label, in each of its calling contexts.
    pub fn ask<T>(&self, label: &str, question: impl Fn(&Analysis<'_>, Site<'_>) -> T) -> Vec<T> {
        let (module, line) = (self.prepared(Way::REVERSE), self.lines(label).last().expect("a line has the label"));
        let analysis = Analysis::new(&module.program, module.function("request").unwrap(), false);
        let sites = analysis.flow.instances.sites().filter(|site| site.data.origin.map(|it| it.as_u32()) == Some(line));
        sites.map(|site| question(&analysis, site)).collect()
    }

    pub fn kept(&self, variable: &str) -> Vec<Kept> {
        self.ask(variable, |analysis, site| match analysis.form(site.result()) {
            Form::Tangents(..) => Kept::Tangent,
            _ if analysis.uses_handles(site.result()) || analysis.activity.is_active(site.result()) => Kept::Handles,
            Form::Shadow => Kept::Direct,
            Form::Constant => Kept::Constant,
        })
    }

    /// Whether the value depends on the argument, even if the result does not depend on it.
    pub fn varies(&self, variable: &str) -> Vec<bool> {
        self.ask(variable, |analysis, site| analysis.flow.facts[site.result()].variation.vary())
    }

    /// The causes of all diagnostics of one severity, one a line.
    pub fn diagnostics(&self, way: Way, severity: Severity) -> String {
        let diagnostics = self.derivative(way).diagnostics;
        diagnostics.iter().filter(|it| it.severity == severity).map(|it| format!("{}\n", it.cause)).collect()
    }

    /// Some remark on the usual reverse derivative has these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        self.says_in(Way::REVERSE, words)
    }

    #[track_caller]
    pub fn says_in(self, way: Way, words: &str) -> Self {
        let remarks = self.diagnostics(way, Severity::Remark);
        assert!(remarks.contains(words), "no remark says `{words}`:\n{remarks}");
        self
    }

    #[track_caller]
    pub fn does_not_say(self, words: &str) -> Self {
        let remarks = self.diagnostics(Way::REVERSE, Severity::Remark);
        assert!(!remarks.contains(words), "a remark says `{words}`:\n{remarks}");
        self
    }

    /// A run at [`POINT`].
    pub fn run(&self, way: Way) -> Run {
        self.derivative(way).gradient(POINT).unwrap().1
    }
}
