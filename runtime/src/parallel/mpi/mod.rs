//! Losses that span MPI ranks. Each rank runs the same program on its own share of the data.
//!
//! ```
//! let world = zymase::mpi::world();
//! let points: Vec<f64> = world.share(100).map(|index| index as f64).collect();
//! let loss = |&centre: &f64| world.sum(points.len(), |i| (points[i] - centre).powi(2)) + centre * centre;
//!
//! let (value, slope) = world.value_and_grad(loss, &50.0);
//! assert_eq!((value, slope), (85_850.0, 200.0)); // on every rank, however many there are
//! ```
//!
//! A loss that uses a collective means the mean over ranks of what it returns. [`grad`](crate::grad) gives the slope
//! of that mean in this rank's own argument, and the gradient of a parameter that all ranks hold is the sum of those.
//!
//! Every rank must make the same calls in the same order, with values of the same shape. If one does not, or panics,
//! the job ends with a message. Only floats travel: any other field keeps this rank's value.

mod collective;
mod job;
mod launcher;
mod message;
mod transport;

use std::ops::Range;
use std::panic::Location;

use self::collective::{Collective, Kind, Sweep};
#[cfg(feature = "cuda")]
pub(crate) use self::job::gather_identities;
use crate::modes::vary::accumulate;
use crate::parallel::par;
use crate::values::argument::Argument;
use crate::values::differentiable::Owned;
use crate::values::float::{Float, Loss, Width};
use crate::values::parameters::zip_mut;

/// All the ranks of the job.
///
/// ```
/// let world: zymase::mpi::World = zymase::mpi::world();
/// assert_eq!(world.all_reduce(&1.0), world.size() as f64);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct World {
    rank: usize,
    size: usize,
    local_rank: usize,
}

/// Joins the job, which has one rank if no launcher started it.
///
/// The first call starts MPI, unless the program has done so. Every rank must make it, on the thread that will call
/// the collectives.
///
/// ```
/// let world = zymase::mpi::world();
/// assert_eq!((world.rank(), world.size()), (0, 1)); // with no launcher
/// ```
#[inline]
pub fn world() -> World {
    World { rank: transport::rank(), size: transport::size(), local_rank: transport::local_rank() }
}

impl World {
    /// This rank's number, from zero.
    ///
    /// ```
    /// assert_eq!(zymase::mpi::world().rank(), 0); // with no launcher
    /// ```
    pub fn rank(self) -> usize {
        self.rank
    }

    /// The number of ranks.
    ///
    /// ```
    /// assert_eq!(zymase::mpi::world().size(), 1); // with no launcher
    /// ```
    pub fn size(self) -> usize {
        self.size
    }

    /// This rank's number among those on its node.
    ///
    /// ```
    /// let world = zymase::mpi::world();
    /// assert_eq!(world.local_rank(), world.rank()); // on a single node
    /// ```
    pub fn local_rank(self) -> usize {
        self.local_rank
    }

    /// This rank's part of `0..count`. The parts are in order, and their lengths differ by at most one.
    ///
    /// ```
    /// assert_eq!(zymase::mpi::world().share(10), 0..10); // three ranks get 0..4, 4..7 and 7..10
    /// ```
    pub fn share(self, count: usize) -> Range<usize> {
        let start = |rank: usize| rank * (count / self.size) + rank.min(count % self.size);
        start(self.rank)..start(self.rank + 1)
    }

    /// The sum over all ranks of their terms for `0..count`, each computed on threads. Counts may differ, or be zero.
    ///
    /// ```
    /// let world = zymase::mpi::world();
    /// let own = world.share(5);
    /// assert_eq!(world.sum(own.len(), |i| (own.start + i) as f64), 10.0);
    /// ```
    #[inline]
    #[track_caller]
    pub fn sum<T: Float + Owned + Send>(self, count: usize, term: impl Fn(usize) -> T + Sync) -> T {
        self.sum_like(&T::narrow(0.0), count, term)
    }

    /// [`sum`](Self::sum) for terms of any type. A rank with no terms takes their shape from `shape`.
    ///
    /// ```
    /// let world = zymase::mpi::world();
    /// let own = world.share(5);
    /// assert_eq!(world.sum_like(&[0.0; 2], own.len(), |i| [1.0, (own.start + i) as f64]), [5.0, 10.0]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn sum_like<T: Owned + Send + 'static>(self, shape: &T, count: usize, term: impl Fn(usize) -> T + Sync) -> T {
        self.all_reduce(&par::sum_onto(shape.zeros_like(), count, term))
    }

    /// The sum of `x` over all ranks.
    ///
    /// ```
    /// let world = zymase::mpi::world();
    /// assert_eq!(world.all_reduce(&(world.share(10).len() as f64)), 10.0);
    /// ```
    #[inline]
    #[track_caller]
    pub fn all_reduce<X: Argument<Gradient: 'static> + ?Sized>(self, x: &X) -> X::Gradient {
        Collective { kind: Kind::AllReduce, sweep: Sweep::Values, caller: Location::caller() }.apply(x)
    }

    /// The `x` of rank `root`. On the other ranks, `x` gives only the shape.
    ///
    /// ```
    /// let world = zymase::mpi::world();
    /// let rate = if world.rank() == 0 { 0.5 } else { 0.0 };
    /// assert_eq!(world.broadcast(0, &rate), 0.5);
    /// ```
    ///
    /// # Panics
    /// If there is no such rank.
    #[inline]
    #[track_caller]
    pub fn broadcast<X: Argument<Gradient: 'static> + ?Sized>(self, root: usize, x: &X) -> X::Gradient {
        assert!(root < self.size, "cannot broadcast from rank {root}: the job has {} ranks", self.size);
        Collective { kind: Kind::Broadcast { root }, sweep: Sweep::Values, caller: Location::caller() }.apply(x)
    }

    /// Replaces the gradient of a parameter that all ranks hold by its sum over them.
    ///
    /// ```
    /// let world = zymase::mpi::world();
    /// let count = world.share(10).len() as f64;
    /// let mut slope = zymase::grad(|&x: &f64| world.all_reduce(&(count * x)), &1.0);
    /// world.sum_gradient(&mut slope);
    /// assert_eq!(slope, 10.0);
    /// ```
    #[inline]
    #[track_caller]
    pub fn sum_gradient<X: Owned + 'static>(self, gradient: &mut X) {
        let total = self.all_reduce(&*gradient);
        zip_mut([gradient], [&total], |[own], [total]| *own = *total);
    }

    /// This rank's `f(x)`, and the whole gradient of its mean over ranks, for an `x` that all ranks hold.
    ///
    /// It is [`value_and_grad`](crate::value_and_grad) and then [`sum_gradient`](Self::sum_gradient), except that it
    /// takes the mean even if `f` uses no collective.
    ///
    /// ```
    /// assert_eq!(zymase::mpi::world().value_and_grad(|&x: &f64| x * x, &3.0), (9.0, 6.0));
    /// ```
    #[inline]
    #[track_caller]
    pub fn value_and_grad<X, R>(self, f: impl FnOnce(&X) -> R, x: &X) -> (R, X::Gradient)
    where
        X: Argument<Gradient: 'static> + ?Sized,
        R: Loss,
    {
        let (mut gradient, weight) = (x.zeros_like(), 1.0 / self.size as f64);
        let evaluate = move |x: &X| {
            let result = f(x);
            result.loss_value().seed(weight);
            result
        };
        let value = accumulate(evaluate, x, &mut gradient);
        self.sum_gradient(&mut gradient);
        (value, gradient)
    }
}
