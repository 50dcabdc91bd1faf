//! Fixed and adaptive steps on y′ = θ − ky, whose solution is known.

use ode_solvers::continuous_output_model::ContinuousOutputModel;
use ode_solvers::dop_shared::OutputType;
use ode_solvers::{Dopri5, Rk4, System, Vector1, Vector2};
use zymase_tests::modes::grad;
use zymase_tests::{assert_panics, assert_within};

const END: f64 = 2.0;

struct Relaxation {
    rate: f64,
    forcing: f64,
}

impl System<f64, Vector1<f64>> for Relaxation {
    fn system(&self, _: f64, y: &Vector1<f64>, slope: &mut Vector1<f64>) {
        slope[0] = self.forcing - self.rate * y[0];
    }
}

/// The gradient of y(END) in k, θ and y(0).
fn exact_gradient([rate, forcing, start]: [f64; 3]) -> [f64; 3] {
    let (decay, level) = ((-rate * END).exp(), forcing / rate);
    [-level / rate * (1.0 - decay) - END * (start - level) * decay, (1.0 - decay) / rate, decay]
}

/// Dopri5 with its default controller, apart from the limit on a step.
fn adaptive_gradient(point: [f64; 3], longest_step: f64) -> [f64; 3] {
    let loss = |&[rate, forcing, start]: &[f64; 3]| {
        let (system, start) = (Relaxation { rate, forcing }, Vector1::new(start));
        #[rustfmt::skip]
        let mut solver = Dopri5::from_param(
            system, 0.0, END, END, start, 1e-10, 1e-10,
            0.9, 0.04, 0.2, 10.0, longest_step, 0.0, 100_000, 1000, OutputType::Sparse,
        );
        solver.integrate().unwrap();
        solver.y_out().last().unwrap()[0]
    };
    grad(loss, &point)
}

#[test]
fn fixed_steps() {
    let loss = |&[rate, forcing, start]: &[f64; 3]| {
        let mut solver = Rk4::new(Relaxation { rate, forcing }, 0.0, Vector1::new(start), END, 1.0 / 256.0);
        solver.integrate().unwrap();
        solver.y_out().last().unwrap()[0]
    };
    let point = [1.5, 0.7, 2.0];
    assert_within(&grad(loss, &point), &exact_gradient(point), 1e-8);
}

#[test]
fn adaptive_steps() {
    let point = [1.5, 0.7, 2.0];
    assert_within(&adaptive_gradient(point, END), &exact_gradient(point), 1e-6);
}

/// The solution is exactly zero, so the controller sees no error and takes steps that are unstable for the derivative.
#[test]
fn adaptive_steps_from_rest_are_refused_until_their_length_is_limited() {
    for rest in [[5.0, 0.0, 0.0], [5.0, 1e-11, 0.0], [5.0, 10.0, 2.0]] {
        assert_panics("stays at rest", || adaptive_gradient(rest, END));
        assert_within(&adaptive_gradient(rest, 0.02), &exact_gradient(rest), 1e-6);
    }
}

/// The first component moves slowly, and the second would be fast if it moved at all.
struct Pair(f64);

impl System<f64, Vector2<f64>> for Pair {
    fn system(&self, _: f64, y: &Vector2<f64>, slope: &mut Vector2<f64>) {
        *slope = Vector2::new(y[1] - 0.01 * y[0], self.0 - 50.0 * y[1]);
    }
}

#[test]
fn one_component_at_rest_spoils_the_others_and_their_continuous_model() {
    let loss = |&forcing: &f64| {
        let mut model = ContinuousOutputModel::default();
        let mut solver = Dopri5::new(Pair(forcing), 0.0, END, END, Vector2::new(1.0, 0.0), 1e-10, 1e-10);
        solver.integrate_with_continuous_output_model(&mut model).unwrap();
        model.evaluate(1.0).unwrap()[0]
    };
    let slope = |forcing: f64| grad(loss, &forcing);
    assert_panics("stays at rest", || slope(0.0));
    let [slow, fast] = [0.01, 50.0].map(|rate: f64| (-rate).exp());
    assert_within(&slope(1.0), &[((1.0 - slow) / 0.01 - (slow - fast) / 49.99) / 50.0], 1e-6);
}
