//! What the perturbed copy of a borrowed argument points to.

struct Referent {
    pointer: *mut (),
    free: unsafe fn(*mut ()),
}

/// Values that are borrowed for any lifetime. They last for ever unless they are freed.
#[derive(Default)]
pub struct Referents(Vec<Referent>);

impl Referents {
    /// Keeps `value` here, and borrows it.
    pub(crate) fn keep<'a, T: 'a>(&mut self, value: T) -> &'a mut T {
        let pointer = Box::into_raw(Box::new(value));
        // SAFETY: `free` passes it this pointer, once.
        self.0.push(Referent {
            pointer: pointer.cast(),
            free: |pointer| drop(unsafe { Box::from_raw(pointer.cast::<T>()) }),
        });
        // SAFETY: nothing else refers to it.
        unsafe { &mut *pointer }
    }

    /// # Safety
    /// None of the values is borrowed any longer, and all that it borrows in turn is still there.
    pub(crate) unsafe fn free(self) {
        self.0.into_iter().rev().for_each(|Referent { pointer, free }| unsafe { free(pointer) });
    }
}
