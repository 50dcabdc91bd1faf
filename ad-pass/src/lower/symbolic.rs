//! Tape and support operations as plain calls, for a derivative that will be differentiated again.
//!
//! LLVM can then simplify around them, and lifting gets them back with their types.

use crate::ir::{Channel, Op, Routine};

pub fn name_of(op: Op) -> Option<String> {
    match op {
        Op::Push { channel, .. } => Some(format!("zymase.push.{}.{}", channel.tape, channel.id)),
        Op::Pop(channel) => Some(format!("zymase.pop.{}.{}", channel.tape, channel.id)),
        Op::Support(routine) => Some(format!("zymase.support.{}", routine.symbol())),
        _ => None,
    }
}

pub fn op_named(name: &str) -> Option<Op> {
    let channel = |tape: &str, id: &str| Some(Channel { tape: tape.parse().ok()?, id: id.parse().ok()? });
    match name.strip_prefix("zymase.")?.split('.').collect::<Vec<_>>()[..] {
        ["push", tape, id] => Some(Op::Push { channel: channel(tape, id)?, reserved: false }),
        ["pop", tape, id] => Some(Op::Pop(channel(tape, id)?)),
        ["support", symbol] => {
            Routine::ALL.iter().find(|routine| routine.symbol() == symbol).map(|&routine| Op::Support(routine))
        }
        _ => None,
    }
}
