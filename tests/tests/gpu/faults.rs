//! What is refused when the program runs.

use std::hint::black_box;

use zymase::gpu::{Buffer, Device, Error};
use zymase::{grad, hvp, jvp, stop_gradient, vjp_batch};
use zymase_tests::{assert_close, assert_panics};

use crate::driver::{gpu, turn};

fn cubes(x: &Buffer<f64>, count: usize) -> f64 {
    x.device().sum(count, x, |i, x| x[i].powi(3))
}

#[test]
fn a_panic_has_its_line_and_leaves_the_device_usable() {
    let _turn = turn();
    let x = gpu().upload(&[1.0, 2.0]);
    assert_panics("an index is out of bounds\n  --> tests/tests/gpu/faults.rs:12:", || grad(|x| cubes(x, 300), &x));
    let checked = gpu().map(2, &x, |i, x| {
        assert!(x[i] < 2.0, "too large");
        assert!(x[i] > 0.0, "{}", format!("{:e}", x[i]).to_uppercase());
        x[i]
    });
    assert!(matches!(gpu().synchronize(), Err(Error::Kernel(text)) if text.contains("panicked: too large")));
    assert_panics("has no contents", || checked.to_vec());
    assert_close(&grad(|x| cubes(x, 2), &x), &[3.0, 12.0]);
}

#[test]
fn what_would_lose_a_derivative_is_an_error() {
    let _turn = turn();
    let x = gpu().upload(&[1.0, 2.0]);
    assert_panics("captured a float that varies", || grad(|&y: &f64| y * gpu().sum(2, &x, move |i, x| x[i] * y), &2.0));
    let either = |x: &Buffer<f64>| black_box([x, stop_gradient(x)]).iter().map(|x| cubes(x, 2)).sum::<f64>();
    assert_panics("both as a varying value and as a constant", || grad(either, &x));
    let bits = |x: &Buffer<f64>| gpu().sum(2, x, |i, x| f64::from_bits(x[i].to_bits() >> 1));
    assert_panics("faults.rs:", || grad(bits, &x).to_vec());
    let read = |bits: Buffer<u64>| gpu().sum(1, &bits, |i, bits| f64::from_bits(bits[i]));
    assert_panics("hold the bits", || grad(|x| cubes(x, 1) + read(gpu().map(2, x, |i, x| x[i].to_bits())), &x));
    assert_panics("hold the bits", || grad(|y: &f64| y + read(gpu().upload(&[y.to_bits()])), &1.0));
}

#[test]
fn other_modes_are_refused() {
    let _turn = turn();
    let of_scalar = |&x: &f64| cubes(&gpu().upload(&[x]), 1);
    assert_close(&grad(of_scalar, &2.0), &[12.0]);
    assert_panics("no forward mode", || jvp(of_scalar, &2.0, &1.0));
    assert_panics("no second derivatives", || hvp(of_scalar, &2.0, &1.0));
    assert_panics("no batches", || vjp_batch(of_scalar, &2.0, [&1.0, &2.0]));
    let x = gpu().upload(&[1.0]);
    assert_panics("no tangents", || jvp(|x| cubes(x, 1), &x, &x));
}

#[test]
fn devices_do_not_mix_and_memory_runs_out() {
    let _turn = turn();
    let x = Device::cpu().upload(&[1.0]);
    assert_panics("an operand is on cpu, but the work is on gpu:0", || gpu().map(1, &x, |_, x: &[f64]| x[0]));
    assert_panics("out of memory: 8796093022208 bytes were asked for, and ", || gpu().zeros::<f64>(1 << 40));
    assert!(matches!("gpu:99".parse::<Device>(), Err(Error::NoDevice { asked: 99, .. })));
}

#[test]
fn a_shortcut_is_an_error_and_a_distance_to_itself_is_not() {
    let _turn = turn();
    let energy = |x: &Buffer<f64>| {
        gpu().sum(4, x, |pair, x| {
            let gap = x[pair / 2] - x[pair % 2];
            if gap == 0.0 { 0.0 } else { gap * gap }
        })
    };
    let slopes = |x: [f64; 2]| grad(energy, &gpu().upload(&x)).to_vec();
    assert_close(&slopes([0.0, 1.5]), &[-6.0, 6.0]);
    assert_panics("takes a shortcut", || slopes([1.5, 1.5]));
}
