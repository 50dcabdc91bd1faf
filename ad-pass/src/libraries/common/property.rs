//! What the other layers may ask about a name, beyond its rule.

/// Each is asked of a function's symbol, unless it says otherwise.
#[derive(Clone, Copy, PartialEq)]
pub enum Property {
    /// Its callers must see its code, to tell its results apart or to keep its operands in registers.
    MustBeInlined,
    /// Its substitute in `support/substitutes/` need not be inlined.
    HasLargeSubstitute,
    /// An allocator whose blocks are freed through a pointer that lies just before them.
    PutsHeader,
    /// A closure to which no pointer ever leaves its library.
    IsPrivateClosure,
    /// Of a variable: a stream that does not lead to a file that the program has opened.
    IsTerminal,
    /// Of a variable: it holds a setting that is parsed from the environment.
    IsSetting,
    /// The user accepts every branch that it leads to.
    AcceptsBranches,
    /// Of a source file: where the equalities that its code leads to hold, the slope is right or does not exist.
    MeansItsBranches,

    /// It runs a function, and catches its panic.
    CatchesPanic,
    /// It hands a caught panic on to its caller.
    ReturnsPanic,
    /// It must be given a caught panic, or the thread counts as panicking for good.
    EndsPanic,

    /// It runs the iterations of a parallel loop on a library's threads.
    IsRunner,
    /// It starts a team of threads that share all globals.
    ForksTeam,
    /// It may be the recursion that splits the work of a parallel iterator.
    Splits,
    /// It takes the lock at its first parameter, and gives a guard for the value that lies there too.
    TakesLock,
    /// It makes no progress of its own, since it only serves a lock.
    IsPartOfLock,
    /// After it, a thread may see what others have done.
    Synchronises,
    /// It gives way to other threads.
    Pauses,
    /// It looks for a message without waiting.
    TriesToReceive,
    /// A scope waits for its threads by this.
    WaitsForScope,
    /// Of a readable name: its summary says that it waits, but no other thread has to end that.
    EndsAlone,
    /// Of the readable name of a thread-local: it makes no difference which thread's is used.
    IsSameOnAnyThread,

    /// A kernel may call it, though no rule says so.
    RunsOnGpu,
    /// A part of the global allocator, which a GPU has its own of.
    IsGlobalAllocator,
    /// It only makes the linker check that there is an allocator.
    ChecksAllocator,
    /// It gives a count that is zero in a kernel.
    IsZeroOnGpu,
    /// It formats an error that a kernel could only panic with.
    PanicsOnGpu,
}

/// Whether any of the parts is in the name.
pub fn mentions(name: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| name.contains(part))
}
