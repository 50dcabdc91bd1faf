//! Losses that come close to an error, a warning or a slow path. A comment marks each line that a test asks about.

use std::hint::black_box;
use zymase::{grad, stop_gradient};

unsafe extern "C" {
    safe fn significand(x: f64) -> f64;
}

/// The floats overlap or not, depending on the offsets, so no byte has one type.
#[inline(never)]
fn at_any_offset(bytes: &mut [u8], [wide, narrow]: [usize; 2], x: f64) -> f64 {
    bytes[wide..][..8].copy_from_slice(&x.to_le_bytes());
    bytes[narrow..][..4].copy_from_slice(&(x as f32).to_le_bytes());
    let first = f64::from_le_bytes(bytes[wide..][..8].try_into().unwrap());
    first * f64::from(f32::from_le_bytes(bytes[narrow..][..4].try_into().unwrap()))
}

fn plain_loop(x: &[f64]) -> f64 {
    let mut total = 0.0;
    for value in x {
        total += value * value;
    }
    total
}

fn printing(x: &f64) -> f64 {
    println!("printed: {x}");
    x * x
}

fn main() {
    let (k, point, offsets) = black_box((2.0_f64, [1.0, 2.0], [3, 13]));
    println!("constant to C: {}", grad(|x: &f64| x * significand(k), &1.5) == significand(k)); // constant_to_c
    println!("stopped before C: {}", grad(|x: &f64| x * significand(stop_gradient(*x)), &k) == significand(k)); // stopped_before_c
    println!("printing: {}", grad(printing, &1.5)); // printing
    let square = k * k;
    println!("ignored: {}", grad(|_: &f64| square, &k)); // ignored
    println!("stopped: {}", grad(|x: &f64| stop_gradient(x * x), &k)); // stopped
    println!("aside: {}", grad(|x: &f64| if stop_gradient(*x).is_nan() { panic!() } else { square }, &1.5)); // aside
    println!("constant: {}", grad(|_: &f64| square * stop_gradient(k), &1.5)); // stops_a_constant
    let model = black_box(vec![2.0, 3.0]);
    for _ in 0..2 {
        println!("captured: {:?}", grad(|m: &Vec<f64>| m[0] * model[1], &model)); // captured
    }
    println!("held: {:?}", grad(|m: &Vec<f64>| m[0] * stop_gradient(&model)[1], &model));
    println!("another: {:?}", grad(|m: &Vec<f64>| m[0] * model[1], &model.clone()));
    println!("passed: {:?}", grad(|m: &Vec<f64>| m[0] * stop_gradient(model[1] + 1.0), &model));
    println!("beside: {:?}", grad(|m: &Vec<f64>| m[0] * stop_gradient(model[0]) * model[1], &model)); // beside
    println!("seeded: {:?}", zymase::vjp(|x: &f64| x * x, &model[0], &model[0]));
    println!("bytes: {}", grad(|x: &f64| at_any_offset(&mut [0; 32], offsets, *x), &k)); // bytes
    println!("loop: {:?}", grad(plain_loop, &point[..])); // plain_loop
}
