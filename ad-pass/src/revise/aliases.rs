//! Has the cells of the argument that can change shadowed by their addresses.
//!
//! Each way to the argument has a shadow of its own. A `Cell` in it may be written by one way and read by another: two
//! `Rc`s, or the parameter and a capture.

use crate::analysis::Analysis;
use crate::analysis::instances::Site;
use crate::analysis::memory::Overlap;
use crate::ir::{Op, Origin, Type};
use crate::lift::Origins;
use crate::llvm::Emitter;
use crate::rules::known::UNBIND;
use crate::spelling::mark_pure;
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::LLVMStore;
use std::collections::BTreeMap;

/// What an access meets in the argument.
#[derive(Clone, Copy, Default)]
struct Meets {
    /// Floats that vary from the start, or pointers to them.
    parameters: bool,
    /// Something with a derivative that the loss has put there.
    changes: bool,
    /// The same, as far as the loss's writes to outside memory may have.
    aliases: bool,
}

fn meets(analysis: &Analysis<'_>, site: Site<'_>, operand: usize, moved: Option<Type>) -> Meets {
    let (flow, memory) = (&analysis.flow, &analysis.flow.memory);
    let size = moved.map_or_else(|| flow.size(site, 2), Type::bytes);
    let matters =
        |overlap: &Overlap<'_>| overlap.cell.holds.lanes.vary() || analysis.activity.has_shadow(&overlap.cell.holds);
    let mut meets = Meets::default();
    for overlap in memory.overlaps(&flow.facts[site.arg(operand)], size, u32::MAX).filter(matters) {
        let Some(grafted) = memory.objects[overlap.object].grafted else { continue };
        *(if overlap.cell.born <= grafted { &mut meets.parameters } else { &mut meets.changes }) = true;
    }
    meets.aliases =
        analysis.activity.is_shadowed(flow.outside) && moved.is_some_and(|ty| ty.is_float() || ty == Type::Ptr);
    meets
}

pub fn run<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>) -> bool {
    let flow = &analysis.flow;
    let mut accesses: BTreeMap<(Origin, usize), Meets> = BTreeMap::new();
    for site in flow.instances.sites() {
        let (pointers, moved) = match site.data.op {
            Op::Load(_) => (1, Some(site.function.ty(site.data.results[0]))),
            Op::Store(_) => (1, Some(site.function.ty(site.data.args[1]))),
            Op::Fill(_) => (1, None),
            Op::Copy { .. } => (2, None),
            _ => continue,
        };
        for operand in (0..pointers).filter(|&operand| flow.is_in_argument(site, site.arg(operand))) {
            let (Some(origin), found) = (site.data.origin, meets(analysis, site, operand, moved)) else { continue };
            let all = accesses.entry((origin, operand)).or_default();
            all.parameters |= found.parameters;
            all.changes |= found.changes;
            all.aliases |= found.aliases;
        }
    }
    // The write is refused then.
    if accesses.values().any(|meets| meets.parameters && meets.changes) {
        return false;
    }
    accesses.retain(|_, meets| !meets.parameters && (meets.changes || meets.aliases));
    let e = Emitter::new(module);
    for &(origin, operand) in accesses.keys() {
        let access = origins.0[origin];
        let position = if access.opcode() == Some(LLVMStore) { 1 } else { operand };
        e.move_before(access);
        let pointer = e.call_named(UNBIND, &[access.operand(position)], e.pointer_type(), None);
        pointer.callee().into_iter().for_each(mark_pure);
        access.set_operand(position, pointer);
    }
    !accesses.is_empty()
}
