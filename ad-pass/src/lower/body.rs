//! One function's blocks and values.

use super::tape::Tape;
use super::{Lowerer, processors};
use crate::llvm::{self, BasicBlock, Shape, Ty};
use crate::spelling::scalars;
use crate::spelling::scalars::llvm_type;
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use zymase_core::ir::cfg::Cfg;
use zymase_core::ir::*;

pub(super) struct Body<'l, 'a, 'ctx> {
    pub lowerer: &'l mut Lowerer<'a, 'ctx>,
    pub source: &'a Function,
    pub function: llvm::Value<'ctx>,
    blocks: SecondaryMap<Block, Option<BasicBlock<'ctx>>>,
    pub values: SecondaryMap<Value, Option<llvm::Value<'ctx>>>,
    pub tapes: Vec<Tape<'ctx>>,
    /// The stack slots of the channels that need no tape.
    pub locals: FxHashMap<Channel, Vec<llvm::Value<'ctx>>>,
    /// The blocks in which elementary functions are written out, so that LLVM can vectorise them.
    pub inlining: FxHashSet<Block>,
    /// It is tiny and has no loops, so LLVM is to merge none of its stores to shadows.
    pub stays_scalar: bool,
}

pub(super) fn lower_body<'a, 'ctx>(lowerer: &mut Lowerer<'a, 'ctx>, source: &'a Function, function: llvm::Value<'ctx>) {
    let (blocks, values, tapes, locals) = Default::default();
    let inlining = if processors::is_wide(function) { blocks_of_small_loops(source) } else { FxHashSet::default() };
    let stays_scalar = lowerer.is_tiny && Cfg::new(source).loops.is_empty();
    let mut body = Body { lowerer, source, function, blocks, values, tapes, locals, inlining, stays_scalar };
    let order = source.reachable();
    let start = body.declare(&order);
    for &block in &order {
        body.lowerer.e.move_to(if block == source.entry { start } else { body.block(block) });
        source.blocks[block].insts.iter().for_each(|&inst| body.instruction(&source.insts[inst]));
        let exit = body.exit(&source.blocks[block].exit);
        if source.blocks[block].is_predictable {
            body.lowerer.e.mark_likely(exit);
        }
        match source.blocks[block].hint.filter(|_| !body.lowerer.symbolic) {
            Some(LoopHint::NoVectors) => body.lowerer.e.set_loop_property(exit, "llvm.loop.isvectorized"),
            Some(LoopHint::OneVector) => body.lowerer.e.set_loop_property(exit, "llvm.loop.interleave.count"),
            None => {}
        }
    }
}

/// Those of the innermost loops that have a few elementary functions.
fn blocks_of_small_loops(function: &Function) -> FxHashSet<Block> {
    const MOST_CALLS: usize = 12;
    let is_elementary = |data: &InstData| matches!(data.op, Op::Math(math, _) if math.is_elementary());
    if !function.insts.values().any(is_elementary) {
        return FxHashSet::default();
    }
    let cfg = Cfg::new(function);
    let is_small = |&of: &_| {
        cfg.is_innermost(of)
            && cfg.insts_in(function, of).filter(|&inst| is_elementary(&function.insts[inst])).count() <= MOST_CALLS
    };
    cfg.loops.keys().filter(is_small).flat_map(|of| cfg.loops[of].blocks.clone()).collect()
}

