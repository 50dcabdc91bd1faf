//! Hands what an inner derivative knows of its independent loops to the derivative around it, which can then run them
//! in lanes.
//!
//! LLVM simplifies the code in between, and keeps only calls for sure. So each addition to an adjoint becomes one, and
//! a loop gets two markers. If LLVM takes the loop apart, the second is no longer one level below the first.
//!
//! ```text
//! loop { *p += a }   =>   token = independent(null); loop { add_shared(p, a, ALONE); independent(token) }
//! ```

use super::lanes;
use crate::ir::cfg::{Cfg, Loop, LoopShape};
use crate::ir::*;
use rustc_hash::FxHashSet;

/// `loops` are given by their headers.
pub fn vouch_for(generated: &mut Generated, loops: &[(FuncId, Block)]) {
    let mut called = FxHashSet::default();
    for &(id, header) in loops {
        let cfg = Cfg::new(&generated.functions[id]);
        let of = cfg.loop_with_header(header).expect("it is a loop");
        let function = &generated.functions[id];
        for inst in cfg.insts_in(function, of) {
            if let Op::CallGenerated(callee) = function.insts[inst].op {
                called.extend(generated.reached_from(callee));
            }
        }
        let function = &mut generated.functions[id];
        let (marker, null) = (Op::Marker(Marker::Independent), function.zero(Type::Ptr));
        let LoopShape { preheader, latch, .. } = cfg.shape(function, of);
        let token = function.at(preheader).value(marker, &[null], Type::Ptr);
        function.at(latch).value(marker, &[token], Type::Ptr);
        forget_records(function, &cfg, of);
        cfg.loops[of].blocks.iter().for_each(|&block| spell_additions(function, block));
    }
    for id in called {
        let function = &mut generated.functions[id];
        function.reachable().into_iter().for_each(|block| spell_additions(function, block));
    }
}

/// LLVM would carry what a branch has saved on to the next iteration, in case that does not take the branch.
fn forget_records(function: &mut Function, cfg: &Cfg, of: Loop) {
    let is_record = |data: &&InstData| matches!(data.op, Op::Push { channel, .. } if channel.tape == Channel::IN_FRAME);
    let pushes =
        Vec::from_iter(cfg.insts_in(function, of).map(|inst| &function.insts[inst]).filter(is_record).cloned());
    for push in pushes {
        let zeros = Values::from_iter(push.args.iter().map(|&arg| function.zero(function.ty(arg))));
        function.insert_at(cfg.loops[of].header, 0, |b| b.effect(push.op, &zeros));
    }
}

fn spell_additions(function: &mut Function, block: Block) {
    let insts = std::mem::take(&mut function.blocks[block].insts);
    let mut rest = &insts[..];
    while let [first, ..] = *rest {
        let added = lanes::addition(function, rest).filter(|&(access, _)| access.space == Space::Shadow);
        let mut b = function.at(block);
        match added.filter(|&(_, [_, amount])| matches!(b.ty(amount), Type::F32 | Type::F64)) {
            Some((_, [address, amount])) => {
                b.add_shared(address, amount, Access::ALONE.into());
                rest = &rest[3..];
            }
            None => {
                b.function.blocks[block].insts.push(first);
                rest = &rest[1..];
            }
        }
    }
}

/// A GPU's derivatives share one heap, which only the outermost may give back.
pub fn keep_blocks(generated: &mut Generated) {
    for function in generated.functions.values_mut() {
        for data in function.blocks.values_mut() {
            data.insts.retain(|&inst| !matches!(function.insts[inst].op, Op::Support(Routine::Mark | Routine::Rewind)));
        }
    }
}
