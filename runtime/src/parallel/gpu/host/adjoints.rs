//! The adjoints of buffers, which stay on the card, and the steps that add to them.
//!
//! A step finds an adjoint by its buffer, which is not proof: the argument and a constant may be one buffer. So each
//! use also adds one to the adjoint of the buffer's token, which the host's derivative carries to where it belongs. The
//! two counts must agree there.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::{ptr, thread};

use super::buffers::Node;
use super::card::Card;
use super::memory::Memory;
use super::queue::Queue;
use super::spills::Move;
use super::{Layout, Made, raise};
use crate::calls::links::unlink_with;
use crate::parallel::gpu::Error;

/// An `f32` sum of this many terms keeps five digits.
const USES_PER_SPILL: usize = 128;

pub struct Adjoint {
    bytes: usize,
    is_narrow: bool,
    memory: OnceLock<Arc<Memory>>,
    /// The adjoint is `memory` plus these, until they are put back.
    spills: Mutex<Option<Arc<Memory>>>,
    uses: AtomicUsize,
}

/// An adjoint to add to.
#[derive(Clone)]
pub struct Target {
    pub memory: Arc<Memory>,
    /// It is all zeros.
    pub is_fresh: bool,
    of: Arc<Adjoint>,
}

impl Target {
    /// An `f64` for each float of an `f32` adjoint, which may be added to instead.
    pub fn widened(&self, queue: &Queue) -> Result<Target, Error> {
        let mut spills = self.of.spills.lock().unwrap_or_else(PoisonError::into_inner);
        let is_fresh = spills.is_none();
        let memory = spills.clone().map_or_else(|| queue.zeros(2 * self.of.bytes), Ok)?;
        Ok(Target { memory: spills.insert(memory).clone(), is_fresh, of: self.of.clone() })
    }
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
    fn new(bytes: usize, layout: Layout, memory: OnceLock<Arc<Memory>>) -> Arc<Self> {
        let (spills, uses) = Default::default();
        Arc::new(Self { bytes, is_narrow: layout.width == size_of::<f32>(), memory, spills, uses })
    }

    fn of(handle: usize) -> Option<Arc<Self>> {
        let linked =
            LINKS.with_borrow(|links| links.iter().rfind(|it| it.argument == handle).map(|it| it.adjoint.clone()));
        linked.or_else(|| Node::of(handle).adjoint.upgrade())
    }

    fn add_to(self: &Arc<Self>, queue: &mut Queue) -> Result<Target, Error> {
        let (uses, of) = (self.uses.fetch_add(1, Relaxed) + 1, self.clone());
        let Some(memory) = self.memory.get().cloned() else {
            let zeros = queue.zeros(self.bytes)?;
            return Ok(Target { memory: self.memory.get_or_init(|| zeros).clone(), is_fresh: true, of });
        };
        let target = Target { memory, is_fresh: false, of };
        if self.is_narrow && uses.is_multiple_of(USES_PER_SPILL) {
            let spills = target.widened(queue)?;
            Move::Spill.run(queue, &target.memory, &spills.memory)?;
        }
        Ok(target)
    }

    /// Comes after the last addition.
    fn put_back(&self) -> Result<(), Error> {
        match (self.memory.get(), self.spills.lock().unwrap_or_else(PoisonError::into_inner).take()) {
            (Some(memory), Some(spills)) => Move::PutBack.run(&mut memory.card.queue()?, memory, &spills),
            _ => Ok(()),
        }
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
pub fn link(argument: usize, gradient: usize, layout: Layout, token_adjoint: *mut f64) {
    let memory = Node::of(gradient).memory.clone();
    let adjoint = Adjoint::new(memory.bytes, layout, memory.into());
    LINKS.with_borrow_mut(|links| links.push(Link { argument, adjoint, token_adjoint }));
    unlink_with(unlink);
}

fn unlink(count: usize) {
    for link in LINKS.with_borrow_mut(|links| links.split_off(links.len() - count)) {
        // SAFETY: the gradient is still borrowed by the pairing that made the link.
        let token_adjoint = unsafe { link.token_adjoint.replace(0.0) };
        if !thread::panicking() {
            link.adjoint.check_uses(token_adjoint);
            raise(link.adjoint.put_back());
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

    pub fn finish_with_buffer(mut step: Option<Self>, memory: Arc<Memory>, layout: Layout) -> Made {
        let adjoint = step.as_mut().map_or(Weak::new(), |step| {
            Arc::downgrade(step.made.insert(Adjoint::new(memory.bytes, layout, OnceLock::new())))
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
        self.made.iter().try_for_each(|made| made.put_back())?;
        let (mut queue, mut targets) = (self.card.queue()?, Vec::new());
        for (operand, token_adjoint) in self.operands.iter().zip(&mut *floats) {
            *token_adjoint = if operand.is_some() { 1.0 } else { 0.0 };
            targets.push(operand.iter().flatten().next().map(|adjoint| adjoint.add_to(&mut queue)).transpose()?);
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
