//! The state of one derivative call, and the per-thread pool that lets the next call reuse its memory.

use crate::{arena::Arena, captures::Watch, handles::Slots, keyed::KeyedShadows, libc, split::Split};
use crate::{blocks::Blocks, checkpoints::Checkpoints, deferred::Deferred, lanes::Lane, log::Log};
use crate::{digits::Digits, round_trips::Trips, spills::Spills};
use crate::{lasting::Lasting, tables::Tables, tape::Tape, totals::Range, transient::Transients};
use core::cell::Cell;
use core::ffi::{CStr, c_char, c_int, c_uint};

/// Reports an error and does not return.
type ErrorSink = Option<extern "C-unwind" fn(*const c_char, usize) -> !>;

/// All zeros is a valid, empty context. Generated code addresses `tapes` directly.
#[repr(C)]
pub struct Context {
    pub tapes: [Tape; 8],
    pub arena: Arena,
    pub slots: Slots,
    pub keyed: KeyedShadows,
    pub tables: Tables,
    pub transients: Transients,
    pub ranges: *mut Range,
    pub spills: Spills,
    pub digits: Digits,
    pub deferred: *mut Deferred,
    pub lasting: Lasting,
    pub checkpoints: Checkpoints,
    pub blocks: Blocks,
    pub log: Log,
    /// Set once those three are in use, so that other derivatives need not hold their code.
    pub reset_checkpoints: Option<fn(&mut Context)>,
    pub split: Split,
    pub watch: Watch,
    pub lane: Lane,
    sink: ErrorSink,
    next_idle: *mut Context,
    /// It is reported when the call ends.
    first_error: Cell<*const c_char>,
    /// The error for a result whose tangent is NaN, once a tangent was made NaN for being unknown.
    unknown: *const c_char,
    /// A panic from a place where the loss expects none might leave a container broken.
    is_fragile: bool,
    pub trips: Trips,
    /// The pool is to be emptied when this context comes back.
    trims: bool,
    scratch: Block,
    zeros: Block,
}

const LARGEST_BATCH: usize = 64;

