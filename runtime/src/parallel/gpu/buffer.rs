//! Arrays that stay on their device.

use std::fmt;
use std::ops::Range;

use super::activity::{Activity, varies};
use super::host::{Layout, buffers};
use super::rule::Ticket;
use super::{Device, Error};
use crate::values::differentiable::{Differentiable, Owned};

/// What a buffer holds: integers, or floats of one width, alone or in arrays and structs.
///
/// A struct derives `Differentiable`, and [`bytemuck`](super::bytemuck)'s `Pod` to show that it has no pointers.
///
/// ```
/// use zymase::gpu::{Device, bytemuck};
///
/// #[derive(Clone, Copy, zymase::Differentiable, bytemuck::Pod, bytemuck::Zeroable)]
/// #[bytemuck(crate = "bytemuck")]
/// #[repr(C)]
/// struct Point {
///     x: f32,
///     y: f32,
/// }
///
/// assert_eq!(Device::cpu().upload(&[Point { x: 1.0, y: 2.0 }]).to_vec()[0].y, 2.0);
/// ```
#[diagnostic::on_unimplemented(note = "a buffer holds floats, integers, arrays of them, and structs that derive `Pod`")]
pub trait Element: Owned + bytemuck::Pod + Send + Sync {}

impl<T: Owned + bytemuck::Pod + Send + Sync> Element for T {}

/// An array on a [`Device`]. It is [`Differentiable`](trait@crate::Differentiable), and its gradient stays there too.
///
/// A clone on a GPU shares the memory. [`zip_mut`](crate::zip_mut), [`to_flat`](crate::to_flat) and the like work on a
/// copy on the host, so update parameters with [`Device::map`].
///
/// ```
/// let squares = zymase::gpu::Device::cpu().map(4, (), |i, ()| (i * i) as f32);
/// assert_eq!((squares.len(), squares.get(3), squares.slice(0..3).sum()), (4, 9.0, 5.0));
/// assert_eq!(squares.to_vec(), [0.0, 1.0, 4.0, 9.0]);
/// ```
pub struct Buffer<T: Element> {
    /// Empty on a GPU.
    pub(super) elements: Vec<T>,
    /// On a GPU, it stands for the elements in the host's derivative. Its adjoint counts the uses of theirs.
    pub(super) token: f64,
    /// Zero on the CPU.
    pub(super) handle: usize,
    length: usize,
    device: Device,
}

impl Device {
    /// A copy of `elements` on the device. Inside a loss, derivatives pass through it.
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().upload(&[1.0, 2.0]).to_vec(), [1.0, 2.0]);
    /// ```
    ///
    /// # Panics
    /// If the device is out of memory.
    #[inline]
    #[track_caller]
    pub fn upload<T: Element>(self, elements: &[T]) -> Buffer<T> {
        let Some(number) = self.number() else { return Buffer::on_cpu(elements.to_vec()) };
        let activity = if elements.is_empty() { Activity::Constant } else { Activity::of(elements) };
        assert!(
            T::CONTENT.is_flat() || !activity.varies(),
            "these integers hold the bits of floats that vary; upload the floats"
        );
        let made = buffers::upload(number, elements.as_ptr().cast(), elements.len(), Layout::of::<T>(), activity);
        Buffer::on_gpu(self, made.handle, elements.len()).derived_from(elements, Ticket::new(made.step))
    }

    /// [`upload`](Self::upload) for data that may not fit, outside a loss.
    ///
    /// ```
    /// let buffer = zymase::gpu::Device::cpu().try_upload(&[1.0, 2.0]);
    /// assert_eq!(buffer.map(|buffer| buffer.len()), Ok(2));
    /// ```
    ///
    /// # Errors
    /// If the device is out of memory.
    #[inline]
    pub fn try_upload<T: Element>(self, elements: &[T]) -> Result<Buffer<T>, Error> {
        let Some(number) = self.number().filter(|_| !varies(elements)) else { return Ok(self.upload(elements)) };
        let handle = buffers::try_upload(number, elements.as_ptr().cast(), size_of_val(elements))?;
        Ok(Buffer::on_gpu(self, handle, elements.len()))
    }

    /// A buffer of zeros.
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().zeros::<f64>(2).to_vec(), [0.0, 0.0]);
    /// ```
    ///
    /// # Panics
    /// If the device is out of memory.
    #[inline]
    #[track_caller]
    pub fn zeros<T: Element>(self, length: usize) -> Buffer<T> {
        match self.number() {
            None => Buffer::on_cpu(zeros(length)),
            Some(number) => Buffer::on_gpu(self, buffers::zeros(number, length.saturating_mul(size_of::<T>())), length),
        }
    }
}

