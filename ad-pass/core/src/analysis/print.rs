//! The program as text, with what the analysis has found of each value.

use super::instances::{Instance, Node};
use super::{Analysis, Form};
use crate::ir::text::Printer;
use crate::ir::{Block, Generated, Value};

impl Analysis<'_> {
    /// A function is printed once for each of its instances.
    pub fn print(&self, printer: &Printer<'_>) -> String {
        let (instances, none) = (&self.flow.instances, Generated::default());
        let print = |instance: Instance| {
            let (data, function) = (&instances.all[instance], instances.function(instance));
            let comments = |block: Block, place: usize| {
                let own = &function.blocks[block];
                let defined =
                    place.checked_sub(1).map_or(&own.params[..], |last| &function.insts[own.insts[last]].results);
                let comment =
                    |&value: &Value| Some(format!("%{value} {}", self.describe(instances.node(instance, value))?));
                defined.iter().filter_map(comment).collect()
            };
            let caller = data.caller.map(|(caller, _)| format!(", called from {caller}")).unwrap_or_default();
            let heading = format!("; {instance}{caller}\nfn {}", printer.input_name(data.function));
            printer.of(function, &none).whole(&heading, comments)
        };
        instances.all.keys().map(print).collect()
    }

    /// Nothing is said of a constant.
    fn describe(&self, node: Node) -> Option<String> {
        match self.form(node) {
            Form::Constant => None,
            Form::Tangents(_, 1) => Some("is active".to_owned()),
            Form::Tangents(float, count) => Some(format!("is active, as {count} of {float}")),
            Form::Shadow if self.activity.is_active(node) => Some("is active, by handles".to_owned()),
            Form::Shadow if self.uses_handles(node) => Some("has a shadow of handles".to_owned()),
            Form::Shadow => Some("has a shadow".to_owned()),
        }
    }
}
