//! A library of rules.

use renamed::{Curve, Line};
use std::ops::Mul;
use zymase::{Float, rule};

#[rule(of = renamed::identity, reverse = seven)]
fn identity(x: f64) -> f64;

#[rule(of = renamed::reexported, reverse = seven, defined_in = third)]
fn reexported(x: f64) -> f64;

fn seven(_: &f64, _: &f64, dy: &f64) -> f64 {
    7.0 * dy
}

#[rule(of = renamed::square, forward = cubic, instances(<f64>, <f32>))]
fn square<T: Float + Mul<Output = T>>(x: T) -> T;

fn cubic<T: Copy + Mul<Output = T>>(&x: &T, &y: &T, &dx: &T) -> T {
    x * y * dx
}

#[rule(of = <Line as Curve>::at, reverse = steeper, constant(line))]
fn at(line: &Line, x: f64) -> f64;

fn steeper(line: &Line, _: &f64, _: &f64, dy: &f64) -> f64 {
    10.0 * line.0 * dy
}

#[rule(of = renamed::rounded, reverse = straight, convert(return = (unwrap, wrap)))]
fn rounded(x: [f64; 3]) -> Result<Line, String>;

fn unwrap(line: Result<Line, String>) -> Result<f64, String> {
    line.map(|line| line.0)
}

fn wrap(slope: Result<f64, String>) -> Result<Line, String> {
    slope.map(Line)
}

fn straight(_: &[f64; 3], _: &f64, &dy: &f64) -> [f64; 3] {
    [dy; 3]
}

#[rule(of = renamed::sys::jnf64, reverse = bessel_slope, constant(order))]
unsafe extern "C" fn bessel(order: i32, x: f64) -> f64;

fn bessel_slope(&order: &i32, &x: &f64, _: &f64, dy: &f64) -> f64 {
    dy * unsafe { renamed::sys::jnf64(order - 1, x) - renamed::sys::jnf64(order + 1, x) } / 2.0
}
