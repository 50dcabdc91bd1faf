//! Keeps the vectors that have been gathered from the rows of a group's samples, since inner loops and the reverse sweep
//! read those again. Nothing in the loop writes to them, so the first lane's address tells what a vector holds.

use super::Widener;
use crate::finish::lanes::shapes::{Shape, Stride};
use crate::ir::induction::start_of_walk;
use crate::ir::*;

/// The longest row that fits.
const SLOTS: i64 = 128;
const MOST_CACHES: usize = 4;
const OWN: Access = Access { space: Space::Tape, ..Access::primal(8) };

/// On the stack. A slot's tag is its address with the top bit set, or zero.
#[derive(Clone, Copy)]
pub struct Cache {
    tags: Value,
    vectors: Value,
}

impl Widener<'_> {
    fn cache_for(&self, inst: Inst) -> Option<(Stride, Type, Value)> {
        let (body, data) = (self.body, &self.old.insts[inst]);
        let (Op::Load(_), Shape::Strided(stride)) = (data.op, self.shape(*data.args.first()?)) else { return None };
        let ty = self.old.ty(data.results[0]);
        let is_dense = stride == Stride { constant: ty.bytes(), factor: None };
        let is_wanted =
            body.cfg.depth(data.block) > 1 && ty.is_float() && !is_dense && !body.memory.private.contains(&inst);
        // Two arrays would push each other out.
        let array = start_of_walk(self.old, &body.cfg, data.args[0], body.of).unwrap_or(self.old.params()[0]);
        is_wanted.then_some((stride, ty, array))
    }

    pub(super) fn make_row_caches(&mut self) {
        for (inst, _) in self.body.insts() {
            let Some(key) =
                self.cache_for(inst).filter(|key| !self.rows.contains_key(key) && self.rows.len() < MOST_CACHES)
            else {
                continue;
            };
            let (bytes, mut b) = (self.wide(key.1).bytes(), self.b());
            let [tags, vectors] =
                [8, bytes].map(|size| b.value(Op::Stack { size: SLOTS * size, align: 64 }, &[], Type::Ptr));
            let args = [tags, b.function.zero(Type::I8), b.size(8 * SLOTS)];
            b.effect(Op::Fill(OWN), &args);
            self.rows.insert(key, Cache { tags, vectors });
        }
    }

    pub(super) fn load_from_rows(&mut self, inst: Inst, access: Access) -> Option<Value> {
        let key = self.cache_for(inst)?;
        let (Cache { tags, vectors }, ty, wide) = (*self.rows.get(&key)?, key.1, self.wide(key.1));
        let (pointer, [miss, hit]) =
            (self.first(self.old.insts[inst].args[0]), [(); 2].map(|()| self.function.new_block()));
        let mut b = self.b();
        let address = b.as_int(pointer);
        let number = b.with_constant(IntOp::UDiv, address, ty.bytes().into());
        let slot = b.with_constant(IntOp::And, number, (SLOTS - 1).into());
        let (tag_at, vector_at) = (b.offset(tags, slot, 8), b.offset(vectors, slot, wide.bytes()));
        let (mut tag, found) =
            (b.with_constant(IntOp::Or, address, 1 << 63), b.value(Op::Load(OWN), &[tag_at], Type::I64));
        let is_there = b.compare(Comparison::Eq, found, tag);
        self.function.blocks[std::mem::replace(&mut self.block, miss)].exit =
            Exit::branch(is_there, Edge::to(hit), Edge::to(miss));

        let vector = self.load_each(inst, access, ty);
        if let Some(mask) = self.mask {
            let idle = self.not(mask);
            let is_partial = self.any(idle);
            let is_whole = self.not(is_partial);
            tag = self.b().value_or_zero(is_whole, tag);
        }
        [[tag_at, tag], [vector_at, vector]].iter().for_each(|args| _ = self.b().effect(Op::Store(OWN), args));
        self.go_to(hit, Vec::new());
        Some(self.b().value(Op::Load(OWN), &[vector_at], wide))
    }
}
