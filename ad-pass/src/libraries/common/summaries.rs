//! The kinds of known function, by how much less than the worst case each does.
//!
//! None suits a generic function, which may run the program's own code through the traits of its parameters.

use zymase_core::ir::{Barrier, CallsBack, Carries, Medium, Summary, Writes};

pub const HARMLESS: Summary = Summary::HARMLESS;
pub const INERT: Summary = Summary { writes: Writes::Counters, ..HARMLESS };
pub const PARSE: Summary = Summary { parses: true, ..HARMLESS };
pub const FORK: Summary = Summary::behind(Barrier::Thread { outlives_call: false });
pub const SPAWN: Summary = Summary::behind(Barrier::Thread { outlives_call: true });

/// A function of the system, which must not be given active values but runs none of the program's code.
pub const SYSTEM: Summary = Summary { calls_back: CallsBack::Nothing, receives: None, ..Summary::WORST };

pub const fn reads(medium: Medium) -> Summary {
    Summary { receives: Some(medium), sends: None, ..SYSTEM }
}

pub const fn scans(medium: Medium) -> Summary {
    Summary { carries: Carries::Anything(Barrier::Text), ..reads(medium) }
}

pub const fn prints(medium: Medium) -> Summary {
    Summary { carries: Carries::Text { sink: None }, sends: Some(medium), ..HARMLESS }
}

/// It writes its text to the memory that this operand leads to.
pub const fn formats(sink: u8) -> Summary {
    Summary { carries: Carries::Text { sink: Some(sink) }, ..HARMLESS }
}
