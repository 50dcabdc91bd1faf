//! Runs of a function whose inputs and outputs are known by their place in the order of `to_flat`.

use std::ptr;

use zymase_abi::request::mode;

use super::sets::{Sets, Trace};
use crate::calls::constants::shape_of;
use crate::calls::primitives::__zymase_attach;
use crate::calls::request::{Forward, Mode, Reverse, differentiate};
use crate::calls::stack::with_room_if;
use crate::modes::batch::{Batch, zeros};
use crate::modes::outputs::{mark, mark_tangents};
use crate::modes::reverse::gradient_by_runs;
use crate::modes::vary::{gradient_pairing, vary};
use crate::modes::watch::Watch;
use crate::values::argument::Argument;
use crate::values::differentiable::Owned;
use crate::values::float::{Float, Loss};
use crate::values::pairing::Shadows;
use crate::values::parameters::visit_one;
use crate::values::walk::{Visitor, Walk};

/// Forward mode in which a tangent is the number of a set of inputs.
struct Pattern;

impl Mode for Pattern {
    const KIND: i32 = mode::PATTERN;
    const WIDTH: usize = 1;
}

/// An argument, and which input each of its shadows belongs to.
pub struct Numbered<'a, X: ?Sized> {
    x: &'a X,
    /// The bits of each shadow count inputs from 1, as [`Sets`] does. Zero marks an element that an array hides.
    numbers: Batch<1>,
    pub inputs: usize,
}

impl<'a, X: Argument + ?Sized> Numbered<'a, X> {
    #[track_caller]
    pub fn new(x: &'a X) -> Self {
        struct Number(usize);
        impl Visitor<1, 0> for Number {
            const ORDERED: bool = true;

            #[inline]
            fn visit<T: Float>(&mut self, [target]: [&mut T; 1], _: [&T; 0]) -> Walk {
                self.0 += 1;
                *target = T::with_bits(self.0 as u32);
                Ok(())
            }
        }
        // Only the shape matters, so an enclosing derivative can leave all of this alone.
        let shape = shape_of(x);
        let (mut numbered, mut count) = (shape.zeros_like(), Number(0));
        visit_one(&mut numbered, &mut count);
        assert!(count.0 < Sets::LIMIT, "a matrix cannot have {} columns", count.0);
        // SAFETY: `numbered` is not touched while its pairing is in use.
        let numbers = unsafe { Batch::copy_of(&mut [gradient_pairing(shape, &mut numbered)]) };
        Self { x, numbers, inputs: count.0 }
    }

    /// The tangents of every output, given those of each input.
    #[inline]
    pub fn forward<Y: Owned, const N: usize>(
        &self,
        f: impl FnOnce(&X) -> Y,
        tangents_of: impl Fn(usize) -> [f64; N],
    ) -> Vec<[f64; N]> {
        let mut shadows = Batch::<N>::zeros(self.numbers.entries());
        for (shadow, input) in shadows.narrow.iter_mut().zip(self.narrow_inputs()) {
            *shadow = input.map_or([0.0; N], |input| tangents_of(input).map(|tangent| tangent as f32));
        }
        for (shadow, input) in shadows.wide.iter_mut().zip(self.wide_inputs()) {
            *shadow = input.map_or([0.0; N], &tangents_of);
        }
        let evaluate = |x: &X| {
            let y = f(x);
            // SAFETY: the tangents are returned from the request.
            (unsafe { mark_tangents::<Y, N>(&y) }, y)
        };
        // SAFETY: the batch was made from `x`.
        unsafe { with_room_if!(Y::MAY_BE_DEEP, vary::<Forward<N>, X, _>(evaluate, self.x, shadows.entries())) }.0
    }

