//! The contexts on which the rounds of parallel loops run: one for each round that is under way.
//!
//! They belong to the context of the derivative's call, not to a thread, since a thread that waits for an inner loop
//! may take up another round, or another derivative.

use crate::context::Context;
use crate::libc;
use crate::loops::Loop;
use crate::pending::Pending;
use crate::spans::Recent;
use core::ptr::null_mut;

/// The reasons to doubt that a shadow is shared, as in `src/linear.rs`.
const MAY_BE_OUTPUT: usize = 1;
const MAY_BE_MADE: usize = 2;

/// A context's part in parallel loops. All zeros is none.
pub struct Lane {
    /// The loops that it has begun and not yet reversed, the newest first.
    pub loops: *mut Loop,
    /// Set once there are any, so that other derivatives need not hold its code.
    pub drop_loops: Option<fn(*mut Loop)>,
    /// The context of the call, or null if this is that.
    root: *mut Context,
    /// Of the root: the lanes that no loop has, and the lock on all lists of lanes.
    spare: *mut Context,
    lock: libc::Mutex,
    /// In the list of spare lanes, or of all in a crew.
    next: *mut Context,
    next_resting: *mut Context,
    /// Of the round that it runs: the context of its forward sweep, and the shadow of the loop's output.
    maker: *const Context,
    output: (usize, usize),
    pending: *mut Pending,
    recent: Recent,
}

impl Lane {
    pub fn is_in_round(&self) -> bool {
        !self.root.is_null()
    }

    pub fn begin_round(&mut self, maker: *const Context, output: (usize, usize), pending: *mut Pending) {
        (self.maker, self.output, self.pending, self.recent) = (maker, output, pending, [null_mut(); _]);
    }

    #[inline(always)]
    pub fn pending<'a>(&self) -> &'a mut Pending {
        unsafe { &mut *self.pending }
    }

    #[inline(always)]
    #[expect(clippy::deref_addrof, reason = "the result must outlive the borrow of `self`")]
    pub fn recent<'a>(&mut self) -> &'a mut Recent {
        unsafe { &mut *(&raw mut self.recent) }
    }

    /// Whether no other round can use this shadow.
    #[inline(always)]
    pub fn owns(&self, address: *const u8, doubts: usize) -> bool {
        (doubts & MAY_BE_OUTPUT != 0 && address.addr().wrapping_sub(self.output.0) < self.output.1)
            || (doubts & MAY_BE_MADE != 0
                && (unsafe { (*self.maker).arena.holds(address) } || Loop::any_made(self.loops, address)))
    }

    pub fn take_spare(&mut self) -> Option<*mut Context> {
        let next = unsafe { self.spare.as_ref() }?.lane.next;
        Some(core::mem::replace(&mut self.spare, next))
    }
}

pub fn drop_loops(context: *mut Context) {
    if let Some(drop_all) = unsafe { (*context).lane.drop_loops.take() } {
        drop_all(unsafe { core::mem::replace(&mut (*context).lane.loops, null_mut()) });
    }
}

fn root_of(context: *mut Context) -> *mut Context {
    unsafe { if (*context).lane.root.is_null() { context } else { (*context).lane.root } }
}

fn locked<R>(root: *mut Context, action: impl FnOnce() -> R) -> R {
    unsafe {
        libc::pthread_mutex_lock(&raw mut (*root).lane.lock);
        let result = action();
        libc::pthread_mutex_unlock(&raw mut (*root).lane.lock);
        result
    }
}

/// The lanes of one sweep of a loop. All zeros is none.
pub struct Crew {
    first: *mut Context,
    resting: *mut Context,
}

impl Crew {
    /// A lane for a round of a loop that `parent` runs.
    pub fn wake(crew: *mut Crew, parent: *mut Context) -> *mut Context {
        let root = root_of(parent);
        let lane = locked(root, || unsafe {
            if let Some(resting) = (*crew).resting.as_ref() {
                return core::mem::replace(&mut (*crew).resting, resting.lane.next_resting);
            }
            let new = (*root).lane.take_spare().unwrap_or_else(|| libc::calloc(1, size_of::<Context>()).cast());
            if let Some(context) = new.as_mut() {
                (context.lane.root, context.lane.next) = (root, core::mem::replace(&mut (*crew).first, new));
                context.inherit(&*parent);
            }
            new
        });
        unsafe {
            (*parent).checked(lane.cast());
            // Its rounding must not depend on which rounds the lane has run before.
            (*lane).spills.clock = (*parent).spills.clock;
        }
        lane
    }

    pub fn rest(crew: *mut Crew, lane: *mut Context) {
        locked(root_of(lane), || unsafe { (*lane).lane.next_resting = core::mem::replace(&mut (*crew).resting, lane) });
    }

    pub fn lanes(&self) -> impl Iterator<Item = *mut Context> + use<> {
        let mut next = self.first;
        core::iter::from_fn(move || unsafe { next.as_ref() }.map(|it| core::mem::replace(&mut next, it.lane.next)))
    }

    /// No round may be running.
    pub fn dismiss(&mut self) {
        for lane in core::mem::replace(self, Crew { first: null_mut(), resting: null_mut() }).lanes() {
            let root = root_of(lane);
            drop_loops(lane);
            unsafe { (*lane).clear() };
            locked(root, || unsafe { (*lane).lane.next = core::mem::replace(&mut (*root).lane.spare, lane) });
        }
    }
}
