//! Keeps long sums in `f32` shadows accurate, by moving them into `f64` every few hundred terms
//! (`support/host/long_sums/spills.rs`).
//!
//! Counting each float's terms would cost as much as adding them. So an addition is followed by a spill at random,
//! which no pattern of indices can keep missing. The choices are the same on every run.
//!
//! ```text
//! shadow[i] += amount        =>  shadow[i] += amount; if rarely() { spill(shadow[i]) }
//! for j { shadow[j] += .. }  =>  for j { shadow[j] += .. }; if rarely() { spill(shadow[..]) }
//! ```

mod walks;

use crate::ir::cfg::Cfg;
use crate::ir::mode::Mode;
use crate::ir::*;
use crate::options::Planning;

/// Knuth's linear congruential generator.
const MULTIPLIER: i128 = 6_364_136_223_846_793_005;
const INCREMENT: i128 = 1_442_695_040_888_963_407;
const CLOCK: Access = Access { space: Space::Any, ..Access::primal(8) };

pub fn has_long_sums(function: &Function) -> bool {
    function.insts.values().any(|data| matches!(data.op, Op::LongSum(_)))
}

/// Replaces each [`LongSum`]. A batch has been widened already.
pub fn expand(generated: &mut Generated, mode: Mode, planning: Planning) {
    let width = if mode.apart { 1 } else { mode.width.into() };
    for function in generated.functions.values_mut().filter(|function| has_long_sums(function)) {
        Expander { function, width, is_eager: planning == Planning::Eager, clock: None, exits: Vec::new() }.run();
    }
}

/// Floats to spill, as `Routine::Spill` takes them.
struct Spill {
    key: SpillKey,
    shape: [Value; 5],
    /// How many floats lie side by side at each place.
    width: i64,
    may_be_shared: bool,
}

struct Expander<'f> {
    function: &'f mut Function,
    /// How many floats lie side by side in a shadow for each float of the program.
    width: i64,
    is_eager: bool,
    /// The stack slot of the generator's state.
    clock: Option<Value>,
    /// Blocks that were put on the way out of a loop, and what they may spill.
    exits: Vec<(Block, Vec<Spill>)>,
}

impl Expander<'_> {
    fn run(mut self) {
        let (cfg, blocks) = (Cfg::new(self.function), self.function.reachable());
        self.expand_walks(&cfg);
        for (block, spills) in std::mem::take(&mut self.exits) {
            self.spill_rarely(block, spills);
        }
        for block in blocks {
            let mut spills = Vec::new();
            for inst in std::mem::take(&mut self.function.blocks[block].insts) {
                self.expand_in_place(block, inst, &mut spills);
            }
            self.spill_rarely(block, spills);
        }
        if let Some(clock) = self.clock {
            let entry = self.function.entry;
            let (rest, mut b) = (std::mem::take(&mut self.function.blocks[entry].insts), self.function.at(entry));
            let Def::Result(slot) = b.function.values[clock].def else { unreachable!("it is a stack slot") };
            b.function.blocks[entry].insts.push(slot);
            let start = b.support(Routine::SpillClock, &[], Type::I64);
            b.effect(Op::Store(CLOCK), &[clock, start]);
            b.function.blocks[entry].insts.extend(rest);
        }
    }

    fn expand_in_place(&mut self, block: Block, inst: Inst, spills: &mut Vec<Spill>) {
        let Op::LongSum(step) = self.function.insts[inst].op else {
            return self.function.blocks[block].insts.push(inst);
        };
        let (args, mut b) = (self.function.insts[inst].args.clone(), self.function.at(block));
        match step {
            LongSum::Add { access, key, .. } => {
                let [zero, one] = [0, 1].map(|number| b.size(number));
                let (shape, width) = ([args[0], one, zero, one, zero], b.ty(args[1]).lane_count().into());
                spills.push(Spill { key, shape, width, may_be_shared: false });
                b.add_to_shadow(access, args[0], args[1]);
            }
            LongSum::Added { key, must_spill, may_be_shared } => {
                let [step, line] = [args[2], args[4]].map(|it| b.with_constant(IntOp::Mul, it, self.width.into()));
                let shape = [args[0], args[1], step, args[3], line];
                let spill = Spill { key, shape, width: self.width, may_be_shared };
                if must_spill { self.spill(block, &spill) } else { spills.push(spill) }
            }
            LongSum::Take { .. } => {
                let size = b.with_constant(IntOp::Mul, args[1], self.width.into());
                b.effect(Op::Support(Routine::PutBackRange), &[args[0], size]);
            }
        }
    }

    fn spill(&mut self, block: Block, spill: &Spill) {
        let mut b = self.function.at(block);
        let args = [&[b.size(spill.key.number()), b.size(spill.width)][..], &spill.shape].concat();
        b.effect(Op::Support(if spill.may_be_shared { Routine::SpillIfOwn } else { Routine::Spill }), &args);
    }

    /// Splits the block before its exit.
    fn spill_rarely(&mut self, block: Block, spills: Vec<Spill>) {
        if spills.is_empty() || self.is_eager {
            return spills.iter().for_each(|spill| self.spill(block, spill));
        }
        let (is_due, [rare, rest]) = (self.tick(block), [(); 2].map(|()| self.function.new_block()));
        spills.iter().for_each(|spill| self.spill(rare, spill));
        let (blocks, choice) = (&mut self.function.blocks, Exit::branch(is_due, Edge::to(rare), Edge::to(rest)));
        blocks[rest].exit = std::mem::replace(&mut blocks[block].exit, choice);
        blocks[rest].hint = blocks[block].hint.take();
        blocks[rare].exit = Exit::jump(rest, Vec::new());
    }

    /// True once in [`TERMS_PER_SPILL`] times.
    fn tick(&mut self, block: Block) -> Value {
        let (state, mut b) = (self.random_bits(block), self.function.at(block));
        let limit = b.int(Type::I64, (u64::MAX / TERMS_PER_SPILL).into());
        b.compare(Comparison::ULt, state, limit)
    }

    /// The high ones are the best.
    fn random_bits(&mut self, block: Block) -> Value {
        let function = &mut *self.function;
        let clock = *self.clock.get_or_insert_with(|| {
            let slot = function.new_inst(function.entry, Op::Stack { size: 8, align: 8 }, &[]);
            function.add_result(slot, Type::Ptr)
        });
        let mut b = function.at(block);
        let state = b.value(Op::Load(CLOCK), &[clock], Type::I64);
        let state = b.with_constant(IntOp::Mul, state, MULTIPLIER);
        let state = b.with_constant(IntOp::Add, state, INCREMENT);
        b.effect(Op::Store(CLOCK), &[clock, state]);
        state
    }
}