    /// The adjoints of every input, given those of each of the `outputs`.
    #[inline]
    #[track_caller]
    pub fn reverse<Y: Owned, const N: usize>(
        &self,
        f: impl FnOnce(&X) -> Y,
        outputs: usize,
        weights_of: impl Fn(usize) -> [f64; N],
    ) -> Vec<[f64; N]> {
        let shadows = Batch::<N>::zeros(self.numbers.entries());
        let mut weights: Vec<_> = (0..outputs).map(weights_of).collect();
        let start = weights.as_mut_ptr();
        let evaluate = move |x: &X| {
            let y = f(x);
            // SAFETY: the weights outlive the request.
            (unsafe { mark(&y, start, outputs) }, y)
        };
        // SAFETY: the batch was made from `x`.
        let (found, _) =
            unsafe { with_room_if!(Y::MAY_BE_DEEP, vary::<Reverse<N>, X, _>(evaluate, self.x, shadows.entries())) };
        same_outputs(outputs, found);

        self.in_order(&shadows)
    }

    /// The function whose Jacobian is the Hessian of `f`. It has one type for each loss, so that each of its derivatives
    /// is built once.
    #[inline]
    pub fn gradient_of<R: Loss>(&self, f: &mut impl FnMut(&X) -> R) -> impl FnMut(&X) -> Vec<[f64; 1]> {
        move |x| {
            assert!(ptr::eq(x, self.x), "the gradient is taken where the inputs were numbered");
            // SAFETY: the numbers were made from `x`.
            self.in_order(&unsafe { gradient_by_runs(&mut *f, x, self.numbers.entries()) })
        }
    }

    /// The shadows of each input in turn.
    #[inline]
    fn in_order<const N: usize>(&self, shadows: &Batch<N>) -> Vec<[f64; N]> {
        let mut adjoints = zeros(self.inputs);
        for (shadow, input) in shadows.narrow.iter().zip(self.narrow_inputs()) {
            if let Some(input) = input {
                adjoints[input] = shadow.map(f64::from);
            }
        }
        for (shadow, input) in shadows.wide.iter().zip(self.wide_inputs()) {
            if let Some(input) = input {
                adjoints[input] = *shadow;
            }
        }
        adjoints
    }

    /// Records which inputs reach each output through the steps that this run takes, whatever their slopes are.
    #[inline]
    pub fn trace<Y: Owned>(&self, f: &mut impl FnMut(&X) -> Y) -> Trace {
        let (mut sets, watch) = (Sets::new(self.inputs), Watch::begin());
        let to = &raw mut sets;
        let evaluate = move |x: &X| {
            let y = f(x);
            // SAFETY: the tangents are returned from the request.
            (unsafe { mark_tangents::<Y, 1>(&y) }, y)
        };
        let (x, entries) = (self.x, self.numbers.entries().as_ptr());
        // SAFETY: the numbers were made from `x`, and `sets` is not touched until the request ends.
        let (outputs, _) = unsafe {
            let varied = move || {
                __zymase_attach(to.cast());
                x.with_varying(&mut Shadows::new(entries, 1), evaluate)
            };
            let count = self.numbers.entries().len();
            with_room_if!(X::MAY_BE_DEEP || Y::MAY_BE_DEEP, count, differentiate::<Pattern, _, _>(varied))
        };
        watch.forbid_collectives();
        Trace { sets, outputs: outputs.iter().map(|[set]| set.to_bits() as u32).collect() }
    }

    fn narrow_inputs(&self) -> impl Iterator<Item = Option<usize>> {
        self.numbers.narrow.iter().map(|[number]| (number.to_bits() as usize).checked_sub(1))
    }

    fn wide_inputs(&self) -> impl Iterator<Item = Option<usize>> {
        self.numbers.wide.iter().map(|[number]| (number.to_bits() as usize).checked_sub(1))
    }
}

#[inline]
#[track_caller]
pub fn same_outputs(expected: usize, found: usize) {
    assert!(expected == found, "the function gave {found} floats, but {expected} when it ran before");
}

/// The unit vector that has its 1 at `index - first`, or zeros if it has no such place.
#[inline]
pub fn unit<const N: usize>(index: usize, first: usize) -> [f64; N] {
    std::array::from_fn(|direction| f64::from(index == first + direction))
}