impl<'ctx> Body<'_, '_, 'ctx> {
    /// Makes the blocks with their phis, and the locals. Returns the first block.
    fn declare(&mut self, order: &[Block]) -> BasicBlock<'ctx> {
        let (e, source, params) = (&self.lowerer.e, self.source, self.function.params());
        let start = e.add_block(self.function);
        e.move_to(start);
        source.params().iter().rev().zip(params.iter().rev()).for_each(|(&param, &value)| {
            self.values[param] = Some(scalars::reinterpret(e, value, llvm_type(e, source.ty(param))))
        });
        for data in order.iter().flat_map(|&block| &source.blocks[block].insts).map(|&inst| &source.insts[inst]) {
            match data.op {
                Op::Stack { size, align } => {
                    self.values[data.results[0]] = Some(e.alloca(e.bytes_type(size as u64), align))
                }
                Op::Push { channel, .. } | Op::Pop(channel) if channel.tape == Channel::IN_FRAME => {
                    let slots =
                        data.args.iter().chain(&data.results).map(|&value| e.alloca(llvm_type(e, source.ty(value)), 8));
                    self.locals.entry(channel).or_insert_with(|| slots.collect());
                }
                Op::Push { channel: Channel { tape, .. }, .. }
                | Op::Pop(Channel { tape, .. })
                | Op::Reserve { tape }
                | Op::PushBytes(Channel { tape, .. })
                | Op::Claim(Channel { tape, .. })
                | Op::PopBytes(Channel { tape, .. })
                    if !self.lowerer.symbolic && self.tapes.iter().all(|known| known.number != tape) =>
                {
                    let on_gpu = self.lowerer.storage.and_then(|storage| storage.tapes.get(&tape).copied());
                    self.tapes.push(Tape::new(e, params[0], tape, on_gpu, self.lowerer.is_light));
                }
                _ => {}
            }
        }
        for &block in &order[1..] {
            e.move_to(*self.blocks[block].insert(e.add_block(self.function)));
            source.blocks[block]
                .params
                .iter()
                .for_each(|&param| self.values[param] = Some(e.phi(llvm_type(e, source.ty(param)))));
        }
        start
    }

    fn block(&self, block: Block) -> BasicBlock<'ctx> {
        self.blocks[block].expect("the block is reachable")
    }

    fn value(&mut self, value: Value) -> llvm::Value<'ctx> {
        if let (None, Def::Constant(constant)) = (self.values[value], self.source.values[value].def) {
            self.values[value] = Some(self.lowerer.constant(constant, self.source.ty(value)));
        }
        self.values[value].expect("definitions come first")
    }

    pub fn all(&mut self, values: &[Value]) -> Vec<llvm::Value<'ctx>> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.source.ty(value)).collect()
    }

    pub fn tape(&self, number: u32) -> &Tape<'ctx> {
        self.tapes.iter().find(|tape| tape.number == number).expect("it was declared")
    }

    /// Tells the target's phis about an edge that is about to leave the current block.
    pub fn take_edge(&mut self, edge: &Edge) -> BasicBlock<'ctx> {
        for (&arg, &param) in edge.args.iter().zip(&self.source.blocks[edge.to].params) {
            let (phi, arg) = (self.value(param), self.value(arg));
            self.lowerer.e.add_incoming(phi, arg, self.lowerer.e.current_block());
        }
        self.block(edge.to)
    }

    fn exit(&mut self, exit: &Exit) -> llvm::Value<'ctx> {
        let args = self.all(&exit.args);
        let targets: Vec<_> = exit.edges.iter().map(|edge| self.take_edge(edge)).collect();
        let e = &self.lowerer.e;
        let packed = || self.pack(self.lowerer.result_type(&self.types(&exit.args)), &mut args.iter().copied());
        match &exit.kind {
            ExitKind::Jump => e.jump(targets[0]),
            ExitKind::Branch => e.branch(args[0], targets[0], targets[1]),
            ExitKind::Switch(cases) => {
                let cases: Vec<_> = cases
                    .iter()
                    .map(|&case| e.int(self.source.ty(exit.args[0]).bits(), case))
                    .zip(targets.iter().copied())
                    .collect();
                e.switch(args[0], &cases, targets[cases.len()])
            }
            ExitKind::Return => {
                self.tapes.iter().for_each(|tape| tape.publish(e));
                e.ret((!args.is_empty()).then(packed))
            }
            ExitKind::Resume => e.resume(packed()),
            ExitKind::Unreachable => e.unreachable(),
        }
    }

    /// Builds a value of an LLVM type from our scalars.
    pub fn pack(&self, ty: Ty<'ctx>, scalars: &mut dyn Iterator<Item = llvm::Value<'ctx>>) -> llvm::Value<'ctx> {
        let e = &self.lowerer.e;
        match ty.members() {
            Some(members) => members
                .into_iter()
                .enumerate()
                .fold(e.undefined(ty), |whole, (index, member)| e.insert(whole, index, self.pack(member, scalars))),
            None => scalars::reinterpret(e, scalars.next().expect("there is a scalar for each leaf"), ty),
        }
    }

    pub fn unpack(&self, value: llvm::Value<'ctx>, scalars: &mut Vec<llvm::Value<'ctx>>) {
        let e = &self.lowerer.e;
        match (value.ty().shape(), value.ty().members()) {
            (_, Some(members)) => (0..members.len()).for_each(|index| self.unpack(e.extract(value, index), scalars)),
            (Shape::Nothing, _) => {}
            (Shape::Vector(_) | Shape::Other, _) => {
                scalars.push(scalars::reinterpret(e, value, e.int_type(self.lowerer.layout.bits(value.ty()))))
            }
            _ => scalars.push(value),
        }
    }
}
