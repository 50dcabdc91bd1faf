//! Temporary adjoints for arrays whose gradient has another layout.

use ndarray::{ArrayRef, Dimension};
use smallvec::SmallVec;

use super::storage::Run;
use crate::witness::lanes;
use crate::{Float, Owned};

/// The temporaries of one argument. The widths are kept apart so that an enclosing derivative sees typed memory.
#[derive(Default)]
pub struct Scratch {
    narrow: Vec<Temporary<f32>>,
    wide: Vec<Temporary<f64>>,
}

impl Scratch {
    /// Zeroed adjoints laid out like `run`, to be added to `gradient` later. `A` is flat.
    #[cold]
    pub(super) fn allocate<A: Owned, D: Dimension>(
        &mut self,
        x: &ArrayRef<A, D>,
        run: Run,
        gradient: &mut ArrayRef<A, D>,
    ) -> *mut u8 {
        if const { A::CONTENT.is_f32() } {
            self.narrow.push_mut(Temporary::new(x, run, gradient)).adjoints.as_mut_ptr().cast()
        } else {
            self.wide.push_mut(Temporary::new(x, run, gradient)).adjoints.as_mut_ptr().cast()
        }
    }

    /// # Safety
    /// The gradients given to `allocate` are still exclusively borrowed.
    #[inline]
    pub(crate) unsafe fn add_to_gradient(self) {
        for temporary in &self.narrow {
            unsafe { temporary.add_to_gradient() }
        }
        for temporary in &self.wide {
            unsafe { temporary.add_to_gradient() }
        }
    }
}

/// Offsets and strides count floats, not elements.
struct Temporary<T> {
    adjoints: Vec<T>,
    origin: usize,
    gradient: *mut T,
    /// When an element has several floats, the last axis runs over them.
    axes: SmallVec<[Axis; 4]>,
}

struct Axis {
    count: usize,
    adjoint_stride: isize,
    gradient_stride: isize,
}

impl<T: Float + std::ops::AddAssign> Temporary<T> {
    fn new<A: Owned, D: Dimension>(x: &ArrayRef<A, D>, run: Run, gradient: &mut ArrayRef<A, D>) -> Self {
        let lanes = lanes::<A>();
        let in_floats = |stride: isize| stride.wrapping_mul(lanes.cast_signed());
        let mut axes: SmallVec<_> = (0..x.ndim())
            .map(|axis| Axis {
                count: x.shape()[axis],
                adjoint_stride: in_floats(x.strides()[axis]),
                gradient_stride: in_floats(gradient.strides()[axis]),
            })
            .collect();
        if lanes != 1 || axes.is_empty() {
            axes.push(Axis { count: lanes, adjoint_stride: 1, gradient_stride: 1 });
        }
        let adjoints = vec![T::narrow(0.0); run.length * lanes];
        Self { adjoints, origin: run.origin * lanes, gradient: gradient.as_mut_ptr().cast(), axes }
    }

    unsafe fn add_to_gradient(&self) {
        unsafe { Self::add(&self.axes, self.adjoints.as_ptr().wrapping_add(self.origin), self.gradient) }
    }

    unsafe fn add(axes: &[Axis], adjoints: *const T, gradient: *mut T) {
        let Some((axis, inner)) = axes.split_first() else { return };
        for index in 0..axis.count.cast_signed() {
            let adjoints = adjoints.wrapping_offset(index * axis.adjoint_stride);
            let gradient = gradient.wrapping_offset(index * axis.gradient_stride);
            // SAFETY: after the last axis, both pointers are at the same logical index of arrays of one shape.
            unsafe { if inner.is_empty() { *gradient += *adjoints } else { Self::add(inner, adjoints, gradient) } }
        }
    }
}
