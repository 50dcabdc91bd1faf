//! What a term may hold.

use std::arch::asm;

use zymase::gpu::bytemuck::{Pod, Zeroable};
use zymase::par::rand::RngExt;
use zymase::{Differentiable, grad, rule, stop_gradient};
use zymase_tests::{NARROW, WIDE, assert_close};

use crate::driver::turn;
use crate::{compare, numbers};

macro_rules! every_function {
    ($x:expr, $y:expr) => {{
        let (x, y) = ($x, $y);
        let smooth = x.exp() + x.exp2() + x.exp_m1() + y.ln() + y.log2() + y.log10() + y.ln_1p() + y.sqrt() + x.cbrt();
        let circular = (40.0 * x).sin() + x.cos() + x.tan() + x.asin() + x.acos() + x.atan() + x.atan2(y) + x.hypot(y);
        let hyperbolic = x.sinh() + x.cosh() + x.tanh() + x.asinh() + y.acosh() + x.atanh();
        let powers = y.powf(x) + x.powi(3) + y.powi(-(y as i32)) + x.mul_add(y, x) + y % 0.7;
        smooth + circular + hyperbolic + powers + x.abs() * x.max(0.2) + (3.0 * x).round() * x.min(0.1).copysign(y)
    }};
}

#[test]
fn every_function_of_floats_in_both_widths() {
    let _turn = turn();
    let wide: Vec<f64> = numbers(70).iter().map(|x| 0.9 * x).collect();
    let narrow: Vec<f32> = wide.iter().map(|&x| x as f32).collect();
    compare(&wide, WIDE, |on, x| on.sum(69, x, |i, x| every_function!(x[i], 2.0 + x[i + 1])));
    compare(&narrow, 10.0 * NARROW, |on, x| on.sum(69, x, |i, x| every_function!(x[i], 2.0 + x[i + 1])));
}

/// What a release build leaves of the `libm` crate's `sqrt`.
#[test]
fn square_roots_in_assembly() {
    fn roots(mut wide: f64) -> f64 {
        let mut narrow = wide as f32;
        // SAFETY: each changes only its own register.
        unsafe {
            asm!("sqrtsd {x}, {x}", x = inout(xmm_reg) wide, options(nostack, nomem, pure));
            asm!("sqrtss {x}, {x}", x = inout(xmm_reg) narrow, options(nostack, nomem, pure));
        }
        wide + f64::from(narrow)
    }
    let _turn = turn();
    let x = vec![4.0, 16.0, 0.25];
    compare(&x, WIDE, |on, x| on.sum(3, x, |i, x| roots(x[i])));
    assert_eq!(grad(|x: &Vec<f64>| x.iter().map(|&x| roots(x)).sum::<f64>(), &x), [0.5, 0.25, 2.0]);
}

#[derive(Clone, Copy, Differentiable, Pod, Zeroable)]
#[bytemuck(crate = "zymase::gpu::bytemuck")]
#[repr(C)]
struct Body {
    place: [f64; 3],
    mass: f64,
}

static SOFTENING: [f64; 3] = [0.5, 1.0, 2.0];

#[test]
fn structs_tables_branches_and_random_streams() {
    let _turn = turn();
    let bodies: Vec<Body> =
        numbers(160).chunks(4).map(|it| Body { place: [it[0], it[1], it[2]], mass: it[3] }).collect();
    compare(&bodies, WIDE, |on, bodies| {
        let (seed, weights) = (7, [1.0, -2.0]);
        on.sum(40, bodies, move |i, bodies| {
            let (own, noise) = (bodies[i], zymase::par::stream(seed, i).random::<f64>());
            let pull = |other: &Body| {
                let square: f64 = own.place.iter().zip(other.place).map(|(a, b)| (a - b).powi(2)).sum();
                if other.mass > 0.0 {
                    other.mass / (square + SOFTENING[i % 3])
                } else {
                    stop_gradient(square) * own.mass
                }
            };
            bodies.iter().filter(|other| other.mass.abs() > 0.1).map(pull).sum::<f64>() * noise * weights[i % 2]
        })
    });
}

