//! A growing array. All zeros is an empty one.

use crate::base::errors::Errors;
use crate::base::libc;

pub struct List<T> {
    items: *mut T,
    count: usize,
    capacity: usize,
}

impl<T: Copy> List<T> {
    pub const EMPTY: Self = List { items: core::ptr::null_mut(), count: 0, capacity: 0 };

    pub fn items<'a>(&self) -> &'a mut [T] {
        if self.items.is_null() { &mut [] } else { unsafe { core::slice::from_raw_parts_mut(self.items, self.count) } }
    }

    /// Adds items that are still to be written, and returns the first.
    pub fn extend(&mut self, errors: &Errors, more: usize) -> *mut T {
        if self.capacity - self.count < more {
            self.grow(errors, more);
        }
        self.count += more;
        self.items.wrapping_add(self.count - more)
    }

    #[cold]
    fn grow(&mut self, errors: &Errors, more: usize) {
        let capacity = self.count.saturating_add(more).saturating_add(self.count / 2 + 4);
        self.items =
            unsafe { errors.checked(libc::realloc(self.items.cast(), capacity.saturating_mul(size_of::<T>()))).cast() };
        self.capacity = capacity;
    }

    pub fn insert(&mut self, errors: &Errors, index: usize, item: T) {
        self.extend(errors, 1);
        unsafe {
            let place = self.items.add(index);
            place.copy_to(place.add(1), self.count - 1 - index);
            place.write(item);
        }
    }

    pub fn push(&mut self, errors: &Errors, item: T) {
        unsafe { self.extend(errors, 1).write(item) };
    }

    pub fn remove(&mut self, index: usize) {
        self.count -= 1;
        unsafe { self.items.add(index + 1).copy_to(self.items.add(index), self.count - index) };
    }

    pub fn clear(&mut self) {
        unsafe { libc::free(core::mem::replace(self, Self::EMPTY).items.cast()) };
    }
}

/// Values in the order of their keys.
pub struct Sorted<T>(List<Entry<T>>);

#[derive(Clone, Copy)]
pub struct Entry<T> {
    pub key: usize,
    pub value: T,
}

impl<T: Copy> Sorted<T> {
    fn count_up_to(&self, key: usize) -> usize {
        self.0.items().partition_point(|entry| entry.key <= key)
    }

    /// The entry with the greatest key that is at most `key`.
    pub fn floor(&self, key: usize) -> Option<Entry<T>> {
        self.0.items().get(self.count_up_to(key).wrapping_sub(1)).copied()
    }

    pub fn get(&self, key: usize) -> Option<T> {
        self.floor(key).filter(|entry| entry.key == key).map(|entry| entry.value)
    }

    pub fn insert(&mut self, errors: &Errors, key: usize, value: T) {
        self.0.insert(errors, self.count_up_to(key), Entry { key, value });
    }

    pub fn remove(&mut self, key: usize) {
        if self.get(key).is_some() {
            self.0.remove(self.count_up_to(key) - 1);
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
