//! The types in which the printed programs hold their numbers.

use std::cell::{Cell, OnceCell};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

#[derive(Clone, Copy)]
pub struct Packed([u8; 9]);

impl Packed {
    pub fn new(value: f64) -> Self {
        let mut bytes = [7; 9];
        bytes[1..].copy_from_slice(&value.to_le_bytes());
        Self(bytes)
    }

    pub fn get(&self) -> f64 {
        let [_, bytes @ ..] = self.0;
        f64::from_le_bytes(bytes)
    }
}

#[derive(Clone, Copy)]
pub struct Record {
    wide: f64,
    divisor: u32,
    narrow: f32,
}

impl Record {
    pub fn new(value: f64) -> Self {
        Self { wide: value, divisor: 2, narrow: value as f32 }
    }

    pub fn get(&self) -> f64 {
        self.wide + f64::from(self.narrow) / f64::from(self.divisor)
    }
}

#[derive(Clone)]
pub enum Slot {
    Wide(f64),
    Narrow(f32),
    Count(i64),
    Boxed(Box<f64>),
}

impl Slot {
    pub fn get(&self) -> f64 {
        match self {
            Self::Wide(value) => *value,
            Self::Narrow(value) => f64::from(*value),
            Self::Count(count) => *count as f64,
            Self::Boxed(value) => **value,
        }
    }
}

#[derive(Clone)]
pub struct Split(f64, Box<f64>);

impl Split {
    pub fn new(value: f64) -> Self {
        Self(value / 2.0, Box::new(value / 2.0))
    }

    pub fn get(&self) -> f64 {
        self.0 + *self.1
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Unaligned(u8, f64);

impl Unaligned {
    pub fn new(value: f64) -> Self {
        Self(7, value)
    }

    pub fn get(&self) -> f64 {
        self.1
    }
}

#[repr(C, packed)]
pub struct UnalignedBox<T, const OFFSET: usize>([u8; OFFSET], Box<T>);

impl<T, const OFFSET: usize> UnalignedBox<T, OFFSET> {
    pub fn new(cells: T) -> Self {
        Self([7; OFFSET], Box::new(cells))
    }
}

impl<T: Clone, const OFFSET: usize> Clone for UnalignedBox<T, OFFSET> {
    fn clone(&self) -> Self {
        Self::new(T::clone(self))
    }
}

impl<T, const OFFSET: usize> Deref for UnalignedBox<T, OFFSET> {
    type Target = T;

    fn deref(&self) -> &T {
        &*self.1
    }
}

impl<T, const OFFSET: usize> DerefMut for UnalignedBox<T, OFFSET> {
    fn deref_mut(&mut self) -> &mut T {
        &mut *self.1
    }
}

pub fn shared(value: f64) -> Rc<Cell<f64>> {
    Rc::new(Cell::new(value))
}

/// A sine that is computed when it is first read or formatted. `T` is `f64` or `Box<f64>`.
#[derive(Clone)]
pub struct Cached<T> {
    angle: f64,
    sine: OnceCell<T>,
}

impl<T: From<f64> + std::borrow::Borrow<f64>> Cached<T> {
    pub fn new(angle: f64) -> Self {
        Self { angle, sine: OnceCell::new() }
    }

    pub fn get(&self) -> f64 {
        *self.sine.get_or_init(|| self.angle.sin().into()).borrow()
    }
}

impl<T: From<f64> + std::borrow::Borrow<f64>> fmt::Display for Cached<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.3} ", self.get())
    }
}

impl<T: From<f64> + std::borrow::Borrow<f64>> fmt::Debug for Cached<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.get() > 0.0 { "positive " } else { "not positive " })
    }
}

#[derive(Clone, zymase::Differentiable)]
pub struct Layer {
    pub weights: [f64; 4],
    #[zymase(skip)]
    cache: Cell<Option<[f64; 4]>>,
}

/// Two owners of one layer.
pub type Tied = (Rc<Layer>, Rc<Layer>);

pub fn tie(weights: &[f64]) -> Tied {
    let layer = Rc::new(Layer { weights: weights.try_into().unwrap(), cache: Cell::new(None) });
    (layer.clone(), layer)
}

/// Reads the weights through each owner in turn. With a cache, the second finds what the first left there.
pub fn untie<const CACHES: bool>((first, second): &Tied) -> [f64; 4] {
    let read = |layer: &Layer| {
        if !CACHES {
            return layer.weights;
        }
        let weights = layer.cache.get().unwrap_or(layer.weights);
        layer.cache.set(Some(weights));
        weights
    };
    let ([a, _, c, _], [_, b, _, d]) = (read(first), read(second));
    [a, b, c, d]
}
