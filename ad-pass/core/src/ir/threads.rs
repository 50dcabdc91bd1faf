//! What a program does with threads, as far as its derivative must know.

use serde::{Deserialize, Serialize};

/// What a call that hands work to a scheduler does with it. The call is read as a *model*, which has no scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fork {
    /// Runs it in a pool, where it may open a scope or spawn into one.
    Pool,
    Join,
    /// Splits a parallel iterator's work by joins.
    Iterator,
    /// A task of a pool's scope.
    Task,
    ThreadScope,
    Thread,
    /// A region that each thread of a team runs.
    Team {
        /// Some of its code uses locks or atomics.
        synchronises: bool,
    },
}

impl Fork {
    pub fn is_team(self) -> bool {
        matches!(self, Fork::Team { .. })
    }

    /// Whether its model may run in turn what the program runs at the same time.
    pub fn is_concurrent(self) -> bool {
        !matches!(self, Fork::Pool | Fork::ThreadScope)
    }
}

/// How a call that is kept as it is depends on the thread that makes it, or on others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ThreadUse {
    /// It finds a thread-local that holds more than seeds and caches.
    Local,
    /// It asks about its team, or shares work with it, in a way that the team's model does not replace.
    Team,
    /// A barrier of a team that was forked outside the derivative.
    OuterBarrier,
    /// A barrier or a shuffle on a GPU.
    GpuBarrier,
    /// It may not return until another thread has acted.
    Waits,
    /// It works on the lock at its first operand, and if it `waits`, does so until that is free.
    Lock { waits: bool },
}
