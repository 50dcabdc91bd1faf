//! Tape and support operations as plain calls, for a derivative that will be differentiated again.
//!
//! LLVM can then simplify around them, and lifting gets them back with their types.

use zymase_core::ir::{Access, Channel, Marker, Op, Routine, Table};

pub fn name_of(op: Op) -> Option<String> {
    match op {
        Op::Push { channel, .. } => Some(format!("zymase.push.{}.{}", channel.tape, channel.id)),
        Op::Pop(channel) => Some(format!("zymase.pop.{}.{}", channel.tape, channel.id)),
        Op::Support(routine) => Some(format!("zymase.support.{}", routine.symbol())),
        Op::Marker(Marker::Independent) => Some("zymase.independent".to_owned()),
        Op::Table { routine, table, unit } => {
            Some(format!("zymase.table.{}.{}.{unit}", routine.symbol(), table.as_u32()))
        }
        Op::Copy { access, .. } if access.keyed && access.merges => Some("zymase.keyed.merge".to_owned()),
        Op::Copy { access, .. } if access.keyed => Some("zymase.keyed.copy".to_owned()),
        Op::Fill(access) if access.keyed => Some("zymase.keyed.clear".to_owned()),
        _ => None,
    }
}

pub fn op_named(name: &str) -> Option<Op> {
    let channel = |tape: &str, id: &str| Some(Channel { tape: tape.parse().ok()?, id: id.parse().ok()? });
    let routine = |symbol: &str| Routine::ALL.iter().copied().find(|routine| routine.symbol() == symbol);
    let access = Access { keyed: true, ..Access::primal(1) };
    match name.strip_prefix("zymase.")?.split('.').collect::<Vec<_>>()[..] {
        ["push", tape, id] => Some(Op::Push { channel: channel(tape, id)?, reserved: false }),
        ["pop", tape, id] => Some(Op::Pop(channel(tape, id)?)),
        ["support", symbol] => routine(symbol).map(Op::Support),
        ["table", symbol, table, unit] => Some(Op::Table {
            routine: routine(symbol)?,
            table: Table::from_u32(table.parse().ok()?),
            unit: unit.parse().ok()?,
        }),
        ["independent"] => Some(Op::Marker(Marker::Independent)),
        ["keyed", "copy"] => Some(Op::Copy { access, disjoint: false }),
        ["keyed", "merge"] => Some(Op::Copy { access: Access { merges: true, ..access }, disjoint: true }),
        ["keyed", "clear"] => Some(Op::Fill(access)),
        _ => None,
    }
}

/// Whether LLVM may take it that the call returns, and touches no memory that the program can see.
pub fn is_self_contained(op: Op) -> bool {
    use Routine::*;
    match op {
        Op::Push { .. } | Op::Pop(_) | Op::Marker(Marker::Independent) => true,
        Op::Support(routine) | Op::Table { routine, .. } => {
            matches!(
                routine,
                Allocate
                    | AllocateTransient
                    | Mark
                    | Scratch
                    | Zeros
                    | NewHandle
                    | ReadHandle
                    | NoteUnknown
                    | Slot
                    | SpillClock
                    | Nudge
                    | BeginProbes
                    | LoadProbe
                    | StoreProbe
                    | ClearProbes
                    | CopyProbes
            )
        }
        _ => false,
    }
}