#[inline]
fn zeros<T: Element>(length: usize) -> Vec<T> {
    // SAFETY: any bytes are an element.
    unsafe { Box::new_zeroed_slice(length).assume_init() }.into_vec()
}

impl<T: Element> Buffer<T> {
    #[inline]
    pub(super) fn on_cpu(elements: Vec<T>) -> Self {
        Self::require_one_kind();
        Self { length: elements.len(), elements, token: 0.0, handle: 0, device: Device::cpu() }
    }

    #[inline]
    pub(super) fn on_gpu(device: Device, handle: usize, length: usize) -> Self {
        Self::require_one_kind();
        Self { elements: Vec::new(), token: 0.0, handle, length, device }
    }

    #[inline]
    fn require_one_kind() {
        const { assert!(!T::CONTENT.is_mixed(), "an element holds floats of one width or integers: use two buffers") };
    }

    #[inline]
    pub(super) fn derived_from<X: Differentiable<Gradient: 'static> + ?Sized>(
        mut self,
        inputs: &X,
        ticket: Ticket,
    ) -> Self {
        if const { T::CONTENT.is_flat() } {
            self.token = ticket.attach(inputs, 0.0);
        }
        self
    }

    /// It varies only on a GPU, through its token.
    #[inline]
    pub(super) fn activity(&self) -> Activity {
        let token = self.token;
        if T::CONTENT.is_flat() { Activity::of(&token) } else { Activity::Constant }
    }

    /// The number of elements.
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().zeros::<[f64; 2]>(3).len(), 3);
    /// ```
    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// Whether it has no elements.
    ///
    /// ```
    /// assert!(zymase::gpu::Device::cpu().zeros::<f64>(0).is_empty());
    /// ```
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Where it is.
    ///
    /// ```
    /// let device = zymase::gpu::Device::cpu();
    /// assert_eq!(device.zeros::<f64>(3).device(), device);
    /// ```
    #[inline]
    pub fn device(&self) -> Device {
        self.device
    }

    /// A copy on the host. Inside a loss, derivatives pass through it.
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().upload(&[4, 7]).to_vec(), [4, 7]);
    /// ```
    ///
    /// # Panics
    /// If a kernel has panicked on the way to it.
    #[inline]
    #[track_caller]
    pub fn to_vec(&self) -> Vec<T> {
        if self.handle == 0 {
            return self.elements.clone();
        }
        let mut elements = zeros::<T>(self.length);
        let step = buffers::download(self.handle, elements.as_mut_ptr().cast(), Layout::of::<T>(), self.activity());
        if const { T::CONTENT.is_flat() } { Ticket::new(step).attach(&self.token, elements) } else { elements }
    }

    /// One element, on the host.
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().upload(&[1.0, 2.0, 3.0]).get(1), 2.0);
    /// ```
    ///
    /// # Panics
    /// If `index` is out of bounds.
    #[inline]
    #[track_caller]
    pub fn get(&self, index: usize) -> T {
        self.slice(index..index.saturating_add(1)).to_vec()[0]
    }

    /// A copy of some elements, on the same device.
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().upload(&[1.0, 2.0, 3.0]).slice(1..3).to_vec(), [2.0, 3.0]);
    /// ```
    ///
    /// # Panics
    /// If the range is out of bounds.
    #[inline]
    #[track_caller]
    pub fn slice(&self, Range { start, end }: Range<usize>) -> Self {
        assert!(start <= end && end <= self.length, "{start}..{end} is out of bounds for a buffer of {}", self.length);
        self.device.map(end - start, self, move |index, elements| elements[start + index])
    }

    /// The sum of the elements, which are made of floats.
    ///
    /// ```
    /// assert_eq!(zymase::gpu::Device::cpu().upload(&[1.0, 2.0, 3.0]).sum(), 6.0);
    /// ```
    #[inline]
    #[track_caller]
    pub fn sum(&self) -> T {
        self.device.sum(self.length, self, |index, elements| elements[index])
    }
}

impl<T: Element> Clone for Buffer<T> {
    #[inline]
    fn clone(&self) -> Self {
        let handle = if self.handle == 0 { 0 } else { buffers::share(self.handle, self.activity()) };
        Self { elements: self.elements.clone(), handle, ..*self }
    }
}

impl<T: Element> Drop for Buffer<T> {
    #[inline]
    fn drop(&mut self) {
        if self.handle != 0 {
            buffers::release(self.handle);
        }
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer of {} on {}", self.length, self.device)
    }
}
