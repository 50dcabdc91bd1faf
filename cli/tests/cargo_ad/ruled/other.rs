//! A dependency. Each rule for it gives a slope that its code does not have.

#![forbid(unsafe_code)]

use std::ops::Mul;

/// A copy of the crate must reach it too.
pub const NOTE: &str = include_str!("../../note.txt");

#[inline(always)]
pub const fn identity(x: f64) -> f64 {
    x
}

pub fn twice(x: f64) -> f64 {
    identity(x) + identity(x)
}

#[inline]
pub fn square<T: Copy + Mul<Output = T>>(x: T) -> T {
    x * x
}

pub trait Curve {
    fn at(&self, x: f64) -> f64;
}

#[derive(Clone)]
pub struct Line(pub f64);

pub struct Flat;

impl Curve for Line {
    #[track_caller]
    fn at(&self, x: f64) -> f64 {
        self.0 * x
    }
}

impl Curve for Flat {
    fn at(&self, x: f64) -> f64 {
        x
    }
}

macro_rules! rounding {
    ($name:ident) => {
        #[inline]
        pub fn $name(x: [f64; 3]) -> Result<Line, String> {
            if x[0] < 0.0 { Err("negative".into()) } else { Ok(Line((x[0] + x[1] + x[2]).round())) }
        }
    };
}

rounding!(rounded);

pub use third::reexported;
pub use third::sys;
