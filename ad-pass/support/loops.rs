//! The sweeps of a parallel loop (`docs/requests.md`).
//!
//! All that a loop holds can be reached from the context that began it, which frees it if a round panics.

use crate::context::Context;
use crate::lanes::Crew;
use crate::libc;
use crate::pending::Pending;
use crate::seeds;
use crate::totals::zymase_in_use;
use core::ffi::c_char;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, Ordering::AcqRel};

// What is known of a loop that is reversed at once, as in `linearize/parallel.rs`.
const IS_NARROW: usize = 1;
const CAN_REPEAT: usize = 2;

/// One sweep of one round. `number` is the seed of its result, or gets the tangent.
type Task = extern "C-unwind" fn(*mut Context, env: *mut u8, shadow: *mut u8, index: usize, number: *mut f64) -> f64;
type Runner = extern "C-unwind" fn(usize, extern "C-unwind" fn(*mut Loop, usize) -> f64, *mut Loop) -> f64;

/// Its rounds follow it.
pub struct Loop {
    older: *mut Loop,
    /// The context that is running one of its sweeps.
    parent: *mut Context,
    count: usize,
    runner: Runner,
    env: *mut u8,
    shadow: *mut u8,
    output: (usize, usize),
    task: Task,
    /// If there is none, each round was reversed as it ran.
    reverse: Option<Task>,
    tape: usize,
    seed: f64,
    forward_crew: Crew,
    reverse_crew: Crew,
}

struct Round {
    /// Where its tape is, and where that ends.
    lane: *mut Context,
    top: usize,
    loops: *mut Loop,
    tangent: f64,
    saved_bytes: usize,
    /// In time, that of the whole subtree that starts here.
    pending: Pending,
    /// Whether one is done of the two subtrees that meet here.
    is_half_done: AtomicBool,
}

fn round<'a>(of: *mut Loop, index: usize) -> &'a mut Round {
    unsafe { &mut *of.add(1).cast::<Round>().add(index) }
}

fn rounds<'a>(of: *mut Loop) -> impl Iterator<Item = &'a mut Round> {
    (0..unsafe { (*of).count }).map(move |index| round(of, index))
}

fn list(first: *mut Loop) -> impl Iterator<Item = *mut Loop> {
    let mut next = first;
    core::iter::from_fn(move || unsafe { next.as_ref() }.map(|it| core::mem::replace(&mut next, it.older)))
}

impl Loop {
    /// Whether a round of a loop in this list has made that shadow.
    #[inline(never)]
    pub fn any_made(first: *mut Loop, address: *const u8) -> bool {
        list(first).filter(|&of| unsafe { (*of).reverse.is_some() }).any(|of| unsafe {
            (*of).forward_crew.lanes().any(|lane| (*lane).arena.holds(address))
                || rounds(of).any(|round| !round.loops.is_null() && Loop::any_made(round.loops, address))
        })
    }
}

fn drop_all(first: *mut Loop) {
    for of in list(first) {
        for round in rounds(of) {
            round.pending.clear();
            drop_all(round.loops);
        }
        unsafe {
            // The lanes that have room for a tape come back last, and so are taken first.
            (*of).reverse_crew.dismiss();
            (*of).forward_crew.dismiss();
            libc::free(of.cast());
        }
    }
}

fn finish(context: *mut Context, of: *mut Loop) {
    unsafe {
        let mut link = &raw mut (*context).lane.loops;
        while *link != of {
            link = &raw mut (**link).older;
        }
        *link = core::mem::replace(&mut (*of).older, null_mut());
    }
    drop_all(of);
}

/// `output` is a shadow, or null.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_loop_begin(
    context: *mut Context,
    count: usize,
    runner: Runner,
    env: *mut u8,
    shadow: *mut u8,
    output: *mut u8,
    size: usize,
    task: Task,
    reverse: Option<Task>,
    tape: usize,
) -> *mut Loop {
    unsafe {
        let bytes = count.saturating_mul(size_of::<Round>()).saturating_add(size_of::<Loop>());
        let of = (*context).checked(libc::calloc(1, bytes)).cast::<Loop>();
        let (older, output) = (
            core::mem::replace(&mut (*context).lane.loops, of),
            (output.addr(), if output.is_null() { 0 } else { size }),
        );
        let [forward_crew, reverse_crew] = core::mem::zeroed();
        of.write(Loop {
            older,
            parent: context,
            count,
            runner,
            env,
            shadow,
            output,
            task,
            reverse,
            tape,
            seed: 1.0,
            forward_crew,
            reverse_crew,
        });
        (*context).lane.drop_loops = Some(drop_all);
        of
    }
}

/// Runs the rounds, and returns the sum of their results.
fn sweep(context: *mut Context, of: *mut Loop, each: extern "C-unwind" fn(*mut Loop, usize) -> f64) -> f64 {
    unsafe {
        (*of).parent = context;
        ((*of).runner)((*of).count, each, of)
    }
}

