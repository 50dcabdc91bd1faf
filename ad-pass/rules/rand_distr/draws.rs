//! The other samplers that choose among their draws by a parameter.

use crate::zymase_rules::floats::{Lack, constant, movement, undefined_if};
use crate::zymase_rules::generic::{following, is_plain, wide};
use crate::zymase_rules::incomplete;
use num_traits::Float;

#[rule(of = "Beta::sample", given(self.a, self.b, self.switched_params))]
pub fn beta<F: Float>(a: F, b: F, are_switched: bool) -> Option<impl FnOnce(F) -> F> {
    let (a, b) = if are_switched { (b, a) } else { (a, b) };
    is_plain::<F>()
        .then_some(move |draw: F| following(draw, incomplete::beta_quantile(wide(draw), wide(a), wide(b), 0.0)))
}

fn biased_by<F: Float>(parameters: F) -> f64 {
    undefined_if(true, movement(wide(parameters)), Lack::RandomChoice)
}

#[rule(of = "InverseGaussian::sample", given(self.mean + self.shape))]
#[rule(of = "KnuthMethod::sample", given(self.exp_lambda))]
#[rule(of = "RejectionMethod::sample", given(self.lambda))]
#[rule(of = "Zeta::sample", given(self.s_minus_1))]
#[rule(of = "Zipf::sample", given(self.t))]
pub fn refused<F: Float>(parameters: F) -> Option<impl FnOnce(F) -> F> {
    is_plain::<F>().then_some(move |draw: F| following(draw, wide(draw) + biased_by(parameters)))
}

/// At a shape of 0, 1 or -1, the crate's formula does not use the shape.
#[rule(of = "SkewNormal::sample", given(self.location, self.scale, self.shape))]
pub fn skew_normal<F: Float>(location: F, scale: F, shape: F) -> Option<impl FnOnce(F) -> F> {
    (is_plain::<F>() && (shape.is_zero() || shape.abs() == F::one())).then_some(move |draw: F| {
        let standard = constant(wide((draw - location) / scale));
        following(draw, wide(location) + wide(scale) * standard + biased_by(shape))
    })
}
