//! Tells LLVM which accesses never overlap.

use crate::llvm::{Emitter, Value};
use zymase_core::ir::Access;

/// Kinds of memory that never overlap, which LLVM is told through alias scopes.
#[derive(Clone, Copy, PartialEq)]
pub enum Region {
    Primal,
    Shadow,
    Tape,
    Context,
}

impl Region {
    pub fn mark<'ctx>(self, e: &Emitter<'ctx>, access: Value<'ctx>) -> Value<'ctx> {
        const SCOPES: [&str; 3] = ["shadow", "tape", "context"];
        let position = self as usize;
        if let Some(own) = position.checked_sub(1) {
            e.add_scopes(access, "alias.scope", "zymase", &SCOPES[own..position]);
        }
        if position < SCOPES.len() {
            e.add_scopes(access, "noalias", "zymase", &SCOPES[position..]);
        }
        access
    }
}

pub fn mark_zone<'ctx>(e: &Emitter<'ctx>, access: Value<'ctx>, zone: Option<u8>) -> Value<'ctx> {
    const NAMES: [&str; Access::ZONES as usize] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];
    if let Some(own) = zone.map(|zone| NAMES[usize::from(zone)]) {
        e.add_scopes(access, "alias.scope", "zymase.zones", &[own]);
        e.add_scopes(
            access,
            "noalias",
            "zymase.zones",
            &NAMES.into_iter().filter(|&name| name != own).collect::<Vec<_>>(),
        );
    }
    access
}
