//! Helpers that run a block of a printed program from inside other code.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::fmt;
use std::rc::Rc;

#[inline(never)]
pub fn call(mut block: impl FnMut()) {
    block()
}

pub fn call_dyn(mut block: impl FnMut()) {
    call(&mut block as &mut dyn FnMut())
}

pub fn call_boxed(block: impl FnMut()) {
    call(Box::new(block) as Box<dyn FnMut()>)
}

pub fn call_pointer<F: FnMut()>(mut block: F) {
    let pointer: fn(&mut F) = |block| block();
    call(|| pointer(&mut block))
}

fn weighted_sum(items: &[f64]) -> f64 {
    items.iter().fold(0.0, |total, item| item - 0.75 * total)
}

pub fn retain(items: [f64; 3], mut block: impl FnMut()) -> f64 {
    let mut items = items.to_vec();
    items.retain(|&item| {
        block();
        item > -0.375
    });
    weighted_sum(&items)
}

/// How often a sort compares is not specified, so only the first comparison runs the block.
fn comparison(block: impl FnMut()) -> impl FnMut(&f64, &f64) -> Ordering {
    let mut block = Some(block);
    move |a, b| {
        if let Some(mut block) = block.take() {
            block();
        }
        a.total_cmp(b)
    }
}

pub fn sort_stable(mut items: [f64; 3], block: impl FnMut()) -> f64 {
    items.sort_by(comparison(block));
    weighted_sum(&items)
}

pub fn sort_unstable(mut items: [f64; 3], block: impl FnMut()) -> f64 {
    items.sort_unstable_by(comparison(block));
    weighted_sum(&items)
}

struct Guard<F: FnMut()>(F);

impl<F: FnMut()> Drop for Guard<F> {
    fn drop(&mut self) {
        self.0()
    }
}

trait Anything {}

impl<T> Anything for T {}

pub fn on_scope_end(block: impl FnMut()) {
    let _guard = Guard(block);
}

pub fn on_dyn_drop(block: impl FnMut()) {
    let mut guard = Some(Box::new(Guard(block)) as Box<dyn Anything>);
    call(|| guard = None)
}

pub fn on_last_owner(block: impl FnMut()) {
    let guard = Rc::new(Guard(block));
    drop([guard.clone(), guard])
}

pub fn on_clear(block: impl FnMut()) {
    vec![Guard(block)].clear()
}

/// Runs its block when it is formatted.
pub struct Shown<F>(RefCell<F>);

impl<F: FnMut()> Shown<F> {
    pub fn new(block: F) -> Self {
        Self(RefCell::new(block))
    }
}

impl<F: FnMut()> fmt::Display for Shown<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.borrow_mut()();
        formatter.pad("shown ")
    }
}

impl<F: FnMut()> fmt::Debug for Shown<F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
