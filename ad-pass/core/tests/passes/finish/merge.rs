//! In a large derivative, the contexts of a function share their code where it is the same.

use crate::harness::*;

/// How many functions the derivative has, if `@chain` has so many steps. Its last call has a constant factor.
fn functions(steps: usize) -> usize {
    let text = format!(
        "
        def @step(v: f64, factor: f64) -> f64 {{ return v * factor + 0.1 }}
        def @chain(v: f64, factor: f64) -> f64 {{
            {}
            return @step(v, factor)
        }}
        v = x[0]
        {}
        return sin(@chain(v, 0.99))",
        "v = v * factor + 0.001\n".repeat(steps),
        "v = sin(@chain(v, x[1]))\n".repeat(9)
    );
    let loss = Loss::new(&text).at(&[[0.3, 0.99], [0.0, 0.0]]).only(&[Way::PLAIN]).check();
    loss.derivative(Way::PLAIN).functions().len()
}

#[test]
fn only_a_large_derivative_is_merged_and_only_where_activity_is_the_same() {
    // The request, and then two sweeps of the loss and of each context of the two functions.
    assert_eq!([functions(1), functions(260)], [1 + 2 * (1 + 2 * 10), 1 + 2 * (1 + 2 * 2)]);
}
