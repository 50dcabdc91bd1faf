//! The examples' losses against values and gradients from JAX.

use ndarray::{Axis, NdFloat};
use zymase::{Float, value_and_grad};
use zymase_examples::mlp::{Network, Samples, on_threads};
use zymase_examples::sliced_isl::{Batch, Generator, Layer, loss};
use zymase_tests::expected::{case, matrix, numbers, vector};
use zymase_tests::{NARROW, WIDE, assert_within};

use crate::{on_worker, repeatable};

fn check_sliced_isl<T: NdFloat + Float>(tolerance: f64) {
    let (case, names) = (case("sliced_isl"), [0, 1, 2, 3].map(|layer| [format!("w{layer}"), format!("b{layer}")]));
    let (parameters, constants) = (&case["parameters"], &case["constants"]);
    let layer = |[w, b]: &[String; 2]| Layer { weight: matrix::<T>(&parameters[w]), bias: vector(&parameters[b]) };
    let generator = Generator { layers: names.iter().map(layer).collect() };
    let (data, directions) = (matrix(&constants["data"]), matrix(&constants["directions"]));
    let noise = [0, 1, 2].map(|index| vector(&constants["noise"][index]).into_shape_with_order((18, 2)).unwrap());
    let batch = Batch {
        data: data.view(),
        directions: directions.view(),
        rivals: 3,
        bin_width: T::from(0.1).unwrap(),
        seed: 0,
    };

    let found = repeatable(|| value_and_grad(|it| loss(it, batch, |i, _| noise[on_worker(i)].clone()), &generator));
    let gradient = names.iter().flatten().flat_map(|name| numbers(&case["gradient"][name]));
    assert_within(&found, &numbers(&case["value"]).into_iter().chain(gradient).collect::<Vec<_>>(), tolerance);
}

#[test]
fn sliced_isl() {
    check_sliced_isl::<f64>(WIDE);
    check_sliced_isl::<f32>(NARROW);
}

#[test]
fn mlp_on_the_samples_and_on_many_copies_of_them() {
    let (case, layers) = (case("mlp"), ["w1", "w2", "w3"]);
    let [w1, w2, w3] = layers.map(|name| matrix::<f64>(&case["parameters"][name]));
    let (network, x, y) = (Network { w1, w2, w3 }, matrix(&case["constants"]["x"]), vector(&case["constants"]["y"]));
    let expected = [numbers(&case["value"]), layers.map(|name| numbers(&case["gradient"][name])).concat()].concat();
    for root in [1, 33] {
        let rows: Vec<usize> = (0..y.len()).cycle().take(y.len() * root * root).collect();
        let (inputs, targets) = (x.t().select(Axis(0), &rows), y.select(Axis(0), &rows));
        let samples = Samples { inputs: inputs.view(), targets: targets.view() };
        let found = repeatable(|| value_and_grad(|network| on_threads(network, samples), &network));
        assert_within(&found, &expected.iter().map(|it| it * root as f64).collect::<Vec<_>>(), WIDE);
    }
}
