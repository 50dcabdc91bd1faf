//! Where a derivative keeps its tapes on a GPU, whose threads have little memory each.

use super::bounds::bound;
use crate::ir::*;
use crate::options::Processor;
use std::collections::{BTreeMap, BTreeSet};
use zymase_abi::support::may_own::IS_LONG;

/// A driver sets local memory aside for every thread that a card can hold, which is some 270,000.
const MOST_LOCAL: i64 = 1024;
/// Without a workspace the alternative is `malloc`, which is slow.
const MOST_LOCAL_BESIDE_HEAP: i64 = 8192;
/// A larger bound is often that of a loop which ends early.
const MOST_RESERVED: i64 = 1 << 16;
/// What a tape with no bound starts with.
const FIRST_BYTES: i64 = 512;

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Local,
    /// It moves from local memory to the device's heap when it is full.
    Heap,
    /// In memory that the runtime allocates for a launch. A warp's tapes are interleaved, a [granule](super::bounds::GRANULE) at a time.
    Workspace,
}

#[derive(Clone, Copy)]
pub struct ThreadTape {
    pub place: Place,
    /// What it starts with.
    pub bytes: i64,
    /// Then it never needs more.
    pub is_bounded: bool,
}

pub struct Storage {
    pub tapes: BTreeMap<u32, ThreadTape>,
    pub has_heap_shadows: bool,
    /// A very long one keeps its remainders on the heap.
    pub has_long_sums: bool,
    /// A user's rule need not be linear, and a refusal is due only if the adjoint is wanted.
    pub needs_true_seed: bool,
}

/// Whether `support/device/` has the routine.
fn has(routine: Routine) -> bool {
    use Routine::*;
    matches!(routine, Fail | FailIf | FailUnlessZero | NoteUnknown | FailIfUnknown | NoteArgument | WarnIfArgument)
        || matches!(routine, Allocate | AllocateTransient | Release | SizeOf | Mark | Rewind | Scratch | Zeros)
        || matches!(routine, Defer | Undefer | AddShared | MoveToShared | Nudge)
}

fn minds_seed(op: Op) -> bool {
    use Routine::*;
    matches!(op, Op::CallRule(_) | Op::CallStrided { .. } | Op::Support(Fail | FailIf | FailUnlessZero | NoteUnknown))
}

fn adds_to_long_sum(function: &Function, inst: &InstData) -> bool {
    let may_own = match inst.op {
        Op::Support(Routine::AddShared) => inst.args[2],
        Op::Support(Routine::MoveToShared) => inst.args[5],
        _ => return false,
    };
    function.as_signed(may_own).is_none_or(|bits| bits & IS_LONG as i64 != 0)
}

impl Storage {
    /// `None` if the derivative needs the host's support library, as the slow path does.
    pub(crate) fn of(generated: &Generated, root: FuncId, processor: Processor) -> Option<Self> {
        let (mut numbers, mut has_heap_shadows, mut needs_true_seed) = (BTreeSet::new(), false, false);
        let mut has_long_sums = false;
        for id in generated.reached_from(root) {
            let function = &generated.functions[id];
            for inst in function.reachable_insts() {
                needs_true_seed |= minds_seed(inst.op);
                has_long_sums |= adds_to_long_sum(function, inst);
                match inst.op {
                    Op::Push { channel, .. } | Op::Pop(channel) => {
                        numbers.extend((channel.tape != Channel::IN_FRAME).then_some(channel.tape))
                    }
                    Op::Support(Routine::Allocate | Routine::AllocateTransient) => has_heap_shadows = true,
                    Op::Support(routine) if has(routine) => {}
                    op if op.needs_context() || matches!(op, Op::PushBytes(_)) => return None,
                    _ => {}
                }
            }
        }
        let has_workspace = processor == Processor::GpuKernel;
        let tape = |number| match (bound(generated, root, number), has_workspace) {
            (Some(bytes @ ..=MOST_LOCAL), _) | (Some(bytes @ ..=MOST_LOCAL_BESIDE_HEAP), false) => {
                ThreadTape { place: Place::Local, bytes, is_bounded: true }
            }
            (Some(bytes @ ..=MOST_RESERVED), true) => ThreadTape { place: Place::Workspace, bytes, is_bounded: true },
            (_, true) => ThreadTape { place: Place::Workspace, bytes: FIRST_BYTES, is_bounded: false },
            (_, false) => ThreadTape { place: Place::Heap, bytes: FIRST_BYTES, is_bounded: false },
        };
        let tapes = numbers.into_iter().map(|number| (number, tape(number))).collect();
        Some(Storage { tapes, has_heap_shadows, has_long_sums, needs_true_seed })
    }

    pub fn uses_heap(&self) -> bool {
        self.has_heap_shadows || self.has_long_sums || self.has(Place::Heap)
    }

    fn has(&self, place: Place) -> bool {
        self.tapes.values().any(|tape| tape.place == place)
    }

    pub fn describe(&self) -> String {
        let bytes: i64 = self.tapes.values().map(|tape| tape.bytes).sum();
        let place = if self.has(Place::Workspace) { "the workspace" } else { "local memory" };
        match () {
            _ if self.has_heap_shadows => "on a GPU: each thread allocates shadows on its heap".to_owned(),
            _ if self.has(Place::Heap) => {
                format!("on a GPU: past {bytes} bytes, a thread's tape moves to the device's heap")
            }
            _ if self.tapes.values().any(|tape| !tape.is_bounded) => {
                "on a GPU: the tape has no known bound, so a launch is repeated until its workspace is enough"
                    .to_owned()
            }
            _ if bytes == 0 => "on a GPU: all that is saved stays in registers".to_owned(),
            _ => format!("on a GPU: each thread has at most {bytes} bytes of tape, in {place}"),
        }
    }
}
