//! Sums and maps on a device, as the host's derivative sees them.

use std::ptr;

use super::activity::varies;
use super::host::job::Launch;
use super::host::{launch, ptx};
use super::kernels::{Frame, MOST_TERM_FLOATS};
use super::operands::{MOST_OPERANDS, Port, Ports};
use super::rule::Ticket;
use super::{Buffer, Device, Element, Operands};
use crate::parallel::par;
use crate::values::witness::floats_in;

/// A closure that can be copied to a GPU: a `move` closure over numbers and arrays, with no reference or `Vec`.
///
/// ```
/// let table = [1.0, 2.0];
/// assert_eq!(zymase::gpu::Device::cpu().sum(2, (), move |i, ()| table[i]), 3.0);
/// ```
///
/// A borrow or a `Vec` is a compile error:
///
/// ```compile_fail
/// let table = vec![1.0, 2.0];
/// zymase::gpu::Device::cpu().sum(2, (), |i, ()| table[i]);
/// ```
#[diagnostic::on_unimplemented(
    message = "this closure cannot be copied to a GPU",
    note = "make it a `move` closure over numbers and arrays; upload a `Vec`, and pass the buffer as an operand"
)]
pub trait Term: Copy + Send + Sync + 'static {}

impl<F: Copy + Send + Sync + 'static> Term for F {}

impl Device {
    /// The sum of `term(i, operands)` over `0..n`. A term is a float, or up to 32 of one width in an array or struct.
    ///
    /// It waits for the device, since the sum comes back to the host.
    ///
    /// ```
    /// let device = zymase::gpu::Device::cpu();
    /// let samples = device.upload(&[1.0, 2.0, 3.0]);
    /// let spread = |&mean: &f64| device.sum(3, (&samples, mean), |i, (x, mean)| (x[i] - mean).powi(2));
    /// assert_eq!(zymase::value_and_grad(spread, &1.0), (5.0, -6.0));
    /// ```
    ///
    /// # Panics
    /// If a term panics or an operand is on another device. On a GPU, also if the closure captures a varying float.
    #[inline]
    #[track_caller]
    pub fn sum<O, R, F>(self, n: usize, operands: O, term: F) -> R
    where
        O: Operands,
        R: Element,
        F: for<'a> Fn(usize, O::Views<'a>) -> R + Term,
    {
        const { assert!(R::CONTENT.is_flat(), "the terms of a sum on a device are floats of one width") };
        const { assert!(floats_in::<R>() <= MOST_TERM_FLOATS, "a term of a sum on a device has at most 32 floats") };
        let Some(number) = self.check::<O, R, F>(operands, &term) else {
            let views = operands.on_cpu();
            return par::sum_onto(R::zeroed(), n, move |index| term(index, views));
        };
        let (mut ports, mut floats, mut total) = ([Port::UNUSED; MOST_OPERANDS], [0.0; MOST_OPERANDS], R::zeroed());
        operands.describe(&mut Ports { ports: &mut ports, floats: &mut floats }, 0);
        let launch =
            Launch { number, count: n, kernels: ptx::of::<O, R, F, false>(), term: ptr::from_ref(&term).cast() };
        let step = launch::sum(&launch, &ports[..O::COUNT], &floats, (&raw mut total).cast());
        if const { O::HAS_FLOATS } { Ticket::new(step).attach(&floats, total) } else { total }
    }

    /// A buffer of `item(i, operands)` for each `i` in `0..n`. It waits for the device only if an item allocates.
    ///
    /// ```
    /// let device = zymase::gpu::Device::cpu();
    /// let loss = |x: &zymase::gpu::Buffer<f32>| device.map(2, x, |i, x| x[i] * x[i + 1]).sum();
    /// assert_eq!(zymase::grad(loss, &device.upload(&[1.0, 2.0, 3.0])).to_vec(), [2.0, 4.0, 2.0]);
    /// ```
    ///
    /// # Panics
    /// As for [`sum`](Self::sum). On a GPU, a panic in an item reaches the next call that waits.
    #[inline]
    #[track_caller]
    pub fn map<O, R, F>(self, n: usize, operands: O, item: F) -> Buffer<R>
    where
        O: Operands,
        R: Element,
        F: for<'a> Fn(usize, O::Views<'a>) -> R + Term,
    {
        let Some(number) = self.check::<O, R, F>(operands, &item) else {
            let views = operands.on_cpu();
            return Buffer::on_cpu(par::map(n, move |index| item(index, views)));
        };
        let (mut ports, mut floats) = ([Port::UNUSED; MOST_OPERANDS], [0.0; MOST_OPERANDS]);
        operands.describe(&mut Ports { ports: &mut ports, floats: &mut floats }, 0);
        let launch =
            Launch { number, count: n, kernels: ptx::of::<O, R, F, true>(), term: ptr::from_ref(&item).cast() };
        let made = launch::map(&launch, &ports[..O::COUNT], &floats);
        let buffer = Buffer::on_gpu(self, made.handle, n);
        if const { O::HAS_FLOATS } { buffer.derived_from(&floats, Ticket::new(made.step)) } else { buffer }
    }

    /// Returns the GPU's number.
    #[inline]
    #[track_caller]
    fn check<O: Operands, R, F: Copy>(self, operands: O, term: &F) -> Option<usize> {
        const { assert!(O::COUNT <= MOST_OPERANDS, "a term takes at most eight operands") };
        const { assert!(size_of::<Frame<F, R>>() <= 4096, "a term captures at most 3 kB: upload the rest") };
        const { assert!(align_of::<Frame<F, R>>() == 16, "a term captures nothing that is aligned to over 16 bytes") };
        if let Some(other) = operands.stray_device(self) {
            launch::refuse_device(other, self);
        }
        let number = self.number()?;
        let copy = *term;
        assert!(
            const { size_of::<F>() == 0 } || !varies(&copy),
            "a kernel has captured a float that varies; pass it as an operand, or through `stop_gradient`"
        );
        Some(number)
    }
}
