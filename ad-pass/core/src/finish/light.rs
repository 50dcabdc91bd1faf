//! Finds the derivatives that can do with the head of a context, on their own stack. Such a call takes nothing from the
//! thread's pool, and LLVM can inline it.

use super::bounds::bound;
use crate::ir::*;
use std::collections::{BTreeMap, BTreeSet};

const MOST_BYTES: i64 = 4096;

/// Whether the support library's routine uses only the head.
fn is_light(routine: Routine) -> bool {
    use Routine::*;
    matches!(routine, Fail | FailIf | FailUnlessZero | NoteUnknown | FailIfUnknown | NoteArgument | WarnIfArgument)
        || matches!(routine, HasWideVectors | Nudge)
}

/// The most bytes of each tape. `None` if the derivative needs a whole context.
pub fn tapes(generated: &Generated, root: FuncId) -> Option<BTreeMap<u32, i64>> {
    let mut numbers = BTreeSet::new();
    for data in generated.reached_from(root).into_iter().flat_map(|id| generated.functions[id].reachable_insts()) {
        match data.op {
            Op::Push { channel, .. } | Op::Pop(channel) => {
                numbers.extend(Some(channel.tape).filter(|&it| it != Channel::IN_FRAME))
            }
            Op::Reserve { tape } => _ = numbers.insert(tape),
            Op::Support(routine) if is_light(routine) => {}
            op if op.needs_context() || matches!(op, Op::PushBytes(_) | Op::Claim(_) | Op::AddressOf(_)) => {
                return None;
            }
            _ => {}
        }
    }
    numbers
        .into_iter()
        .map(|tape| Some((tape, bound(generated, root, tape).filter(|&bytes| bytes <= MOST_BYTES)?)))
        .collect()
}