extern "C-unwind" fn forward_round(of: *mut Loop, index: usize) -> f64 {
    unsafe {
        let (lane, own) = (Crew::wake(&raw mut (*of).forward_crew, (*of).parent), round(of, index));
        let before = zymase_in_use(&*lane);
        let value = ((*of).task)(lane, (*of).env, (*of).shadow, index, &raw mut own.tangent);
        (own.lane, own.top) = (lane, (*lane).tape((*of).tape).used());
        (own.loops, own.saved_bytes) =
            (core::mem::replace(&mut (*lane).lane.loops, null_mut()), zymase_in_use(&*lane) - before);
        Crew::rest(&raw mut (*of).forward_crew, lane);
        value
    }
}

/// The forward sweep of either mode.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_loop_forward(context: *mut Context, of: *mut Loop) -> f64 {
    let value = sweep(context, of, forward_round);
    unsafe {
        (*of).forward_crew.lanes().for_each(|lane| (*context).take_over(&mut *lane));
        if (*of).reverse.is_some() {
            (*context).arena.handed_out +=
                rounds(of).map(|round| size_of::<Round>() + round.saved_bytes).sum::<usize>();
        }
    }
    value
}

/// Ends a loop that has no reverse.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_loop_tangent(context: *mut Context, of: *mut Loop) -> f64 {
    let tangent = rounds(of).fold(0.0, |sum, round| sum + round.tangent);
    finish(context, of);
    tangent
}

/// Adds up what is pending in a fixed binary tree. Of two subtrees, whoever finishes the second adds it to the first.
fn merge_upwards(context: &Context, of: *mut Loop, mut first: usize) {
    let (count, mut size) = (unsafe { (*of).count }, 1);
    round(of, first).pending.tidy(context);
    while size < count {
        first &= !size;
        if first + size < count {
            if !round(of, first + size).is_half_done.swap(true, AcqRel) {
                return;
            }
            round(of, first).pending.absorb(context, &mut round(of, first + size).pending);
        }
        size *= 2;
    }
}

extern "C-unwind" fn round_at_once(of: *mut Loop, index: usize) -> f64 {
    unsafe {
        let (lane, mut seed) = (Crew::wake(&raw mut (*of).forward_crew, (*of).parent), (*of).seed);
        (*lane).lane.begin_round(lane, (*of).output, &raw mut round(of, index).pending);
        let value = ((*of).task)(lane, (*of).env, (*of).shadow, index, &raw mut seed);
        (*lane).arena.reset();
        merge_upwards(&*lane, of, index);
        Crew::rest(&raw mut (*of).forward_crew, lane);
        value
    }
}

fn size_of_adjoints(of: *mut Loop) -> f64 {
    rounds(of).next().map_or(0.0, |first| first.pending.size())
}

/// Runs both sweeps of each round with a provisional seed, and keeps nothing but their total.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_loop_at_once(context: *mut Context, of: *mut Loop, traits: usize) -> f64 {
    let mut value = sweep(context, of, round_at_once);
    unsafe {
        if traits & CAN_REPEAT != 0
            && let Some(seed) =
                seeds::better_than_one(&*context, value, traits & IS_NARROW != 0, || size_of_adjoints(of))
        {
            for round in rounds(of) {
                round.pending.clear();
                *round.is_half_done.get_mut() = false;
            }
            (*of).seed = seed;
            value = sweep(context, of, round_at_once);
        }
        (*of).forward_crew.lanes().for_each(|lane| (*context).take_over(&mut *lane));
        (*of).forward_crew.dismiss();
        (*context).arena.handed_out +=
            rounds(of).map(|round| size_of::<Round>() + round.pending.bytes()).sum::<usize>();
    }
    value
}

extern "C-unwind" fn reverse_round(of: *mut Loop, index: usize) -> f64 {
    unsafe {
        let (lane, own, mut seed) =
            (Crew::wake(&raw mut (*of).reverse_crew, (*of).parent), round(of, index), (*of).seed);
        (*lane).lane.begin_round(own.lane, (*of).output, &raw mut own.pending);
        (*lane).lane.loops = core::mem::replace(&mut own.loops, null_mut());
        (*lane).lane.drop_loops = Some(drop_all);
        (*lane).tape((*of).tape).read_from((*own.lane).tape((*of).tape), own.top);
        (*of).reverse.map(|reverse| reverse(lane, (*of).env, (*of).shadow, index, &raw mut seed));
        drop_all(core::mem::replace(&mut (*lane).lane.loops, null_mut()));
        merge_upwards(&*lane, of, index);
        Crew::rest(&raw mut (*of).reverse_crew, lane);
        0.0
    }
}

/// Ends a loop in reverse mode. `text` is the error for a provisional seed that was too far off.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_loop_reverse(
    context: *mut Context,
    of: *mut Loop,
    traits: usize,
    text: *const c_char,
    adjoint: f64,
) {
    let mut factor = adjoint / unsafe { (*of).seed };
    unsafe {
        if (*of).reverse.is_none() {
            seeds::check(&*context, factor, traits & IS_NARROW != 0, text, || size_of_adjoints(of));
        } else {
            ((*of).seed, factor) = (adjoint, 1.0);
            // A loop that is repeated must not round in the same way each time.
            crate::spills::zymase_spill_clock(&mut *context);
            sweep(context, of, reverse_round);
            (*of).reverse_crew.lanes().for_each(|lane| (*context).take_over(&mut *lane));
        }
    }
    rounds(of).take(usize::from(factor != 0.0)).for_each(|first| first.pending.apply(context, factor));
    finish(context, of);
}
