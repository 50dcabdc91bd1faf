//! Has the cells of the argument that can change shadowed by their addresses.
//!
//! Each way to the argument has a shadow of its own. A `Cell` in it may be written by one way and read by another: two
//! `Rc`s, or the parameter and a capture. A read that may meet both such a cell and the argument's own floats takes
//! the shadow of its way, and then what the address has.

use crate::lift::Origins;
use crate::llvm::{self, Emitter, Layout, Value};
use crate::spelling::mark_pure;
use crate::spelling::marks::{Flag, Signal};
use inkwell::module::Module;
use llvm_sys::LLVMOpcode::{LLVMLoad, LLVMStore};
use std::collections::BTreeMap;
use zymase_core::analysis::Analysis;
use zymase_core::analysis::fact::Target;
use zymase_core::analysis::instances::Site;
use zymase_core::analysis::memory::{Cell, Overlap};
use zymase_core::ir::{Op, Origin, Type};

/// How far an access is searched for bytes that are not parameters. Arrays of structs repeat before that.
const MOST_SEARCHED: i64 = 256;

/// What an access meets in the argument.
#[derive(Clone, Copy, Default)]
struct Meets {
    /// Floats that vary from the start, or pointers to them.
    parameters: bool,
    /// Something with a derivative that the loss has put there.
    changes: bool,
    /// The same, as far as the loss's writes to outside memory may have.
    aliases: bool,
    /// It writes, or it is atomic.
    cannot_be_overlaid: bool,
}

fn meets(analysis: &Analysis<'_>, site: Site<'_>, operand: usize, moved: Option<Type>) -> Meets {
    let (memory, pointer) = (&analysis.flow.memory, &analysis.flow.facts[site.arg(operand)]);
    let size = moved.map_or_else(|| analysis.flow.size(site, 2), Type::bytes);
    let matters = |cell: &Cell| cell.holds.variation.vary() || analysis.activity.has_shadow(&cell.holds);
    let (mut meets, mut meets_pointers) = (Meets::default(), false);
    for Overlap { object, cell, .. } in memory.overlaps(pointer, size, u32::MAX).filter(|it| matters(it.cell)) {
        let Some(grafted) = memory.objects[object].grafted else { continue };
        *(if cell.born <= grafted { &mut meets.parameters } else { &mut meets.changes }) = true;
        meets_pointers |= !cell.holds.targets.is_empty();
    }
    let has_gap = |target: &Target| {
        let data = &memory.objects[target.object];
        let covers = |cell: &Cell, byte: i64| matters(cell) && cell.at.within(byte + 1 - cell.size, byte).is_some();
        let first = target.at.min().unwrap_or(0);
        let starts = target.at.within(first, first + MOST_SEARCHED).and_then(|it| it.members(MOST_SEARCHED + 1));
        let mut bytes =
            starts.into_iter().flatten().flat_map(|start| (start..start + size.min(MOST_SEARCHED)).step_by(4));
        data.grafted.is_some() && bytes.any(|byte| !data.cells.iter().any(|cell| covers(cell, byte)))
    };
    meets.aliases = memory.varies(analysis.flow.outside, site.tick)
        && moved.is_none_or(|ty| ty.is_float() || ty == Type::Ptr)
        && !meets_pointers
        && pointer.targets.iter().any(has_gap);
    meets
}

pub fn run<'ctx>(module: &Module<'ctx>, analysis: &Analysis<'_>, origins: &Origins<'ctx>) -> bool {
    let flow = &analysis.flow;
    let mut accesses: BTreeMap<(Origin, usize), Meets> = BTreeMap::new();
    for site in flow.instances.sites() {
        let (pointers, read, moved) = match site.data.op {
            Op::Load(access) => (1, (!access.ordered).then_some(0), Some(site.function.ty(site.data.results[0]))),
            Op::Store(_) => (1, None, Some(site.function.ty(site.data.args[1]))),
            Op::Fill(_) => (1, None, None),
            Op::Copy { .. } => (2, Some(1), None),
            _ => continue,
        };
        for operand in (0..pointers).filter(|&operand| flow.is_in_argument(site, site.arg(operand))) {
            let (Some(origin), found) = (site.data.origin, meets(analysis, site, operand, moved)) else { continue };
            let all = accesses.entry((origin, operand)).or_default();
            all.parameters |= found.parameters;
            all.changes |= found.changes;
            all.aliases |= found.aliases;
            all.cannot_be_overlaid |= read != Some(operand);
        }
    }
    // The write is refused then.
    if accesses.values().any(|meets| meets.parameters && meets.changes && meets.cannot_be_overlaid) {
        return false;
    }
    accesses.retain(|&(origin, _), meets| {
        let access = origins.0[origin];
        let is_overlaid = access.callee().is_some() && Flag::Overlaid.is_on(access);
        (meets.changes || meets.aliases) && !(meets.parameters && (meets.cannot_be_overlaid || is_overlaid))
    });
    let e = Emitter::new(module);
    for (&(origin, operand), meets) in &accesses {
        let access = origins.0[origin];
        e.move_before(access);
        if meets.parameters {
            overlay(module, &e, access);
        } else {
            let position = if access.opcode() == Some(LLVMStore) { 1 } else { operand };
            access.set_operand(position, unbind(&e, access.operand(position)));
        }
    }
    !accesses.is_empty()
}

fn unbind<'ctx>(e: &Emitter<'ctx>, pointer: Value<'ctx>) -> Value<'ctx> {
    let unbound = e.call_named(Signal::Unbind.name(), &[pointer], e.pointer_type(), None);
    unbound.callee().into_iter().for_each(mark_pure);
    unbound
}

/// A load becomes a copy to a local first.
fn overlay<'ctx>(module: &Module<'ctx>, e: &Emitter<'ctx>, read: Value<'ctx>) {
    let copy = if read.opcode() == Some(LLVMLoad) {
        let (local, size) = (e.alloca(read.ty(), read.alignment()), Layout::of(module).size(read.ty()));
        let copy = e.copy(local, read.operand(0), e.int(64, size as u128), 1, llvm::Overlap::Never);
        read.set_operand(0, local);
        copy
    } else {
        e.copy(read.operand(0), read.operand(1), read.operand(2), 1, llvm::Overlap::Possible)
    };
    Flag::Overlaid.set(copy);
    e.call_named(
        Signal::Overlay.name(),
        &[copy.operand(0), unbind(e, copy.operand(1)), copy.operand(2)],
        e.result_type(&[]),
        None,
    );
    if read.opcode() != Some(LLVMLoad) {
        read.erase();
    }
}
