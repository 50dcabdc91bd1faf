//! `HashMap` and `BTreeMap`. Their values vary, and their keys are not differentiated.
//!
//! Cloning a map keeps its buckets or nodes as they are. So a gradient made from a clone iterates in the same order,
//! and a witness made from one has every value in the same place.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::hash::{BuildHasher, Hash};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;

use crate::values::content::Content;
use crate::values::differentiable::{Differentiable, Owned};
use crate::values::each::each;
use crate::values::pairing::{Pairing, Shadows, pair, pair_direction};
use crate::values::referents::Referents;
use crate::values::walk::{Reader, Stop, Visitor, Walk, all_equal, equal};
use crate::values::witness::{release, witness};

/// A `T` that is cloned bit for bit and never dropped, so that cloning a map of them runs none of the user's code.
#[repr(transparent)]
struct Bits<T>(ManuallyDrop<T>);

impl<T> Clone for Bits<T> {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: the copy only ever sits in a witness, or is overwritten unread.
        unsafe { ptr::read(self) }
    }
}

#[cold]
fn missing(key: &impl Debug) -> Stop {
    Stop::new("one map lacks this key").at_key(key)
}

macro_rules! map {
    ([$($parameters:tt)+] $Map:ty, $OfBits:ty, $OfValueBits:ty, $OfReferences:ty) => {
        // SAFETY: `pair` and `witness` both follow the map's iteration order.
        unsafe impl<$($parameters)+> Differentiable for $Map {
            type Gradient = Self;
            const CONTENT: Content = Content::Mixed;
            const WITNESS_ALLOCATES: bool = true;
            as_deep_as!(T);

            fn zeros_like(&self) -> Self {
                if const { T::MAY_BE_DEEP } {
                    // Cloning the values at every level would take quadratic time.
                    // SAFETY: `Bits` is transparent, and every copy is overwritten before the map may drop it.
                    unsafe {
                        let mut zeros = (*ptr::from_ref(self).cast::<$OfValueBits>()).clone();
                        for (value, place) in self.values().zip(zeros.values_mut()) {
                            *place = Bits(ManuallyDrop::new(value.zeros_like()));
                        }
                        return ptr::from_ref(&*ManuallyDrop::new(zeros)).cast::<Self>().read();
                    }
                }
                let mut zeros = self.clone();
                zeros.values_mut().for_each(|value| *value = value.zeros_like());
                zeros
            }

            fn from_owned(owned: Self, _: &mut Referents) -> Self {
                owned
            }

            #[inline]
            fn for_each_float<R: Reader>(&self, reader: &mut R) {
                if const { R::READS_SHAPES && !T::CONTENT.is_inert() } {
                    return self.iter().for_each(|(key, value)| reader.entry(key, |reader| value.for_each_float(reader)));
                }
                for value in self.values() {
                    value.for_each_float(reader);
                }
            }

            fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
                mut targets: [&mut Self; M],
                sources: [&Self; N],
                visitor: &mut V,
            ) -> Walk {
                if const { T::CONTENT.is_inert() } {
                    return Ok(());
                }
                all_equal("a map of length", &targets, &sources, |map| map.len())?;
                let Some((first, others)) = targets.split_first_mut() else { return Ok(()) };
                for (key, value) in first.iter_mut() {
                    let mut values = [value].into_iter().chain(others.iter_mut().map_while(|map| map.get_mut(key)));
                    let targets: [_; M] = std::array::from_fn(|_| values.next());
                    let sources = each(sources, |map| map.get(key));
                    if targets.iter().any(Option::is_none) || sources.iter().any(Option::is_none) {
                        return Err(missing(key));
                    }
                    T::zip(each(targets, Option::unwrap), each(sources, Option::unwrap), visitor)
                        .map_err(|stop| stop.at_key(key))?;
                }
                Ok(())
            }

            fn pair(&self, gradient: &mut Self, pairing: &mut Pairing) -> Walk {
                if const { T::CONTENT.is_inert() } {
                    return Ok(());
                }
                equal("a gradient of length", self.len(), gradient.len())?;
                // Each value is handed out once, even if the keys' comparison is inconsistent.
                let mut unpaired = <$OfReferences>::from_iter(gradient.iter_mut());
                for (key, value) in self {
                    let gradient = unpaired.remove(key).ok_or_else(|| missing(key))?;
                    pair(value, gradient, pairing).map_err(|stop| stop.at_key(key))?;
                }
                Ok(())
            }

            fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
                if const { T::CONTENT.is_inert() } {
                    return Ok(());
                }
                equal("length", self.len(), direction.len())?;
                for (key, value) in self {
                    let direction = direction.get(key).ok_or_else(|| missing(key))?;
                    pair_direction(value, direction, pairing).map_err(|stop| stop.at_key(key))?;
                }
                Ok(())
            }

            #[inline]
            unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
                let mut copy = MaybeUninit::<Self>::uninit();
                unsafe {
                    let mut bits = (*ptr::from_ref(self).cast::<$OfBits>()).clone();
                    for (value, place) in self.values().zip(bits.values_mut()) {
                        ptr::from_mut(place).cast::<MaybeUninit<T>>().write(witness(value, shadows));
                    }
                    copy.as_mut_ptr().cast::<$OfBits>().write(bits);
                }
                copy
            }

            #[inline]
            unsafe fn release(&mut self) {
                unsafe {
                    if const { T::WITNESS_ALLOCATES } {
                        self.values_mut().for_each(|value| release(value));
                    }
                    ptr::from_mut(self).cast::<$OfBits>().drop_in_place();
                }
            }
        }
    };
}

map!(
    [K: Eq + Hash + Clone + Debug, T: Owned + Clone, S: BuildHasher + Clone] HashMap<K, T, S>,
    HashMap<Bits<K>, Bits<T>, Bits<S>>,
    HashMap<K, Bits<T>, S>,
    HashMap<&K, &mut T>
);
map!(
    [K: Ord + Clone + Debug, T: Owned + Clone] BTreeMap<K, T>,
    BTreeMap<Bits<K>, Bits<T>>,
    BTreeMap<K, Bits<T>>,
    BTreeMap<&K, &mut T>
);
