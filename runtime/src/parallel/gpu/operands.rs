//! The buffers and scalars that a term is given.

use std::slice;

use super::activity::varies;
use super::host::Layout;
use super::kernels::Slot;
use super::{Buffer, Device, Element};
use crate::calls::primitives::{__zymase_input_f32, __zymase_input_f64};
use crate::values::witness::bind;

pub const MOST_OPERANDS: usize = 8;

/// One operand, as the host's side of a launch sees it.
#[derive(Clone, Copy)]
pub struct Port {
    /// Zero for a scalar.
    pub handle: usize,
    pub layout: Layout,
    pub length: usize,
    pub is_varied: bool,
}

/// The floats are apart, so that the pass keeps the rest constant.
pub struct Ports<'a> {
    pub ports: &'a mut [Port; MOST_OPERANDS],
    /// Each scalar's value, and each buffer's token.
    pub floats: &'a mut [f64; MOST_OPERANDS],
}

impl Port {
    pub const UNUSED: Self = Self { handle: 0, layout: Layout::of::<u8>(), length: 0, is_varied: false };
}

/// What a term may be given: `&Buffer<T>`, which it sees as `&[T]`; `f32` and `f64`; `()`; and tuples of up to eight.
///
/// Derivatives pass through operands. What a term captures is constant.
///
/// ```
/// let device = zymase::gpu::Device::cpu();
/// let x = device.upload(&[1.0, 2.0]);
/// assert_eq!(device.map(2, (&x, 10.0_f64), |i, (x, scale)| scale * x[i]).to_vec(), [10.0, 20.0]);
/// ```
///
/// # Safety
/// The hidden items describe a kernel's parameters. This crate writes every implementation.
#[diagnostic::on_unimplemented(
    note = "an operand is a `&Buffer`, an `f32` or an `f64`; a `move` closure captures the rest"
)]
pub unsafe trait Operands: Copy {
    /// What the term sees.
    type Views<'a>: Copy + Sync;

    #[doc(hidden)]
    const COUNT: usize;
    #[doc(hidden)]
    const HAS_FLOATS: bool;

    #[doc(hidden)]
    fn stray_device(self, device: Device) -> Option<Device>;

    #[doc(hidden)]
    fn on_cpu<'a>(self) -> Self::Views<'a>
    where
        Self: 'a;

    #[doc(hidden)]
    fn describe(self, to: &mut Ports<'_>, first: usize);

    /// # Safety
    /// It runs in a kernel, on the slots that came from `describe`.
    #[doc(hidden)]
    unsafe fn on_gpu<'a, const VARY: bool>(slots: *const Slot) -> Self::Views<'a>;
}

// SAFETY: one slot, with the buffer's address and length.
unsafe impl<T: Element> Operands for &Buffer<T> {
    type Views<'a> = &'a [T];
    const COUNT: usize = 1;
    const HAS_FLOATS: bool = T::CONTENT.is_flat();

    #[inline]
    fn stray_device(self, device: Device) -> Option<Device> {
        (self.device() != device).then_some(self.device())
    }

    #[inline]
    fn on_cpu<'a>(self) -> &'a [T]
    where
        Self: 'a,
    {
        &self.elements
    }

    #[inline]
    fn describe(self, to: &mut Ports<'_>, first: usize) {
        let (handle, length, is_varied) = (self.handle, self.len(), self.activity().varies());
        (to.ports[first], to.floats[first]) =
            (Port { handle, layout: Layout::of::<T>(), length, is_varied }, self.token);
    }

    #[inline]
    unsafe fn on_gpu<'a, const VARY: bool>(slots: *const Slot) -> &'a [T] {
        unsafe {
            let (start, length) = ((*slots).start.cast::<T>(), (*slots).length);
            let start =
                if const { VARY && T::CONTENT.is_flat() } { bind(start, (*slots).shadow, length) } else { start };
            slice::from_raw_parts(start, length)
        }
    }
}

macro_rules! scalar {
    ($float:ident, $input:ident) => {
        // SAFETY: one slot, with the value.
        unsafe impl Operands for $float {
            type Views<'a> = Self;
            const COUNT: usize = 1;
            const HAS_FLOATS: bool = true;

            #[inline]
            fn stray_device(self, _: Device) -> Option<Device> {
                None
            }

            #[inline]
            fn on_cpu<'a>(self) -> Self::Views<'a> {
                self
            }

            #[inline]
            fn describe(self, to: &mut Ports<'_>, first: usize) {
                to.ports[first] = Port { handle: 0, layout: Layout::of::<Self>(), length: 1, is_varied: varies(&self) };
                to.floats[first] = self.into();
            }

            #[inline]
            unsafe fn on_gpu<'a, const VARY: bool>(slots: *const Slot) -> Self::Views<'a> {
                unsafe {
                    let value = (*slots).scalar as Self;
                    if VARY { $input(value, (*slots).shadow.cast()) } else { value }
                }
            }
        }
    };
}

scalar!(f32, __zymase_input_f32);
scalar!(f64, __zymase_input_f64);

macro_rules! tuple {
    ($($Part:ident $index:tt)*) => {
        // SAFETY: the parts' slots, in order.
        #[allow(unused, clippy::unused_unit, reason = "the tuple may be empty")]
        unsafe impl<$($Part: Operands),*> Operands for ($($Part,)*) {
            type Views<'a> = ($($Part::Views<'a>,)*);
            const COUNT: usize = 0 $(+ $Part::COUNT)*;
            const HAS_FLOATS: bool = false $(|| $Part::HAS_FLOATS)*;

            #[inline]
            fn stray_device(self, device: Device) -> Option<Device> {
                None $(.or(self.$index.stray_device(device)))*
            }

            #[inline]
            fn on_cpu<'a>(self) -> Self::Views<'a>
            where
                Self: 'a,
            {
                ($(self.$index.on_cpu(),)*)
            }

            #[inline]
            fn describe(self, to: &mut Ports<'_>, mut first: usize) {
                $(self.$index.describe(to, first); first += $Part::COUNT;)*
            }

            #[inline]
            unsafe fn on_gpu<'a, const VARY: bool>(mut slots: *const Slot) -> Self::Views<'a> {
                unsafe { ($({ slots = slots.add($Part::COUNT); $Part::on_gpu::<VARY>(slots.sub($Part::COUNT)) },)*) }
            }
        }
    };
}

tuple!();
tuple!(A 0);
tuple!(A 0 B 1);
tuple!(A 0 B 1 C 2);
tuple!(A 0 B 1 C 2 D 3);
tuple!(A 0 B 1 C 2 D 3 E 4);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6);
tuple!(A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7);
