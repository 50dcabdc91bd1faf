//! What the analysis found of each instruction, as text for `ad-opt --print-activity`.

use crate::lift::Origins;
use crate::llvm::names::readable;
use std::collections::BTreeMap;
use zymase_core::analysis::instances::Site;
use zymase_core::analysis::{Analysis, Form};
use zymase_core::ir::Op;
use zymase_core::report::diagnostic::Frame;

/// In order of strength: an instruction is the strongest of what its parts and its calling contexts are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Const,
    /// A pointer with a shadow.
    Dup,
    /// It computes or stores a float that has a derivative.
    Active,
}

fn role(analysis: &Analysis<'_>, site: Site<'_>) -> Role {
    let writes_floats = analysis.float_write(site).is_some();
    let takes_result =
        matches!(site.data.op, Op::Marker(marker) if marker.takes_result() && analysis.activity.is_active(site.arg(0)));
    if writes_floats || takes_result || site.results().any(|result| analysis.activity.is_active(result)) {
        Role::Active
    } else if site.results().any(|result| analysis.form(result) == Form::Shadow) {
        Role::Dup
    } else {
        Role::Const
    }
}

pub fn write(analysis: &Analysis<'_>, origins: &Origins<'_>, requested_at: &[Frame]) -> String {
    let mut roles = BTreeMap::new();
    for site in analysis.flow.instances.sites() {
        if let Some(origin) = site.data.origin {
            let known = roles.entry((&site.function.name, origin)).or_insert(Role::Const);
            *known = role(analysis, site).max(*known);
        }
    }
    let place = requested_at.first().map(|frame| format!(" at {frame}")).unwrap_or_default();
    let (mut text, mut current) = (format!("activity in the derivative{place}, after inlining:\n"), None);
    for ((function, origin), role) in roles {
        if current.replace(function) != Some(function) {
            text += &format!("  {}\n", readable(function));
        }
        let (instruction, role) = (origins.0[origin], ["const", "dup", "active"][role as usize]);
        let line =
            instruction.frames().first().filter(|it| it.line > 0).map(|it| format!("  ; {}:{}", it.file, it.line));
        text += &format!("    {role:6}  {}{}\n", instruction.text(), line.unwrap_or_default());
    }
    text
}
