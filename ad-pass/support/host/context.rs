//! The state of one derivative call, or of one worker of its parallel loops.

use crate::base::errors::Errors;
use crate::call::split::Split;
use crate::checkpoints::{Checkpoints, blocks::Blocks, log::Log};
use crate::checks::{captures::Watch, round_trips::Trips};
use crate::fallback::{handles::Slots, keyed::KeyedShadows, tables::Tables};
use crate::long_sums::{digits::Digits, spills::Spills};
use crate::loops::{totals::Range, workers::Worker};
use crate::memory::deferred::{self, Deferred};
use crate::memory::{arena::Arena, caller_owned::CallerOwned, tape::Tape, transient::Transients};
use crate::probes::table::Probes;
use core::mem::{MaybeUninit, offset_of};
use zymase_abi::support::{HEAD_SIZE, StandIn, TAPES};

/// All zeros is a valid, empty context.
#[repr(C)]
pub struct Context {
    pub tapes: [Tape; TAPES],
    pub errors: Errors,
    pub watch: Watch,
    pub arena: Arena,
    pub slots: Slots,
    pub keyed: KeyedShadows,
    pub tables: Tables,
    pub transients: Transients,
    pub ranges: *mut Range,
    pub spills: Spills,
    pub digits: Digits,
    pub deferred: *mut Deferred,
    pub caller_owned: CallerOwned,
    pub checkpoints: Checkpoints,
    pub blocks: Blocks,
    pub log: Log,
    /// Set once those three are in use, so that other derivatives need not hold their code.
    pub reset_checkpoints: Option<fn(&mut Context)>,
    pub split: Split,
    pub worker: Worker,
    pub trips: Trips,
    pub probes: Probes,
    /// In the pool.
    pub next_idle: *mut Context,
    /// The pool is to be emptied when this context comes back.
    pub trims: bool,
    pub scratch: StandIn,
    pub zeros: StandIn,
}

/// The start of a context, which is all that some routines use and some derivatives have.
#[repr(C)]
pub struct Head {
    /// Generated code addresses them directly.
    tapes: MaybeUninit<[Tape; TAPES]>,
    pub errors: Errors,
    pub watch: Watch,
}

const _: () = assert!(offset_of!(Context, tapes) == 0 && size_of::<Head>() == HEAD_SIZE);
const _: () = assert!(offset_of!(Context, errors) == offset_of!(Head, errors));
const _: () = assert!(offset_of!(Context, watch) == offset_of!(Head, watch));

impl Context {
    /// Ends all that it has begun but for parallel loops, and keeps memory for its next use.
    pub fn clear(&mut self) {
        deferred::discard_all(self);
        if let Some(reset) = self.reset_checkpoints.take() {
            reset(self);
        }
        self.tapes.iter_mut().for_each(Tape::reset);
        self.arena.reset();
        self.slots.reset();
        self.keyed.reset();
        self.tables.reset();
        self.transients.reset();
        self.ranges = core::ptr::null_mut();
        self.spills.reset();
        self.digits.reset();
        self.caller_owned.reset();
        self.probes.reset();
        self.errors.reset();
        self.trips = Trips::default();
    }

    /// Readies it to run iterations of a parallel loop for `parent`.
    pub fn inherit(&mut self, parent: &Context) {
        self.errors.inherit(&parent.errors);
        self.probes.inherit(&parent.probes);
        (self.watch, self.trips) = (parent.watch, parent.trips);
    }

    /// Takes what outlives the iterations that `worker` has run.
    pub fn take_over(&mut self, worker: &mut Context) {
        self.transients.take_over(&mut worker.transients);
        self.trips.sent |= worker.trips.sent;
        self.errors.take_over(&worker.errors);
    }

    pub fn tape(&mut self, number: usize) -> &mut Tape {
        &mut self.tapes[number % TAPES]
    }
}
