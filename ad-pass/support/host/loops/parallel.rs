//! The sweeps of a parallel loop (`docs/internals/requests.md`).
//!
//! All that a loop holds can be reached from the context that began it, which frees it if an iteration panics.

use crate::base::errors::Errors;
use crate::base::extent::Extent;
use crate::base::libc;
use crate::context::Context;
use crate::long_sums::forks::{self, Left};
use crate::long_sums::spills::zymase_spill_clock;
use crate::loops::pending::Pending;
use crate::loops::seed::{Precision, Seed};
use crate::loops::workers::Workers;
use crate::memory::{arena, zymase_in_use};
use core::ffi::c_char;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicBool, Ordering::AcqRel};
use zymase_abi::support::loop_traits::CAN_REPEAT;

/// One sweep of one iteration. `number` has the seed of its result in each direction, or gets the tangents.
type Task = extern "C-unwind" fn(*mut Context, env: *mut u8, shadow: *mut u8, index: usize, number: *mut f64) -> f64;
type Runner = extern "C-unwind" fn(usize, extern "C-unwind" fn(*mut Loop, usize) -> f64, *mut Loop) -> f64;

/// Its iterations follow it, and then their [`numbers`].
pub struct Loop {
    older: *mut Loop,
    /// The context that is running one of its sweeps.
    parent: *mut Context,
    count: usize,
    runner: Runner,
    env: *mut u8,
    shadow: *mut u8,
    output: Extent,
    task: Task,
    /// If there is none, each iteration was reversed as it ran.
    reverse: Option<Task>,
    tape: usize,
    /// Of iterations that are reversed at once.
    seed: Seed,
    /// Of a batch, and otherwise one. Its last call is made once for each.
    directions: usize,
    last_calls: usize,
    forward_workers: Workers,
    reverse_workers: Workers,
}

struct Iteration {
    /// Where its tape is, and where that ends.
    worker: *mut Context,
    top: usize,
    loops: *mut Loop,
    saved_bytes: usize,
    spills: Left,
    /// In time, that of the whole subtree that starts here.
    pending: Pending,
    /// Whether one is done of the two subtrees that meet here.
    is_half_done: AtomicBool,
}

fn iteration<'a>(of: *mut Loop, index: usize) -> &'a mut Iteration {
    unsafe { &mut *of.add(1).cast::<Iteration>().add(index) }
}

/// An iteration's number in each direction. Those after the last iteration are the adjoints of the sum.
fn numbers(of: *mut Loop, index: usize) -> *mut f64 {
    unsafe { of.add(1).cast::<Iteration>().add((*of).count).cast::<f64>().add(index * (*of).directions) }
}

/// The direction that this call is for, and whether it is the last.
fn next_direction(of: *mut Loop) -> (usize, bool) {
    unsafe {
        (*of).last_calls += 1;
        ((*of).last_calls - 1, (*of).last_calls == (*of).directions)
    }
}

fn iterations<'a>(of: *mut Loop) -> impl Iterator<Item = &'a mut Iteration> {
    (0..unsafe { (*of).count }).map(move |index| iteration(of, index))
}

fn list(first: *mut Loop) -> impl Iterator<Item = *mut Loop> {
    let mut next = first;
    core::iter::from_fn(move || unsafe { next.as_ref() }.map(|it| core::mem::replace(&mut next, it.older)))
}

impl Loop {
    /// Whether an iteration of a loop in this list has made that shadow.
    #[inline(never)]
    pub fn any_made(first: *mut Loop, address: *const u8) -> bool {
        list(first).filter(|&of| unsafe { (*of).reverse.is_some() }).any(|of| unsafe {
            (*of).forward_workers.iter().any(|worker| (*worker).arena.holds(address))
                || iterations(of)
                    .any(|iteration| !iteration.loops.is_null() && Loop::any_made(iteration.loops, address))
        })
    }
}

