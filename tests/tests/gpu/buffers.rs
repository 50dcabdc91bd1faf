//! Buffers, sums and maps together with the host's code, in one derivative.

use std::collections::HashMap;

use zymase::gpu::{Buffer, Device};
use zymase::{Differentiable, check_grad, grad, grad_into, set_zero, stop_gradient, value_and_grad, vjp, zip_mut};
use zymase_tests::{WIDE, assert_close};

use crate::driver::{counts, gpu, turn};
use crate::{compare, numbers};

#[derive(Clone, Differentiable)]
struct Model {
    weights: Buffer<f64>,
    scale: f32,
    bias: Vec<f64>,
    order: Buffer<u32>,
}

fn loss(model: &Model) -> f64 {
    let on = model.weights.device();
    let bias = on.upload(&model.bias.iter().map(|bias| bias * bias).collect::<Vec<_>>());
    let order = on.map(3, (&model.order, &model.weights), |i, (order, w)| order[i] + (w[i] / 10.0) as u32);
    let operands = (&model.weights, &bias, model.scale, &order);
    let hidden = on.map(3, operands, |i, (w, bias, scale, order)| w[order[i] as usize] * f64::from(scale) + bias[0]);
    let [first, second] = on.sum(3, &hidden, |i, hidden| [hidden[i], hidden[i] * hidden[i]]);
    first * second + hidden.to_vec()[1] + hidden.get(2)
}

#[test]
fn host_and_device_alternate_in_one_gradient() {
    let _turn = turn();
    for on in [gpu(), Device::cpu()] {
        let model =
            Model { weights: on.upload(&[1.0, 2.0, 9.0]), scale: 2.0, bias: vec![1.0], order: on.upload(&[1, 0, 1]) };
        // The hidden values are 5, 3 and 5, and their adjoints 189, 138 and 190.
        let (value, gradient) = value_and_grad(loss, &model);
        assert_close(&value, &[13.0 * 59.0 + 8.0]);
        assert_close(&gradient, &[276.0, 758.0, 0.0, 896.0, 1034.0]);
        assert_eq!(gradient.order.to_vec(), [1, 0, 1]);
        check_grad(loss, &model).unwrap();
    }
}

fn squares(x: &Buffer<f64>) -> Buffer<f64> {
    x.device().map(x.len(), x, |i, x| x[i] * x[i])
}

#[test]
fn gradients_add_up_and_are_reset_without_touching_clones() {
    let _turn = turn();
    let mut x = gpu().upload(&[1.0, 2.0]);
    let mut dx = x.clone();
    for _ in 0..2 {
        grad_into(|x| squares(x).sum(), &x, &mut dx);
    }
    let kept = dx.clone();
    set_zero(&mut dx);
    assert_close(&(&x, &kept, &dx), &[1.0, 2.0, 5.0, 10.0, 0.0, 0.0]);
    zip_mut([&mut x], [&kept], |[x], [dx]| *x -= dx);
    assert_close(&vjp(squares, &x, &kept), &[16.0, 64.0, -40.0, -160.0]);
}

#[test]
fn clones_captures_and_stopped_buffers_are_constant() {
    let _turn = turn();
    let x = gpu().upload(&[1.0, 2.0]);
    let target = x.clone();
    let dot = |a: &Buffer<f64>, b: &Buffer<f64>| a.device().sum(2, (a, b), |i, (a, b)| a[i] * b[i]);
    let loss = |y: &Buffer<f64>| {
        let mixed: f64 = [&y.clone(), &target].iter().map(|other| dot(y, other)).sum();
        mixed + dot(y, stop_gradient(y)) + dot(y, &x)
    };
    assert_close(&grad(loss, &x), &[5.0, 10.0]);
}

#[test]
fn loops_of_launches_in_checkpoints_and_parallel_sums() {
    let _turn = turn();
    compare(&numbers(5), WIDE, |_, x| {
        let mut state = x.clone();
        let steps = (0..3).map(|_| {
            state = squares(&state);
            state.sum()
        });
        steps.sum::<f64>().ln() + zymase::par::sum(200, |i| if i % 90 == 0 { x.get(i % 4) } else { 0.0 }).exp()
    });
}

#[test]
fn buffers_pass_through_captured_state_and_maps() {
    let _turn = turn();
    let (x, mut last) = (gpu().upload(&[1.0, 2.0]), gpu().zeros(2));
    let captured = |x: &Buffer<f64>| {
        last = squares(x);
        last.sum()
    };
    assert_close(&grad(captured, &x), &[2.0, 4.0]);
    let mapped =
        |x: &Buffer<f64>| squares(&HashMap::from([("x", x.clone()), ("squares", squares(x))])["squares"]).sum();
    assert_close(&grad(mapped, &x), &[4.0, 32.0]);
    assert_close(&grad(|x| last.sum() * x.sum(), &x), &[5.0, 5.0]);
}

#[test]
fn empty_buffers_and_unchosen_sums() {
    let _turn = turn();
    let loss = |(x, none): &(Buffer<f64>, Buffer<f64>)| squares(none).sum() + squares(x).sum().min(x.sum());
    assert_close(&value_and_grad(loss, &(gpu().upload(&[2.0, 3.0]), gpu().zeros(0))), &[5.0, 1.0, 1.0]);
}

#[test]
fn threads_take_gradients_of_one_buffer_at_once() {
    let _turn = turn();
    let x = gpu().upload(&[1.0, 2.0]);
    let gradients = zymase::par::map(8, |scale| grad(|x| squares(x).sum() * scale as f64, &x));
    for (scale, gradient) in gradients.iter().enumerate() {
        assert_close(gradient, &[2.0 * scale as f64, 4.0 * scale as f64]);
    }
}

#[test]
fn a_step_waits_once_for_each_sum_and_leaks_nothing() {
    let _turn = turn();
    let mut x = gpu().upload(&numbers(1000));
    let mut step = || {
        let gradient = grad(|x| squares(&squares(x)).sum(), &x);
        x = gpu().map(1000, (&x, &gradient), |i, (x, gradient)| x[i] - 0.01 * gradient[i]);
    };
    let before = counts(["live_bytes"], &mut step);
    let names = ["live_bytes", "launches", "synchronisations", "bytes_to_device", "bytes_to_host"];
    assert_eq!(counts(names, &mut step), before.map(|[live]| [live, 10, 1, 0, 8 + 8 + 4 * 8]));
}

#[test]
fn the_cpu_has_every_mode() {
    let (x, direction) = (Device::cpu().upload(&[1.0, 2.0]), Device::cpu().upload(&[1.0, -1.0]));
    assert_close(&zymase::hvp(|x| squares(&squares(x)).sum(), &x, &direction), &[12.0, -48.0]);
    assert_close(&zymase::jacobian(squares, &x), &[2.0, 0.0, 0.0, 4.0]);
}
