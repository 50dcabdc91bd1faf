//! What has no derivative is a located error in every mode, and never a number.

use std::hint::black_box;

use zymase::{JacobianPattern, grad, hvp, jvp, jvp_batch, sparse_jacobian, vjp_batch};
use zymase_tests::assert_panics;

#[derive(Clone, Copy, Debug)]
enum Fault {
    None,
    MaskedBits,
    AddedToExponent,
    Parsed,
    Thread,
}

/// The fault is chosen at run time, so that it does not stop the build.
fn square(x: f64, fault: Fault) -> f64 {
    let copy = match black_box(fault) {
        Fault::None => x,
        Fault::MaskedBits => f32::from_bits((x as f32).to_bits() & 0xffff_0000).into(),
        Fault::AddedToExponent => f64::from_bits(x.to_bits() + (3 << 52)),
        Fault::Parsed => x.to_string().parse().unwrap(),
        Fault::Thread => std::thread::spawn(move || x).join().unwrap(),
    };
    copy * x
}

#[test]
fn each_fault_in_each_mode() {
    type Slope = fn(Fault) -> f64;
    let modes: [(Slope, f64); 7] = [
        (|fault| grad(|&x: &f64| square(x, fault), &1.1), 2.2),
        (|fault| jvp(|&x: &f64| square(x, fault), &1.1, &1.0).1, 2.2),
        (|fault| jvp_batch(|&x: &f64| square(x, fault), &1.1, [&0.0, &1.0]).1[1], 2.2),
        (|fault| vjp_batch(|&x: &f64| square(x, fault), &1.1, [&0.0, &1.0]).1[1], 2.2),
        (|fault| hvp(|&x: &f64| square(x, fault), &1.1, &1.0), 2.0),
        (|fault| grad(|x: &f64| jvp(|&x: &f64| square(x, fault), x, &1.0).1, &1.1), 2.0),
        (|fault| JacobianPattern::new(|&x: &f64| square(x, fault), &1.1).nnz() as f64, 1.0),
    ];
    for (slope, expected) in modes {
        for fault in [Fault::MaskedBits, Fault::AddedToExponent, Fault::Parsed, Fault::Thread] {
            assert_panics("refusals.rs:", || slope(fault));
            assert_eq!(slope(Fault::None), expected);
        }
    }
}

#[test]
fn the_error_names_the_call_that_asked_for_a_matrix() {
    let f = |x: &[f64]| vec![square(x[0], Fault::MaskedBits)];
    assert_panics(&format!("refusals.rs:{}:", line!()), || sparse_jacobian(f, &[1.1]));
}