fn drop_all(first: *mut Loop) {
    for of in list(first) {
        for iteration in iterations(of) {
            iteration.pending.clear();
            iteration.spills.clear();
            drop_all(iteration.loops);
        }
        unsafe {
            // The workers that have room for a tape come back last, and so are taken first.
            (*of).reverse_workers.dismiss();
            (*of).forward_workers.dismiss();
            libc::free(of.cast());
        }
    }
}

fn finish(context: *mut Context, of: *mut Loop) {
    unsafe {
        let mut link = &raw mut (*context).worker.loops;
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
    directions: usize,
) -> *mut Loop {
    unsafe {
        let bytes = count
            .saturating_mul(size_of::<Iteration>() + 8 * directions)
            .saturating_add(size_of::<Loop>() + 8 * directions);
        let of = (*context).errors.checked(libc::calloc(1, bytes)).cast::<Loop>();
        let older = core::mem::replace(&mut (*context).worker.loops, of);
        let output = Extent { start: output.addr(), size: if output.is_null() { 0 } else { size } };
        let [forward_workers, reverse_workers] = core::mem::zeroed();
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
            seed: Seed::ONE,
            directions,
            last_calls: 0,
            forward_workers,
            reverse_workers,
        });
        (*context).worker.drop_loops = Some(drop_all);
        of
    }
}

/// Runs the iterations, and returns the sum of their results.
fn sweep(context: *mut Context, of: *mut Loop, each: extern "C-unwind" fn(*mut Loop, usize) -> f64) -> f64 {
    unsafe {
        (*of).parent = context;
        ((*of).runner)((*of).count, each, of)
    }
}

extern "C-unwind" fn forward_iteration(of: *mut Loop, index: usize) -> f64 {
    unsafe {
        let (worker, own) = (Workers::take(&raw mut (*of).forward_workers, (*of).parent), iteration(of, index));
        let before = zymase_in_use(&*worker);
        let value = ((*of).task)(worker, (*of).env, (*of).shadow, index, numbers(of, index));
        (own.worker, own.top) = (worker, (*worker).tape((*of).tape).used());
        (own.loops, own.saved_bytes) =
            (core::mem::replace(&mut (*worker).worker.loops, null_mut()), zymase_in_use(&*worker) - before);
        Workers::give_back(&raw mut (*of).forward_workers, worker);
        value
    }
}

/// The forward sweep of either mode.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_loop_forward(context: *mut Context, of: *mut Loop) -> f64 {
    let value = sweep(context, of, forward_iteration);
    unsafe {
        (*of).forward_workers.iter().for_each(|worker| (*context).take_over(&mut *worker));
        if (*of).reverse.is_some() {
            (*context).arena.handed_out +=
                iterations(of).map(|iteration| size_of::<Iteration>() + iteration.saved_bytes).sum::<usize>();
        }
    }
    value
}

/// Ends a loop that has no reverse.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_loop_tangent(context: *mut Context, of: *mut Loop) -> f64 {
    let (direction, is_last) = next_direction(of);
    let tangent = unsafe { (0..(*of).count).fold(0.0, |sum, index| sum + *numbers(of, index).add(direction)) };
    if is_last {
        finish(context, of);
    }
    tangent
}

/// Adds up what is pending in a fixed binary tree. Of two subtrees, whoever finishes the second adds it to the first.
fn merge_upwards(errors: &Errors, of: *mut Loop, mut first: usize) {
    let (count, mut size) = (unsafe { (*of).count }, 1);
    iteration(of, first).pending.tidy(errors);
    while size < count {
        first &= !size;
        if first + size < count {
            if !iteration(of, first + size).is_half_done.swap(true, AcqRel) {
                return;
            }
            iteration(of, first).pending.absorb(errors, &mut iteration(of, first + size).pending);
        }
        size *= 2;
    }
}

