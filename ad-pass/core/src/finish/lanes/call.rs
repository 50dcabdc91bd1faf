//! Puts the call of a loop's version in lanes before the loop.

use super::MOST_BYTES;
use super::outline::Input;
use super::roots::{Root, Roots};
use crate::ir::cfg::LoopShape;
use crate::ir::*;
use rustc_hash::FxHashMap;

pub struct Call {
    pub callee: FuncId,
    pub shape: LoopShape,
    pub inputs: Vec<Input>,
    /// The variables of the loop that it returns.
    pub carried: Vec<usize>,
    pub width: u8,
}

impl Call {
    pub fn insert(self, generated: &mut Generated, id: FuncId, roots: &Roots) {
        let mut channels = FxHashMap::default();
        for &input in &self.inputs {
            if let Input::Size(made) = input {
                channels.entry(made).or_insert_with(|| {
                    let channel = generated.channel(Channel::IN_FRAME);
                    track(&mut generated.functions[id], made, channel, roots);
                    channel
                });
            }
        }
        let (function, LoopShape { preheader, header, .. }) = (&mut generated.functions[id], self.shape);
        function.in_lanes.push(header);
        let [test, call, join] = [(); 3].map(|()| function.new_block());
        let mut variables = std::mem::replace(function.edge_mut(preheader, header), Edge::to(test)).args;

        let mut b = function.at(test);
        let is_able = b.support(Routine::HasWideVectors, &[], Type::I64);
        let (mut conditions, mut args) = (vec![b.is_nonzero(is_able)], Vec::new());
        let block = |b: &mut Builder<'_>, made: Inst| {
            let pop = b.inst(Op::Pop(channels[&made]), &[], &[Type::Ptr, Type::I64]);
            [0, 1].map(|index| b.function.insts[pop].results[index])
        };
        for &input in &self.inputs {
            args.push(match input {
                Input::Value(value) => value,
                Input::Variable(at) => variables[at],
                Input::Size(made) => block(&mut b, made)[1],
                Input::Start { made, pointer } => {
                    let [start, size] = block(&mut b, made);
                    let [from, to] = [start, pointer].map(|address| b.as_int(address));
                    let (distance, most) =
                        (b.arithmetic(IntOp::Sub, to, from), b.size(MOST_BYTES / i64::from(self.width)));
                    conditions.extend(
                        [[distance, size], [size, most]].map(|[a, limit]| b.compare(Comparison::ULe, a, limit)),
                    );
                    start
                }
            });
        }
        let is_wanted =
            conditions.into_iter().reduce(|a, other| b.arithmetic(IntOp::And, a, other)).expect("there is one");
        let before = Vec::from_iter(self.carried.iter().map(|&at| variables[at]));
        let types = Vec::from_iter(before.iter().map(|&value| function.ty(value)));
        function.blocks[test].exit = Exit::branch(is_wanted, Edge::to(call), Edge { to: join, args: before });
        let inst = function.at(call).inst(Op::CallGenerated(self.callee), &args, &types);
        function.blocks[call].exit = Exit::jump(join, function.insts[inst].results.to_vec());
        self.carried.iter().zip(types).for_each(|(&at, ty)| variables[at] = function.add_param(join, ty));
        function.blocks[join].exit = Exit::jump(header, variables);
    }
}

/// Has a variable hold the start and the size of the block that an instruction has made last, or zeros if that is gone.
fn track(function: &mut Function, made: Inst, channel: Channel, roots: &Roots) {
    let (set, none) = (Op::Push { channel, reserved: false }, [Type::Ptr, Type::I64].map(|ty| function.zero(ty)));
    function.insert_at(function.entry, 0, |b| b.effect(set, &none));
    for block in function.reachable() {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            function.blocks[block].insts.push(inst);
            let (InstData { op, args, results, .. }, mut b) = (function.insts[inst].clone(), function.at(block));
            if inst == made {
                let ([size, _], succeeded) = (b.size_and_alignment(op, &args), b.is_nonzero(results[0]));
                let size = b.value_or_zero(succeeded, size);
                b.effect(set, &[results[0], size]);
            } else if op.frees() && roots[args[0]].roots.contains(&Root::Here(made)) {
                b.effect(set, &none);
            }
        }
    }
}
