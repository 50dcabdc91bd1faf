//! One call of a function that has a rule (`__zymase_apply_rule` in `docs/internals/requests.md`).

use std::rc::Rc;
use std::{mem, ptr};

use super::flat::{Strided, from_fn, gather, require_constant, scatter};
use super::state::Operands;
use crate::calls::constants::stop_gradient;
use crate::calls::primitives::{__zymase_apply_rule, __zymase_is_differentiated};
use crate::values::differentiable::{Differentiable, Owned};

pub(super) const FORWARD_MISMATCH: &str = "a forward rule's tangent does not match the function's result";
pub(super) const REVERSE_MISMATCH: &str = "a reverse rule's adjoints do not match the function's parameters";

/// The derivatives of a function from `X` to `Y`.
///
/// # Safety
/// A clone of it may be dropped, and its `reverse` called, after the loss has returned.
pub unsafe trait Rule<X, Y>: Clone {
    /// `depth` counts the derivatives inside this one that have applied the rule to the same call.
    fn forward(&self, x: &X, y: &Y, dx: &X, depth: usize) -> Y;
    /// The adjoint of `x`.
    fn reverse(&self, x: &X, y: &Y, dy: &Y) -> X;

    /// Comes before `reverse` if an inner derivative has applied the rule to the same call.
    #[inline]
    fn check_outer_adjoint(&self, _dy: &Y) {}

    /// Whether the rule may give something for a tangent or adjoint that is zero.
    #[inline]
    fn has_other_inputs(&self) -> bool {
        false
    }

    /// Whether a NaN from `forward` stands for a derivative that does not exist, which a result must not depend on.
    #[inline]
    fn may_be_undefined(&self) -> bool {
        false
    }
}

/// It holds the argument if a derivative is being taken.
pub struct Call<X>(Option<Gathered<X>>);

struct Gathered<X> {
    shape: X,
    floats: Vec<f64>,
}

/// What the pass hands to `forward` and `save`. Only the floats in the arrays vary, not those of `x` and `y`.
struct Frame<'a, X, Y, R> {
    rule: &'a R,
    x: &'a X,
    y: &'a Y,
    inputs: &'a [f64],
    outputs: &'a [f64],
}

struct State<X, Y, R> {
    rule: R,
    x: X,
    y: Y,
    counts: [usize; 2],
    depth: usize,
}

impl<X: Owned + 'static> Call<X> {
    /// A call outside any derivative.
    pub const PLAIN: Self = Self(None);

    /// Comes before the function's body, which may consume `x`.
    #[inline]
    pub fn begin<A: Differentiable<Gradient = X> + ?Sized>(x: &A) -> Self {
        Self(if __zymase_is_differentiated() {
            Some(Gathered { shape: x.zeros_like(), floats: gather(x) })
        } else {
            None
        })
    }

    /// Copies what the rule needs besides, if it may run.
    #[inline]
    pub fn keep<C>(&self, constants: impl FnOnce() -> C) -> Option<C> {
        self.0.is_some().then(constants)
    }

    /// Joins what is kept with a constant copy of the argument, for a rule's state to borrow.
    #[inline]
    pub fn share<K>(&self, kept: Option<K>) -> Option<Rc<Operands<K, X>>> {
        let (Gathered { shape, floats }, kept) = self.0.as_ref().zip(kept)?;
        Some(Rc::new(Operands { kept, x: from_fn(shape, |index| stop_gradient(floats[index])) }))
    }

    /// Gives the constant `y` the derivative that `rule` says.
    #[inline]
    pub fn finish<Y: Owned + 'static, R: Rule<X, Y>>(self, y: Y, rule: &R) -> Y {
        let Some(Gathered { shape: x, floats: inputs }) = self.0 else { return y };
        require_constant(&y);
        let outputs = gather(&y);
        let frame = Frame { rule, x: &x, y: &y, inputs: &inputs, outputs: &outputs };
        // SAFETY: the functions suit the frame and the state, and the call changes no value.
        unsafe {
            __zymase_apply_rule(
                inputs.as_ptr(),
                inputs.len(),
                outputs.as_ptr().cast_mut(),
                outputs.len(),
                (&raw const frame).cast(),
                0,
                rule.may_be_undefined().into(),
                size_of::<State<X, Y, R>>(),
                align_of::<State<X, Y, R>>(),
                forward::<X, Y, R> as *const (),
                save::<X, Y, R> as *const (),
                reverse::<X, Y, R> as *const (),
                if const { mem::needs_drop::<State<X, Y, R>>() } {
                    discard::<X, Y, R> as *const ()
                } else {
                    ptr::null()
                },
            );
        }
        scatter(&y, &outputs)
    }
}

/// The tangent or adjoint that a rule was given.
struct Given {
    is_zero: bool,
}

impl Given {
    /// Zero times any slope is zero. A finite result is left alone, since it may have a derivative.
    #[inline]
    fn guard(&self, result: f64) -> f64 {
        if self.is_zero & !result.is_finite() { 0.0 } else { result }
    }
}

unsafe extern "C-unwind" fn forward<X: Owned, Y: Owned, R: Rule<X, Y>>(
    frame: &Frame<'_, X, Y, R>,
    from: *const f64,
    from_stride: usize,
    to: *mut f64,
    to_stride: usize,
    depth: usize,
) {
    let (x, y) = (scatter(frame.x, frame.inputs), scatter(frame.y, frame.outputs));
    // SAFETY: these are the shadows of the two arrays.
    let (from, to) = unsafe {
        (Strided::new(from, frame.inputs.len(), from_stride), Strided::new(to, frame.outputs.len(), to_stride))
    };
    let dy = frame.rule.forward(&x, &y, &from.shaped_like(frame.x), depth);
    let given = Given { is_zero: from.is_zero() & !frame.rule.has_other_inputs() };
    to.fill(frame.y, &dy, FORWARD_MISMATCH, |_, tangent| given.guard(tangent));
}

unsafe extern "C-unwind" fn save<X: Owned, Y: Owned, R: Rule<X, Y>>(
    frame: &Frame<'_, X, Y, R>,
    to: *mut State<X, Y, R>,
    depth: usize,
) {
    let (x, y) = (scatter(frame.x, frame.inputs), scatter(frame.y, frame.outputs));
    // SAFETY: the pass has made room for a state.
    unsafe {
        to.write(State { rule: frame.rule.clone(), x, y, counts: [frame.inputs.len(), frame.outputs.len()], depth })
    }
}

unsafe extern "C-unwind" fn reverse<X: Owned, Y: Owned, R: Rule<X, Y>>(
    State { rule, x, y, counts: [inputs, outputs], depth }: &State<X, Y, R>,
    from: *const f64,
    from_stride: usize,
    to: *mut f64,
    to_stride: usize,
) {
    // SAFETY: these are the shadows of the two arrays.
    let (from, to) = unsafe { (Strided::new(from, *outputs, from_stride), Strided::new(to, *inputs, to_stride)) };
    let dy = from.shaped_like(y);
    if *depth > 0 {
        rule.check_outer_adjoint(&dy);
    }
    let dx = rule.reverse(x, y, &dy);
    let given = Given { is_zero: from.is_zero() & !rule.has_other_inputs() };
    // What an inner derivative's rule made of the inputs has its adjoint there already.
    to.fill(x, &dx, REVERSE_MISMATCH, |index, adjoint| to.get(index) + given.guard(adjoint));
}

unsafe extern "C-unwind" fn discard<X, Y, R>(state: *mut State<X, Y, R>) {
    // SAFETY: the pass calls this once for each state.
    unsafe { state.drop_in_place() }
}
