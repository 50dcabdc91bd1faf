//! The examples' losses against values and gradients from JAX.

use ndarray::{Array2, NdFloat};
use zymase::Float;
use zymase_examples::mlp::{self, Network, Samples};
use zymase_examples::reshape_broadcast;
use zymase_examples::word2vec::loss::{Pairs, row_iterator, scalar_loop, whole_array};
use zymase_tests::expected::{case, matrix, numbers, vector};
use zymase_tests::modes::{direction, value_and_grad, value_and_grad_along};
use zymase_tests::{NARROW, WIDE, assert_within, bits};

fn check_word2vec<T: NdFloat + Float>(loss: impl Fn(&Array2<T>, &Array2<T>, &Pairs<T>) -> T, tolerance: f64) {
    let case = case("word2vec");
    let constants = &case["constants"];
    let tokens = |name: &str| numbers(&constants[name]).into_iter().map(|token| token as usize).collect();
    let pairs = Pairs { mid: tokens("tok_mid"), ctx: tokens("tok_ctx"), label: vector(&constants["label"]) };
    let (mid, ctx) = (matrix(&case["parameters"]["w_mid"]), matrix(&constants["w_ctx"]));
    let before = bits(&(&mid, &ctx, &pairs.label));
    for _ in 0..2 {
        let (value, gradient) = value_and_grad(|mid| loss(mid, &ctx, &pairs), &mid);
        assert_within(&value, &numbers(&case["value"]), tolerance);
        assert_within(&gradient, &numbers(&case["gradient"]["w_mid"]), tolerance);
    }
    assert_eq!(bits(&(&mid, &ctx, &pairs.label)), before);
}

fn check_reshape_broadcast<T: NdFloat + Float>(tolerance: f64) {
    let case = case("reshape_broadcast");
    let [x, row, y] = [&case["parameters"]["x"], &case["parameters"]["row"], &case["constants"]["y"]].map(vector::<T>);
    let before = bits(&y);
    let along = direction(&(&x, &row));
    let (value, (dx, drow)) =
        value_and_grad_along(|&(x, row)| reshape_broadcast::loss(x, row, &y), &(&x, &row), &(&along.0, &along.1));
    assert_within(&value, &numbers(&case["value"]), tolerance);
    assert_within(&dx, &numbers(&case["gradient"]["x"]), tolerance);
    assert_within(&drow, &numbers(&case["gradient"]["row"]), tolerance);
    assert_eq!(bits(&y), before);
}

#[test]
fn word2vec_with_whole_arrays() {
    check_word2vec::<f64>(whole_array, WIDE);
    check_word2vec::<f32>(whole_array, NARROW);
}

#[test]
fn word2vec_with_an_iterator_over_rows() {
    check_word2vec::<f64>(row_iterator, WIDE);
    check_word2vec::<f32>(row_iterator, NARROW);
}

#[test]
fn word2vec_with_a_scalar_loop() {
    check_word2vec::<f64>(scalar_loop, WIDE);
    check_word2vec::<f32>(scalar_loop, NARROW);
}

#[test]
fn reshape_broadcast() {
    check_reshape_broadcast::<f64>(WIDE);
    check_reshape_broadcast::<f32>(NARROW);
}

fn check_mlp<T: NdFloat + Float>(loss: impl Fn(&Network<T>, Samples<'_, T>) -> f64, tolerance: f64) {
    let (case, layers) = (case("mlp"), ["w1", "w2", "w3"]);
    let [w1, w2, w3] = layers.map(|name| matrix(&case["parameters"][name]));
    let (inputs, targets) =
        (matrix(&case["constants"]["x"]).t().as_standard_layout().into_owned(), vector(&case["constants"]["y"]));
    let samples = Samples { inputs: inputs.view(), targets: targets.view() };
    let (value, gradient) = zymase::value_and_grad(|network| loss(network, samples), &Network { w1, w2, w3 });
    assert_within(&value, &numbers(&case["value"]), tolerance);
    assert_within(&gradient, &layers.map(|name| numbers(&case["gradient"][name])).concat(), tolerance);
}

#[test]
fn mlp_in_every_spelling() {
    check_mlp::<f32>(mlp::sample_by_sample, NARROW);
    check_mlp::<f64>(mlp::sample_by_sample, WIDE);
    check_mlp::<f64>(mlp::block_by_block, WIDE);
    check_mlp::<f32>(mlp::whole_array, NARROW);
}

#[cfg(feature = "linalg")]
#[test]
fn spectral_norm_in_every_spelling() {
    use zymase_examples::spectral_norm::{Batch, Layer, Spelling, loss};

    fn check<T: NdFloat + Float>(spelling: Spelling, tolerance: f64) {
        let case = case("spectral_norm");
        let layer = Layer { weight: matrix(&case["parameters"]["weight"]), bias: vector(&case["parameters"]["bias"]) };
        let batch = Batch::<T> { inputs: matrix(&case["constants"]["x"]), targets: matrix(&case["constants"]["y"]) };
        let (value, gradient) = zymase::value_and_grad(|layer| loss(layer, &batch, spelling), &layer);
        assert_within(&value, &numbers(&case["value"]), tolerance);
        assert_within(&gradient, &["weight", "bias"].map(|name| numbers(&case["gradient"][name])).concat(), tolerance);
    }
    for spelling in [Spelling::Maximum, Spelling::First, Spelling::View] {
        check::<f64>(spelling, WIDE);
        check::<f32>(spelling, NARROW);
    }
}
