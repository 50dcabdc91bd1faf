//! Terms whose tapes and heaps have no bound.

use zymase::gpu::{Buffer, Device};
use zymase::{grad, grad_into, to_flat};
use zymase_tests::{WIDE, assert_close, assert_panics, assert_within};

use crate::driver::{counts, gpu, is_real, turn};
use crate::numbers;

/// The last terms are the longest, so a launch has added much before it finds that it lacks room.
fn chains(x: &Buffer<f64>, count: usize, longest: usize) -> f64 {
    x.device().sum(count, x, move |i, x| {
        let steps = if i + 40 > count || is_long(i, count) { longest } else { i % 20 };
        let step = |y: f64, _| if y > 0.3 { y.cos() * x[1] + 1.0 } else { y + x[0] * x[0] };
        (0..steps).fold(x[i % x.len()], step).powi(2)
    })
}

/// On a card, enough terms are long to have filled the device's own heap.
fn is_long(index: usize, count: usize) -> bool {
    count > 10_000 && index > 100
}

pub fn check_chains(count: usize, length: usize, longest: usize) {
    let [found, expected] = [gpu(), Device::cpu()].map(|on| {
        let (x, mut gradient) = (on.upload(&numbers(length)), on.upload(&vec![5.0; length]));
        grad_into(|x| chains(x, count, longest) + 3.0 * chains(x, count / 2, 2 * longest / 3), &x, &mut gradient);
        to_flat(&gradient)
    });
    assert_within(&found, &expected, 100.0 * WIDE);
}

#[test]
fn a_tape_grows_with_no_help_from_the_device_heap() {
    let _turn = turn();
    let count = if is_real() { 50_000 } else { 300 };
    // The longer operand has no bins, and its tapes are too long to be remembered.
    for (length, longest) in [(50, 600), (40_000, 4000)] {
        assert!(counts(["device_mallocs"], || check_chains(count, length, longest)).is_none_or(|it| it == [0]));
    }
}

/// Each step frees the last one's vector.
fn relaxed(x: &Buffer<f64>, length: usize, steps: usize) -> Buffer<f64> {
    x.device().map(3, x, move |i, x| {
        let mut state = vec![x[i]; length];
        for _ in 0..steps {
            state = state.iter().map(|y| 0.5 * y + x[0]).collect();
        }
        state[i]
    })
}

#[test]
fn a_heap_is_reused_and_running_out_leaves_the_device_usable() {
    let _turn = turn();
    let x = gpu().upload(&[1.0, 2.0, 3.0]);
    let before = counts(["live_bytes"], || assert_close(&relaxed(&x, 3, 1), &[1.5, 2.0, 2.5]));
    let peak = counts(["peak_bytes"], || assert_close(&relaxed(&x, 100, 200), &[2.0; 3]));
    assert!(peak.zip(before).is_none_or(|([peak], [before])| peak - before < 32 * 20_000), "{peak:?}");
    let after = counts(["live_bytes"], || assert_panics("out of memory", || relaxed(&x, 1 << 40, 1)));
    assert_eq!(after, before);
    assert_close(&grad(|x| relaxed(x, 5, 2).sum(), &x), &[4.75, 0.25, 0.25]);
}
