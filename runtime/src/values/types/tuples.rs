//! Tuples. Unlike a struct, a tuple may hold references, and then its gradient has another type.

use std::mem::MaybeUninit;

use crate::values::content::{Content, Field};
use crate::values::differentiable::Differentiable;
use crate::values::each::{each, each_mut};
use crate::values::pairing::{Pairing, Shadows, pair, pair_direction};
use crate::values::referents::Referents;
use crate::values::walk::{Reader, Visitor, Walk};
use crate::values::witness::{release, witness};

macro_rules! tuple {
    ($($T:ident $index:tt),+) => {
        // SAFETY: `pair` and `witness` go through the fields in the same order.
        unsafe impl<$($T: Differentiable),+> Differentiable for ($($T,)+) {
            type Gradient = ($($T::Gradient,)+);
            const CONTENT: Content =
                Content::of_struct(&[$(Field { content: $T::CONTENT, size: size_of::<$T>() }),+], size_of::<Self>());
            const WITNESS_ALLOCATES: bool = $($T::WITNESS_ALLOCATES)||+;
            as_deep_as!($($T),+);

            #[inline]
            fn zeros_like(&self) -> Self::Gradient {
                ($(self.$index.zeros_like(),)+)
            }

            fn from_owned(owned: Self::Gradient, referents: &mut Referents) -> Self {
                ($($T::from_owned(owned.$index, referents),)+)
            }

            #[inline]
            fn for_each_float<R: Reader>(&self, reader: &mut R) {
                $(self.$index.for_each_float(reader);)+
            }

            #[inline]
            fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
                mut targets: [&mut Self; M],
                sources: [&Self; N],
                visitor: &mut V,
            ) -> Walk {
                $($T::zip(each_mut(&mut targets, |x| &mut x.$index), each(sources, |x| &x.$index), visitor)
                    .map_err(|stop| stop.in_field(stringify!($index)))?;)+
                Ok(())
            }

            #[inline]
            fn pair(&self, gradient: &mut Self::Gradient, pairing: &mut Pairing) -> Walk {
                $(pair(&self.$index, &mut gradient.$index, pairing)
                    .map_err(|stop| stop.in_field(stringify!($index)))?;)+
                Ok(())
            }

            #[inline]
            fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
                $(pair_direction(&self.$index, &direction.$index, pairing)
                    .map_err(|stop| stop.in_field(stringify!($index)))?;)+
                Ok(())
            }

            #[inline]
            unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
                unsafe {
                    let parts = ($(witness(&self.$index, shadows),)+);
                    MaybeUninit::new(($(parts.$index.assume_init(),)+))
                }
            }

            #[inline]
            unsafe fn release(&mut self) {
                unsafe { $(release(&mut self.$index);)+ }
            }
        }
    };
}

tuple!(A 0);
tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11);