extern "C-unwind" fn iteration_at_once(of: *mut Loop, index: usize) -> f64 {
    unsafe {
        let (worker, seeds) = (Workers::take(&raw mut (*of).forward_workers, (*of).parent), numbers(of, index));
        // The other directions differ from the first only by a factor.
        *seeds = (*of).seed.value();
        (*worker).worker.begin_iteration(worker, (*of).output, &raw mut iteration(of, index).pending, (*of).directions);
        let value = ((*of).task)(worker, (*of).env, (*of).shadow, index, seeds);
        (*worker).arena.reset();
        merge_upwards(&(*worker).errors, of, index);
        Workers::give_back(&raw mut (*of).forward_workers, worker);
        value
    }
}

fn size_of_adjoints(of: *mut Loop) -> f64 {
    iterations(of).next().map_or(0.0, |first| first.pending.size())
}

/// Runs both sweeps of each iteration with a provisional seed, and keeps nothing but their total.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C-unwind" fn zymase_loop_at_once(context: *mut Context, of: *mut Loop, traits: usize) -> f64 {
    let mut value = sweep(context, of, iteration_at_once);
    unsafe {
        if traits & CAN_REPEAT != 0
            && let Some(seed) = Seed::better_than_one(value, Precision::of(traits), || size_of_adjoints(of))
        {
            for iteration in iterations(of) {
                iteration.pending.clear();
                *iteration.is_half_done.get_mut() = false;
            }
            (*of).seed = seed;
            value = sweep(context, of, iteration_at_once);
        }
        (*of).forward_workers.iter().for_each(|worker| (*context).take_over(&mut *worker));
        (*of).forward_workers.dismiss();
        (*context).arena.handed_out +=
            iterations(of).map(|iteration| size_of::<Iteration>() + iteration.pending.bytes()).sum::<usize>();
    }
    value
}

extern "C-unwind" fn reverse_iteration(of: *mut Loop, index: usize) -> f64 {
    unsafe {
        let worker = Workers::take(&raw mut (*of).reverse_workers, (*of).parent);
        let (own, seeds) = (iteration(of, index), numbers(of, (*of).count));
        (*worker).worker.begin_iteration(own.worker, (*of).output, &raw mut own.pending, (*of).directions);
        (*worker).worker.loops = core::mem::replace(&mut own.loops, null_mut());
        (*worker).worker.drop_loops = Some(drop_all);
        (*worker).tape((*of).tape).read_from((*own.worker).tape((*of).tape), own.top);
        (*of).reverse.map(|reverse| reverse(worker, (*of).env, (*of).shadow, index, seeds));
        own.spills = forks::end_iteration(&mut *worker, (*of).output);
        drop_all(core::mem::replace(&mut (*worker).worker.loops, null_mut()));
        merge_upwards(&(*worker).errors, of, index);
        Workers::give_back(&raw mut (*of).reverse_workers, worker);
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
    let factors = unsafe {
        let ((direction, is_last), adjoints) = (next_direction(of), numbers(of, (*of).count));
        *adjoints.add(direction) = match (*of).reverse {
            None => {
                (*of).seed.factor_for(adjoint, Precision::of(traits), &(*context).errors, text, || size_of_adjoints(of))
            }
            Some(_) => adjoint,
        };
        if !is_last {
            return;
        } else if (*of).reverse.is_none() {
            core::slice::from_raw_parts(adjoints, (*of).directions)
        } else {
            // A loop that is repeated must not spill after the same additions each time.
            zymase_spill_clock(&mut *context);
            sweep(context, of, reverse_iteration);
            (*of).reverse_workers.iter().for_each(|worker| (*context).take_over(&mut *worker));
            forks::end_loop(&mut *context, iterations(of).map(|iteration| &mut iteration.spills));
            // What the iterations have made ends with the loop.
            (*of).forward_workers.iter().for_each(|worker| arena::put_back_all(&mut *context, &(*worker).arena));
            &[1.0]
        }
    };
    let is_wanted = factors.iter().any(|&factor| factor != 0.0);
    iterations(of).take(is_wanted.into()).for_each(|first| first.pending.apply(context, factors));
    finish(context, of);
}
