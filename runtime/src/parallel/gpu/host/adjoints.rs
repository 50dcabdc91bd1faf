//! The adjoints of buffers, which stay on the card, and the steps that add to them.
//!
//! A step finds an adjoint by its buffer, which is not proof: the argument and a constant may be one buffer. So each
//! use also adds one to the adjoint of the buffer's token, which the host's derivative carries to where it belongs. The
//! two counts must agree there.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::{ptr, thread};

use super::buffers::Node;
use super::card::Card;
use super::memory::Memory;
use super::queue::Queue;
use super::{Made, raise};
use crate::calls::links::unlink_with;
use crate::parallel::gpu::Error;

pub struct Adjoint {
    bytes: usize,
    memory: OnceLock<Arc<Memory>>,
    uses: AtomicUsize,
}

/// An adjoint to add to.
pub struct Target {
    pub memory: Arc<Memory>,
    /// It is all zeros.
    pub is_fresh: bool,
}

/// What the reverse of a step works on.
pub struct Pull<'a> {
    /// The adjoints of its results on the host.
    pub seeds: &'a [f64],
    /// That of the buffer which it has made.
    pub adjoint: Option<&'a Memory>,
    /// For each operand that is a buffer and varies.
    pub targets: Vec<Option<Target>>,
    /// Gets the adjoints of its inputs on the host.
    pub floats: &'a mut [f64],
}

type Reverse = Box<dyn FnOnce(&mut Queue, Pull<'_>) -> Result<(), Error> + Send>;

pub struct Step {
    card: &'static Card,
    /// For each operand that is a buffer and may vary, its adjoint if it has one.
    operands: Vec<Option<Option<Arc<Adjoint>>>>,
    made: Option<Arc<Adjoint>>,
    reverse: Mutex<Option<Reverse>>,
}

struct Link {
    argument: usize,
    adjoint: Arc<Adjoint>,
    token_adjoint: *mut f64,
}

thread_local! {
    /// For the derivatives that this thread is taking, from the outermost in.
    static LINKS: RefCell<Vec<Link>> = const { RefCell::new(Vec::new()) };
}

impl Adjoint {
    fn of(handle: usize) -> Option<Arc<Self>> {
        let linked =
            LINKS.with_borrow(|links| links.iter().rfind(|it| it.argument == handle).map(|it| it.adjoint.clone()));
        linked.or_else(|| Node::of(handle).adjoint.upgrade())
    }

    fn add_to(&self, queue: &Queue) -> Result<Target, Error> {
        self.uses.fetch_add(1, Relaxed);
        if let Some(memory) = self.memory.get() {
            return Ok(Target { memory: memory.clone(), is_fresh: false });
        }
        let zeros = queue.zeros(self.bytes)?;
        Ok(Target { memory: self.memory.get_or_init(|| zeros).clone(), is_fresh: true })
    }

    fn check_uses(&self, token_adjoint: f64) {
        assert!(
            self.uses.load(Relaxed) as f64 == token_adjoint,
            "a buffer on a GPU is used both as a varying value and as a constant, or is in the argument twice, and its \
             uses cannot be told apart\n  help: give a constant its own buffer with `stop_gradient(&buffer).clone()`, \
             and pass a clone for the second place in the argument"
        );
    }
}

/// Sends the adjoint of `argument` to `gradient`, whose memory nothing else has.
#[inline(never)]
pub fn link(argument: usize, gradient: usize, token_adjoint: *mut f64) {
    let memory = Node::of(gradient).memory.clone();
    let adjoint = Arc::new(Adjoint { bytes: memory.bytes, memory: memory.into(), uses: AtomicUsize::new(0) });
    LINKS.with_borrow_mut(|links| links.push(Link { argument, adjoint, token_adjoint }));
    unlink_with(unlink);
}

fn unlink(count: usize) {
    for link in LINKS.with_borrow_mut(|links| links.split_off(links.len() - count)) {
        // SAFETY: the gradient is still borrowed by the pairing that made the link.
        let token_adjoint = unsafe { link.token_adjoint.replace(0.0) };
        if !thread::panicking() {
            link.adjoint.check_uses(token_adjoint);
        }
    }
}

impl Step {
    /// `operands` has the handle of each that is a buffer and may vary.
    pub fn new(
        card: &'static Card,
        operands: Vec<Option<usize>>,
        reverse: impl FnOnce(&mut Queue, Pull<'_>) -> Result<(), Error> + Send + 'static,
    ) -> Self {
        let operands = operands.into_iter().map(|handle| handle.map(Adjoint::of)).collect();
        Self { card, operands, made: None, reverse: Mutex::new(Some(Box::new(reverse))) }
    }

    pub fn finish(step: Option<Self>) -> usize {
        step.map_or(0, |step| Arc::into_raw(Arc::new(step)).expose_provenance())
    }

    pub fn finish_with_buffer(mut step: Option<Self>, memory: Arc<Memory>) -> Made {
        let adjoint = step.as_mut().map_or(Weak::new(), |step| {
            let adjoint = Adjoint { bytes: memory.bytes, memory: OnceLock::new(), uses: AtomicUsize::new(0) };
            Arc::downgrade(step.made.insert(Arc::new(adjoint)))
        });
        Made { handle: Node::handle(memory, adjoint), step: Self::finish(step) }
    }

    fn pull(&self, seeds: &[f64], floats: &mut [f64]) -> Result<(), Error> {
        let reverse = self.reverse.lock().ok().and_then(|mut reverse| reverse.take());
        let reverse = reverse.expect("work on a GPU has no batches or Jacobians; call `vjp` for each seed");
        self.made.iter().for_each(|made| made.check_uses(seeds[0]));
        if seeds.iter().all(|&seed| seed == 0.0) {
            return Ok(());
        }
        let (mut queue, mut targets) = (self.card.queue()?, Vec::new());
        for (operand, token_adjoint) in self.operands.iter().zip(&mut *floats) {
            *token_adjoint = if operand.is_some() { 1.0 } else { 0.0 };
            targets.push(operand.iter().flatten().next().map(|adjoint| adjoint.add_to(&queue)).transpose()?);
        }
        let adjoint = self.made.as_ref().and_then(|made| made.memory.get()).map(|memory| &**memory);
        reverse(&mut queue, Pull { seeds, adjoint, targets, floats })
    }
}

/// `floats` are zeros at first.
#[inline(never)]
pub fn pull(step: usize, seeds: &[f64], floats: &mut [f64]) {
    // SAFETY: the caller holds a share.
    raise(unsafe { &*ptr::with_exposed_provenance::<Step>(step) }.pull(seeds, floats));
}

#[inline(never)]
pub fn retain(step: usize) -> usize {
    // SAFETY: the caller holds a share.
    unsafe { Arc::increment_strong_count(ptr::with_exposed_provenance::<Step>(step)) };
    step
}

#[inline(never)]
pub fn release(step: usize) {
    // SAFETY: the caller gives up its share.
    unsafe { Arc::decrement_strong_count(ptr::with_exposed_provenance::<Step>(step)) }
}
