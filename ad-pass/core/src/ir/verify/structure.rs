//! Checks that definitions dominate uses, and that edges and returns have the right types.

use crate::ir::dominators::Dominators;
use crate::ir::*;
use cranelift_entity::SecondaryMap;

pub fn structure(function: &Function) -> Result<(), String> {
    let order = function.reachable();
    let mut preds = SecondaryMap::<Block, Vec<Block>>::new();
    for &block in &order {
        function.all_edges(block).for_each(|edge| preds[edge.to].push(block));
    }
    let dominators = Dominators::new(&order, &preds);
    let mut defined = SecondaryMap::<Value, bool>::new();
    for &block in &order {
        let data = &function.blocks[block];
        let uses = |values: &[Value], defined: &SecondaryMap<Value, bool>| {
            let is_visible = |&value: &Value| {
                function.def_block(value).is_none_or(|def| defined[value] && dominators.dominates(def, block))
            };
            match values.iter().find(|value| !is_visible(value)) {
                Some(value) => Err(format!("{value} is used in {block} of {} before it is defined", function.name)),
                None => Ok(()),
            }
        };
        let types = |values: &[Value]| values.iter().map(|&value| function.ty(value)).collect::<Vec<_>>();
        data.params.iter().for_each(|&param| defined[param] = true);
        for &inst in &data.insts {
            uses(&function.insts[inst].args, &defined)?;
            function.insts[inst].results.iter().for_each(|&result| defined[result] = true);
        }
        uses(&data.exit.args, &defined)?;
        for edge in function.all_edges(block) {
            uses(&edge.args, &defined)?;
            if types(&edge.args) != types(&function.blocks[edge.to].params) {
                return Err(format!(
                    "the edge from {block} to {} of {} has the wrong arguments",
                    edge.to, function.name
                ));
            }
        }
        if data.exit.kind == ExitKind::Return && types(&data.exit.args) != function.results {
            return Err(format!("{block} of {} returns the wrong types", function.name));
        }
    }
    Ok(())
}
