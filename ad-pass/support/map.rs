//! A hash table of pointers, in which a key may come more than once. All zeros is an empty one.

use crate::context::Context;
use crate::libc;

pub struct Map<T> {
    /// A slot with a null pointer is free, and at least half are.
    slots: *mut (usize, *mut T),
    capacity: usize,
    pub count: usize,
}

impl<T> Map<T> {
    pub const EMPTY: Self = Map { slots: core::ptr::null_mut(), capacity: 0, count: 0 };

    /// The slots that a key may be in, up to the first free one and on.
    #[inline(always)]
    fn probe(&self, key: usize) -> impl Iterator<Item = *mut (usize, *mut T)> + use<T> {
        let (slots, capacity) = (self.slots, self.capacity);
        let first = ((key.wrapping_mul(0x9e37_79b9_7f4a_7c15) as u128 * capacity as u128) >> 64) as usize;
        (0..capacity).map(move |step| slots.wrapping_add(first.wrapping_add(step) & (capacity - 1)))
    }

    #[inline(always)]
    pub fn find(&self, key: usize, is_it: impl Fn(*mut T) -> bool) -> Option<*mut T> {
        let mut taken = self.probe(key).map(|slot| unsafe { *slot }).take_while(|slot| !slot.1.is_null());
        taken.find(|slot| slot.0 == key && is_it(slot.1)).map(|slot| slot.1)
    }

    /// There must be room.
    pub fn insert(&mut self, key: usize, value: *mut T) {
        if let Some(slot) = self.probe(key).find(|&slot| unsafe { (*slot).1.is_null() }) {
            unsafe { slot.write((key, value)) };
            self.count += 1;
        }
    }

    pub fn reserve(&mut self, context: &Context, more: usize) {
        let capacity = (2 * (self.count + more)).next_power_of_two().max(64);
        if capacity > self.capacity {
            let slots = context.checked(libc::calloc(capacity, size_of::<(usize, *mut T)>())).cast();
            core::mem::replace(self, Map { slots, capacity, count: 0 }).drain(|key, value| self.insert(key, value));
        }
    }

    pub fn for_each(&self, mut visit: impl FnMut(usize, *mut T)) {
        let slots = (0..self.capacity).map(|index| unsafe { *self.slots.add(index) });
        slots.filter(|slot| !slot.1.is_null()).for_each(|(key, value)| visit(key, value));
    }

    /// Leaves it empty, with no memory of its own.
    pub fn drain(&mut self, visit: impl FnMut(usize, *mut T)) {
        self.for_each(visit);
        unsafe { libc::free(self.slots.cast()) };
        *self = Self::EMPTY;
    }
}
