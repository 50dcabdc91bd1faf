//! A batch in which each direction has shadows of its own, as C callers give them. Everything is repeated.

use super::Widener;
use super::spread::only_inspects;
use crate::ir::*;

/// Keeps the keys of different directions far from each other, at this level and at any above it.
const KEY_DISTANCE: i64 = 0x0002_9E37_79B9_7000;

impl Widener<'_> {
    pub(super) fn apart(&mut self, inst: Inst, data: &InstData) {
        match data.op {
            _ if only_inspects(data) => self.keep(inst),
            Op::Load(_) if data.makes_shadow => self.repeat_along(inst, data, Type::Ptr.bytes()),
            Op::Table { routine, table, mut unit } => {
                let step = if routine == Routine::Slot { unit.into() } else { KEY_DISTANCE };
                if routine == Routine::Slot {
                    unit *= u32::from(self.mode.width);
                }
                self.function.insts[inst].op = Op::Table { routine, table, unit };
                self.keep(inst);
                let (first, width) = (data.results[0], i64::from(self.mode.width));
                self.parts[first] = (0..width).map(|lane| self.b().offset_by(first, lane * step)).collect();
            }
            _ => self.repeat_on_parts(inst, data),
        }
    }
}