#[repr(align(16))]
struct Block(#[allow(dead_code, reason = "only its address is used")] [u8; 512 * LARGEST_BATCH]);

// All the derivatives of a program share one pool.
#[unsafe(export_name = "zymase_pool_once")]
static mut POOL_ONCE: c_int = 0;
#[unsafe(export_name = "zymase_pool")]
static mut POOL: c_uint = 0;

extern "C" fn create_pool() {
    unsafe { libc::pthread_key_create(&raw mut POOL, destroy_pool) };
}

extern "C" fn destroy_pool(first: *mut u8) {
    let mut next = first.cast::<Context>();
    while let Some(context) = unsafe { next.as_mut() } {
        core::iter::from_fn(|| context.lane.take_spare()).for_each(|lane| destroy_pool(lane.cast()));
        context.tapes.iter_mut().for_each(Tape::destroy);
        context.arena.destroy();
        context.slots.destroy();
        unsafe { libc::free(core::mem::replace(&mut next, context.next_idle).cast()) };
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_acquire(sink: ErrorSink) -> *mut Context {
    unsafe {
        libc::pthread_once(&raw mut POOL_ONCE, create_pool);
        let mut context = libc::pthread_getspecific(POOL).cast::<Context>();
        if context.is_null() {
            context = libc::calloc(1, size_of::<Context>()).cast();
            if context.is_null() {
                report(sink, OUT_OF_MEMORY.as_ptr());
            }
        }
        libc::pthread_setspecific(POOL, (*context).next_idle.cast());
        (*context).sink = sink;
        (*context).watch.start();
        context
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_release(context: *mut Context) {
    crate::lanes::drop_loops(context);
    let context = unsafe { &mut *context };
    context.clear();
    unsafe {
        context.next_idle = libc::pthread_getspecific(POOL).cast();
        let (trims, context) = (context.trims, (&raw mut *context).cast());
        libc::pthread_setspecific(POOL, if trims { core::ptr::null_mut() } else { context });
        if trims {
            destroy_pool(context);
        }
    }
}

/// Ends a call that has run to its end.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_finish(context: *mut Context) {
    let (sink, error) = unsafe { ((*context).sink, (*context).first_error.get()) };
    // The error's text may be in the context.
    unsafe { (*context).trims &= error.is_null() };
    zymase_release(context);
    if !error.is_null() {
        report(sink, error);
    }
}

const OUT_OF_MEMORY: &CStr = c"out of memory for the values that the derivative saves\n  help: `cargo ad explain` names the loops and arrays that keep it; write the loss as a sum over blocks, or use `zymase::checkpoint`";

impl Context {
    /// Ends all that it has begun but for parallel loops, and keeps memory for its next use.
    pub fn clear(&mut self) {
        crate::deferred::discard_all(self);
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
        self.lasting.reset();
        (self.unknown, self.is_fragile, self.trips) = (core::ptr::null(), false, Trips::default());
        self.first_error.set(core::ptr::null());
    }

    /// Readies it to run rounds of a parallel loop for `parent`.
    pub fn inherit(&mut self, parent: &Context) {
        self.sink = parent.sink.filter(|_| !parent.checkpoints.is_replaying);
        (self.watch, self.trips, self.unknown) = (parent.watch, parent.trips, parent.unknown);
        self.is_fragile = parent.is_fragile;
    }

    /// Takes what outlives the rounds that `lane` has run.
    pub fn take_over(&mut self, lane: &mut Context) {
        self.transients.take_over(&mut lane.transients);
        self.trips.sent |= lane.trips.sent;
        self.record(lane.first_error.get());
        if self.unknown.is_null() {
            self.unknown = lane.unknown;
        }
    }

    pub fn record(&self, text: *const c_char) {
        if self.first_error.get().is_null() {
            self.first_error.set(text);
        }
    }

    /// The program's memory is on loan during a replay, so its clean-up code must not run.
    fn can_panic(&self) -> bool {
        self.sink.is_some() && !self.checkpoints.is_replaying
    }

    /// For the reverse sweep, which has nothing of the program's to clean up.
    pub fn raise_if_failed(&self) {
        if !self.first_error.get().is_null() {
            zymase_raise(self, core::ptr::null());
        }
    }

    pub fn tape(&mut self, number: usize) -> &mut Tape {
        &mut self.tapes[number % 8]
    }

    /// The result of an allocation, unless it failed.
    pub fn checked(&self, allocated: *mut u8) -> *mut u8 {
        if allocated.is_null() { self.out_of_memory() } else { allocated }
    }

    pub fn out_of_memory(&self) -> ! {
        zymase_fail(self, OUT_OF_MEMORY.as_ptr())
    }
}

#[cold]
#[inline(never)]
fn report(sink: ErrorSink, text: *const c_char) -> ! {
    if let Some(sink) = sink {
        sink(text, unsafe { libc::strlen(text) });
    }
    print(c"error: ", text);
    libc::abort()
}

/// Writes a line to standard error.
pub fn print(label: &CStr, text: *const c_char) {
    for part in [label.as_ptr(), text, c"\n".as_ptr()] {
        unsafe { libc::write(2, part.cast(), libc::strlen(part)) };
    }
}

/// Panics with the first error, from a place where the loss is ready for that. `text` may be null if there is one.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_raise(context: &Context, text: *const c_char) -> ! {
    context.record(text);
    report(context.sink.filter(|_| context.can_panic()), context.first_error.get())
}

/// Likewise from any other place, where the loss cannot run on. It aborts if a panic would not be safe.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_fail(context: &Context, text: *const c_char) -> ! {
    context.record(text);
    report(context.sink.filter(|_| context.can_panic() && !context.is_fragile), context.first_error.get())
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_note_fragile(context: &mut Context) {
    context.is_fragile = true;
}

/// Records an error, and lets the loss run on if a panic can report it later.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn zymase_fail_if(context: &Context, condition: u64, text: *const c_char) {
    #[cold]
    #[inline(never)]
    fn fail_later(context: &Context, text: *const c_char) {
        context.record(text);
        if !context.can_panic() {
            report(None, context.first_error.get());
        }
    }
    if condition != 0 {
        fail_later(context, text);
    }
}

/// The reverse of an operation that has no derivative: harmless unless the result depended on it.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail_unless_zero(context: &Context, when: u64, text: *const c_char, adjoint: f64) {
    zymase_fail_if(context, (when != 0 && adjoint != 0.0).into(), text);
}

/// The same operation in forward mode, which makes its tangent NaN.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_note_unknown(context: &mut Context, when: u64, text: *const c_char) {
    if when != 0 && context.unknown.is_null() {
        context.unknown = text;
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_fail_if_unknown(context: &Context, tangent: f64) {
    zymase_fail_if(context, (tangent.is_nan() && !context.unknown.is_null()).into(), context.unknown);
}

/// Where a write goes when its pointer turns out to have no shadow.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_scratch(context: *mut Context) -> *mut Block {
    unsafe { &raw mut (*context).scratch }
}

/// Where a read comes from when its pointer turns out to have no shadow.
#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_zeros(context: *mut Context) -> *mut Block {
    unsafe { &raw mut (*context).zeros }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn zymase_trim(context: &mut Context) {
    context.trims = true;
}
