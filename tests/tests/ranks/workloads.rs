//! The examples' losses, shared out among ranks, against values and gradients from JAX.

use ndarray::s;
use zymase::mpi::World;
use zymase_examples::mlp::{Network, Samples, on_ranks};
use zymase_examples::sliced_isl::{Batch, Generator, Layer, loss_on_ranks};
use zymase_tests::assert_close;
use zymase_tests::expected::{case, matrix, numbers, vector};

pub fn mlp(world: World) {
    let (case, layers) = (case("mlp"), ["w1", "w2", "w3"]);
    let [w1, w2, w3] = layers.map(|name| matrix::<f64>(&case["parameters"][name]));
    let (network, x, y) = (Network { w1, w2, w3 }, matrix(&case["constants"]["x"]), vector(&case["constants"]["y"]));
    let share = world.share(y.len());
    let samples = Samples { inputs: x.t().slice_move(s![share.clone(), ..]), targets: y.slice(s![share]) };
    let expected = [numbers(&case["value"]), layers.map(|name| numbers(&case["gradient"][name])).concat()].concat();
    assert_close(&world.value_and_grad(|network| on_ranks(network, samples, world), &network), &expected);
}

/// It has three directions, so the fourth rank has none.
pub fn sliced_isl(world: World) {
    let (case, names) = (case("sliced_isl"), [0, 1, 2, 3].map(|layer| [format!("w{layer}"), format!("b{layer}")]));
    let (parameters, constants) = (&case["parameters"], &case["constants"]);
    let layer = |[w, b]: &[String; 2]| Layer { weight: matrix::<f64>(&parameters[w]), bias: vector(&parameters[b]) };
    let generator = Generator { layers: names.iter().map(layer).collect() };
    let (data, directions) = (matrix(&constants["data"]), matrix(&constants["directions"]));
    let noise = [0, 1, 2].map(|index| vector(&constants["noise"][index]).into_shape_with_order((18, 2)).unwrap());
    let batch = Batch { data: data.view(), directions: directions.view(), rivals: 3, bin_width: 0.1, seed: 0 };

    let mut found = zymase::value_and_grad(|it| loss_on_ranks(it, batch, |i, _| noise[i].clone(), world), &generator);
    world.sum_gradient(&mut found.1);
    let gradient = names.iter().flatten().flat_map(|name| numbers(&case["gradient"][name]));
    assert_close(&found, &numbers(&case["value"]).into_iter().chain(gradient).collect::<Vec<_>>());
}
