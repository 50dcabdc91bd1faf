//! A hash table of pointers, in which a key may come more than once. All zeros is an empty one.

use crate::base::errors::Errors;
use crate::base::libc;

pub struct Map<T> {
    /// At least half are free.
    slots: *mut Slot<T>,
    capacity: usize,
    pub count: usize,
}

/// It is free if its value is null.
struct Slot<T> {
    key: usize,
    value: *mut T,
}

impl<T> Map<T> {
    pub const EMPTY: Self = Map { slots: core::ptr::null_mut(), capacity: 0, count: 0 };

    /// The slots that a key may be in, up to the first free one and on.
    #[inline(always)]
    fn probe(&self, key: usize) -> impl Iterator<Item = *mut Slot<T>> + use<T> {
        let (slots, capacity) = (self.slots, self.capacity);
        let first = ((key.wrapping_mul(0x9e37_79b9_7f4a_7c15) as u128 * capacity as u128) >> 64) as usize;
        (0..capacity).map(move |step| slots.wrapping_add(first.wrapping_add(step) & (capacity - 1)))
    }

    #[inline(always)]
    pub fn find(&self, key: usize, is_it: impl Fn(*mut T) -> bool) -> Option<*mut T> {
        let mut taken = self.probe(key).map(|slot| unsafe { slot.read() }).take_while(|slot| !slot.value.is_null());
        taken.find(|slot| slot.key == key && is_it(slot.value)).map(|slot| slot.value)
    }

    /// There must be room.
    pub fn insert(&mut self, key: usize, value: *mut T) {
        if let Some(slot) = self.probe(key).find(|&slot| unsafe { (*slot).value.is_null() }) {
            unsafe { slot.write(Slot { key, value }) };
            self.count += 1;
        }
    }

    pub fn reserve(&mut self, errors: &Errors, more: usize) {
        let capacity = (2 * (self.count + more)).next_power_of_two().max(64);
        if capacity > self.capacity {
            let slots = errors.checked(libc::calloc(capacity, size_of::<Slot<T>>())).cast();
            core::mem::replace(self, Map { slots, capacity, count: 0 }).drain(|key, value| self.insert(key, value));
        }
    }

    pub fn for_each(&self, mut visit: impl FnMut(usize, *mut T)) {
        let slots = (0..self.capacity).map(|index| unsafe { self.slots.add(index).read() });
        slots.filter(|slot| !slot.value.is_null()).for_each(|slot| visit(slot.key, slot.value));
    }

    /// Leaves it empty, with no memory of its own.
    pub fn drain(&mut self, visit: impl FnMut(usize, *mut T)) {
        self.for_each(visit);
        unsafe { libc::free(self.slots.cast()) };
        *self = Self::EMPTY;
    }
}
