//! Rules that are linear maps between arrays (`__zymase_apply_rule` in `docs/internals/requests.md`).

extern crate alloc;

pub use alloc::{vec, vec::Vec};

unsafe extern "C-unwind" {
    fn __zymase_apply_rule(
        inputs: *const f64,
        input_count: usize,
        outputs: *mut f64,
        output_count: usize,
        frame: *const u8,
        depth: usize,
        may_be_undefined: usize,
        state_size: usize,
        state_align: usize,
        forward: *const (),
        save: *const (),
        reverse: *const (),
        discard: *const (),
    );
}

/// The derivative of a function at one point. A higher derivative differentiates this code.
pub trait Linearization {
    fn forward(&self, tangent: Vec<f64>) -> Vec<f64>;
    fn reverse(&self, adjoint: Vec<f64>) -> Vec<f64>;
}

struct Frame<'a, F> {
    linearize: F,
    inputs: &'a [f64],
    outputs: &'a [f64],
}

struct State<L> {
    map: L,
    counts: [usize; 2],
}

/// Gives the constant `outputs` the derivative that `linearize(inputs, outputs)` says. What that returns may borrow
/// nothing, since the reverse sweep runs after the loss has returned.
#[inline]
pub fn apply<L: Linearization, F: Fn(&[f64], &[f64]) -> L>(inputs: &[f64], outputs: &mut [f64], linearize: F) {
    let frame = Frame { linearize, inputs, outputs };
    // SAFETY: the functions suit the frame and the state, and the call changes no value.
    unsafe {
        __zymase_apply_rule(
            inputs.as_ptr(),
            inputs.len(),
            frame.outputs.as_ptr().cast_mut(),
            frame.outputs.len(),
            (&raw const frame).cast(),
            0,
            0,
            size_of::<State<L>>(),
            align_of::<State<L>>(),
            forward::<L, F> as *const (),
            save::<L, F> as *const (),
            reverse::<L> as *const (),
            discard::<L> as *const (),
        );
    }
}

/// The accesses are volatile so that LLVM keeps them float by float, whatever a batch's stride is.
#[inline]
unsafe fn read(start: *const f64, count: usize, stride: usize) -> Vec<f64> {
    let mut numbers = vec![0.0; count];
    for (index, number) in numbers.iter_mut().enumerate() {
        *number = unsafe { start.add(index.wrapping_mul(stride)).read_volatile() };
    }
    numbers
}

unsafe extern "C-unwind" fn forward<L: Linearization, F: Fn(&[f64], &[f64]) -> L>(
    Frame { linearize, inputs, outputs }: &Frame<'_, F>,
    from: *const f64,
    from_stride: usize,
    to: *mut f64,
    to_stride: usize,
    _depth: usize,
) {
    // SAFETY: these are the shadows of the two arrays.
    unsafe {
        let tangent = linearize(inputs, outputs).forward(read(from, inputs.len(), from_stride));
        for (index, &number) in tangent[..outputs.len()].iter().enumerate() {
            to.add(index.wrapping_mul(to_stride)).write_volatile(number);
        }
    }
}

unsafe extern "C-unwind" fn save<L, F: Fn(&[f64], &[f64]) -> L>(
    Frame { linearize, inputs, outputs }: &Frame<'_, F>,
    to: *mut State<L>,
    _depth: usize,
) {
    // SAFETY: the pass has made room for a state.
    unsafe { to.write(State { map: linearize(inputs, outputs), counts: [inputs.len(), outputs.len()] }) }
}

unsafe extern "C-unwind" fn reverse<L: Linearization>(
    State { map, counts: [inputs, outputs] }: &State<L>,
    from: *const f64,
    from_stride: usize,
    to: *mut f64,
    to_stride: usize,
) {
    // SAFETY: these are the shadows of the two arrays.
    unsafe {
        for (index, &number) in map.reverse(read(from, *outputs, from_stride))[..*inputs].iter().enumerate() {
            let place = to.add(index.wrapping_mul(to_stride));
            place.write_volatile(place.read_volatile() + number);
        }
    }
}

unsafe extern "C-unwind" fn discard<L>(state: *mut State<L>) {
    // SAFETY: the pass calls this once for each state.
    unsafe { state.drop_in_place() }
}
