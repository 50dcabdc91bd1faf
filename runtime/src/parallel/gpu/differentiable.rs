//! A buffer as the argument of a derivative.

use std::mem::MaybeUninit;

use super::host::{Layout, adjoints, buffers};
use super::{Buffer, Element};
use crate::values::content::Content;
use crate::values::differentiable::Differentiable;
use crate::values::pairing::{Pairing, Shadows, pair, pair_direction};
use crate::values::referents::Referents;
use crate::values::walk::{Reader, Stop, Visitor, Walk, all_equal, equal};
use crate::values::widest::Widest;
use crate::values::witness::copy_bits;

const ONLY_GRADIENTS: &str = "a buffer on a GPU has gradients and `vjp`, but no tangents, batches or Jacobians";

// SAFETY: one entry unless the elements are integers, for the elements on the CPU and for the token on a GPU.
unsafe impl<T: Element> Differentiable for Buffer<T> {
    type Gradient = Self;
    const CONTENT: Content = if T::CONTENT.is_inert() { Content::Inert } else { Content::Mixed };
    const WITNESS_ALLOCATES: bool = false;

    #[inline]
    fn zeros_like(&self) -> Self {
        if const { T::CONTENT.is_inert() } { self.clone() } else { self.device().zeros(self.len()) }
    }

    fn from_owned(owned: Self, _: &mut Referents) -> Self {
        owned
    }

    #[inline]
    fn for_each_float<R: Reader>(&self, reader: &mut R) {
        match self.handle {
            _ if const { T::CONTENT.is_inert() } => {}
            0 => self.elements.for_each_float(reader),
            _ => self.to_vec().for_each_float(reader),
        }
    }

    #[inline]
    fn zip<V: Visitor<M, N>, const M: usize, const N: usize>(
        targets: [&mut Self; M],
        sources: [&Self; N],
        visitor: &mut V,
    ) -> Walk {
        if const { T::CONTENT.is_inert() } {
            return Ok(());
        }
        all_equal("device", &targets, &sources, Self::device)?;
        all_equal("length", &targets, &sources, Self::len)?;
        if const { V::SHAPES_ONLY } {
            return Ok(());
        }
        if targets[0].handle == 0 {
            return Vec::zip(targets.map(|it| &mut it.elements), sources.map(|it| &it.elements), visitor);
        }
        if const { V::CLEARS } {
            targets.into_iter().for_each(|it| (it.handle, it.token) = (buffers::clear(it.handle), 0.0));
            return Ok(());
        }
        let (mut copies, sources) = (targets.each_ref().map(|it| it.to_vec()), sources.map(Self::to_vec));
        let walk = Vec::zip(copies.each_mut(), sources.each_ref(), visitor);
        targets.into_iter().zip(&copies).for_each(|(target, copy)| *target = target.device().upload(copy));
        walk
    }

    #[inline]
    fn pair(&self, gradient: &mut Self, pairing: &mut Pairing) -> Walk {
        if const { T::CONTENT.is_inert() } {
            return Ok(());
        }
        equal("a gradient on", self.device(), gradient.device())?;
        equal("a gradient of length", self.len(), gradient.len())?;
        if self.handle == 0 {
            return pair(&self.elements, &mut gradient.elements, pairing);
        }
        if !pairing.links.are_allowed {
            return Err(Stop::new(ONLY_GRADIENTS));
        }
        (gradient.handle, gradient.token) = (buffers::unshare(gradient.handle), 0.0);
        pair(&self.token, &mut gradient.token, pairing)?;
        adjoints::link(
            self.handle,
            gradient.handle,
            Layout::of::<T>(),
            pairing.entries[pairing.entries.len() - 1].wide,
        );
        pairing.links.count += 1;
        Ok(())
    }

    #[inline]
    fn pair_direction(&self, direction: &Self, pairing: &mut Pairing) -> Walk {
        if const { T::CONTENT.is_inert() } {
            return Ok(());
        }
        equal("device", self.device(), direction.device())?;
        if self.handle == 0 {
            pair_direction(&self.elements, &direction.elements, pairing)
        } else {
            Err(Stop::new(ONLY_GRADIENTS))
        }
    }

    #[inline]
    unsafe fn witness(&self, shadows: &mut Shadows) -> MaybeUninit<Self> {
        let mut copy = copy_bits(self);
        let fields = copy.as_mut_ptr();
        // SAFETY: the next entry is that of the field which `pair` chose.
        unsafe {
            if const { T::CONTENT.is_inert() } {
            } else if self.handle == 0 {
                (&raw mut (*fields).elements).cast::<MaybeUninit<Vec<T>>>().write(self.elements.witness(shadows));
            } else {
                (*fields).token = self.token.witness(shadows).assume_init();
            }
        }
        copy
    }
}

impl<Before, T: Element + Widest<Before>> Widest<Before> for Buffer<T> {
    type After = T::After;
}
