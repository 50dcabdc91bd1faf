//! Workers, the contexts on which the iterations of parallel loops run: one for each iteration that is under way.
//!
//! They belong to the context of the derivative's call, not to a thread, since a thread that waits for an inner loop
//! may take up another iteration, or another derivative.

use crate::base::extent::Extent;
use crate::base::libc;
use crate::context::Context;
use crate::loops::parallel::Loop;
use crate::loops::pending::Pending;
use crate::loops::spans::Recent;
use core::ptr::null_mut;
use zymase_abi::support::may_own::{MADE, OUTPUT};

/// A context's part in parallel loops. All zeros is none.
pub struct Worker {
    /// The loops that it has begun and not yet reversed, the newest first.
    pub loops: *mut Loop,
    /// Set once there are any, so that other derivatives need not hold its code.
    pub drop_loops: Option<fn(*mut Loop)>,
    /// The context of the call, or null if this is that.
    root: *mut Context,
    /// Of the root: the workers that no loop has, and the lock on all lists of workers.
    spare: *mut Context,
    lock: libc::Mutex,
    /// In the list of spare workers, or of those of one sweep.
    next: *mut Context,
    next_idle: *mut Context,
    /// Of the iteration that it runs: the context of its forward sweep, and the shadow of the loop's output.
    maker: *const Context,
    output: Extent,
    pending: *mut Pending,
    recent: Recent,
    /// Of a batch, and otherwise one.
    pub directions: usize,
}

impl Worker {
    pub fn is_in_iteration(&self) -> bool {
        !self.root.is_null()
    }

    pub fn begin_iteration(&mut self, maker: *const Context, output: Extent, pending: *mut Pending, directions: usize) {
        self.directions = directions;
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

    /// Whether no other iteration can use this shadow. It looks only for the ways that `may_own` names.
    #[inline(always)]
    pub fn owns(&self, address: *const u8, may_own: usize) -> bool {
        (may_own & OUTPUT != 0 && self.output.contains(address.addr()))
            || (may_own & MADE != 0
                && (unsafe { (*self.maker).arena.holds(address) } || Loop::any_made(self.loops, address)))
    }

    pub fn take_spare(&mut self) -> Option<*mut Context> {
        let next = unsafe { self.spare.as_ref() }?.worker.next;
        Some(core::mem::replace(&mut self.spare, next))
    }
}

pub fn drop_loops(context: *mut Context) {
    if let Some(drop_all) = unsafe { (*context).worker.drop_loops.take() } {
        drop_all(unsafe { core::mem::replace(&mut (*context).worker.loops, null_mut()) });
    }
}

fn root_of(context: *mut Context) -> *mut Context {
    unsafe { if (*context).worker.root.is_null() { context } else { (*context).worker.root } }
}

fn locked<R>(root: *mut Context, action: impl FnOnce() -> R) -> R {
    unsafe {
        libc::pthread_mutex_lock(&raw mut (*root).worker.lock);
        let result = action();
        libc::pthread_mutex_unlock(&raw mut (*root).worker.lock);
        result
    }
}

/// The workers of one sweep of a loop. All zeros is none.
pub struct Workers {
    first: *mut Context,
    idle: *mut Context,
}

impl Workers {
    /// A worker for an iteration of a loop that `parent` runs.
    pub fn take(workers: *mut Workers, parent: *mut Context) -> *mut Context {
        let root = root_of(parent);
        let worker = locked(root, || unsafe {
            if let Some(idle) = (*workers).idle.as_ref() {
                return core::mem::replace(&mut (*workers).idle, idle.worker.next_idle);
            }
            let new = (*root).worker.take_spare().unwrap_or_else(|| libc::calloc(1, size_of::<Context>()).cast());
            if let Some(context) = new.as_mut() {
                (context.worker.root, context.worker.next) = (root, core::mem::replace(&mut (*workers).first, new));
                context.inherit(&*parent);
            }
            new
        });
        unsafe {
            (*parent).errors.checked(worker.cast());
            (*worker).spills.begin_iteration(&(*parent).spills);
            (*worker).digits.begin_iteration(&(*parent).digits);
        }
        worker
    }

    pub fn give_back(workers: *mut Workers, worker: *mut Context) {
        locked(root_of(worker), || unsafe {
            (*worker).worker.next_idle = core::mem::replace(&mut (*workers).idle, worker)
        });
    }

    pub fn iter(&self) -> impl Iterator<Item = *mut Context> + use<> {
        let mut next = self.first;
        core::iter::from_fn(move || unsafe { next.as_ref() }.map(|it| core::mem::replace(&mut next, it.worker.next)))
    }

    /// No iteration may be running.
    pub fn dismiss(&mut self) {
        for worker in core::mem::replace(self, Workers { first: null_mut(), idle: null_mut() }).iter() {
            let root = root_of(worker);
            drop_loops(worker);
            unsafe { (*worker).clear() };
            locked(root, || unsafe { (*worker).worker.next = core::mem::replace(&mut (*root).worker.spare, worker) });
        }
    }
}
