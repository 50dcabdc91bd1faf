//! What code that the pass does not read may do. [`Summary::WORST`] is the default, and a known function earns less.

use super::{Effect, Op};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub carries: Carries,
    pub writes: Writes,
    /// It may write memory from outside the loss that it is not given.
    pub writes_outside: bool,
    pub calls_back: CallsBack,
    /// Where the text or bytes that it is given may go, besides memory.
    pub sends: Option<Medium>,
    /// Where what it gives back may come from.
    pub receives: Option<Medium>,
    /// Its results are numbers that it reads from text.
    pub parses: bool,
    /// It waits for another thread.
    pub waits: bool,
    /// It takes a lock that need not lie beside what it guards.
    pub locks: bool,
    /// The size of its result, if that is in memory at operand 0.
    pub result_size: u32,
    /// The program is ready for a panic from this call.
    pub may_unwind: bool,
    /// It only gives hints or moves the stack, so a replay runs it again.
    pub is_repeatable: bool,
}

/// What becomes of the floats that it can get at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Carries {
    /// None of its results depends smoothly on them.
    Nothing,
    /// They are formatted, into the memory that this operand leads to if there is one.
    Text { sink: Option<u8> },
    /// It copies the bytes that its operands point at. The operands whose bits are set point at string objects, of
    /// `string_size` bytes each.
    Bytes { strings: u8, string_size: u8 },
    /// They may go anywhere, so none may be active.
    Anything(Barrier),
}

/// What it may write where its operands lead, beyond its result and the text that it makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Writes {
    #[default]
    Nothing,
    /// Text, counters or locks, but no floats and no pointers to floats.
    Counters,
    Anything,
}

/// Which of the program's own code it may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallsBack {
    Nothing,
    /// The writers of text that its operands lead to.
    Writers,
    /// Those, and the formatters.
    Formatters,
    Anything,
}

/// A way by which a value can leave the program's memory and come back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Medium {
    Text = 1,
    /// Out by standard output, and back by standard input.
    Terminal = 2,
    File = 4,
}

/// Why the pass cannot see into a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Barrier {
    NoBody,
    /// It needs a rule, and ours is for another version of it.
    Untested,
    /// A library's function whose steps do not have its derivative, and that has no rule.
    NoRule,
    /// It is generic, and the user's rule for it is for other types.
    Unlisted,
    Assembly,
    /// An instruction of a later LLVM.
    Opcode,
    /// Reads numbers from text into memory.
    Text,
    /// `setjmp`, to which control may come back from anywhere.
    ReturnsTwice,
    /// Hands work to other threads. They may go on after it has returned, if that `outlives_call`.
    Thread {
        outlives_call: bool,
    },
    Pointer,
    /// It calls a formatter or a writer that changes something.
    Callback,
    /// The user has declared that it has no bearing on derivatives.
    Inactive,
    /// Waits for the end of a thread, which sees only what it was given when it was spawned.
    Join,
}

impl Summary {
    pub const WORST: Summary = Summary {
        carries: Carries::Anything(Barrier::NoBody),
        writes: Writes::Anything,
        writes_outside: true,
        calls_back: CallsBack::Anything,
        sends: Some(Medium::File),
        receives: Some(Medium::File),
        parses: false,
        waits: false,
        locks: false,
        result_size: 0,
        may_unwind: false,
        is_repeatable: false,
    };

    /// The worst case, for code that is known to keep to the program's own memory.
    pub const fn behind(barrier: Barrier) -> Summary {
        Summary { carries: Carries::Anything(barrier), sends: None, receives: None, ..Summary::WORST }
    }

    pub const HARMLESS: Summary = Summary {
        carries: Carries::Nothing,
        writes: Writes::Nothing,
        writes_outside: false,
        calls_back: CallsBack::Nothing,
        ..Summary::behind(Barrier::NoBody)
    };

    pub const WAIT: Summary =
        Summary { writes: Writes::Anything, writes_outside: true, waits: true, ..Summary::HARMLESS };

    pub fn barrier(self) -> Option<Barrier> {
        if let Carries::Anything(barrier) = self.carries { Some(barrier) } else { None }
    }
}

impl Op {
    pub const fn opaque(summary: Summary) -> Op {
        Op::Foreign(Effect::Opaque(summary))
    }

    pub fn summary(self) -> Option<Summary> {
        if let Op::Foreign(Effect::Opaque(summary)) = self { Some(summary) } else { None }
    }

    /// Set for a call that no active value may reach.
    pub fn barrier(self) -> Option<Barrier> {
        self.summary()?.barrier()
    }
}
