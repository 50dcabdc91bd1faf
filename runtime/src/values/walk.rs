//! Walks over the floats of values, and says where one stopped.

use std::fmt::Debug;

use super::differentiable::Differentiable;
use super::float::Float;

/// Receives each float of one value.
pub trait Reader {
    /// Whether `label` and `entry` need to be called.
    const READS_SHAPES: bool = false;

    /// Takes the next float.
    fn read<T: Float>(&mut self, value: T);

    /// Takes the next floats at once, for a reader that has a faster way.
    #[inline]
    fn read_run<T: Float>(&mut self, values: &[T]) {
        for &value in values {
            self.read(value);
        }
    }

    /// Takes a length, a shape or a variant's name.
    fn label(&mut self, _label: &dyn Debug) {}

    /// Takes an entry of a map.
    fn entry(&mut self, key: &dyn Debug, read: impl FnOnce(&mut Self)) {
        self.label(key);
        read(self);
    }
}

/// Receives matching floats of `M` values that it may write and `N` that it reads.
pub trait Visitor<const M: usize, const N: usize> {
    /// Whether the floats must come in logical order, not in whichever order is fastest.
    const ORDERED: bool = false;
    /// Whether `visit` may end the walk, so that the path to each float matters.
    const MAY_STOP: bool = false;
    /// Whether runs of floats may be skipped once their shapes are compared.
    const SHAPES_ONLY: bool = false;
    /// Whether it sets every float of the targets to zero, so that memory elsewhere can be cleared where it is.
    const CLEARS: bool = false;

    /// Takes the next floats.
    fn visit<T: Float>(&mut self, targets: [&mut T; M], sources: [&T; N]) -> Walk;
}

/// Whether a walk reached the end.
pub type Walk = Result<(), Stop>;

/// Why a walk ended early. The path is put together on the way out, so a walk that finishes allocates nothing.
#[derive(Debug)]
pub struct Stop {
    pub(crate) path: String,
    pub(crate) reason: String,
}

impl Stop {
    #[cold]
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self { path: String::new(), reason: reason.into() }
    }

    /// Records that the walk was inside `field`.
    #[cold]
    pub fn in_field(self, field: &str) -> Self {
        self.inside(&format!(".{field}"))
    }

    #[cold]
    pub(crate) fn at_key(self, key: impl Debug) -> Self {
        self.inside(&format!("[{key:?}]"))
    }

    #[cfg(feature = "ndarray")]
    #[cold]
    pub(crate) fn at_indices(self, indices: &[usize]) -> Self {
        self.inside(&format!("{indices:?}"))
    }

    /// A long path keeps only its two ends. In full, that of a long list would take quadratic time.
    fn inside(mut self, step: &str) -> Self {
        const END: usize = 200;
        // The pass does not read formatting, but it would read the code that edits a string.
        self.path = format!("{step}{}", self.path);
        if self.path.len() > 3 * END {
            let tail = self.path.floor_char_boundary(self.path.len() - END);
            self.path = format!("{:.END$} ... {}", self.path, &self.path[tail..]);
        }
        self
    }

    /// Panics with the place, which starts from the name `root`.
    #[cold]
    #[inline(never)]
    #[track_caller]
    pub(crate) fn raise(self, context: &str, root: &str) -> ! {
        panic!("{context} at `{root}{}`: {}", self.path, self.reason)
    }
}

/// Stops unless two values agree in the property called `what`.
#[inline]
pub fn equal<T: PartialEq + Debug>(what: &str, expected: T, found: T) -> Walk {
    if expected == found { Ok(()) } else { Err(difference(what, expected, found)) }
}

#[cold]
#[inline(never)]
fn difference<T: Debug>(what: &str, expected: T, found: T) -> Stop {
    Stop::new(format!("expected {what} {expected:?}, found {found:?}"))
}

/// Stops unless all the values agree with the first target in `property`.
#[inline]
pub fn all_equal<'a, T: ?Sized, P: PartialEq + Debug>(
    what: &str,
    targets: &'a [&mut T],
    sources: &'a [&T],
    property: impl Fn(&'a T) -> P,
) -> Walk {
    for other in &targets[1..] {
        equal(what, property(targets[0]), property(other))?;
    }
    for other in sources {
        equal(what, property(targets[0]), property(other))?;
    }
    Ok(())
}

/// Compares shapes and variants, and changes no float.
pub fn same_shapes<T: Differentiable + ?Sized, const M: usize, const N: usize>(
    targets: [&mut T; M],
    sources: [&T; N],
) -> Walk {
    struct Shapes;
    impl<const M: usize, const N: usize> Visitor<M, N> for Shapes {
        const SHAPES_ONLY: bool = true;

        #[inline]
        fn visit<T: Float>(&mut self, _: [&mut T; M], _: [&T; N]) -> Walk {
            Ok(())
        }
    }
    T::zip(targets, sources, &mut Shapes)
}

/// The path to the float that is at `index` in `to_flat`'s order.
pub fn path_to<T: Differentiable>(value: &mut T, index: usize) -> String {
    struct Countdown(usize);
    impl Visitor<1, 0> for Countdown {
        const ORDERED: bool = true;
        const MAY_STOP: bool = true;

        fn visit<T: Float>(&mut self, _: [&mut T; 1], _: [&T; 0]) -> Walk {
            self.0 = self.0.checked_sub(1).ok_or_else(|| Stop::new(""))?;
            Ok(())
        }
    }
    T::zip([value], [], &mut Countdown(index)).err().map(|stop| stop.path).unwrap_or_default()
}
