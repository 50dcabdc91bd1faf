//! Each test gives a program as text, runs its derivative, and compares that with an independent answer.
//!
//! The folders are those of the crate. `harness/` says how a test is written, and `random/` writes its own programs.

mod harness;

mod ir {
    mod normalize;
    mod text;
}

mod analysis {
    mod activity;
    mod callbacks;
    mod classes;
    mod dispatch;
    mod flow;
    mod round_trips;
    mod stability;
    mod stop_gradient;
    mod summaries;
    mod typing;
}

mod report {
    mod refusals;
    mod warnings;
}

mod schedule {
    mod checkpoints;
    mod parallel;
}

mod linearize {
    mod bits;
    mod calls;
    mod kinks;
    mod memory;
    mod products;
    mod rules;
    mod shortcuts;
    mod slopes;
}

mod sweeps {
    mod modes;
    mod transpose;

    mod plans {
        mod at_once;
        mod gather;
        mod hoist;
        mod preview;
        mod skip;
        mod snapshot;
        mod strips;
        mod upwards;
    }
}

mod finish {
    mod batch;
    mod fast_math;
    mod lanes;
    mod light;
    mod merge;
    mod spills;
    mod spills_on_threads;
    mod storage;
}

mod random;