/// `ptxas` takes a store of half a float for a conversion to an integer.
#[test]
fn floats_that_are_less_aligned_than_their_size_keep_their_bits() {
    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Odd(u8, f64, f32);

    let _turn = turn();
    compare(&numbers(50), WIDE, |on, x| {
        on.sum(50, x, |i, x| {
            let (mut table, constant) = ([Odd(0, 1.0, 1.0); 7], stop_gradient(x[i]));
            table[i % 7] = Odd(1, constant + 0.3, constant as f32 * 0.3);
            let Odd(_, wide, narrow) = table[i * i % 7];
            (0..40).fold(x[i], |y, _| (y + x[0]).sin()) * wide * f64::from(narrow)
        })
    });
}

/// LLVM's code generator takes the two addresses to be a constant apart.
#[test]
fn signed_indices_whose_difference_wraps() {
    let _turn = turn();
    compare(&numbers(300), WIDE, |on, x| {
        on.sum(256, x, |i, x| {
            // SAFETY: each offset is within an `i8` of the middle.
            let at = |offset: i8| unsafe { *x.as_ptr().add(150).offset(offset.into()) };
            let (is_less, small) = (x[i] < x[i + 1], i as i8);
            at(-i8::from(is_less)) * at(-i8::from(!is_less)).exp() + at(small) * at(small.wrapping_add(100)).exp()
        })
    });
}

fn product(x: &[f64]) -> f64 {
    match x {
        [only] => *only,
        _ => product(&x[..x.len() / 2]).sin() * product(&x[x.len() / 2..]),
    }
}

#[rule(reverse = halved)]
fn with_half_the_slope(x: f64) -> f64 {
    x
}

fn halved(_: &f64, _: &f64, dy: &f64) -> f64 {
    dy / 2.0
}

/// The code that compares the shapes of its result formats a message before it panics.
#[rule(reverse = swapped)]
fn with_swapped_slopes(pair: [f64; 2]) -> [f64; 2] {
    pair
}

fn swapped(_: &[f64; 2], _: &[f64; 2], dy: &[f64; 2]) -> [f64; 2] {
    [dy[1], dy[0]]
}

#[test]
fn vectors_recursion_rules_and_inner_derivatives() {
    let _turn = turn();
    compare(&numbers(12), WIDE, |on, x| {
        on.sum(9, x, |i, x| {
            let mut scratch = x[i..].to_vec();
            scratch.push(x[0] * x[1]);
            scratch.swap(0, 2);
            product(&scratch)
        })
    });
    let gradient = compare(&[2.0, 3.0], WIDE, |on, x| {
        on.sum(2, x, |i, x| {
            let first = x[0];
            with_half_the_slope(x[i])
                + grad(|&y: &f64| first * y.powi(3), &x[i])
                + with_swapped_slopes([first, x[1]])[0]
        })
    });
    assert_close(&gradient, &[0.5 + 36.0 + 27.0, 0.5 + 36.0 + 2.0]);
}

#[cfg(feature = "nalgebra")]
#[test]
fn rules_of_other_crates_and_functions_of_libm() {
    use zymase::nalgebra::{Matrix2, Rotation3, Vector3};
    unsafe extern "C" {
        safe fn lgamma(x: f64) -> f64;
    }
    let _turn = turn();
    let gradient = compare(&[0.0; 3], 1e-10, |device, x| {
        device.sum(1, x, |_, x| {
            let turned = Rotation3::new(Vector3::new(0.0, 0.0, x[0])) * Vector3::x();
            turned.y + Matrix2::new(1.0, 0.0, x[1], 3.0).symmetric_eigen().recompose().sum() + lgamma(1.0 + x[2])
        })
    });
    assert_close(&gradient, &[1.0, 2.0, -std::f64::consts::EULER_GAMMA]);
}
