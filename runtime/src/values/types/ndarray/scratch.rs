//! Temporary shadows for arrays whose partner, a gradient or a direction, has another layout.

use ndarray::{ArrayRef, Dimension};
use smallvec::SmallVec;

use super::storage::Run;
use crate::values::differentiable::Owned;
use crate::values::float::Float;
use crate::values::witness::floats_in;

/// The temporaries of one argument. The widths are kept apart so that an enclosing derivative sees typed memory.
#[derive(Default)]
pub struct Scratch {
    narrow: Vec<Temporary<f32>>,
    wide: Vec<Temporary<f64>>,
}

impl Scratch {
    /// Zeroed shadows laid out like `run`, for the partner that has these `strides` and `first` element. `A` is flat.
    #[cold]
    pub(super) fn allocate<A: Owned, D: Dimension>(
        &mut self,
        x: &ArrayRef<A, D>,
        run: Run,
        strides: &[isize],
        first: *mut A,
    ) -> *mut u8 {
        if const { A::CONTENT.is_f32() } {
            Temporary::new(x, run, strides, first).keep_in(&mut self.narrow)
        } else {
            Temporary::new(x, run, strides, first).keep_in(&mut self.wide)
        }
    }

    /// # Safety
    /// The partners are still borrowed.
    #[inline]
    pub(crate) unsafe fn load(&mut self) {
        for temporary in &mut self.narrow {
            temporary.for_each_pair(|shadow, partner| unsafe { *shadow = *partner });
        }
        for temporary in &mut self.wide {
            temporary.for_each_pair(|shadow, partner| unsafe { *shadow = *partner });
        }
    }

    /// # Safety
    /// The partners are gradients, and still exclusively borrowed.
    #[inline]
    pub(crate) unsafe fn add_to_gradient(mut self) {
        for temporary in &mut self.narrow {
            temporary.for_each_pair(|shadow, partner| unsafe { *partner += *shadow });
        }
        for temporary in &mut self.wide {
            temporary.for_each_pair(|shadow, partner| unsafe { *partner += *shadow });
        }
    }
}

/// Offsets and strides count floats, not elements.
struct Temporary<T> {
    shadows: Vec<T>,
    origin: usize,
    partner: *mut T,
    /// When an element has several floats, the last axis runs over them.
    axes: SmallVec<[Axis; 4]>,
}

struct Axis {
    count: usize,
    shadow_stride: isize,
    partner_stride: isize,
}

impl<T: Float> Temporary<T> {
    fn new<A: Owned, D: Dimension>(x: &ArrayRef<A, D>, run: Run, strides: &[isize], first: *mut A) -> Self {
        let floats = floats_in::<A>();
        let in_floats = |stride: isize| stride.wrapping_mul(floats.cast_signed());
        let mut axes: SmallVec<_> = (0..x.ndim())
            .map(|axis| Axis {
                count: x.shape()[axis],
                shadow_stride: in_floats(x.strides()[axis]),
                partner_stride: in_floats(strides[axis]),
            })
            .collect();
        if floats != 1 || axes.is_empty() {
            axes.push(Axis { count: floats, shadow_stride: 1, partner_stride: 1 });
        }
        let shadows = vec![T::narrow(0.0); run.length * floats];
        Self { shadows, origin: run.origin * floats, partner: first.cast(), axes }
    }

    /// Returns its shadows, which do not move with it.
    fn keep_in(mut self, list: &mut Vec<Self>) -> *mut u8 {
        let shadows = self.shadows.as_mut_ptr().cast();
        list.push(self);
        shadows
    }

    /// Calls `f` with the shadow and the partner's float at each logical index.
    fn for_each_pair(&mut self, f: impl Fn(*mut T, *mut T)) {
        Self::walk(&self.axes, self.shadows.as_mut_ptr().wrapping_add(self.origin), self.partner, &f);
    }

    fn walk(axes: &[Axis], shadow: *mut T, partner: *mut T, f: &impl Fn(*mut T, *mut T)) {
        let Some((axis, inner)) = axes.split_first() else { return };
        for index in 0..axis.count.cast_signed() {
            let shadow = shadow.wrapping_offset(index * axis.shadow_stride);
            let partner = partner.wrapping_offset(index * axis.partner_stride);
            if inner.is_empty() { f(shadow, partner) } else { Self::walk(inner, shadow, partner, f) }
        }
    }
}
