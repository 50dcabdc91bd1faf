//! OpenMP's runtime for a team whose threads may take turns, by the interface that clang compiles to.
//!
//! `zymase_omp_NAME` stands in for `NAME`, and takes a [`Member`] before the same operands.
#![no_std]

use core::ffi::c_void;
use core::mem::offset_of;
use zymase_abi::models::team_member;

type Place = *const c_void;
type Iteration = unsafe extern "C" fn(*mut c_void, usize) -> f64;
type Copy = unsafe extern "C" fn(*mut c_void, *mut c_void);

/// The runtime's `ident_t`: flags, and a place in the source.
#[repr(C)]
struct Ident([i32; 4], &'static u8);
static NOWHERE: Ident = Ident([0, 2, 0, 22], &b";unknown;unknown;0;0;;\0"[0]);

unsafe extern "C" {
    fn __kmpc_fork_call(place: Place, count: i32, task: *const c_void, ...);
    fn __kmpc_global_thread_num(place: Place) -> i32;
    fn __kmpc_push_num_threads(place: Place, thread: i32, count: i32);
    fn omp_get_thread_num() -> i32;
    fn omp_get_num_threads() -> i32;
    fn omp_get_max_active_levels() -> i32;
    fn omp_in_parallel() -> i32;
    fn malloc(size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
    fn abort() -> !;

    /// The pass cuts the region at the branch on its result.
    fn zymase_phase_ends(next_takes_turns: bool) -> bool;
    fn zymase_phase_ended() -> !;
    /// The threads must run the phase that calls this in order.
    fn zymase_phase_takes_turns();
    /// A derivative refuses to go on from here.
    fn zymase_shared_barrier();
}

/// One thread of the team. The pass fills in the fields before `first`.
#[repr(C)]
pub struct Member {
    number: u64,
    team: u64,
    /// A word that the whole team shares.
    notice: *mut *mut c_void,
    /// Of the loop that is being dealt out: its first index, its length, and this thread's next chunk.
    first: u64,
    trips: u64,
    next: u64,
    chunk: u64,
}

const _: () = assert!(size_of::<Member>() == team_member::SIZE);
const _: () = assert!(offset_of!(Member, first) == team_member::GIVEN_WORDS * size_of::<u64>());

const SCHEDULE_MODIFIERS: i32 = 3 << 29;
const STATIC_UNCHUNKED: i32 = 34;
const FIRST_ORDERED: i32 = 65;

/// In place of a dynamic schedule each thread gets about this many chunks, from all over the loop.
const CHUNKS_EACH: u64 = 8;

impl Member {
    #[inline(always)]
    fn team(&self) -> u64 {
        self.team.max(1)
    }

    /// The start and the length of this thread's equal share.
    #[inline(always)]
    fn share(&self, trips: u64) -> (u64, u64) {
        let (each, extra) = (trips / self.team(), trips % self.team());
        (self.number * each + self.number.min(extra), each + u64::from(self.number < extra))
    }
}

// clang numbers the iterations of every loop upwards in steps of one.
macro_rules! loops {
    ($($suffix:literal $T:ty, $Signed:ty;)*) => {$(const _: () = {
        #[unsafe(export_name = concat!("zymase_omp___kmpc_for_static_init_", $suffix))]
        extern "C" fn split(
            me: &Member, _: Place, _: i32, schedule: i32,
            is_last: &mut i32, lower: &mut $T, upper: &mut $T, stride: &mut $Signed, _: $Signed, chunk: $Signed,
        ) {
            let (first, trips) = (*lower as u64, if *upper < *lower { 0 } else { (*upper - *lower) as u64 + 1 });
            let (start, length);
            if schedule & !SCHEDULE_MODIFIERS == STATIC_UNCHUNKED {
                (start, length) = me.share(trips);
                (*is_last, *stride) = (i32::from(length > 0 && start + length == trips), trips as $Signed);
            } else {
                length = (chunk as u64).min(trips).max(1);
                let chunks = trips.div_ceil(length);
                start = (me.number * length).min(trips);
                *is_last = i32::from(chunks > 0 && (chunks - 1) % me.team() == me.number);
                *stride = (length * chunks.min(me.team())) as $Signed;
            }
            (*lower, *upper) = ((first + start) as $T, (first + start + length - 1) as $T);
        }

        #[unsafe(export_name = concat!("zymase_omp___kmpc_dispatch_init_", $suffix))]
        extern "C" fn deal(me: &mut Member, _: Place, _: i32, schedule: i32, lower: $T, upper: $T, _: $Signed, chunk: $Signed) {
            (me.first, me.trips) = (lower as u64, if upper < lower { 0 } else { (upper - lower) as u64 + 1 });
            let least = chunk.max(1) as u64;
            // With one chunk each, threads that take turns keep the order of the iterations.
            let chunks = me.team() * if schedule & !SCHEDULE_MODIFIERS >= FIRST_ORDERED { 1 } else { CHUNKS_EACH };
            me.chunk = me.trips.div_ceil(least).div_ceil(chunks.max(1)) * least;
            me.next = me.number * me.chunk;
        }

        #[unsafe(export_name = concat!("zymase_omp___kmpc_dispatch_next_", $suffix))]
        extern "C" fn next(
            me: &mut Member, _: Place, _: i32, is_last: &mut i32, lower: &mut $T, upper: &mut $T, stride: &mut $Signed,
        ) -> i32 {
            if me.next >= me.trips {
                return 0;
            }
            let end = me.trips.min(me.next + me.chunk);
            (*lower, *upper) = ((me.first + me.next) as $T, (me.first + end - 1) as $T);
            (*is_last, *stride) = (i32::from(end == me.trips), 1);
            me.next += me.chunk * me.team;
            1
        }
    };)*};
}

loops! {
    "4" i32, i32;
    "4u" u32, i32;
    "8" i64, i64;
    "8u" u64, i64;
}

/// How the threads run the phase that follows.
enum Next {
    Together,
    InTurns,
}

#[inline(always)]
fn end_phase(next: Next) {
    unsafe {
        if zymase_phase_ends(matches!(next, Next::InTurns)) {
            zymase_phase_ended();
        }
    }
}

macro_rules! stand_ins {
    ($([$($name:literal)*] $function:tt)*) => {$($(stand_ins!($name $function);)*)*};
    ($name:literal { ($($params:tt)*) -> $result:ty $body:block }) => {
        const _: () = {
            #[unsafe(export_name = concat!("zymase_omp_", $name))]
            extern "C" fn stand_in($($params)*) -> $result $body
        };
    };
}

stand_ins! {
    ["omp_get_thread_num"] { (me: &Member) -> i32 { me.number as i32 } }
    ["omp_get_num_threads"] { (me: &Member) -> i32 { me.team as i32 } }
    ["omp_in_parallel"] { (me: &Member) -> i32 { i32::from(me.team > 1 || unsafe { omp_in_parallel() } != 0) } }
    ["__kmpc_single" "__kmpc_master"] { (me: &Member, _: Place, _: i32) -> i32 { i32::from(me.number == 0) } }
    ["__kmpc_masked"] { (me: &Member, _: Place, _: i32, chosen: i32) -> i32 { i32::from(me.number == chosen as u64) } }
    ["__kmpc_barrier"] { (_: &Member, _: Place, _: i32) -> () { end_phase(Next::Together) } }
    ["__kmpc_ordered"] { (_: &Member, _: Place, _: i32) -> () { unsafe { zymase_phase_takes_turns() } } }
    [
        "__kmpc_for_static_fini" "__kmpc_dispatch_deinit" "__kmpc_end_single" "__kmpc_end_master" "__kmpc_end_masked"
        "__kmpc_end_ordered" "__kmpc_dispatch_fini_4" "__kmpc_dispatch_fini_4u" "__kmpc_dispatch_fini_8"
        "__kmpc_dispatch_fini_8u"
    ] { (_: &Member, _: Place, _: i32) -> () {} }

    // The answer 1 has a thread add its own part to the shared variable, which each does in its turn.
    ["__kmpc_reduce" "__kmpc_reduce_nowait"] {
        (_: &Member, _: Place, _: i32, _: i32, _: usize, _: Place, _: Place, _: Place) -> i32 {
            end_phase(Next::InTurns);
            1
        }
    }
    ["__kmpc_end_reduce" "__kmpc_end_reduce_nowait"] {
        (_: &Member, _: Place, _: i32, _: Place) -> () { end_phase(Next::Together) }
    }

    ["__kmpc_copyprivate"] {
        (me: &Member, _: Place, _: i32, _: usize, list: *mut c_void, copy: Copy, is_source: i32) -> () {
            // The source is the first thread, so it has had its turn when the others read.
            end_phase(Next::InTurns);
            unsafe { if is_source != 0 { *me.notice = list } else { copy(list, *me.notice) } }
            end_phase(Next::Together);
        }
    }
}

/// Before a region within a region, which the runtime cannot tell is one while the threads take turns.
#[unsafe(no_mangle)]
unsafe extern "C" fn zymase_omp_nest(me: &Member, place: Place) {
    unsafe {
        if me.team > 1 && omp_get_max_active_levels() <= 1 {
            __kmpc_push_num_threads(place, __kmpc_global_thread_num(place), 1);
        }
    }
}

/// Before a barrier of a team that was there before the derivative, whose reverse sweeps would not meet at it.
#[unsafe(no_mangle)]
unsafe extern "C" fn zymase_omp_check_alone() {
    unsafe {
        if omp_get_num_threads() > 1 {
            zymase_shared_barrier();
        }
    }
}

/// How many threads the region would have had. Too many settings bear on that to work it out.
#[unsafe(no_mangle)]
unsafe extern "C" fn zymase_omp_team_size(place: Place) -> usize {
    unsafe extern "C" fn count(_: *mut i32, _: *mut i32, size: *mut usize) {
        unsafe {
            if omp_get_thread_num() == 0 {
                *size = omp_get_num_threads() as usize;
            }
        }
    }
    let mut size = 1;
    unsafe { __kmpc_fork_call(place, 1, count as *const c_void, &raw mut size) };
    size
}

/// The runner of a parallel loop.
#[unsafe(no_mangle)]
unsafe extern "C" fn zymase_omp_run(count: usize, iteration: Iteration, env: *mut c_void) -> f64 {
    unsafe extern "C" fn work(
        _: *mut i32,
        _: *mut i32,
        count: usize,
        iteration: Iteration,
        env: *mut c_void,
        results: *mut f64,
    ) {
        unsafe {
            let (mut index, step) = (omp_get_thread_num() as usize, omp_get_num_threads() as usize);
            while index < count {
                *results.add(index) = iteration(env, index);
                index += step;
            }
        }
    }
    unsafe {
        let (place, results) = ((&raw const NOWHERE).cast(), malloc(8 * count.max(1)).cast::<f64>());
        if results.is_null() {
            abort();
        }
        __kmpc_fork_call(place, 4, work as *const c_void, count, iteration, env, results);
        let sum = (0..count).fold(0.0, |sum, index| sum + *results.add(index));
        free(results.cast());
        sum
    }
}
