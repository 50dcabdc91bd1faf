//! Differentiates through reshapes and broadcasts that mix constant arrays with varying ones.

use ndarray::{Array1, array};
use zymase_examples::reshape_broadcast::loss;

fn main() {
    let x: Array1<f64> = array![0.845, 0.368, 0.951, 0.399, 0.936, 0.556, 0.24, 0.741, 0.674, 0.684];
    let row = array![0.841, -0.607, -0.07, 1.35, -0.397];
    let y = array![0.635, 0.377, 0.799, 0.194, 0.39, 0.798, 0.38, 0.713, 0.613, 0.941];

    // `x` and `row` vary because they are the argument. `y` is constant because it is captured.
    let (value, (dx, drow)) = zymase::value_and_grad(|&(x, row)| loss(x, row, &y), &(&x, &row));

    println!("loss   {value:.6}");
    println!("d/dx   {dx:.6}");
    println!("d/drow {drow:.6}");
}
