//! How large a tape can get, where loops of constant length bound it.

use crate::ir::cfg::{Cfg, Loop};
use crate::ir::induction::countdown;
use crate::ir::*;

/// Every saved value takes a multiple of this, since a GPU has no unaligned accesses.
pub const GRANULE: i64 = 4;

pub fn slot_size(ty: Type) -> i64 {
    (ty.bytes() + GRANULE - 1) / GRANULE * GRANULE
}

/// The most bytes that a call can add to a tape.
pub(crate) fn bound(generated: &Generated, id: FuncId, tape: u32) -> Option<i64> {
    bound_within(generated, id, tape, &mut Vec::new())
}

fn bound_within(generated: &Generated, id: FuncId, tape: u32, callers: &mut Vec<FuncId>) -> Option<i64> {
    if callers.contains(&id) {
        return None;
    }
    callers.push(id);
    let (function, mut total) = (&generated.functions[id], 0_i64);
    let cfg = Cfg::new(function);
    let insts = || {
        cfg.order
            .iter()
            .flat_map(|&block| function.blocks[block].insts.iter().map(move |&it| (block, &function.insts[it])))
    };
    let pops: Vec<_> = insts()
        .filter_map(|(block, data)| if let Op::Pop(channel) = data.op { Some((channel, block)) } else { None })
        .collect();
    for (block, data) in insts() {
        let (bytes, channel) = match data.op {
            Op::Push { channel, .. } if channel.tape == tape => {
                (data.args.iter().map(|&arg| slot_size(function.ty(arg))).sum(), Some(channel))
            }
            Op::CallGenerated(callee) => (bound_within(generated, callee, tape, callers)?, None),
            _ => continue,
        };
        // An iteration that pops what it has pushed leaves nothing for the next.
        let keeps = |&of: &Loop| bytes > 0 && !pops.iter().any(|pop| Some(pop.0) == channel && cfg.contains(of, pop.1));
        let mut loops = cfg.loops_around(block).filter(keeps);
        total = total
            .checked_add(loops.try_fold(bytes, |bytes, of| bytes.checked_mul(iterations(function, &cfg, of)?))?)?;
    }
    callers.pop();
    Some(total)
}

fn iterations(function: &Function, cfg: &Cfg, of: Loop) -> Option<i64> {
    let &[_, latch] = &cfg.preds[cfg.loops[of].header][..] else { return None };
    let counted = (function.blocks[latch].exit.kind == ExitKind::Branch).then(|| countdown(function, cfg, of))??;
    let [start, end] = [counted.start, counted.bound].map(|value| base_and_offset(function, value));
    let steps = (start.0 == end.0).then(|| end.1.checked_sub(start.1))?? / counted.step;
    (steps >= 0).then(|| steps.max(1) + i64::from(!counted.after_step))
}

fn base_and_offset(function: &Function, value: Value) -> (Option<Value>, i64) {
    if let Some(number) = function.as_signed(value) {
        return (None, number);
    }
    let step = function.def_inst(value).and_then(|inst| match inst.op {
        Op::Offset { scale, .. } => Some((inst.args[0], function.as_signed(inst.args[1])?.checked_mul(scale)?)),
        Op::Int(IntOp::Add, _) => Some((inst.args[0], function.as_signed(inst.args[1])?)),
        _ => None,
    });
    step.map_or((Some(value), 0), |(from, offset)| {
        let (base, before) = base_and_offset(function, from);
        (base, before.wrapping_add(offset))
    })
}
