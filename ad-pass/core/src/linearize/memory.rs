//! Loads and stores.

use super::Linearizer;
use super::carriers::{Shadow, shadow_type};
use crate::analysis::Form;
use crate::analysis::accesses::{Content, Write};
use crate::analysis::instances::{Instances, Site};
use crate::analysis::memory::ANY_SIZE;
use crate::ir::mode::Direction;
use crate::ir::*;
use crate::linearize::linear::{Linear, NarrowRead};
use smallvec::smallvec;

fn alignment(site: Site<'_>) -> u32 {
    match site.data.op {
        Op::Load(access) | Op::Store(access) => access.align.min(16),
        _ => 1,
    }
}

impl Linearizer<'_, '_, '_> {
    /// The shadow of a small access, or the `stand_in` block where the pointer has none.
    pub(super) fn shadow_address(&mut self, pointer: Value, stand_in: Routine) -> Value {
        match self.shadows[pointer] {
            Some(Shadow { value, flag: None }) => {
                self.out.zones[value] = self.analysis.zone(self.node(pointer));
                value
            }
            _ => {
                let [shadow, flag] = self.shadow_and_flag(pointer);
                let stand_in = self.b().new_shadow(Op::Support(stand_in), &[]);
                self.b().select(flag, shadow, stand_in)
            }
        }
    }

    /// What stands in for a missing shadow that tangents are read from, or that adjoints are added to.
    fn stand_in_for_reading(&self) -> Routine {
        if self.shared.mode.is_forward() { Routine::Zeros } else { Routine::Scratch }
    }

    /// Where a keyed access finds the pointer's shadow bytes.
    pub(super) fn shadow_or_key(&mut self, pointer: Value) -> Value {
        let ([shadow, flag], key) = (self.shadow_and_flag(pointer), self.key(pointer));
        self.b().select(flag, shadow, key)
    }

    pub(super) fn key(&mut self, pointer: Value) -> Value {
        let table = self.shared.table;
        self.b().new_shadow(Op::Table { routine: Routine::Key, table, unit: 1 }, &[pointer])
    }

    /// An inner derivative may run many times in one context, and must not find the keys of its last run.
    pub(super) fn begin_keys(&mut self) {
        let (memory, activity) = (&self.analysis.flow.memory, &self.analysis.activity);
        if self.instance == Instances::ROOT
            && memory.objects.keys().any(|object| memory.is_keyed(object) && activity.is_shadowed(object))
        {
            let table = self.shared.table;
            self.b().effect(Op::Table { routine: Routine::Begin, table, unit: 1 }, &[]);
        }
    }

    pub(super) fn copy_keyed(&mut self, to: Value, from: Value, size: Value) {
        let access = Access { keyed: true, ..Access::shadow(1) };
        self.b().effect(Op::Copy { access, disjoint: false }, &[to, from, size]);
    }

    pub(super) fn clear_keyed(&mut self, place: Value, size: Value) {
        let zero = self.out.function.zero(Type::I8);
        self.b().effect(Op::Fill(Access { keyed: true, ..Access::shadow(1) }), &[place, zero, size]);
    }

    pub(super) fn load(&mut self, site: Site<'_>) {
        let (pointer, result) = (site.data.args[0], site.data.results[0]);
        // Between the two halves of a split derivative, the caller may change anything.
        let stable = matches!(site.data.op, Op::Load(access) if !access.ordered)
            && self.shared.mode.direction != Direction::Split
            && self.analysis.is_stable(site, 0);
        if let Op::Load(access) = &mut self.out.function.insts[site.inst].op {
            access.stable = stable;
        }
        self.keep(site.inst);
        match self.form(result) {
            Form::Constant => {}
            Form::Tangents(float, _) if !self.analysis.uses_handles(site.arg(0)) => {
                let start = self.shadow_address(pointer, self.stand_in_for_reading());
                for (index, out) in (0..).zip(self.define_tangents(result)) {
                    let address = self.b().offset_by(start, index * float.bytes());
                    self.note_sharing(address, pointer);
                    self.note_read(address, pointer, float, self.ty(result).bytes());
                    self.emit(Linear::Load { out, address, align: alignment(site).min(float.stride() as u32) });
                }
            }
            form => {
                let shadow = self.load_shadow_bytes(site, shadow_type(self.ty(result)), stable);
                if form == Form::Shadow {
                    self.set_shadow(result, shadow);
                } else {
                    self.tangents[result] = smallvec![self.read_handle(result, shadow, Some(site.inst))];
                }
            }
        }
        match self.analysis.flow.write_at(site) {
            Some(write) if self.is_active(result) => self.poison_exchanged(site, write),
            Some(write) if self.analysis.touch(site, write.to, write.size).pointers => {
                let nothing = self.out.function.zero(shadow_type(self.ty(result)));
                self.store_shadow_bytes(site, nothing, self.analysis.touch(site, write.to, write.size).keyed);
            }
            _ => {}
        }
    }

    /// Records that the floats whose shadow is at `address` lie within `size` bytes from `pointer`.
    pub(super) fn note_read(&mut self, address: Value, pointer: Value, float: Type, size: i64) {
        if float == Type::F32 {
            let size = if self.out.narrow_reads[address].is_some_and(|it| it.size != size) { ANY_SIZE } else { size };
            self.out.narrow_reads[address] = Some(NarrowRead { pointer: self.node(pointer), size });
        }
    }

    /// What an atomic operation leaves in place of a float is no float that we know.
    fn poison_exchanged(&mut self, site: Site<'_>, write: Write) {
        let old = self.shadow_for(site.data.results[0], false);
        let mut b = self.b();
        let was_active = b.is_nonzero(old);
        let poison = b.cast(Cast::SignExtend, was_active, b.ty(old).as_int());
        self.store_shadow_bytes(site, poison, self.analysis.touch(site, write.to, write.size).keyed);
    }

    fn load_shadow_bytes(&mut self, site: Site<'_>, ty: Type, stable: bool) -> Value {
        let pointer = site.data.args[0];
        if self.analysis.touch(site, site.arg(0), ty.bytes()).keyed {
            let (place, [buffer, size]) = (self.shadow_or_key(pointer), self.buffer_for(ty));
            self.copy_keyed(buffer, place, size);
            return self.b().load_shadow(buffer, ty, alignment(site));
        }
        let address = self.shadow_address(pointer, Routine::Zeros);
        self.b().value(Op::Load(Access { stable, ..Access::shadow(alignment(site)) }), &[address], ty)
    }

    fn store_shadow_bytes(&mut self, site: Site<'_>, bytes: Value, keyed: bool) {
        let pointer = site.data.args[0];
        if keyed {
            let (place, [buffer, size]) = (self.shadow_or_key(pointer), self.buffer_for(self.ty(bytes)));
            self.b().store_shadow(buffer, bytes, alignment(site));
            self.copy_keyed(place, buffer, size);
        } else {
            let address = self.shadow_address(pointer, Routine::Scratch);
            self.b().store_shadow(address, bytes, alignment(site));
        }
    }

    /// A stack slot and its size.
    pub(super) fn buffer_for(&mut self, ty: Type) -> [Value; 2] {
        let mut b = self.b();
        [b.new_shadow(Op::Stack { size: ty.bytes(), align: 16 }, &[]), b.size(ty.bytes())]
    }

    pub(super) fn write(&mut self, site: Site<'_>, write: Write) {
        let touch = self.analysis.touch(site, write.to, write.size);
        if self.shared.mirrors_integer(site) {
            return self.store_shadow_bytes(site, site.data.args[1], false);
        }
        if self.analysis.takes_seed_first(site) {
            return self.seed_stored(site);
        }
        if self.analysis.untyped.overwriting.contains(&site.place()) && !touch.pointers {
            self.clear_untyped(site, write);
        }
        if !touch.floats && !touch.pointers {
            return;
        }
        let handles = touch.floats && self.analysis.uses_handles(write.to);
        let Content::Value(_) = write.content else { return self.write_range(site, write, touch, handles) };
        let (pointer, value) = (site.data.args[0], site.data.args[1]);
        if handles || touch.pointers {
            let bytes = self.shadow_for(value, handles);
            self.store_shadow_bytes(site, bytes, touch.keyed);
        }
        if touch.floats && !handles {
            let start = self.shadow_address(pointer, Routine::Scratch);
            let tangents = self.tangents[value].clone();
            // In forward mode the bytes just stored have overwritten the tangents already.
            if tangents.is_empty() && !(touch.pointers && self.shared.mode.is_forward()) {
                let size = self.b().size(write.size);
                self.emit_kill(start, size);
            }
            // The stand-in holds stray adjoints.
            let flag = self.shadows[pointer].and_then(|shadow| shadow.flag).filter(|_| !self.shared.mode.is_forward());
            for (index, input) in (0..).zip(tangents) {
                let float = self.out.tangents[input].ty;
                let input = flag.map_or(input, |flag| self.sum(float, smallvec![(input, Slope::When(flag, true))]));
                let width = float.stride();
                let address = self.b().offset_by(start, index * width);
                self.emit(Linear::Store { address, input, align: alignment(site).min(width as u32) });
            }
        }
    }

    /// Overwriting floats with constants zeroes their tangents, and so their adjoints.
    pub(super) fn emit_kill(&mut self, shadow: Value, size: Value) {
        let zero = self.out.function.zero(Type::I8);
        self.emit(Linear::Range { op: Op::Fill(Access::shadow(1)), args: smallvec![shadow, zero, size] });
    }
}
