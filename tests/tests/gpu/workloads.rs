//! The examples' losses on both devices, against values and gradients from JAX.

use zymase::gpu::{Device, Matrix, Real};
use zymase::ndarray::{Array2, array};
use zymase::{Differentiable, value_and_grad};
use zymase_examples::spectral_norm::Spelling;
use zymase_examples::spectral_norm::on_device::{Batch, Layer};
use zymase_examples::{mlp, spectral_norm, word2vec};
use zymase_tests::expected::{case, matrix, numbers, vector};
use zymase_tests::{NARROW, WIDE, assert_within};

use crate::driver::{gpu, turn};

const SPELLINGS: [Spelling; 3] = [Spelling::Maximum, Spelling::First, Spelling::View];

#[derive(Differentiable)]
struct Parameters<T: Real> {
    mid: Matrix<T>,
    network: mlp::on_device::Network<T, 5, 4, 6>,
    layer: Layer<T>,
}

/// All three share one derivative, since each takes seconds to build.
struct Workloads<T: Real> {
    parameters: Parameters<T>,
    ctx: Matrix<T>,
    pairs: word2vec::on_device::Pairs<T>,
    samples: mlp::on_device::Samples<T, 5>,
    batch: Batch<T>,
}

impl<T: Real> Workloads<T> {
    fn upload(on: Device) -> Self {
        let [words, network, layer] = ["word2vec", "mlp", "spectral_norm"].map(case);
        let upload = |value| Matrix::upload(on, &matrix(value));
        let [w1, w2, w3] = ["w1", "w2", "w3"].map(|name| matrix(&network["parameters"][name]));
        let parameters = Parameters {
            mid: upload(&words["parameters"]["w_mid"]),
            network: mlp::on_device::Network::upload(on, &mlp::Network { w1, w2, w3 }).unwrap(),
            layer: Layer {
                weight: upload(&layer["parameters"]["weight"]),
                bias: on.upload(&vector(&layer["parameters"]["bias"]).to_vec()),
            },
        };
        let [words, network, layer] = [&words, &network, &layer].map(|case| &case["constants"]);
        let [mid, ctx] =
            ["tok_mid", "tok_ctx"].map(|name| numbers(&words[name]).iter().map(|&it| it as usize).collect());
        let pairs = word2vec::loss::Pairs { mid, ctx, label: vector(&words["label"]) };
        let (inputs, targets) = (matrix(&network["x"]).t().as_standard_layout().into_owned(), vector(&network["y"]));
        let samples = mlp::Samples { inputs: inputs.view(), targets: targets.view() };
        Self {
            parameters,
            ctx: upload(&words["w_ctx"]),
            pairs: word2vec::on_device::Pairs::upload(on, &pairs),
            samples: mlp::on_device::Samples::upload(on, samples).unwrap(),
            batch: Batch { inputs: upload(&layer["x"]), targets: upload(&layer["y"]) },
        }
    }

    fn values_and_gradients(&self, spelling: Spelling) -> ([f64; 3], Parameters<T>) {
        let total = |Parameters { mid, network, layer }: &Parameters<T>| {
            let values = [
                word2vec::on_device::loss(mid, &self.ctx, &self.pairs).to_f64().unwrap(),
                mlp::on_device::loss(network, &self.samples),
                spectral_norm::on_device::loss(layer, &self.batch, spelling).to_f64().unwrap(),
            ];
            (values[0] + values[1] + values[2], values)
        };
        let ((_, values), gradients) = value_and_grad(total, &self.parameters);
        (values, gradients)
    }
}

fn expected(name: &str, parameters: &[&str]) -> Vec<f64> {
    let case = case(name);
    numbers(&case["value"])
        .into_iter()
        .chain(parameters.iter().flat_map(|&it| numbers(&case["gradient"][it])))
        .collect()
}

fn check<T: Real>(on: Device, tolerance: f64) {
    let workloads = Workloads::<T>::upload(on);
    for spelling in SPELLINGS {
        let (values, Parameters { mid, network, layer }) = workloads.values_and_gradients(spelling);
        assert_within(&(values[0], mid), &expected("word2vec", &["w_mid"]), tolerance);
        assert_within(&(values[1], network), &expected("mlp", &["w1", "w2", "w3"]), tolerance);
        assert_within(&(values[2], layer), &expected("spectral_norm", &["weight", "bias"]), tolerance);
    }
}

#[test]
fn all_three_match_in_both_widths() {
    let _turn = turn();
    for on in [gpu(), Device::cpu()] {
        check::<f64>(on, WIDE);
        check::<f32>(on, NARROW);
    }
}

#[test]
fn the_spectral_norm_of_a_column_and_of_a_row() {
    let _turn = turn();
    let column = array![[0.12716164_f32], [-0.06340073], [1.5322151], [-0.42148516], [-1.2428597]];
    for (on, weight) in [gpu(), Device::cpu()].into_iter().flat_map(|on| [(on, column.view()), (on, column.t())]) {
        // With a batch of zeros, the penalty is the whole loss.
        let (mut workloads, zeros) = (Workloads::upload(on), |rows| Matrix::upload(on, &Array2::zeros((rows, 1))));
        workloads.parameters.layer = Layer { weight: Matrix::upload(on, &weight), bias: on.zeros(weight.nrows()) };
        workloads.batch = Batch { inputs: zeros(weight.ncols()), targets: zeros(weight.nrows()) };
        for spelling in SPELLINGS {
            let slopes = workloads.values_and_gradients(spelling).1.layer.weight.entries().to_vec();
            let ends = [0, 1, 3, 4].map(|index| slopes[index]);
            assert_within(&ends, &[0.06287575, -0.03134879, -0.20840532, -0.61453784], NARROW);
        }
    }
}

#[test]
fn mlp_counts_each_sample_once_however_many_there_are() {
    let _turn = turn();
    let mut workloads = Workloads::<f64>::upload(gpu());
    let (inputs, targets) = (workloads.samples.inputs.to_vec(), workloads.samples.targets.to_vec());
    // The loss is a norm, so its square and that square's gradient add up over parts of the samples.
    let mut whole = vec![0.0; expected("mlp", &["w1", "w2", "w3"]).len()];
    for part in [0..1, 1..3, 3..8] {
        workloads.samples = mlp::on_device::Samples {
            inputs: gpu().upload(&inputs[part.clone()]),
            targets: gpu().upload(&targets[part]),
        };
        let ([_, value, _], gradients) = workloads.values_and_gradients(Spelling::First);
        whole.iter_mut().zip(zymase::to_flat(&(value, gradients.network))).for_each(|(sum, it)| *sum += value * it);
    }
    let value = whole[0].sqrt();
    whole.iter_mut().for_each(|it| *it /= value);
    assert_within(&whole, &expected("mlp", &["w1", "w2", "w3"]), WIDE);
}
