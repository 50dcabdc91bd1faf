//! Losses on a GPU against the same losses on the CPU, and against answers by hand.
//!
//! The driver is the stand-in, unless `ZYMASE_TEST_GPU=real`.

mod buffers;
mod driver;
mod faults;
mod foreign;
mod kernels;
mod matrices;
mod set_ups;
mod terms;
mod workloads;
mod workspace;

use zymase::gpu::{Buffer, Device, Element};
use zymase::{Float, to_flat, value_and_grad};
use zymase_tests::assert_within;

/// Irregular numbers between -1 and 1.
fn numbers(count: usize) -> Vec<f64> {
    (0..count).map(|index| (index as f64 * 1.7 + 0.4).sin()).collect()
}

/// Compares the value and the gradient on the two devices, and returns the GPU's gradient.
#[track_caller]
fn compare<T: Element, R: Float>(x: &[T], tolerance: f64, loss: impl Fn(Device, &Buffer<T>) -> R) -> Vec<f64> {
    let [(value, gradient), (expected_value, expected)] = [driver::gpu(), Device::cpu()].map(|device| {
        let (value, gradient) = value_and_grad(|x| loss(device, x), &device.upload(x));
        assert_eq!(gradient.device(), device);
        (to_flat(&value), to_flat(&gradient))
    });
    assert!(expected.iter().any(|&slope| slope != 0.0), "the gradient is zero");
    assert_within(&value, &expected_value, tolerance);
    assert_within(&gradient, &expected, tolerance);
    gradient
}
